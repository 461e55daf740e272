"""Logistic regression, LDA and PCA-LDA. Each is exported as one linear map."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.components import principal_components
from mstools.core.errors import MsError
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


def fit_lda(problem: Problem) -> State:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    x, y, classes = problem.x, problem.y, problem.classes
    if not any(np.ptp(x[y == code], axis=0).any() for code in range(classes)):
        raise MsError(
            "LDA needs rows that differ within a class", "add rows, or use --model logistic"
        )
    priors = np.full(classes, 1 / classes) if problem.class_weight else None
    with np.errstate(invalid="ignore"):
        model = LinearDiscriminantAnalysis(priors=priors).fit(x, y)
    return {"weights": np.ascontiguousarray(model.coef_.T), "bias": model.intercept_}


def _pca_ldas(problem: Problem, counts: Sequence[float]) -> Iterator[State]:
    """Yield a model for each count of components, or for a single share."""
    x, mean = problem.x, problem.x.mean(axis=0)
    x -= mean
    # With more axes than this, the scatter within classes is singular.
    most = max(len(x) - problem.classes, 1)
    projected, squares = principal_components(x, max(counts), most)
    for count in counts:
        first = slice(int(count) or None)
        lda = fit_lda(replace(problem, x=projected[:, first]))
        weights = projected[:, first] / squares[first] @ lda["weights"]
        yield linear_map(x.T @ weights, lda["bias"], mean)


def fit_pca_lda(problem: Problem) -> State:
    return next(_pca_ldas(problem, [problem.params["components"]]))


def sweep_pca_lda(problem: Problem, each: Sequence[Params], new: Array) -> Iterator[Array]:
    if min(counts := [params["components"] for params in each]) < 1:
        return PCA_LDA.refit_each(problem, each, new)
    return (predict(state, new) for state in _pca_ldas(problem, counts))


LOGISTIC = Model(
    fit_logistic,
    predict,
    "sklearn.linear_model",
    {"C": Setting(1.0, float), "max_iter": Setting(5000, int), "tol": Setting(1e-4, float)},
    sweep=sweep_logistic,
)
LDA = Model(fit_lda, predict, "sklearn.discriminant_analysis")
PCA_LDA = Model(
    fit_pca_lda, predict, LDA.library, {"components": Setting(0.99, float)}, sweep=sweep_pca_lda
)
