"""A few rows of a matrix, dense or sparse, behind the same operations.

scipy.sparse would do, but importing it takes longer than most commands' work.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array, offsets_of, reduce_rows, spans
from mstools.core.record import record


@record
class Dense:
    values: Array

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def dense(self) -> "Dense":
        return self

    def sparse(self) -> "Sparse":
        return self.spread(np.arange(self.width), self.width)

    def spread(self, columns: Array, width: int) -> "Sparse":
        """Return the block as these ascending columns of a wider one."""
        filled = self.values != 0
        indices = np.broadcast_to(columns.astype(np.int32), filled.shape)
        if filled.all():
            offsets = np.arange(len(self) + 1) * self.width
            return Sparse(self.values.flatten(), indices.flatten(), offsets, width)
        offsets = offsets_of(np.count_nonzero(filled, axis=1))
        return Sparse(self.values[filled], indices[filled], offsets, width)

    def rows(self, which: Array) -> "Dense":
        return Dense(self.values[which])

    def columns(self, which: Array) -> "Dense":
        """Keep these ascending columns."""
        return Dense(self.values.take(which, axis=1))

    def placed(self, start: int, width: int) -> "Dense":
        """Return the block as the columns from `start` on of a block `width` wide."""
        if start == 0 and width == self.width:
            return self
        values = np.zeros((len(self), width), self.values.dtype)
        low, high = max(start, 0), min(start + self.width, width)
        if low < high:
            values[:, low:high] = self.values[:, low - start : high - start]
        return Dense(values)

    def map(self, function: Callable[[Array], Array]) -> "Dense":
        """Apply a function that keeps zero at zero to every value."""
        return Dense(function(self.values))

    def per_value(self, row_values: Array) -> Array:
        """Spread one number per row so that it lines up with `values`."""
        return row_values[:, None]

    def of_column(self, column_values: Array) -> Array:
        """Spread one number per column so that it lines up with `values`."""
        return column_values

    def reduce_rows(self, operation: np.ufunc, dtype: type = np.float64) -> Array:
        """Reduce each row, starting from zero."""
        reduced: Array = operation.reduce(self.values, axis=1, dtype=dtype, initial=0)
        return reduced

    def add_columns_to(self, totals: Array) -> None:
        totals += self.values.sum(axis=0, dtype=np.float64)


@record
class Sparse:
    """Compressed sparse rows, each with ascending and distinct columns."""

    values: Array
    indices: Array
    offsets: Array
    width: int

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def dense(self) -> Dense:
        values = np.zeros(len(self) * self.width, self.values.dtype)
        values[self.per_value(np.arange(len(self)) * self.width) + self.indices] = self.values
        return Dense(values.reshape(len(self), self.width))

    def sparse(self) -> "Sparse":
        return self

    def rows(self, which: Array) -> "Sparse":
        lengths = np.diff(self.offsets)[which]
        taken = spans(self.offsets[:-1][which], lengths)
        return Sparse(self.values[taken], self.indices[taken], offsets_of(lengths), self.width)

    def stretch(self, start: int, stop: int) -> "Sparse":
        """Return consecutive rows, copying none of their values."""
        offsets = self.offsets[start : stop + 1]
        at = slice(offsets[0], offsets[-1])
        return Sparse(self.values[at], self.indices[at], offsets - offsets[0], self.width)

    def columns(self, which: Array) -> "Sparse":
        renumbered = np.full(self.width, -1, np.int32)
        renumbered[which] = np.arange(len(which))
        indices = renumbered.take(self.indices)
        return replace(self, indices=indices, width=len(which)).only(indices >= 0)

    def placed(self, start: int, width: int) -> "Sparse":
        indices = self.indices + start if start and self.width else self.indices
        moved = replace(self, indices=indices, width=width)
        if start >= 0 and start + self.width <= width:
            return moved
        return moved.only((moved.indices >= 0) & (moved.indices < width))

    def only(self, kept: Array) -> "Sparse":
        """Drop the values where `kept` is false."""
        if kept.all():
            return self
        taken = np.flatnonzero(kept)
        offsets = np.searchsorted(taken, self.offsets)
        return Sparse(self.values.take(taken), self.indices.take(taken), offsets, self.width)

    def map(self, function: Callable[[Array], Array]) -> "Sparse":
        return replace(self, values=function(self.values))

    def per_value(self, row_values: Array) -> Array:
        return np.repeat(row_values, np.diff(self.offsets))

    def of_column(self, column_values: Array) -> Array:
        return column_values.take(self.indices)

    def reduce_rows(self, operation: np.ufunc, dtype: type = np.float64) -> Array:
        reduced = reduce_rows(operation, self.values, self.offsets, dtype)
        operation(reduced, dtype(0), out=reduced)
        return reduced

    def add_columns_to(self, totals: Array) -> None:
        np.add.at(totals, self.indices, self.values.astype(np.float64, copy=False))


Block = Dense | Sparse
