"""The linear map as which logistic regression and several other models are exported."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import State
from mstools.models.interface import softmax


def standardize(x: Array) -> tuple[Array, Array]:
    """Standardise columns in place, and return their means and scales."""
    mean = x.mean(axis=0)
    x -= mean
    scale = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))
    scale[scale <= 1e-12 * abs(mean)] = 1
    x /= scale
    return mean, scale


def linear_map(weights: Array, bias: Array, mean: Array) -> State:
    """Export scores = (x - mean) @ weights + bias."""
    return {"weights": np.ascontiguousarray(weights), "bias": bias - mean @ weights}


def scores(state: State, x: Array) -> Array:
    result: Array = x @ state["weights"] + state["bias"]
    return result


def predict(state: State, x: Array) -> Array:
    return softmax(scores(state, x))
