"""Steps that rescale values. All keep a value's sign, and leave a row of zeros as it is."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State
from mstools.steps.interface import Kind, by_block


def _divided(block: Block, operation: np.ufunc) -> Block:
    # fmax turns a missing value into zero.
    sizes = block.map(lambda values: np.fmax(np.abs(values), 0)).reduce_rows(operation)
    sizes[sizes == 0] = 1
    return block.map(lambda values: (values / block.per_value(sizes)).astype(np.float32))


def tic(block: Block, state: State) -> Block:
    """Divide by the sum of magnitudes: a signed sum can be zero or negative."""
    return _divided(block, np.add)


def maximum(block: Block, state: State) -> Block:
    return _divided(block, np.maximum)


def square_root(block: Block, state: State) -> Block:
    return block.map(lambda values: np.copysign(np.sqrt(np.abs(values)), values))


def logarithm(block: Block, state: State) -> Block:
    return block.map(lambda values: np.copysign(np.log1p(np.abs(values)), values))


def spread(sums: Array, squares: Array, count: int) -> Array:
    """Return sums of squared deviations; exactly zero where they are only rounding."""
    deviations: Array = squares - sums**2 / count
    return np.where(deviations > 1e-12 * squares, deviations, 0)


def fit_standardize(frame: Frame, params: Params) -> State:
    rows = frame.rows
    sums, squares = rows.moments(np.zeros(rows.count, int), 1)
    scale = np.sqrt(spread(sums, squares, rows.count) / rows.count)
    return {"mean": sums / rows.count, "scale": np.where(scale > 0, scale, 1)}


def standardize(block: Block, state: State) -> Block:
    return block.map(lambda values: ((values - state["mean"]) / state["scale"]).astype(np.float32))


TIC, MAX, SQRT, LOG = (
    Kind(by_block(function), gaps=True, ignores_empty_bins=True)
    for function in (tic, maximum, square_root, logarithm)
)
STANDARDIZE = Kind(by_block(standardize), fit_standardize, dense=True)
