"""Sample sheets: which files to read, and what is known about them or their spectra."""

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np

from mstools.core.errors import MsError, about
from mstools.core.record import record
from mstools.core.table import Table, Text, take, text
from mstools.readers.columns import carried
from mstools.readers.places import acquisition, located, real_path
from mstools.readers.records import read_records

# What may pick among a file's spectra, in order of precedence.
KEYS = (("spectrum",), ("x", "y"), ("sample",))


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
        return take(self.table, np.array(self.rows))


def read_sheet(sheet: str) -> list[Entry]:
    with about(sheet):
        cells, lines = read_records(Path(sheet), "file", "give a sheet of file, label and group")
        table = carried({name: Text.of(c) for name, c in cells.items()}, own=("file", "spectrum"))
        files = [name.replace("\\", "/") for name in text(table, "file").tolist()]
        del table["file"]
        if "" in files:
            raise MsError(f"line {lines[files.index('')]} names no file", "fill it in or delete it")
        folder = os.path.dirname(sheet)
        paths = {name: acquisition(located(folder, name)) for name in dict.fromkeys(files)}
        places = {name: real_path(path) for name, path in paths.items()}
        rows = defaultdict(list)
        for row, name in enumerate(files):
            rows[places[name]].append(row)
        picks = {keys: key_cells(table, keys) for keys in KEYS if set(keys) <= table.keys()}
        entries = []
        for own in rows.values():
            name = files[own[0]]
            keys = next((k for k, cells in picks.items() if all(all(cells[r]) for r in own)), ())
            own_lines = [lines[row] for row in own]
            if len(own) > 1:
                _check_distinct(name, own_lines, [picks[keys][row] if keys else () for row in own])
            entries.append(Entry(name, paths[name], sheet, own_lines, table, own, keys))
        return entries


def key_cells(table: Table, keys: tuple[str, ...]) -> list[tuple[str, ...]]:
    return list(zip(*(text(table, key).tolist() for key in keys), strict=True))


def _check_distinct(name: str, lines: list[int], picks: list[tuple[str, ...]]) -> None:
    first: dict[tuple[str, ...], int] = {}
    for line, picked in zip(lines, picks, strict=True):
        if (earlier := first.setdefault(picked, line)) != line:
            what = f"the same spectrum of {name}" if picked else name
            raise MsError(
                f"lines {earlier} and {line} both list {what}",
                "delete one, or tell them apart by 'spectrum', by 'x' and 'y', or by 'sample'",
            )
