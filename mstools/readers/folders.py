"""Finds the inputs in a folder."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import attrgetter
from pathlib import Path

from mstools.core.errors import MsError, counted, listing, unreadable
from mstools.readers import marked_by
from mstools.readers.cells import is_number, lines_of, split
from mstools.readers.formats import FORMATS, TEXT
from mstools.readers.records import TITLE_LINES, find_header
from mstools.readers.streams import read_errors

log = logging.getLogger(__name__)
_HIDDEN = re.compile(r"\.|~\$|__MACOSX$|\$RECYCLE\.BIN$|System Volume Information$")
_SIDE_FILE = re.compile(r"(readme|licen[cs]e|notes?|log)\.|.*[._-](log|poslog|spotlist)\.", re.I)
_VENDOR_FOLDERS = (".d", ".raw")
# Of one measurement in several formats, the first here is read.
_PREFERRED = {
    suffix: rank
    for rank, suffix in enumerate(
        dict.fromkeys(
            suffix
            for format in sorted(FORMATS, key=lambda f: (bool(f.converter), f.module == "mgf"))
            for suffix in format.suffixes
        )
    )
}
_SHEET_BYTES = 512
Found = tuple[str, str]  # a path, and where it really leads


def inputs_in(
    folder: str, axis_file: str | None = None, near: Sequence[str] | None = None
) -> list[Found]:
    """Return the files and vendors' folders at every depth, in order of name.

    Given `near`, look only at those paths, at the folders above them and at their namesakes.
    """
    search = _Search(axis_file and os.path.basename(axis_file), near)
    try:
        found = list(search.below(folder, os.path.realpath(folder)))
    except OSError as error:
        problem = unreadable(error)
        raise MsError(problem.problem, problem.remedy, str(error.filename)) from None
    if search.twins:
        log.warning(
            f"passing over {counted(len(search.twins), 'input')} with a namesake in another "
            f"format: {listing(search.twins, 3)}"
        )
    return found


def _stems_by_folder(paths: Sequence[str]) -> dict[Path, set[str]]:
    stems = defaultdict(set)
    for path in map(Path, paths):
        for own in (path, *path.parents):
            stems[own.parent].add(own.name.partition(".")[0])
    return stems


class _Search:
    def __init__(self, axis_file: str | None, near: Sequence[str] | None) -> None:
        self.near = None if near is None else _stems_by_folder(near)
        self.axis_file = axis_file
        self.visited: set[str] = set()
        self.twins: list[str] = []

    def below(self, folder: str, real: str) -> Iterator[Found]:
        self.visited.add(real)
        entries = list(os.scandir(folder))
        if marked_by([entry.name for entry in entries]):
            yield folder, real
            return
        if self.near is not None:
            stems = self.near[Path(folder)]
            entries = [entry for entry in entries if entry.name.partition(".")[0] in stems]
        entries = [entry for entry in entries if not _HIDDEN.match(entry.name)]
        entries.sort(key=attrgetter("name"))
        measured, prefix = self._measurements(entries), real.rstrip(os.sep) + os.sep
        for entry in entries:
            read = measured.get(entry.name)
            place = os.path.realpath(entry) if entry.is_symlink() else prefix + entry.name
            if read is False:
                self.twins.append(entry.path)
            elif not entry.is_dir():
                yield from [(entry.path, place)] if read else []
            elif place not in self.visited:
                yield from self._in_subfolder(entry.path, place, bool(read))

    def _in_subfolder(self, folder: str, real: str, vendors: bool) -> list[Found]:
        """One that cannot be listed, or a vendor's that was copied in part, must fail alone."""
        try:
            return list(self.below(folder, real)) or [(folder, real)] * vendors
        except OSError:
            return [(folder, real)]

    def _measurements(self, entries: list[os.DirEntry[str]]) -> dict[str, bool]:
        """Map names to whether they are read: a run beside its conversion would count twice."""
        best: dict[str, tuple[int, str]] = {}
        stems: dict[str, str] = {}
        for entry in entries:
            name = entry.name
            stem, dot, suffix = (name[:-3] if name[-3:].lower() == ".gz" else name).rpartition(".")
            suffix = dot + suffix.lower()
            if entry.is_dir():
                rank = _PREFERRED[".raw"] if suffix in _VENDOR_FOLDERS else None
            else:
                rank = _PREFERRED.get(suffix)
                if (
                    rank is None
                    or name == self.axis_file
                    or (suffix in TEXT.suffixes and _SIDE_FILE.match(name))
                ):
                    continue
                rank = None if entry.is_file() and is_sheet(entry.path, suffix) else rank
            if rank is not None:
                stems[name] = stem
                if stem not in best or rank < best[stem][0]:
                    best[stem] = rank, name
        return {name: best[stem][1] == name for name, stem in stems.items()}


def is_sheet(path: str, suffix: str) -> bool:
    """Tell a sample sheet or a table of answers, which have a `file` column and no positions."""
    if suffix not in (".csv", ".tsv", ".txt", ".xlsx"):
        return False
    try:
        if suffix != ".xlsx" and b"file" not in _start(path).lower():
            return False
        with read_errors():
            lines = list(islice(lines_of(Path(path)), TITLE_LINES))
        found = find_header(lines, "file")
    except (MsError, OSError):
        return False
    if not found:
        return False
    from mstools.readers.text.names import named_pair

    names, *below = (line.lower() for line in lines[found[0] :])
    cells = split(names, found[1])
    pair = [cells[at] for at in named_pair(cells) or ()]
    pixels = pair == ["x", "y"] and any(".imzml" in line for line in below)
    if re.search(r"\d\d[.,;\t]", names) or any(map(is_number, cells)) or (pair and not pixels):
        return False
    # A title above a spectrum may read "File, control group 1".
    values = any(all(is_number(cell.strip()) for cell in line.split(found[1])) for line in below)
    loosely = re.search(r"\b(label|group)\b", names) and not values
    return bool(loosely or {"label", "group"} & {*cells})


def _start(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)  # a third of the cost of a file object
    try:
        return os.read(descriptor, _SHEET_BYTES)
    finally:
        os.close(descriptor)
