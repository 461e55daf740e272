"""Inputs from a file or a pipe, and outputs that appear whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from mstools.core.errors import MsError, UsageError, about, unreadable
from mstools.store.scratch import temporary, writing

STDIO = "-"
COPY_BYTES = 1 << 20
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def input_name(name: str) -> str:
    return "standard input" if name == STDIO else name


def is_hdf5(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.read(len(HDF5_SIGNATURE)) == HDF5_SIGNATURE


@contextmanager
def seekable(name: str) -> Iterator[Path]:
    """Yield a regular file with the input's bytes. Errors inside are said to be about it."""
    with ExitStack() as stack, about(input_name(name)):
        if name == STDIO and sys.stdin.isatty():
            raise UsageError("this is a terminal", "name a file, or pipe one in")
        try:
            source = sys.stdin.buffer if name == STDIO else stack.enter_context(open(name, "rb"))
        except OSError as error:
            raise unreadable(error) from None
        path = Path(name)
        piped = name == STDIO or not path.is_file()
        if piped:
            # Waiting before making the folder leaves nothing behind if this is killed meanwhile.
            head = source.read(1)
            with writing(None):
                path = stack.enter_context(temporary()) / "input"
                with open(path, "wb") as copy:
                    copy.write(head)
                    shutil.copyfileobj(source, copy, COPY_BYTES)
        if path.stat().st_size == 0:
            remedy = "the command before this one failed" if piped else "make it again"
            raise MsError("empty", remedy)
        yield path


def check_target(name: str, inputs: Iterable[str | Path]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    if name == STDIO:
        return
    target = Path(name)
    if target.is_dir():
        raise MsError("is a folder", "give -o a file name", name)
    if not target.parent.is_dir():
        raise MsError("its folder does not exist", "create the folder first", name)
    if not target.is_file():
        return
    # An input may be a vendor's folder, whose files are then inputs too.
    places = {(own.st_dev, own.st_ino) for own in (target.stat(), target.resolve().parent.stat())}
    for source in inputs:
        try:
            status = os.stat(0 if source == STDIO else source)
        except OSError:
            continue
        if (status.st_dev, status.st_ino) in places:
            raise MsError("is also an input", "give -o another name", name)


@contextmanager
def output(name: str) -> Iterator[Path]:
    """Yield a path to write. What is there afterwards replaces `name`, or goes down the pipe."""
    target = Path(name)
    if name != STDIO and (target.is_file() or not target.exists()):
        target = target.resolve()
        with writing(name), temporary(target.parent) as folder:
            yield folder / "output"
            with open(folder / "output", "r+b") as written:
                os.fsync(written.fileno())
            os.replace(folder / "output", target)
        return
    with ExitStack() as stack:
        with writing(None):
            path = stack.enter_context(temporary()) / "output"
            yield path
        with (
            writing("standard output" if name == STDIO else name),
            open(path, "rb") as written,
            # Not sys.stdout, which under PYTHONUNBUFFERED may write only part of what it is given.
            open(1 if name == STDIO else name, "wb", closefd=name != STDIO) as sink,
        ):
            shutil.copyfileobj(written, sink, COPY_BYTES)
