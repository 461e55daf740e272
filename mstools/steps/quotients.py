"""Probabilistic quotient normalisation (PQN)."""

import numpy as np

from mstools.core.blocks import Block
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State
from mstools.steps.interface import Kind, by_block
from mstools.steps.scaling import divided, positive_medians, tic
from mstools.steps.statistics import HELD_VALUES, streamed_medians

# A median needs all its values at once, so this bounds the number of passes.
ENOUGH_ROWS = 1000


def fit_pqn(frame: Frame, params: Params) -> State:
    """The reference is the median spectrum at unit total intensity."""
    count, width = frame.rows.count, frame.rows.width
    stride = -(-count // max(HELD_VALUES // width, ENOUGH_ROWS))
    rows = frame.rows.subset(np.arange(count) % stride == 0).map(lambda block: tic(block, {}))
    return {"reference": np.nan_to_num(streamed_medians(rows)).astype(np.float32)}


def pqn(block: Block, state: State) -> Block:
    """Only features above zero in both the row and the reference have a quotient."""
    block, reference = tic(block, {}), state["reference"].astype(np.float64)
    divisors = block.of_column(np.where(reference > 0, reference, np.inf))
    return divided(block, positive_medians(block.map(lambda values: values / divisors)))


PQN = Kind(by_block(pqn), fit_pqn, gaps=True)
