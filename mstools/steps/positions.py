"""Columns that the user names by their m/z or shift."""

import re
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, UsageError, about, listing, unreadable
from mstools.core.grid import EDGE_NUDGE, Grid
from mstools.core.recipe import Params, State
from mstools.readers.records import read_records
from mstools.steps.interface import Kind
from mstools.steps.selection import select
from mstools.steps.windows import tolerance_at

# Between the peaks of a table lies nothing, so their spacing says nothing of their accuracy.
PEAK_TOLERANCE = 0.01
_HEADERS = ("position", "mz", "m/z", "shift")


def typed_positions(typed: str) -> str:
    """Return a list of positions and LO:HI ranges in the one spelling that a recipe holds."""
    items = []
    for item in filter(None, re.split(r"[\s,;]+", typed)):
        try:
            ends = [float(end) for end in item.split(":", 1)]
        except ValueError:
            ends = [np.nan]
        if not np.isfinite(ends).all() or ends[0] > ends[-1]:
            raise UsageError(f"'{item[:40]}' is no position", "write them like 1004,1440:1460")
        items.append(":".join(f"{end:.15g}" for end in ends))
    if not items:
        raise UsageError("no position is listed", "write them like 1004,1440:1460")
    return ",".join(items)


def positions_in(file: str) -> str:
    """Read a plain list, or the column of positions in a table."""
    with about(file):
        try:
            content = re.sub(r"#.*", "", Path(file).read_text("utf-8-sig", "replace")).strip()
        except OSError as error:
            raise unreadable(error) from None
        titles = re.findall(r"[\w/]+", content.partition("\n")[0].lower())
        if header := next((name for name in _HEADERS if name in titles), None):
            cells, _ = read_records(Path(file), header, "name the column 'position'")
            column = next(own for name, own in cells.items() if name.lower() == header)
            content = " ".join(cell.replace(",", ".") for cell in column)
        try:
            return typed_positions(content)
        except UsageError as error:
            raise MsError(error.problem, "list one a line, or name a column 'position'") from None


def default_tolerance(grid: Grid, listed: str) -> float:
    """Return half a bin."""
    if grid.kind == "width":
        return grid.step / 2
    if grid.kind == "ppm":
        return max(map(float, re.split("[,:]", listed))) * grid.step / 2e6
    gaps = np.diff(grid.centres())
    if grid.kind == "kept" and len(gaps) and gaps.max() < 3 * np.median(gaps):
        return float(f"{gaps.max() * 0.505:.3g}")
    return PEAK_TOLERANCE


def columns_at(positions: Array, params: Params) -> Array:
    """Return the nearest column to each position, and all the columns in each range."""
    order = np.argsort(positions, kind="stable")[: np.count_nonzero(~np.isnan(positions))]
    if not len(order):
        raise MsError("its features have no positions", "choose positions before PCA")
    ordered, chosen, absent = positions[order], np.zeros(len(positions), bool), []
    # A position on the edge between two bins belongs to the upper one.
    edges = (ordered[1:] + ordered[:-1]) / 2 - EDGE_NUDGE
    for item in params["positions"].split(","):
        low, *high = map(float, item.split(":"))
        if high:
            start, stop = ordered.searchsorted(low), ordered.searchsorted(high[0], "right")
        else:
            start = edges.searchsorted(low, "right")
            (reach,) = tolerance_at(np.array([low]), params)
            stop = start + (abs(ordered[start] - low) <= reach + EDGE_NUDGE)
        chosen[order[start:stop]] = True
        if start == stop:
            absent.append(item)
    if absent:
        within = f"{params['tolerance']:g}{'ppm' if params.get('ppm') else ''}"
        raise MsError(
            f"no feature lies at {listing(absent, 4)} (within {within})",
            f"they run from {ordered[0]:g} to {ordered[-1]:g}; correct the list, "
            "raise --tolerance, or put it before other selections",
        )
    return np.flatnonzero(chosen)


def prepare_list(positions: Array, params: Params) -> State:
    return {"columns": columns_at(positions, params)}


LIST = Kind(select, prepare=prepare_list, gaps=True)
