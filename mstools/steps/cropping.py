"""Keeps a stretch of the axis."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.recipe import Params, State
from mstools.steps.interface import Kind
from mstools.steps.selection import select


def extent(positions: Array) -> str:
    """Say where the columns lie, for a message."""
    known = positions[~np.isnan(positions)]
    if not len(known):
        return "the columns have no positions"
    return f"the columns run from {known.min():g} to {known.max():g}"


def prepare_crop(positions: Array, params: Params) -> State:
    low, high = params["low"], params["high"]
    columns = np.flatnonzero((positions >= low) & (positions <= high))
    if not len(columns):
        problem = f"--crop {low:g}:{high:g} leaves nothing: {extent(positions)}"
        raise MsError(problem, "check the range")
    return {"columns": columns}


CROP = Kind(select, prepare=prepare_crop, gaps=True)
