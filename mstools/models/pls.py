"""PLS-DA: partial least squares regression of class indicators on standardised features."""

from collections.abc import Iterator, Sequence

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import Params, State
from mstools.models.interface import Model, Problem, Setting
from mstools.models.linear import linear_map, predict

# Of two classes, a row with indicators (0, 1) gets 0.88. This orders answers; it is no calibration.
SHARPNESS = 2.0


def _standardize(values: Array, shares: Array) -> tuple[Array, Array]:
    """Standardise in place so that plain sums of products are the weighted ones."""
    mean = shares @ values
    values -= mean
    values *= np.sqrt(shares)[:, None]
    scale = np.sqrt(np.einsum("ij,ij->j", values, values))
    scale[scale <= 1e-12 * abs(mean)] = np.inf
    values /= scale
    return mean, scale


def _components(x: Array, y: Array, most: int) -> tuple[Array, Array]:
    """Return the axes and their loadings on y, by Dayal and MacGregor's kernel algorithm.

    It gives what NIPALS does, without rewriting x for each component.
    """
    most = min(most, *x.shape)
    axes, loadings = np.zeros((2, most, x.shape[1]))
    effects, cross = np.zeros((most, y.shape[1])), x.T @ y
    for done in range(most):
        squares, vectors = np.linalg.eigh(cross.T @ cross)
        if squares[-1] < 1e-20:  # nothing is left to explain
            break
        direction = cross @ vectors[:, -1]
        axis = direction - (loadings[:done] @ direction) @ axes[:done]
        scores = x @ axis
        size = np.linalg.norm(scores)
        axes[done], loadings[done] = axis / size, scores @ x / size
        effects[done] = axes[done] @ cross
        cross -= np.outer(loadings[done], effects[done])
    return axes, effects


def _states(problem: Problem, counts: Sequence[int]) -> Iterator[State]:
    y = np.eye(problem.classes)[problem.y]
    shares = problem.row_weights / len(y)
    mean, scale = _standardize(problem.x, shares)
    priors, spread = _standardize(y, shares)
    axes, effects = _components(problem.x, y, max(counts))
    for count in counts:
        slopes = axes[:count].T @ effects[:count] * spread / scale[:, None]
        yield linear_map(SHARPNESS * slopes, SHARPNESS * priors, mean)


def fit(problem: Problem) -> State:
    return next(_states(problem, [problem.params["components"]]))


def sweep(problem: Problem, each: Sequence[Params], new: Array) -> Iterator[Array]:
    states = _states(problem, [params["components"] for params in each])
    return (predict(state, new) for state in states)


PLS_DA = Model(fit, predict, "numpy", {"components": Setting(5, int)}, sweep=sweep)
