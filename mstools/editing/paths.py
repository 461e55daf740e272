"""Pairs a sheet's paths with a matrix's file names, which were written from another folder."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from mstools.core.errors import MsError, listing
from mstools.readers.places import real_path
from mstools.readers.sheet import Entry

Parts = tuple[str, ...]
_REMEDY = "write the paths as ms-export --annotations shows them"


def paired(files: Sequence[str], entries: Sequence[Entry]) -> dict[str, tuple[Entry, bool]]:
    """Return each file's entry, and whether that names a folder above it."""
    by_name = {entry.name: entry for entry in entries}
    if by_name.keys() == set(files):  # the usual case, in which the disk need not be asked
        return {file: (by_name[file], False) for file in files}
    pairs = {file: (entry, False) for file, entry in _matches(files, entries).items()}
    used = {entry for entry, _ in pairs.values()}
    if not (left := [entry for entry in entries if entry not in used]):
        return pairs
    inside = defaultdict(list)
    for file in files:
        for folder in _folders_above(file):
            inside[folder].append(file)
    for folder, entry in _matches(inside, left).items():
        for file in inside[folder]:
            _check_alone(pairs.setdefault(file, (entry, True))[0], entry, file)
    return pairs


def _matches(names: Iterable[str], entries: Sequence[Entry]) -> dict[str, Entry]:
    """Match the same name or place; failing that, where one path is the end of the other."""
    by_name, by_place = defaultdict(list), defaultdict(list)
    for name in names:
        by_name[_parts(name)].append(name)
        by_place[real_path(name)].append(name)
    found: dict[str, Entry] = {}
    left = []
    for entry in entries:
        if same := by_name[_parts(entry.name)] + by_place[real_path(entry.path)]:
            _add(found, entry, same)
        else:
            left.append(entry)
    whole, ends = defaultdict(list), defaultdict(list)
    for name in (name for name in names if name not in found):
        for cut, end in enumerate(_ends(name)):
            ends[end].append(name)
            if not cut:
                whole[end].append(name)
    for entry in left:
        own = _ends(entry.name)
        alike = [name for end in own[:1] for name in ends[end]]
        alike += [name for end in own[1:] for name in whole[end]]
        # Two paths that both lead somewhere, but not to the same place, only look alike.
        if os.path.exists(entry.path):
            alike = [name for name in alike if not os.path.exists(name)]
        if alike:
            _add(found, entry, alike)
    return found


def _parts(name: str) -> Parts:
    return tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", "."))


def _ends(name: str) -> list[Parts]:
    parts = tuple(part for part in _parts(name) if part != "..")
    return [parts[start:] for start in range(len(parts))]


def _folders_above(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


def _add(found: dict[str, Entry], entry: Entry, names: list[str]) -> None:
    if len(choices := dict.fromkeys(names)) > 1:
        problem = f"'{entry.name}' on line {entry.lines[0]} could be any of {listing(choices, 3)}"
        raise MsError(problem, _REMEDY)
    _check_alone(found.setdefault(names[0], entry), entry, names[0])


def _check_alone(first: Entry, entry: Entry, name: str) -> None:
    if first is not entry:
        raise MsError(f"lines {first.lines[0]} and {entry.lines[0]} both cover {name}", _REMEDY)
