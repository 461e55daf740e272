"""Sample sheets: which files to read, and what is known about them or their spectra."""

import os
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array, among, offsets_of
from mstools.core.errors import MsError, about
from mstools.core.record import record
from mstools.core.table import Column, Table, Text, cell_text, distinct, text
from mstools.readers.columns import carried
from mstools.readers.places import acquisition, located, real_path
from mstools.readers.records import read_records

# What may pick among a file's spectra, in order of precedence.
KEYS = (("spectrum",), ("x", "y"), ("sample",), ())


@record
class Entry:
    """A sheet's lines about one file or folder."""

    name: str
    path: str
    sheet: str
    lines: list[int]
    table: Table  # the whole sheet
    rows: list[int]
    keys: tuple[str, ...]  # the columns that pick spectra; none if one line covers the file

    @cached_property
    def columns(self) -> Table:
        return rows_of(self.table, np.array(self.rows))


def read_sheet(sheet: str) -> list[Entry]:
    with about(sheet):
        cells, lines = read_records(Path(sheet), "file", "give a sheet of file, label and group")
        table = carried({name: Text.of(c) for name, c in cells.items()}, own=("file", "spectrum"))
        files = text(table, "file")
        del table["file"]
        if not files.filled.all():
            problem = f"line {lines[files.filled.argmin()]} names no file"
            raise MsError(problem, "fill it in or delete it")
        names = [name.replace("\\", "/") for name in files.names]
        paths = [acquisition(located(os.path.dirname(sheet), name)) for name in names]
        places = Text.of(map(real_path, paths)).codes[files.codes]
        kinds, earlier = _picks(table, places)
        if len(repeats := np.flatnonzero(earlier != np.arange(len(earlier)))):
            row, name = repeats[0], names[files.codes[earlier[repeats[0]]]]
            what = f"the same spectrum of {name}" if KEYS[kinds[row]] else name
            raise MsError(
                f"lines {lines[earlier[row]]} and {lines[row]} both list {what}",
                "delete one, or tell them apart by 'spectrum', by 'x' and 'y', or by 'sample'",
            )
    order, entries = np.argsort(places, kind="stable").tolist(), []
    for start, stop in pairwise(offsets_of(np.bincount(places)).tolist()):
        rows = order[start:stop]
        file, keys, own = files.codes[rows[0]], KEYS[kinds[rows[0]]], [lines[row] for row in rows]
        entries.append(Entry(names[file], paths[file], sheet, own, table, rows, keys))
    return entries


def _picks(table: Table, places: Array) -> tuple[Array, Array]:
    """Return for each line which of KEYS its file's lines fill, and the first line like it."""
    kinds, picks = np.full(len(places), -1), np.zeros(len(places), int)
    for kind, keys in enumerate(KEYS):
        if keys and set(keys) <= table.keys():
            codes = np.array([spelled(table[key]).codes for key in keys])
            fits = (kinds < 0) & ~among(places, codes.min(axis=0) < 0)
            kinds[fits], picks[fits] = kind, distinct(*codes)[0][fits]
    numbers, first = distinct(places, picks)
    return kinds, first[numbers]


def spelled(column: Column) -> Text:
    """Return a column as text, spelling each number only once."""
    if isinstance(column, Text):
        return column
    levels, codes = np.unique(column, return_inverse=True)
    return Text.of(map(cell_text, levels.tolist()))[codes]


def rows_of(table: Table, rows: Array) -> Table:
    """Take rows without the names that only others hold, which every file would drag along."""

    def taken(column: Column) -> Column:
        if not isinstance(column, Text):
            return column[rows]
        used, codes = np.unique(column.codes[rows], return_inverse=True)
        return Text.of(Text(used, column.names).tolist())[codes]

    return {name: taken(column) for name, column in table.items()}
