"""Logistic regression: scikit-learn's loss, solver and stopping rule, without its slow import."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import Params, State
from mstools.models.interface import Model, Problem, Setting
from mstools.models.linear import linear_map, predict, standardize

log = logging.getLogger(__name__)
# With more rows than this for each fit, their products cost more than they save.
_MOST_TURNED = 768


class _Rows:
    """Standardised rows. Wide ones are turned into the space that they span.

    L-BFGS takes the same steps there, and each reads a square instead of all the values.
    """

    def __init__(self, problem: Problem, fits: int = 1) -> None:
        self.x, self.y = problem.x, problem.y
        self.mean, self.scale = standardize(self.x)
        self.weights = problem.row_weights / len(self.y)
        self.targets = np.eye(problem.classes)[:, self.y].copy("C")
        # Of two classes, only the second has scores.
        self.scored = slice(int(problem.classes == 2), None)
        self.turned = self.x
        if len(self.x) <= min(self.x.shape[1] // 2, fits * _MOST_TURNED):
            products = self.x @ self.x.T
            # They are singular, and this much is above their rounding.
            products.flat[:: len(products) + 1] += 1e-11 * (products.diagonal() + 1)
            self.turned = np.linalg.cholesky(products)

    def turned_back(self, slopes: Array) -> Array:
        from scipy.linalg import solve_triangular

        if self.turned is not self.x:
            slopes = solve_triangular(self.turned.T, slopes.T, check_finite=False).T @ self.x
        return slopes

    def loss(self, line: Array, penalty: float) -> tuple[float, Array]:
        """`line` has each scored class's slopes and then its bias. So has the gradient."""
        slopes, scores = line[:, :-1], np.zeros(self.targets.shape)
        scores[self.scored] = slopes @ self.turned.T + line[:, -1:]
        scores -= scores.max(axis=0)
        totals = (odds := np.exp(scores)).sum(axis=0)
        losses = np.log(totals) - (scores * self.targets).sum(axis=0)
        errors = (odds / totals - self.targets)[self.scored] * self.weights
        gradient = np.column_stack([errors @ self.turned + penalty * slopes, errors.sum(axis=1)])
        return self.weights @ losses + penalty * (slopes**2).sum() / 2, gradient

    def is_flat(self, gradient: Array, tolerance: float) -> bool:
        slopes = gradient[:, :-1]
        # Their length is the same either way, and often spares turning them back.
        if (slopes**2).sum() > tolerance**2 * len(slopes) * len(self.mean):
            return False
        return bool(abs(np.c_[self.turned_back(slopes), gradient[:, -1]]).max() <= tolerance)

    def fitted(self, params: Params) -> State:
        from scipy.optimize import minimize

        gradient = np.zeros((len(self.targets[self.scored]), self.turned.shape[1] + 1))
        penalty, limit = 1 / (params["C"] * len(self.y)), params["max_iter"]

        def loss(line: Array) -> tuple[float, Array]:
            value, gradient[:] = self.loss(line.reshape(gradient.shape), penalty)
            return value, gradient.flatten()

        def stop_if_flat(line: Array) -> None:
            if self.is_flat(gradient, params["tol"]):
                raise StopIteration

        options = {"maxiter": limit, "maxls": 50, "gtol": 0, "ftol": 64 * np.finfo(float).eps}
        start = np.zeros(gradient.size)
        found = minimize(loss, start, (), "L-BFGS-B", True, callback=stop_if_flat, options=options)
        if found.nit >= limit:
            log.warning("a fit stopped before converging; raise --param max_iter or lower C")
        line = found.x.reshape(gradient.shape)
        return linear_map((self.turned_back(line[:, :-1]) / self.scale).T, line[:, -1], self.mean)


def fit(problem: Problem) -> State:
    return _Rows(problem).fitted(problem.params)


def sweep(problem: Problem, each: Sequence[Params], new: Array) -> Iterator[Array]:
    rows = _Rows(problem, len(each))
    return (predict(rows.fitted(params), new) for params in each)


LOGISTIC = Model(
    fit,
    predict,
    "scipy.optimize",
    {"C": Setting(1.0, float), "max_iter": Setting(5000, int), "tol": Setting(1e-4, float)},
    sweep=sweep,
)
