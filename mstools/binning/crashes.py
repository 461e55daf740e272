"""A file that crashes its reader, or shrinks under it, fails alone."""

import os
import stat
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import TypeVar

import numpy as np

from mstools import readers
from mstools.core.errors import DamagedError, MsError, about
from mstools.core.parallel import Workers
from mstools.core.parallel.processes import Crash, in_brief
from mstools.core.spectra import Spectra, Wanted
from mstools.readers.formats import FORMATS
from mstools.readers.inputs import Input
from mstools.readers.streams import suffix_of

Shared = TypeVar("Shared")
File = TypeVar("File")
Result = TypeVar("Result")


class ChangedError(MsError):
    """A file is not what it was when the command looked first."""


def each_alone(
    workers: Workers,
    function: Callable[[Shared, list[File]], list[Result]],
    shared: Shared,
    batches: list[list[File]],
    failure: Callable[[File, Crash], Result],
) -> Generator[Result, None, None]:
    """Yield each batch's results. After a crash, its files are read again one by one."""
    done = workers.map_or_crash(function, shared, batches, "reading")
    try:
        for batch, results in zip(batches, done, strict=True):
            if not isinstance(results, Crash):
                yield from results
                continue
            singly = Workers(isolated=True, cluster=workers.cluster)
            again = singly.map_or_crash(function, shared, [[file] for file in batch], "")
            for file, own in zip(batch, again, strict=True):
                yield from [failure(file, own)] if isinstance(own, Crash) else own
    finally:
        # Left to the garbage collector, stopping these workers would stop later ones too.
        if isinstance(done, Generator):
            done.close()


def import_readers(paths: Iterable[str]) -> None:
    """Import, for every child to inherit, what the suffixes suggest. A vendor's code may crash."""
    suffixes = set(map(suffix_of, paths)) - {".raw"}
    for format in FORMATS:
        if format.module and suffixes.intersection(format.suffixes):
            import_module(f"mstools.readers.{format.module}")


def looked_at(
    workers: Workers, item: Input, look: Callable[[Iterator[Spectra]], Result], wanted: Wanted
) -> Result:
    """Return what `look` makes of a file's batches, or raise an error that names the file."""
    with about(item.name):
        size = item.size()
        import_readers([item.path])
        found: Result | Crash = workers.call(_look, look, item.path, size, wanted)
        if isinstance(found, Crash):
            raise crash_error(item.path, size, found)
    return found


@np.errstate(all="ignore")  # damaged values are refused when they are binned
def _look(
    look: Callable[[Iterator[Spectra]], Result], path: str, size: int, wanted: Wanted
) -> Result:
    return look(watched(readers.read_whole(path, wanted), path, size))


def crash_error(path: str, size: int, crash: Crash) -> MsError:
    if str(crash) == "SIGKILL":
        error = MsError("the process that read it was killed", "if memory ran out, lower -j")
    else:
        problem = f"it crashed the library that reads it ({crash})"
        error = DamagedError(problem, "copy it again, or convert it to mzML")
    return change_in(path, size) or error


def change_in(path: str, size: int) -> ChangedError | None:
    """Compare a file with the size that it had. Growth is no fault: --settle waits for it."""
    with suppress(MsError):
        if Input(path, path).size() >= size:
            return None
    return ChangedError("it shrank or vanished while being read", "try again when it is complete")


def watched(batches: Iterator[Result], path: str, size: int) -> Iterator[Result]:
    """Refuse what was read from a file that has shrunk since: text can end anywhere."""
    try:
        yield from batches
    except (MemoryError, GeneratorExit, KeyboardInterrupt):
        raise
    except MsError as error:
        raise change_in(path, size) or error from None
    except BaseException as error:  # a Rust panic is no Exception
        failed = DamagedError(f"its reader failed ({in_brief(error)})")
        raise change_in(path, size) or failed from None
    with suppress(OSError):
        # The files in a vendor's folder state their own lengths.
        if (status := os.stat(path)).st_size >= size or stat.S_ISDIR(status.st_mode):
            return
    if changed := change_in(path, size):
        raise changed
