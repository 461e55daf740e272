"""Rows in memory, of which many fits take overlapping subsets."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense, Sparse
from mstools.core.rows import BLOCK_VALUES, Rows

# Rows in a chunk, for each row of its moments.
_CHUNK_ROWS = 16
_Known = dict[tuple[int, int], tuple[bytes, Array]]


def loaded(rows: Rows) -> Rows:
    """Read every block once and keep it."""
    if not rows.count:
        return rows
    blocks = iter(rows.blocks())
    first = next(blocks)
    once = Rows(rows.count, rows.width, lambda: chain([first], blocks))
    if isinstance(first, Sparse):
        return Rows(rows.count, rows.width, list(once.blocks()).copy)
    return Held(once.array(), np.arange(rows.count), None, {})


class Picked(Rows):
    """Rows of which only some were loaded, and only those can be read."""

    def __init__(self, rows: Rows, wanted: Array) -> None:
        self._loaded, self._wanted = loaded(rows.subset(wanted)), wanted
        super().__init__(rows.count, rows.width, self._blocks)

    def _blocks(self) -> Iterable[Block]:
        return self.subset(np.ones(self.count, bool)).blocks()

    def subset(self, mask: Array) -> Rows:
        assert not (mask & ~self._wanted).any()
        return self._loaded.subset(mask[self._wanted])


class Held(Rows):
    """Some rows and columns of a dense array. Nothing is copied until it is read."""

    def __init__(self, values: Array, rows: Array, columns: Array | None, known: _Known) -> None:
        width = values.shape[1] if columns is None else len(columns)
        super().__init__(len(rows), width, self._blocks)
        self._values, self._rows, self._columns, self._known = values, rows, columns, known

    def _blocks(self) -> Iterator[Block]:
        step = max(BLOCK_VALUES // max(self.width, 1), 1)
        for start in range(0, self.count, step):
            rows = self._rows[start : start + step]
            if self._columns is None:
                yield Dense(self._values[rows])
            else:
                cells = rows[:, None] * self._values.shape[1] + self._columns
                yield Dense(self._values.take(cells))

    def subset(self, mask: Array) -> "Held":
        return Held(self._values, self._rows[mask], self._columns, self._known)

    def columns(self, which: Array) -> "Held":
        if len(which) == self.width:
            return self
        columns = which if self._columns is None else self._columns[which]
        return Held(self._values, self._rows, columns, {})

    def densified(self) -> "Held":
        return self

    def moments(self, classes: Array, count: int) -> Array:
        """Add up chunks of rows, remembering the last result for each.

        Fits that leave out one group differ in few chunks. Subtracting a held-out row from a total
        would be simpler, but its rounding would let that row touch the fit.
        """
        size = _CHUNK_ROWS * (count + 1)
        total, starts = np.zeros((count + 1, self.width)), np.diff(self._rows // size, prepend=-1)
        for start, stop in pairwise([*np.flatnonzero(starts).tolist(), self.count]):
            rows, own = self._rows[start:stop], classes[start:stop]
            chunk, key = (count, int(rows[0]) // size), rows.tobytes() + own.tobytes()
            if self._known.get(chunk, (None,))[0] != key:
                part = Held(self._values, rows, self._columns, {})
                self._known[chunk] = key, Rows.moments(part, own, count)
            total += self._known[chunk][1]
        return total
