"""A matrix's values as a stream of blocks, so that it need not fit in memory."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense, Sparse
from mstools.core.record import record

BLOCK_VALUES = 1 << 19
BULKY_BYTES = 1 << 29


def is_bulky(count: int, width: int, size: int) -> bool:
    """Say whether rows of `size` bytes stay on disk. Fewer, wider ones need that memory anyway."""
    return size > BULKY_BYTES and count > width


def mostly_zeros(nonzero: int, count: int, width: int) -> bool:
    return 2 * nonzero < count * width


@record
class Rows:
    """Rows that can be read any number of times. Blocks are all dense or all sparse."""

    count: int
    width: int
    blocks: Callable[[], Iterable[Block]]

    @staticmethod
    def of(values: Array) -> "Rows":
        return Rows(len(values), values.shape[1], lambda: [Dense(values)])

    def located(self) -> Iterator[tuple[slice, Block]]:
        """Yield each block with the rows that it holds."""
        start = 0
        for block in self.blocks():
            yield slice(start, start + len(block)), block
            start += len(block)

    def map(self, function: Callable[[Block], Block], width: int | None = None) -> "Rows":
        return Rows(
            self.count, self.width if width is None else width, lambda: map(function, self.blocks())
        )

    def columns(self, which: Array) -> "Rows":
        """Keep these ascending columns."""
        if len(which) == self.width:
            return self
        return self.map(lambda block: block.columns(which), len(which))

    def subset(self, mask: Array) -> "Rows":
        if mask.all():
            return self

        def blocks() -> Iterator[Block]:
            return (block.rows(mask[at]) for at, block in self.located() if mask[at].any())

        return Rows(int(mask.sum()), self.width, blocks)

    def densified(self) -> "Rows":
        step = max(BLOCK_VALUES // max(self.width, 1), 1)

        def blocks() -> Iterator[Block]:
            for block in self.blocks():
                if isinstance(block, Dense):
                    yield block
                    continue
                for start in range(0, len(block), step):
                    yield block.stretch(start, start + step).dense()

        return Rows(self.count, self.width, blocks)

    def compacted(self) -> "Rows":
        """Make sparse rows dense if they are no longer mostly zeros."""
        nonzero = 0
        for block in self.blocks():
            if not isinstance(block, Sparse):
                return self
            nonzero += len(block.values)
        return self if mostly_zeros(nonzero, self.count, self.width) else self.densified()

    def moments(self, classes: Array, count: int) -> Array:
        """Return each class's column sums and then, as a last row, all rows' sums of squares."""
        moments = np.zeros((count + 1, self.width))
        for at, block in self.located():
            if isinstance(block, Dense):
                values = block.values.astype(np.float64)
                moments[:-1] += (classes[at] == np.arange(count)[:, None]) @ values
                moments[-1] += np.einsum("ij,ij->j", values, values)
                continue
            block.map(lambda x: np.square(x, dtype=np.float64)).add_columns_to(moments[-1])
            for code in set(classes[at].tolist()):
                block.rows(classes[at] == code).add_columns_to(moments[code])
        return moments

    def array(self, dtype: type = np.float32) -> Array:
        return self.into(np.empty((self.count, self.width), dtype))

    def into(self, values: Array) -> Array:
        for at, block in self.densified().located():
            values[at] = block.values
        return values
