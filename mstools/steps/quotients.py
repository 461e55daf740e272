"""Probabilistic quotient normalisation (PQN)."""

import numpy as np

from mstools.core.blocks import Block
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State
from mstools.steps.interface import Kind, by_block
from mstools.steps.scaling import divided, medians, positive_medians, tic

# A median needs all its values at once. These bound the memory and the number of passes.
VALUES_AT_ONCE = 1 << 24
ENOUGH_ROWS = 1000


def fit_pqn(frame: Frame, params: Params) -> State:
    """The reference is the median spectrum at unit total intensity."""
    count, width = frame.rows.count, frame.rows.width
    stride = -(-count // max(VALUES_AT_ONCE // width, ENOUGH_ROWS))
    rows = frame.rows.subset(np.arange(count) % stride == 0).map(lambda block: tic(block, {}))
    reference = np.zeros(width, np.float32)
    for columns in np.array_split(np.arange(width), -(-rows.count * width // VALUES_AT_ONCE)):
        values = rows.columns(columns).array().T
        reference[columns] = medians(values, ~np.isnan(values))
    return {"reference": reference}


def pqn(block: Block, state: State) -> Block:
    """Only features above zero in both the row and the reference have a quotient."""
    block, reference = tic(block, {}), state["reference"].astype(np.float64)
    divisors = block.of_column(np.where(reference > 0, reference, np.inf))
    return divided(block, positive_medians(block.map(lambda values: values / divisors)))


PQN = Kind(by_block(pqn), fit_pqn, gaps=True)
