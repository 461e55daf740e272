"""The array type, and index arithmetic for rows of unequal length."""

from collections.abc import Iterator
from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]


def offsets_of(lengths: Array) -> Array:
    """Return where each row starts in a flat array, then where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(starts: Array, lengths: Array) -> Array:
    """Return the indices of several ranges, one after another."""
    offsets = offsets_of(lengths)
    indices: Array = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
    return indices


def reduce_rows(operation: np.ufunc, values: Array, offsets: Array, dtype: type) -> Array:
    """Reduce each row of a flat array; an empty row gives zero."""
    filled = offsets[1:] > offsets[:-1]
    result: Array = np.zeros(len(filled), dtype)
    result[filled] = operation.reduceat(values, offsets[:-1][filled], dtype=dtype)
    return result


def batches(offsets: Array, size: int) -> Iterator[slice]:
    """Cut rows into runs of about `size` values, and at least one row."""
    start = 0
    while start < len(offsets) - 1:
        stop = max(int(np.searchsorted(offsets, offsets[start] + size, "right")) - 1, start + 1)
        yield slice(start, stop)
        start = stop


def among(codes: Array, rows: Array) -> Array:
    """Mark the rows that share a code with one of `rows`."""
    return np.isin(codes, codes[rows])
