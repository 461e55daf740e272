"""Sums, spreads and medians that several steps need."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Sparse
from mstools.core.rows import Rows

# The most values held at once by a step that needs whole columns.
HELD_VALUES = 1 << 24
# The median size of the difference between two draws of standard normal noise.
MEDIAN_STEP = 0.9539


def column_moments(rows: Rows) -> Array:
    """Return the columns' sums, and their sums of squares."""
    return rows.moments(np.zeros(rows.count, int), 1)


def spread(sums: Array, squares: Array, count: int | Array) -> Array:
    """Return sums of squared deviations; exactly zero where they are only rounding."""
    deviations: Array = squares - sums**2 / count
    return np.where(deviations > 1e-12 * squares, deviations, 0)


def present_counts(rows: Rows) -> Array:
    """Count each column's values that are neither zero nor missing."""
    counts = np.zeros(rows.width)
    for block in rows.blocks():
        block.map(lambda values: abs(values) > 0).add_columns_to(counts)
    return counts


def side_by_side(block: Sparse) -> Array:
    """Return each row's values without the zeros between them, and then NaN."""
    lengths = np.diff(block.offsets)
    packed = np.full((len(block), lengths.max(initial=1)), np.nan, block.values.dtype)
    packed[np.arange(packed.shape[1]) < lengths[:, None]] = block.values
    return packed


def medians(values: Array, usable: Array) -> Array:
    """Return the median of each row's usable values, or zero if it has none."""
    if not values.size:
        return np.zeros(len(values))
    ordered, counts = np.where(usable, values, np.inf), np.count_nonzero(usable, axis=1)
    ordered.sort()
    middle = np.take_along_axis(ordered, np.column_stack([(counts - 1) // 2, counts // 2]), 1)
    return np.where(counts > 0, middle.mean(axis=1, dtype=np.float64), 0)


def column_medians(values: Array) -> Array:
    """Ignore gaps, many times as fast as NumPy's nanmedian. An empty column gives NaN."""
    known = ~np.isnan(values.T)
    return np.where(known.any(axis=1), medians(values.T, known), np.nan)


def streamed_medians(rows: Rows) -> Array:
    """Return each column's median, holding only some columns at a time."""
    step = max(HELD_VALUES // max(rows.count, 1), 1)
    parts = np.split(np.arange(rows.width), range(step, rows.width, step))
    return np.concatenate([column_medians(rows.columns(part).array()) for part in parts])
