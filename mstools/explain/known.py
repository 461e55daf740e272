"""A user's list of known masses or bands, and the markers that lie at them."""

import re
from itertools import islice
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, about, listing
from mstools.core.grid import EDGE_NUDGE, Grid
from mstools.core.recipe import Params
from mstools.core.record import record
from mstools.core.table import Table, Text, distinct, numbers
from mstools.explain.chromatograms import reach_of
from mstools.explain.ions import LEAST_PPM
from mstools.readers.cells import lines_of
from mstools.readers.records import TITLE_LINES, find_header, read_records
from mstools.readers.streams import read_errors
from mstools.steps.windows import tolerance_at

_POSITIONS = ("position", "mz", "m/z", "shift", "wavenumber", "band", "mass")
_NAMES = ("name", "annotation", "compound", "assignment", "metabolite", "lipid", "peptide")
_NUMBER = r"\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?"
_PLACE = re.compile(rf"({_NUMBER})(?:\s*[-:\u2013]\s*({_NUMBER}))?")
_REMEDY = "give a table with the columns position (or mz, or shift) and name"


@record
class Known:
    low: Array
    high: Array  # the same as `low`, unless a range was given
    names: list[str]


def read_known(file: str) -> Known:
    with about(file):
        with read_errors():
            head = list(islice(lines_of(Path(file)), TITLE_LINES))
        key = next((key for key in _POSITIONS if find_header(head, key)), _POSITIONS[0])
        found, lines = read_records(Path(file), key, _REMEDY)
        columns = {name.lower(): cells for name, cells in found.items()}
        places = columns.pop(key)
        names = next((columns[name] for name in (*_NAMES, *columns) if name in columns), places)
        rows = [row for row in zip(places, names, lines, strict=True) if row[0]]
        if not rows:
            raise MsError(f"its column '{key}' is empty", _REMEDY)
        _check_commas([row[0] for row in rows])
        low, high = np.array([_ends(place, line) for place, _, line in rows]).T
    return Known(low, high, [name or place for place, name, _ in rows])


def _ends(cell: str, line: int) -> list[float]:
    if not (match := _PLACE.fullmatch(cell)):
        problem = f"line {line} has '{cell[:40]}' for a position"
        raise MsError(problem, "write a number, or a range like 1440:1460")
    return sorted(float((end or match[1]).replace(",", ".")) for end in match.groups())


def _check_commas(cells: list[str]) -> None:
    """1,004 is one band to some and a thousand times less to others."""
    commas = [cell for cell in cells if "," in cell]
    unclear = all(re.match(r"\d{1,2},\d{3}(?!\d)", cell) for cell in commas)
    if commas and unclear:
        raise MsError(
            f"the comma in {listing(commas, 2)} may mark decimals or thousands",
            "write a decimal point, and no mark for thousands",
        )


def with_known(table: Table, known: Known, grid: Grid, tolerance: Params | None) -> Table:
    """Name, nearest first, all that lies within a marker's bins or an ion's range of m/z."""
    if grid.kind == "features" and grid.times is None:
        raise MsError("the model's features have names, but no positions", "leave out --annotate")
    keys = ("mz", "mz_low", "mz_high") if "ion" in table else ("position", "low", "high")
    places = np.array([numbers(table, key) for key in keys])
    lines, first = distinct(*places)
    at, low, high = places[:, first]
    reach = at * LEAST_PPM / 1e6 if "ion" in table else reach_of(grid, at)
    reach = tolerance_at(at, tolerance) if tolerance else reach
    if tolerance and "ion" in table:
        low = high = at
    names, errors = [], np.full(len(at), np.nan)
    for number, (start, end) in enumerate(zip(low - reach, high + reach, strict=True)):
        hits = np.flatnonzero((known.high >= start - EDGE_NUDGE) & (known.low < end - EDGE_NUDGE))
        misses = at[number] - at[number].clip(known.low[hits], known.high[hits])
        order = np.argsort(abs(misses), kind="stable")
        names.append("; ".join(dict.fromkeys(known.names[hit] for hit in hits[order])))
        errors[number] = misses[order[0]].round(8) if len(hits) else np.nan
    return table | {"annotation": Text.of(names)[lines], "error": errors[lines]}
