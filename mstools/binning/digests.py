"""A number per row that recognises a binned spectrum under any file name."""

import numpy as np

from mstools.binning.accumulate import Binned
from mstools.core.arrays import Array, reduce_rows
from mstools.core.blocks import Sparse

# Rows with fewer values than this are too easily equal by chance, and get 0, which never matches.
MIN_VALUES = 4
_ODD = np.uint64(0x9E3779B97F4A7C15)


def row_digests(rows: Binned) -> Array:
    """Sum a scrambled word per value. Zeros add nothing, so dense and sparse rows agree."""
    block = rows.block
    columns = block.indices if isinstance(block, Sparse) else np.arange(block.width)
    keys = np.add(columns, rows.first + (1 << 40), dtype=np.int64).view(np.uint64)
    keys *= _ODD
    keys ^= keys >> np.uint64(29)
    # Adding zero turns -0.0 into 0.0.
    words = (block.values + np.float32(0)).view(np.uint32)
    if isinstance(block, Sparse):
        counts = np.diff(block.offsets)
        sums = reduce_rows(np.add, words * keys, block.offsets, np.uint64)
    else:
        counts = (words != 0).view(np.uint8).sum(axis=1, dtype=np.uint32)
        sums = np.einsum("ij,j->i", words, keys)
    return np.where(counts >= MIN_VALUES, sums.view(np.int64), 0)
