"""Missing values, which only feature tables have."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State
from mstools.core.rows import Rows
from mstools.steps.interface import Kind, by_block

FILLS: dict[str, Callable[[Array], Any]] = {
    "half-min": lambda x: np.nanmin(x, axis=0) / 2,
    "median": lambda x: np.nanmedian(x, axis=0),
    "mean": lambda x: np.nanmean(x, axis=0, dtype=np.float64),
    "zero": lambda x: np.zeros(x.shape[1]),
}


def fit_impute(frame: Frame, params: Params) -> State:
    """A feature that no training row has is filled with zero."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        fill = np.nan_to_num(FILLS[params["method"]](frame.rows.array()))
    return {"fill": fill.astype(np.float32)}


def impute(block: Block, state: State) -> Block:
    return block.map(lambda x: np.where(np.isnan(x), block.of_column(state["fill"]), x))


def without_gaps(rows: Rows) -> Rows:
    """Return the same rows, which raise an error if a value is missing."""

    def checked(block: Block) -> Block:
        if np.isnan(block.values.sum()) and np.isnan(block.values).any():
            raise MsError("it has missing values", "fill them first: ms-norm --impute half-min")
        return block

    return rows.map(checked)


IMPUTE = Kind(by_block(impute), fit_impute, gaps=True)
