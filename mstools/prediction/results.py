"""A table of answers as one result per input, for the state, and back again."""

import json
import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.matrix import TOTAL
from mstools.core.table import Column, Table, Text, length, numbers, take, text
from mstools.prediction.answers import SHIFT
from mstools.prediction.finishing import Finish
from mstools.prediction.gating import DISTANCE
from mstools.prediction.tables import in_order
from mstools.store.state import ANSWERED, DEFERRED, FAILED, Result

_ALWAYS = ("file", "spectrum", "group", "status", "reason", "prediction", "seen", "distance")


def results_in(
    table: Table, finish: Finish, failure: MsError | None
) -> Iterator[tuple[str, Result]]:
    """Yield each file's name and result, which as yet says nothing of the file itself."""
    runs = _runs(text(table, "file"))
    if finish.by_slide and len(runs) > 1:
        # A slide may span several files, but an answer must not.
        for at in runs:
            yield from results_in(take(table, at), finish, failure)
        return
    lines = finish(table)
    cells = {name: _cells(column) for name, column in lines.items()}
    rejected = np.cumsum([0, *(text(table, "status").coded_by(["rejected"]) == 0)]).tolist()
    measures = [numbers(table, name) for name in (TOTAL, SHIFT, DISTANCE)]
    message = os.fsencode(str(failure or ""))
    for at, own in zip(runs, _runs(text(lines, "file")), strict=True):
        status = cells["status"][own.start]
        outcome = status if status in (DEFERRED, FAILED) else ANSWERED
        count = (at.stop - at.start) * (outcome == ANSWERED)
        signal, shift, distance = (_median(values[at]) for values in measures)
        tally = count, rejected[at.stop] - rejected[at.start], signal, shift, distance
        result = Result(b"", "", "", "", outcome, message, None, *tally, _packed(cells, own))
        yield cells["file"][own.start], result


def _runs(files: Text) -> list[slice]:
    starts = np.flatnonzero(np.diff(files.codes, prepend=-2)).tolist()
    return [slice(*ends) for ends in pairwise([*starts, len(files)])]


def _median(values: Array) -> float | None:
    if len(values) == 1:  # as most files are; SQLite stores NaN as NULL
        return float(values[0])
    return float(np.median(known)) if len(known := values[~np.isnan(values)]) else None


def _cells(column: Column) -> list[Any]:
    return [cell if cell == cell and cell != "" else None for cell in column.tolist()]


def _packed(cells: dict[str, list[Any]], at: slice) -> str:
    """A column whose cells agree is stored as one. Other files' columns are left out."""
    columns = {}
    for name, column in cells.items():
        own = column[at]
        if own.count(own[0]) < len(own):
            columns[name] = own
        elif own[0] is not None or name in _ALWAYS or name.startswith("p_"):
            columns[name] = own[0]
    return json.dumps([at.stop - at.start, columns], separators=(",", ":"))


def lines_of(results: Sequence[Result]) -> tuple[Table, Array]:
    """Return the results' lines as one table, and the result that each line is from."""
    columns: dict[str, list[Any]] = {}
    counts, done = [], 0
    for result in results:
        count, own = json.loads(result.lines)
        for name, cells in own.items():
            column = columns.setdefault(name, [])
            column += [None] * (done - len(column))
            column += cells if isinstance(cells, list) else [cells] * count
        counts.append(count)
        done += count
    table = {name: _column(own + [None] * (done - len(own))) for name, own in columns.items()}
    assert length(table) == done
    return in_order(table), np.repeat(np.arange(len(counts)), counts)


def _column(cells: list[Any]) -> Column:
    if any(isinstance(cell, str) for cell in cells) or cells.count(None) == len(cells):
        return Text.of("" if cell is None else str(cell) for cell in cells)
    return np.array(cells, float)
