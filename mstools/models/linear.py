"""Logistic regression, and the linear map as which it and other models are exported."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import Params, State
from mstools.models.interface import Model, Problem, Setting, softmax

log = logging.getLogger(__name__)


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


def fit_logistic(problem: Problem) -> State:
    return _logistic(problem, *standardize(problem.x))


def sweep_logistic(problem: Problem, each: Sequence[Params], new: Array) -> Iterator[Array]:
    mean, scale = standardize(problem.x)
    return (predict(_logistic(replace(problem, params=own), mean, scale), new) for own in each)


def _logistic(problem: Problem, mean: Array, scale: Array) -> State:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    limit = problem.params["max_iter"]
    model = LogisticRegression(
        C=problem.params["C"],
        class_weight=problem.class_weight,
        max_iter=limit,
        tol=problem.params["tol"],
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(problem.x, problem.y)
    if model.n_iter_.max() >= limit:
        log.warning("a fit stopped before converging; raise --param max_iter or lower --param C")
    return linear_map(model.coef_.T / scale[:, None], model.intercept_, mean)


LOGISTIC = Model(
    fit_logistic,
    predict,
    "sklearn.linear_model",
    {"C": Setting(1.0, float), "max_iter": Setting(5000, int), "tol": Setting(1e-4, float)},
    sweep=sweep_logistic,
)
