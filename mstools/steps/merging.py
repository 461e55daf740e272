"""Makes bins wider by adding up neighbours, so that tuning can try widths without raw files."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense, Sparse
from mstools.core.recipe import Params, State
from mstools.steps.interface import Kind, by_block


def prepare(positions: Array, params: Params) -> State:
    """`first` numbers the first column's bin, so that the new edges are multiples of the width."""
    into = (params["first"] % params["bins"] + np.arange(len(positions))) // params["bins"]
    return {"into": into, "positions": np.bincount(into, positions) / np.bincount(into)}


def _run_sums(values: Array, keys: Array) -> tuple[Array, Array]:
    """Add up each run of equal keys along the last axis, and say where the runs start."""
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return np.add.reduceat(values, starts, axis=-1, dtype=np.float64).astype(np.float32), starts


def merge(block: Block, state: State) -> Block:
    into, width = state["into"], len(state["positions"])
    if isinstance(block, Dense):
        return Dense(_run_sums(block.values, into)[0])
    columns = block.of_column(into)
    sums, starts = _run_sums(block.values, block.per_value(np.arange(len(block)) * width) + columns)
    offsets = np.searchsorted(starts, block.offsets)
    return Sparse(sums, columns[starts].astype(np.int32), offsets, width)


MERGE = Kind(by_block(merge), prepare=prepare)
