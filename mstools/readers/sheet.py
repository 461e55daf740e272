"""Sample sheets: which files to read, and what is known about them or their spectra."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, about
from mstools.core.record import record
from mstools.core.table import Table, Text, numbers, take, text
from mstools.readers.columns import carried
from mstools.readers.records import read_records


@record
class Entry:
    """A sheet's lines about one file."""

    name: str
    path: Path
    sheet: str
    lines: Array
    columns: Table
    keys: tuple[str, ...]  # the columns that pick spectra; none if one line covers the file


def read_sheet(sheet: str) -> list[Entry]:
    with about(sheet):
        cells, lines = read_records(Path(sheet), "file", "give a sheet of file, label and group")
        table = carried({name: Text.of(c) for name, c in cells.items()}, own=("file", "spectrum"))
        files = [name.replace("\\", "/") for name in text(table, "file").tolist()]
        del table["file"]
        if "" in files:
            raise MsError(f"line {lines[files.index('')]} names no file", "fill it in or delete it")
        paths = {name: Path(sheet).parent / name for name in dict.fromkeys(files)}
        places = {name: path.resolve() for name, path in paths.items()}
        rows = defaultdict(list)
        for row, name in enumerate(files):
            rows[places[name]].append(row)
        all_lines, entries = np.array(lines), []
        for own in map(np.array, rows.values()):
            name, columns = files[own[0]], take(table, own)
            keys = _keys(name, columns, all_lines[own])
            entries.append(Entry(name, paths[name], sheet, all_lines[own], columns, keys))
        return entries


def _keys(name: str, columns: Table, lines: Array) -> tuple[str, ...]:
    keys: tuple[str, ...] = ()
    for candidate in (("x", "y"), ("spectrum",)):
        if all(key in columns and not np.isnan(numbers(columns, key)).any() for key in candidate):
            keys = candidate
    first: dict[tuple[float, ...], int] = {}
    values = [numbers(columns, key).tolist() for key in keys]
    for line, *picked in zip(lines.tolist(), *values, strict=True):
        if (earlier := first.setdefault(tuple(picked), line)) != line:
            what = f"the same spectrum of {name}" if keys else name
            raise MsError(
                f"lines {earlier} and {line} both list {what}",
                "delete one, or tell them apart by 'spectrum' or by 'x' and 'y'",
            )
    return keys
