"""Opening raw files, gzipped or not."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from isal import isal_zlib

from mstools.core.errors import DamagedError, unreadable

CUT_SHORT = "the file is cut short"
_GZIP = b"\x1f\x8b"


def suffix_of(path: Path | str) -> str:
    return os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]


def version_of(path: Path) -> tuple[int, ...]:
    """Return what keeps a cache from serving a file that has changed."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def is_gzipped(path: Path) -> bool:
    with open(path, "rb", buffering=0) as file:
        return file.read(2) == _GZIP


def opened(path: Path) -> io.BufferedReader:
    file = open(path, "rb")  # noqa: SIM115
    if not file.peek(2).startswith(_GZIP):
        return file
    file.close()
    from isal import igzip

    return cast(io.BufferedReader, igzip.open(path))  # type: ignore[no-untyped-call]


@contextmanager
def read_errors() -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise DamagedError(CUT_SHORT) from None
    except (OSError, isal_zlib.error) as error:  # type: ignore[misc]
        if isinstance(error, OSError) and error.errno:
            raise unreadable(error) from None
        raise DamagedError(f"the compressed data are damaged ({error})") from None
