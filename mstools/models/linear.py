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


def principal_axes(centred: Array, components: float, most: int) -> Array:
    """Return the leading axes: a count of them or, below 1, enough for that share of variance."""
    wide = centred.shape[1] > len(centred)
    variances, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    variances, vectors = variances[::-1], vectors[:, ::-1]
    count = int(components)
    if components < 1:
        count = int(np.searchsorted(variances.cumsum(), components * variances.sum(), "right")) + 1
    count = min(count, most, int((variances > 1e-12 * variances[0]).sum()))
    leading = np.ascontiguousarray(vectors[:, :count])
    axes: Array = centred.T @ (leading / np.sqrt(variances[:count])) if wide else leading
    return axes


def fit_pca_lda(problem: Problem) -> State:
    x, mean = problem.x, problem.x.mean(axis=0)
    x -= mean
    # With more axes than this, the scatter within classes is singular.
    axes = principal_axes(x, problem.params["components"], max(len(x) - problem.classes, 1))
    lda = fit_lda(replace(problem, x=x @ axes))
    return linear_map(axes @ lda["weights"], lda["bias"], mean)


LOGISTIC = Model(
    fit_logistic,
    predict,
    "sklearn.linear_model",
    {"C": Setting(1.0, float), "max_iter": Setting(5000, int), "tol": Setting(1e-4, float)},
)
LDA = Model(fit_lda, predict, "sklearn.discriminant_analysis")
PCA_LDA = Model(fit_pca_lda, predict, LDA.library, {"components": Setting(0.99, float)})
