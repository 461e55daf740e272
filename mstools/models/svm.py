"""Support vector machines on standardised features, one for each pair of classes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import Params, State
from mstools.models import linear
from mstools.models.interface import Model, Problem, Setting, softmax

# Up to here the kernel matrix (at most 800 MB) is computed with BLAS, far faster than libsvm does.
KERNEL_ROWS = 10_000
# Puts a spectrum on the margin at 0.88. This orders the answers; it is no calibration.
SHARPNESS = 2.0


def _rbf(x: Array, others: Array, gamma: float, products: Array | None = None) -> Array:
    kernel: Array = x @ others.T if products is None else products.copy()
    kernel *= 2
    kernel -= np.einsum("ij,ij->i", x, x)[:, None]
    kernel -= np.einsum("ij,ij->i", others, others)
    kernel *= gamma
    return np.exp(kernel, out=kernel)


def _fit(
    problem: Problem, gamma: float | None, kernel: Array | None = None
) -> tuple[Array, Array, Array]:
    """Return which rows support, their weight in each pair's margin, and the pairs' biases."""
    from sklearn import config_context
    from sklearn.svm import SVC

    x, model = problem.x, SVC(C=problem.params["C"], class_weight=problem.class_weight)
    if len(x) <= KERNEL_ROWS:
        if kernel is None:
            kernel = _rbf(x, x, gamma) if gamma else x @ x.T
        with config_context(assume_finite=True, skip_parameter_validation=True):
            model.set_params(kernel="precomputed").fit(kernel, problem.y)
    else:
        model.set_params(kernel="rbf" if gamma else "linear", gamma=gamma or 1).fit(x, problem.y)
    owner = problem.y[model.support_]
    pairs = list(combinations(range(problem.classes), 2))
    weights = np.zeros((len(owner), len(pairs)))
    for pair, (first, second) in enumerate(pairs):
        weights[owner == first, pair] = model.dual_coef_[second - 1, owner == first]
        weights[owner == second, pair] = model.dual_coef_[first, owner == second]
    return model.support_, weights, model.intercept_


def _probabilities(margins: Array) -> Array:
    """Rank classes by votes, then by summed margins, as scikit-learn's decision function does."""
    if margins.shape[1] == 1:
        return softmax(SHARPNESS * margins)
    classes = int((2 * margins.shape[1]) ** 0.5) + 1
    first, second = np.eye(classes)[np.array(np.triu_indices(classes, 1))]
    votes = (margins >= 0) @ first + (margins < 0) @ second
    sums = margins @ (first - second)
    return softmax(SHARPNESS * (votes + sums / (3 * (abs(sums) + 1))))


def fit_linear(problem: Problem) -> State:
    mean, scale = linear.standardize(problem.x)
    support, weights, bias = _fit(problem, None)
    return linear.linear_map(problem.x[support].T @ weights / scale[:, None], bias, mean)


def predict_linear(state: State, x: Array) -> Array:
    return _probabilities(linear.scores(state, x))


def _gamma(x: Array, asked: float | str) -> float:
    return float(len(x) / (np.einsum("ij,ij->", x, x) or len(x)) if asked == "scale" else asked)


def fit_rbf(problem: Problem) -> State:
    mean, scale = linear.standardize(problem.x)
    x, gamma = problem.x, _gamma(problem.x, problem.params["gamma"])
    support, weights, bias = _fit(problem, gamma)
    state = {"mean": mean, "scale": scale, "gamma": np.array([gamma])}
    return state | {"support": x[support], "weights": weights, "bias": bias}


def predict_rbf(state: State, x: Array) -> Array:
    kernel = _rbf((x - state["mean"]) / state["scale"], state["support"], state["gamma"][0])
    return _probabilities(linear.scores(state, kernel))


def sweep(problem: Problem, each: Sequence[Params], new: Array) -> Iterator[Array]:
    """Multiply the rows once, and make one kernel for every C."""
    if len(problem.x) > KERNEL_ROWS:
        return (RBF if "gamma" in each[0] else LINEAR).refit_each(problem, each, new)
    mean, scale = linear.standardize(problem.x)
    x, new, answers = problem.x, (new - mean) / scale, {}
    products = x @ x.T, new @ x.T
    for asked in dict.fromkeys(params.get("gamma") for params in each):
        (kernel, across), gamma = products, _gamma(x, asked) if asked else None
        if gamma:
            kernel, across = _rbf(x, x, gamma, kernel), _rbf(new, x, gamma, across)
        for number, params in enumerate(each):
            if params.get("gamma") == asked:
                support, weights, bias = _fit(replace(problem, params=params), gamma, kernel)
                answers[number] = _probabilities(across[:, support] @ weights + bias)
    return (answers[number] for number in range(len(each)))


LINEAR = Model(fit_linear, predict_linear, "sklearn.svm", {"C": Setting(1.0, float)}, sweep=sweep)
RBF = Model(
    fit_rbf,
    predict_rbf,
    LINEAR.library,
    LINEAR.settings | {"gamma": Setting("scale", float, ("scale",))},
    sweep=sweep,
)
