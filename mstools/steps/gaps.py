"""Missing values, which only feature tables have."""

from collections.abc import Callable

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State
from mstools.core.rows import Rows
from mstools.steps.interface import Kind, by_block
from mstools.steps.statistics import streamed_medians


def _half_minima(rows: Rows) -> Array:
    least = np.full(rows.width, np.nan)
    for block in rows.densified().blocks():
        np.fmin(least, np.fmin.reduce(block.values, axis=0), out=least)
    return np.asarray(least / 2)


def _means(rows: Rows) -> Array:
    sums, counts = np.zeros((2, rows.width))
    for block in rows.densified().blocks():
        sums += np.nansum(block.values, axis=0, dtype=np.float64)
        counts += (~np.isnan(block.values)).sum(axis=0)
    means: Array = sums / np.maximum(counts, 1)
    return means


FILLS: dict[str, Callable[[Rows], Array]] = {
    "half-min": _half_minima,
    "median": streamed_medians,
    "mean": _means,
    "zero": lambda rows: np.zeros(rows.width),
}


def fit_impute(frame: Frame, params: Params) -> State:
    """A feature that no training row has is filled with zero."""
    return {"fill": np.nan_to_num(FILLS[params["method"]](frame.rows)).astype(np.float32)}


def impute(block: Block, state: State) -> Block:
    return block.map(lambda x: np.where(np.isnan(x), block.of_column(state["fill"]), x))


def without_gaps(rows: Rows) -> Rows:
    """Return the same rows, which raise an error if a value is missing."""

    def checked(block: Block) -> Block:
        if np.isnan(block.values.sum()) and np.isnan(block.values).any():
            raise MsError("it has missing values", "put ms-norm --impute half-min before this step")
        return block

    return rows.map(checked)


IMPUTE = Kind(by_block(impute), fit_impute, gaps=True)
