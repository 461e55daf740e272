"""From paths, folders and a sample sheet to the list of files to read."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from mstools.core.errors import MsError, counted, listing, unreadable
from mstools.core.record import record
from mstools.readers.cells import lines_of
from mstools.readers.formats import FORMATS, SUFFIXES
from mstools.readers.records import TITLE_LINES, find_header
from mstools.readers.sheet import Entry, read_sheet
from mstools.readers.streams import read_errors, suffix_of

log = logging.getLogger(__name__)
_SIDE_FILE = re.compile(r"\.|~\$|(readme|licen[cs]e|notes?)(\.|$)", re.I)


@record
class Input:
    name: str  # as the user wrote it
    path: Path
    entry: Entry | None = None

    def check_exists(self) -> None:
        if self.entry and not self.path.exists():
            raise MsError(
                f"line {self.entry.lines[0]} lists {self.name}, which is not there",
                "correct the path, which is relative to the sheet",
                self.entry.sheet,
            )
        if self.path.exists() and not self.path.is_file():
            raise MsError("not a regular file", "name raw files, not a pipe or a folder")


def find_inputs(paths: Sequence[str], sheet: str | None) -> list[Input]:
    listed = [Input(entry.name, entry.path, entry) for entry in read_sheet(sheet)] if sheet else []
    if not paths:
        return listed
    by_place = {item.path.resolve(): item for item in listed}
    found: dict[Path, Input] = {}
    for name in paths:
        for path in _walk(Path(name)) if os.path.isdir(name) else [Path(name)]:
            place = path.resolve()
            found.setdefault(place, by_place.get(place) or Input(path.as_posix(), path))
    unlisted = [item.name for item in found.values() if not item.entry]
    if sheet and len(unlisted) == len(found):
        raise MsError(
            "it lists none of the inputs", "its paths must be relative to the sheet", sheet
        )
    if sheet and unlisted:
        count = counted(len(unlisted), "file")
        log.warning(
            f"{sheet} does not list, and so does not label, {count}: {listing(unlisted, 3)}"
        )
    return list(found.values())


def _walk(folder: Path) -> list[Path]:
    try:
        files = list(_files(folder, set()))
    except OSError as error:
        problem = unreadable(error)
        raise MsError(problem.problem, problem.remedy, str(error.filename)) from None
    if not files:
        formats = ", ".join(format.name for format in FORMATS)
        raise MsError("the folder holds no spectra", f"mstools reads {formats}", str(folder))
    return files


def _files(folder: Path, visited: set[Path]) -> Iterator[Path]:
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if path.is_dir():
            hidden = path.name.startswith((".", "__MACOSX"))
            if not hidden and path.resolve() not in visited:
                yield from _files(path, visited)
        elif (
            suffix_of(path) in SUFFIXES and not _SIDE_FILE.match(path.name) and not _is_sheet(path)
        ):
            yield path


def _is_sheet(path: Path) -> bool:
    """Tell a sample sheet or a table of answers, which have a `file` column and no positions."""
    if suffix_of(path) not in (".csv", ".tsv", ".txt"):
        return False
    try:
        with read_errors():
            lines = list(islice(lines_of(path), TITLE_LINES))
        found = find_header(lines, "file")
    except MsError:
        return False
    if not found:
        return False
    names = lines[found[0]].lower()
    return bool(re.search(r"\b(label|group)\b", names)) and not re.search(r"\d\d[.,;\t]", names)


def files_behind(inputs: Sequence[Input], sheet: str | None) -> list[Path]:
    """Return every file that reading may open, so that none is taken as the output."""
    paths = [item.path for item in inputs]
    images = [path.with_suffix(".ibd") for path in paths if suffix_of(path) == ".imzml"]
    return paths + images + ([Path(sheet)] if sheet else [])
