"""Steps that rescale values. Nothing is ever divided by zero."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State
from mstools.steps.interface import Kind, by_block
from mstools.steps.statistics import column_moments, medians, side_by_side, spread


def divided(block: Block, sizes: Array) -> Block:
    """Divide each row by its size, if that is above zero."""
    divisors = block.per_value(np.where(sizes > 0, sizes, 1).astype(np.float64))
    return block.map(lambda x: np.divide(x, divisors, out=np.empty(x.shape, np.float32)))


def _magnitudes(block: Block) -> Block:
    # fmax turns a missing value into zero.
    return block.map(lambda values: np.fmax(np.abs(values), 0))


def positive_medians(block: Block) -> Array:
    """Return the median of each row's values above zero."""
    values = block.values if isinstance(block, Dense) else side_by_side(block)
    return medians(values, values > 0)


def tic(block: Block, state: State) -> Block:
    """Divide by the sum of magnitudes: a signed sum can be zero or negative."""
    return divided(block, _magnitudes(block).reduce_rows(np.add))


def maximum(block: Block, state: State) -> Block:
    return divided(block, _magnitudes(block).reduce_rows(np.maximum))


def vector(block: Block, state: State) -> Block:
    squares = _magnitudes(block).map(lambda values: np.square(values, dtype=np.float64))
    return divided(block, np.sqrt(squares.reduce_rows(np.add)))


def median(block: Block, state: State) -> Block:
    """Zeros do not count, or most lists of peaks would have a median of zero."""
    return divided(block, positive_medians(_magnitudes(block)))


def snv(block: Block, state: State) -> Block:
    centred = block.values - block.values.mean(axis=1, dtype=np.float64, keepdims=True)
    variances = np.einsum("ij,ij->i", centred, centred) / max(block.width - 1, 1)
    return divided(Dense(centred), np.sqrt(variances))


def min_max(block: Block, state: State) -> Block:
    raised = block.values - block.values.min(axis=1, keepdims=True).astype(np.float64)
    return divided(Dense(raised), raised.max(axis=1))


def square_root(block: Block, state: State) -> Block:
    return block.map(lambda values: np.copysign(np.sqrt(np.abs(values)), values))


def logarithm(block: Block, state: State) -> Block:
    return block.map(lambda values: np.copysign(np.log1p(np.abs(values)), values))


def fit_standardize(frame: Frame, params: Params) -> State:
    rows = frame.rows
    sums, squares = column_moments(rows)
    scale = np.sqrt(spread(sums, squares, rows.count) / rows.count)
    return {"mean": sums / rows.count, "scale": np.where(scale > 0, scale, 1)}


def standardize(block: Block, state: State) -> Block:
    return block.map(lambda values: ((values - state["mean"]) / state["scale"]).astype(np.float32))


def fit_feature_min_max(frame: Frame, params: Params) -> State:
    low, high = np.full(frame.rows.width, np.inf), np.full(frame.rows.width, -np.inf)
    for block in frame.rows.blocks():
        np.minimum(low, block.values.min(axis=0), out=low)
        np.maximum(high, block.values.max(axis=0), out=high)
    return {"low": low, "scale": np.where(high > low, high - low, 1)}


def feature_min_max(block: Block, state: State) -> Block:
    return block.map(lambda values: ((values - state["low"]) / state["scale"]).astype(np.float32))


TIC, MAX, VECTOR, MEDIAN, SQRT, LOG = (
    Kind(by_block(function), gaps=True, ignores_empty_bins=True)
    for function in (tic, maximum, vector, median, square_root, logarithm)
)
SNV, MIN_MAX = (Kind(by_block(function), dense=True) for function in (snv, min_max))
STANDARDIZE = Kind(by_block(standardize), fit_standardize, dense=True)
FEATURE_MIN_MAX = Kind(by_block(feature_min_max), fit_feature_min_max, dense=True)
