"""Opening raw files, gzipped or not."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from isal import isal_zlib

from mstools.core.errors import DamagedError, unreadable

CUT_SHORT = "the file is cut short"


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: Path) -> bool:
    with open(path, "rb", buffering=0) as file:
        return file.read(2) == b"\x1f\x8b"


def opened(path: Path) -> io.BufferedReader:
    if not is_gzipped(path):
        return open(path, "rb")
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
