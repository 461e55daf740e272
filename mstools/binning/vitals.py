"""What each binned row is like before any step, which later steps would hide."""

import numpy as np

from mstools.binning.accumulate import Binned
from mstools.binning.digests import row_digests
from mstools.core.arrays import Array
from mstools.core.blocks import Block, Sparse
from mstools.core.matrix import VITALS
from mstools.core.rows import Rows
from mstools.core.table import Table, join


def identified(rows: Binned) -> Table:
    """Return each row's digest and vitals."""
    block = rows.block
    totals = block.reduce_rows(np.add)
    if np.isnan(totals).any():  # the gaps of a feature table
        block = block.map(np.nan_to_num)
        totals = block.reduce_rows(np.add)
    tops = block.reduce_rows(np.maximum, np.float32)
    at_top = block.map(lambda values: values == block.per_value(tops))
    counts = np.where(tops > 0, at_top.reduce_rows(np.add, np.int32), 0).astype(np.float32)
    vitals = totals, tops, counts, *(_ends(block) + rows.first)
    return {"digest": row_digests(rows)} | dict(zip(VITALS, vitals, strict=True))


def identified_anew(rows: Rows, first: int) -> Table:
    """`first` is the number of the rows' first bin."""
    return join([identified(Binned(block, first)) for block in rows.blocks()])


def _ends(block: Block) -> Array:
    """Return the first and the last filled column of each row, or NaN."""
    ends = np.full((2, len(block)), np.nan)
    if isinstance(block, Sparse):
        filled = block.offsets[1:] > block.offsets[:-1]
        ends[0, filled] = block.indices[block.offsets[:-1][filled]]
        ends[1, filled] = block.indices[block.offsets[1:][filled] - 1]
    elif block.width and block.values[:, [0, -1]].all():
        ends[:] = [0], [block.width - 1]
    elif block.width:
        marks = block.values != 0
        ends[:] = marks.argmax(axis=1), block.width - 1 - marks[:, ::-1].argmax(axis=1)
        ends[:, ~marks.any(axis=1)] = np.nan
    return ends
