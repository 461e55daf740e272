"""Temporary files, listed so that a signal handler can remove them."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.rows import is_bulky

_live: set[Path] = set()


@contextmanager
def temporary(folder: Path | None = None) -> Iterator[Path]:
    """Yield a private folder inside `folder`, or inside TMPDIR, and remove it afterwards."""
    path = (folder or Path(tempfile.gettempdir())) / f".mstools-{os.urandom(8).hex()}"
    _live.add(path)
    try:
        path.mkdir(0o700)
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)
        _live.discard(path)


def remove_all() -> None:
    for path in list(_live):
        shutil.rmtree(path, ignore_errors=True)


def room_for(count: int, width: int, dtype: type) -> Array:
    """Return an empty array: a bulky one lies in a temporary file, and can be paged out."""
    size = count * width * np.dtype(dtype).itemsize
    if not is_bulky(count, width, size):
        return np.empty((count, width), dtype)
    with writing(None), tempfile.TemporaryFile() as file:
        # A full disk under a mapped file would kill the process.
        if shutil.disk_usage(tempfile.gettempdir()).free < size:
            raise OSError(errno.ENOSPC, "")
        return np.asarray(np.memmap(file, dtype, "w+", shape=(count, width)))


class WriteError(MsError):
    """No fault of an input, so --keep-going does not pass over it."""


@contextmanager
def writing(name: str | None) -> Iterator[None]:
    """Explain a failure to write the file `name` or, if None, a temporary one."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if not (number := error.errno):
            raise
        full = number in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
        fix = "free some space" if full else "check the folder and its permissions"
        elsewhere = "write elsewhere" if name else "set TMPDIR to another folder"
        raise WriteError(
            f"cannot write: {os.strerror(number).lower()}",
            f"{fix}, or {elsewhere}",
            name or tempfile.gettempdir(),
        ) from None
