"""Shares out the reading of many files, in a way that does not depend on the number of workers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mstools import readers
from mstools.binning.crashes import each_alone, import_readers, watched
from mstools.core.errors import MsError
from mstools.core.parallel import Workers, unseen_progress
from mstools.core.record import record
from mstools.core.spectra import Spectra, Wanted
from mstools.readers.formats import Format
from mstools.readers.inputs import Input

# Small files go to a worker together until they reach this size; larger ones are cut up.
TASK_BYTES = 1 << 21
TASK_FILES = 256


@record
class Task:
    """A file, or a part of one."""

    input: int
    path: str
    size: int = 0  # in bytes, before any reading
    format: Format | None = None  # None: detect it, and read every part
    part: Any = None
    company: str | None = None  # files of one spectrum are binned together where this agrees
    error: MsError | None = None  # known beforehand, and reported in its turn

    def read(self, wanted: Wanted) -> Iterator[Spectra]:
        if self.error:
            raise self.error
        if self.format:
            batches = readers.read(self.format, Path(self.path), self.part, wanted)
        else:
            batches = readers.read_whole(self.path, wanted)
        yield from watched(batches, self.path, self.size)


def shared_out(inputs: Sequence[Input], workers: Workers) -> list[list[Task]]:
    """Return the tasks in order, in the lists that a worker takes at once."""
    whole = [_whole(number, item) for number, item in enumerate(inputs)]
    large = [task for task in whole if task.size > TASK_BYTES]
    import_readers(task.path for task in whole[:1] + large[:TASK_FILES])
    batches = [large[start : start + TASK_FILES] for start in range(0, len(large), TASK_FILES)]
    unseen = replace(workers, progress=unseen_progress)
    cut = iter(list(each_alone(unseen, _parts, None, batches, lambda *_: [])))
    tasks: list[list[Task]] = []
    load = TASK_BYTES
    for task in whole:
        if task.size > TASK_BYTES and (parts := next(cut)):
            tasks += [[part] for part in parts]
        elif load >= TASK_BYTES or len(tasks[-1]) >= TASK_FILES:
            tasks.append([task])
            load = 0
        else:
            tasks[-1].append(task)
        load += task.size
    return tasks


def _whole(number: int, item: Input) -> Task:
    try:
        return Task(number, item.path, item.size(), company=_company(item))
    except MsError as error:
        return Task(number, item.path, error=error)


def _company(item: Input) -> str | None:
    if not item.entry:
        return "unlisted"
    return "listed" if len(item.entry.lines) == 1 and "spectrum" not in item.entry.keys else None


def _parts(_: None, tasks: list[Task]) -> list[list[Task]]:
    found: list[list[Task]] = []
    for task in tasks:
        try:
            format = readers.detect(path := Path(task.path))
            parts = readers.parts(format, path)
            found.append([replace(task, format=format, part=own, company=None) for own in parts])
        except Exception:
            found.append([])  # a worker meets it again and reports it in its turn
    return found
