"""From paths, folders and a sample sheet to the list of files to read."""

import logging
import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mstools.core.errors import MsError, counted, listing
from mstools.core.record import record
from mstools.readers.folders import Found, inputs_in, is_sheet
from mstools.readers.formats import MARKERS
from mstools.readers.patterns import cells_from
from mstools.readers.places import acquisition, real_path
from mstools.readers.sheet import Entry, read_sheet
from mstools.readers.streams import suffix_of

log = logging.getLogger(__name__)


@record
class Input:
    name: str  # as the user wrote it
    path: str  # a file, or a vendor's folder
    entry: Entry | None = None
    cells: dict[str, str] | None = None  # what its path says; the sheet wins over these
    error: MsError | None = None  # known before reading

    def size(self) -> int:
        """Return the bytes of its data, having made sure that opening it cannot block."""
        if self.error:
            raise self.error
        try:
            status = os.stat(self.path)
            if stat.S_ISDIR(status.st_mode):
                marks = (entry for entry in os.scandir(self.path) if entry.name.lower() in MARKERS)
                return sum(entry.stat().st_size for entry in marks)
        except OSError as error:
            if self.entry and isinstance(error, FileNotFoundError):
                raise MsError(
                    f"line {self.entry.lines[0]} lists {self.name}, which is not there",
                    "correct the path, which is relative to the sheet",
                    self.entry.sheet,
                ) from None
            return 0  # the reader meets it again and reports it
        if not stat.S_ISREG(status.st_mode):
            raise MsError("not a regular file", "name raw files, not a pipe", self.name)
        return status.st_size


def find_inputs(
    paths: Sequence[str],
    sheet: str | None,
    label_from: str | None = None,
    axis_file: str | None = None,
    watched: bool = False,
    among: Sequence[str] | None = None,
    added: Sequence[str] | None = None,
) -> list[Input]:
    """In `watched` folders there may be nothing yet.

    `among` are paths found there before. Beside these, only what was `added` is then looked for.
    """
    listed = _listed(sheet, axis_file) if sheet else {}
    found = {} if paths else listed
    # A pattern such as slides/* also names the files that go with the inputs.
    beside = {other for name in paths for other in companions(name, axis_file) if other != name}
    for name in (name for name in paths if (among is None or added) and name not in beside):
        for path, place in _behind(acquisition(name), axis_file, watched, added):
            error = _misplaced(name, axis_file) if path == name else None
            item = Input(_tidy(path), path, error=error)
            found.setdefault(place, listed.get(place) or item)
    for path in among or ():
        found[real_path(path)] = listed.get(real_path(path)) or Input(_tidy(path), path)
    if sheet:
        found.pop(real_path(sheet), None)
    inputs = list(found.values())
    if sheet:
        # A sheet's names are relative to it, so another input may be spelled the same.
        names = {item.name for item in listed.values()}
        inputs = [
            replace(item, name=place) if not item.entry and item.name in names else item
            for place, item in found.items()
        ]
        _check_listed(inputs, sheet, watched)
    if label_from and inputs:
        root = _root(paths or [os.path.dirname(sheet or "") or "."])
        cells = cells_from(label_from, [item.path for item in inputs], root)
        inputs = [
            replace(item, error=own) if isinstance(own, MsError) else replace(item, cells=own)
            for item, own in zip(inputs, cells, strict=True)
        ]
    return inputs


def _behind(
    path: str, axis_file: str | None, watched: bool = False, added: Sequence[str] | None = None
) -> list[Found]:
    if not os.path.isdir(path):
        return [(path, real_path(path))]
    if not (found := inputs_in(path, axis_file, added)) and not watched:
        raise MsError("the folder holds no spectra", "see the formats in man ms-bin", path)
    return found


def _misplaced(path: str, axis_file: str | None) -> MsError | None:
    if (suffix := suffix_of(path)) == ".ibd":
        return MsError("it holds only an image's values", "name the .imzML file beside it", path)
    # With an axis file, a table of spectra names no positions either.
    if not axis_file and os.path.isfile(path) and is_sheet(path, suffix):
        return MsError("it is a sample sheet, not spectra", "give it with --samples", path)
    return None


def _tidy(path: str) -> str:
    return path.replace(os.sep, "/").removeprefix("./").rstrip("/") or path


def _root(paths: Sequence[str]) -> str:
    """Return the one folder that was named, or the nearest that holds all the paths."""
    common = os.path.commonpath([os.path.abspath(acquisition(path)) for path in paths])
    return common if os.path.isdir(common) else os.path.dirname(common)


def _listed(sheet: str, axis_file: str | None) -> dict[str, Input]:
    listed: dict[str, Input] = {}
    for entry in read_sheet(sheet):
        for path, place in _behind(entry.path, axis_file):
            name = entry.name
            if path != entry.path:
                name = _tidy(os.path.join(name, os.path.relpath(path, entry.path)))
            first = listed.setdefault(place, Input(name, path, entry)).entry
            if first and first is not entry:
                problem = f"lines {first.lines[0]} and {entry.lines[0]} both cover {name}"
                raise MsError(problem, "list the folder or its files, not both", sheet)
    return listed


def _check_listed(inputs: list[Input], sheet: str, watched: bool) -> None:
    unlisted = [item.name for item in inputs if not item.entry]
    if len(unlisted) == len(inputs) and not watched:
        raise MsError(
            "it lists none of the inputs", "its paths must be relative to the sheet", sheet
        )
    if unlisted:
        count = counted(len(unlisted), "file")
        log.warning(
            f"{sheet} does not list, and so does not label, {count}: {listing(unlisted, 3)}"
        )


def files_behind(
    inputs: Sequence[Input], sheet: str | None, axis_file: str | None = None
) -> Iterator[str]:
    """Yield all that reading may open, so that none of it is taken as the output."""
    yield from [sheet] if sheet else []
    for item in inputs:
        yield item.path
        yield from companions(item.path, axis_file)


def companions(path: str, axis_file: str | None) -> Iterator[str]:
    """Yield the other files that reading this one may open."""
    if axis_file:
        yield os.path.join(os.path.dirname(path), axis_file)
    if (end := path.lower().rfind(".imzml")) > 0:
        yield from (path[:end] + ".ibd", path[:end] + ".IBD")
