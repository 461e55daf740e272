"""Puts points into bins."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense, Sparse
from mstools.core.errors import MsError
from mstools.core.grid import EDGE_NUDGE, Grid
from mstools.core.record import record
from mstools.core.spectra import Points

OPERATIONS: dict[str, np.ufunc] = {"sum": np.add, "max": np.maximum}
_LONG_RUN = 8
Range = tuple[float, float] | None


@record
class Binned:
    """Rows over a run of bins, which starts at bin number `first`."""

    block: Block
    first: int = 0


@record
class _Located:
    bins: Array  # from 0, for the points that are inside
    inside: Array | None  # None if all are
    first: int
    width: int


def nudged(limits: Range) -> tuple[float, float]:
    """Return limits that forgive rounding as the edges of bins do."""
    return (limits[0] - EDGE_NUDGE, limits[1] - EDGE_NUDGE) if limits else (-np.inf, np.inf)


def _bins(positions: Array, grid: Grid, limits: Range) -> tuple[Array, Array | None]:
    """Return the bins of the positions in the range, and which those are unless all are."""
    inside = None
    low, high = nudged(limits)
    if limits and len(positions) and (positions.min() < low or positions.max() >= high):
        inside = (positions >= low) & (positions < high)
    elif grid.kind == "ppm" and len(positions) and positions.min() <= 0:
        if not grid.count:
            raise MsError("it has positions of zero or less", "give --ppm a --range above zero")
        inside = positions > 0
    return grid.bins_of(positions if inside is None else positions[inside]), inside


def _fitted(bins: Array, inside: Array | None, grid: Grid) -> _Located:
    """Drop the bins beyond a grid whose extent is set."""
    if not len(bins):
        return _Located(np.zeros(0, np.intp), inside, grid.first, 0)
    low, high = bins.min(), bins.max()
    if grid.count and (low < grid.first or high >= grid.first + grid.count):
        fits = (bins >= grid.first) & (bins < grid.first + grid.count)
        if inside is None:
            inside = fits
        else:
            inside[inside] = fits
        bins, low, high = bins[fits], grid.first, grid.first + grid.count - 1
    extent = grid.spanning(low, high)
    bins -= low
    return _Located(bins.astype(np.intp), inside, extent.first, extent.count)


def bin_rows(points: Points, grid: Grid, limits: Range, method: str) -> Binned:
    """Return one row per spectrum."""
    located = _fitted(*_bins(points.positions, grid, limits), grid)
    if points.shared:
        values = points.grid() if located.inside is None else points.grid()[:, located.inside]
        return Binned(merge_columns(values, located.bins, located.width, method), located.first)
    values, offsets = points.intensities, points.offsets
    if located.inside is not None:
        taken = np.flatnonzero(located.inside)
        values, offsets = values[taken], np.searchsorted(taken, offsets)
    merged = _merge_points(values, located.bins, offsets, located.width, method)
    return Binned(merged, located.first)


def merge_columns(values: Array, bins: Array, width: int, method: str) -> Block:
    """Merge the columns that fall in the same bin."""
    if (bins[1:] < bins[:-1]).any():
        order = np.argsort(bins, kind="stable")
        values, bins = values.take(order, axis=1), bins[order]
    starts = np.flatnonzero(np.diff(bins, prepend=-1))
    if len(starts) < len(bins):
        values = OPERATIONS[method].reduceat(values, starts, axis=1, dtype=np.float64)
    merged = Dense(np.ascontiguousarray(values, np.float32))
    return merged if len(starts) == width else merged.spread(bins[starts], width)


def _merge_points(values: Array, bins: Array, offsets: Array, width: int, method: str) -> Sparse:
    steps = _steps(bins, offsets)
    if steps.min(initial=0) < 0:
        rows = np.repeat(np.arange(len(offsets) - 1) * width, np.diff(offsets))
        order = np.argsort(rows + bins, kind="stable")
        values, bins = values[order], bins[order]
        steps = _steps(bins, offsets)
    new = steps != 0
    repeats = np.flatnonzero(~new)
    if len(repeats):
        merged = values[new].astype(np.float64)
        targets = repeats - np.arange(1, len(repeats) + 1)
        OPERATIONS[method].at(merged, targets, values[repeats].astype(np.float64))
        values, bins, offsets = merged, bins[new], offsets - np.searchsorted(repeats, offsets)
    sparse = Sparse(values.astype(np.float32, copy=False), bins.astype(np.int32), offsets, width)
    return sparse.only(sparse.values != 0)


def _steps(bins: Array, offsets: Array) -> Array:
    """Return how far each point's bin is from the one before; 1 where a spectrum starts."""
    steps = np.empty(len(bins) + 1, bins.dtype)
    np.subtract(bins[1:], bins[:-1], out=steps[1:-1])
    steps[offsets] = 1
    return steps[:-1]


class Total:
    """A running sum of rows, in float64, that widens as bins come in."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.first, self.sums = grid, 0, np.zeros(0)

    def _span(self, first: int, width: int) -> Array:
        if not len(self.sums):
            self.first, self.sums = first, np.zeros(width)
        low, high = min(first, self.first), max(first + width, self.first + len(self.sums))
        if width and high - low > len(self.sums):
            self.grid.spanning(low, high - 1)
            self.sums = np.pad(self.sums, (self.first - low, high - self.first - len(self.sums)))
            self.first = low
        return self.sums[first - self.first :][:width]

    def add_rows(self, rows: Binned) -> None:
        rows.block.add_columns_to(self._span(rows.first, rows.block.width))

    def add_points(self, points: Points, limits: Range) -> None:
        """Add what `bin_rows` would give for the method "sum", without making the rows."""
        values = points.intensities
        if points.shared:
            values = points.grid().sum(axis=0, dtype=np.float64)
        bins, inside = _bins(points.positions, self.grid, limits)
        values = values if inside is None else values[inside]
        changes = bins[1:] != bins[:-1]
        if np.count_nonzero(changes) * _LONG_RUN < len(bins):
            # Adding to the same bin over and over is slow, so a profile's runs are summed first.
            starts = np.concatenate([[0], changes.nonzero()[0] + 1])
            floats = np.result_type(values, np.float32)
            bins, values = bins[starts], np.add.reduceat(values, starts, dtype=floats)
        located = _fitted(bins, None, self.grid)
        values = values if located.inside is None else values[located.inside]
        span = self._span(located.first, located.width)
        np.add.at(span, located.bins, values.astype(np.float64, copy=False))

    def row(self) -> Binned:
        width, filled = len(self.sums), np.flatnonzero(self.sums != 0).astype(np.int32)
        if 2 * len(filled) > width:
            return Binned(Dense(self.sums[None]), self.first)
        offsets = np.array([0, len(filled)])
        return Binned(Sparse(self.sums[filled], filled, offsets, width), self.first)
