"""Logistic regression, LDA and PCA-LDA. Each is exported as one linear map."""

import logging
import warnings
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.recipe import State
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
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    mean, scale = standardize(problem.x)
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


def principal_components(centred: Array, components: float, most: int) -> tuple[Array, Array]:
    """Return the leading scores and their sums of squares.

    `components` is a count or, below 1, the share of variance to explain. The axes are
    centred.T @ (scores / squares), which a caller may not need to form.
    """
    wide = centred.shape[1] > len(centred)
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    squares, vectors = squares[::-1], vectors[:, ::-1]
    count = int(components)
    if components < 1:
        count = int(np.searchsorted(squares.cumsum(), components * squares.sum(), "right")) + 1
    count = min(count, most, int((squares > 1e-12 * squares[0]).sum()))
    leading, squares = np.ascontiguousarray(vectors[:, :count]), squares[:count]
    return leading * np.sqrt(squares) if wide else centred @ leading, squares


def fit_pca_lda(problem: Problem) -> State:
    x, mean = problem.x, problem.x.mean(axis=0)
    x -= mean
    # With more axes than this, the scatter within classes is singular.
    most = max(len(x) - problem.classes, 1)
    projected, squares = principal_components(x, problem.params["components"], most)
    lda = fit_lda(replace(problem, x=projected))
    return linear_map(x.T @ (projected / squares @ lda["weights"]), lda["bias"], mean)


LOGISTIC = Model(
    fit_logistic,
    predict,
    "sklearn.linear_model",
    {"C": Setting(1.0, float), "max_iter": Setting(5000, int), "tol": Setting(1e-4, float)},
)
LDA = Model(fit_lda, predict, "sklearn.discriminant_analysis")
PCA_LDA = Model(fit_pca_lda, predict, LDA.library, {"components": Setting(0.99, float)})
