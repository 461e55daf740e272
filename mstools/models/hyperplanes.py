"""HKNN and ALHK: the class wins whose nearest rows span the closest local hyperplane."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from mstools.core.arrays import Array, offsets_of
from mstools.core.recipe import Params, State
from mstools.models.interface import Model, Problem, Setting
from mstools.models.neighbours import K, inverses, nearest, neighbour_count, squared_norms

USUAL_K = 10
_CACHED_VALUES = 1 << 17


def relevances(centred: Array, y: Array) -> Array:
    """Return each feature's ratio of between- to within-class squares, the largest being 1."""
    sizes = np.bincount(y)[:, None]
    between = (((y == np.arange(len(sizes))[:, None]) @ centred) ** 2 / sizes).sum(axis=0)
    total = np.einsum("ij,ij->j", centred, centred)
    # A feature that is constant within each class would have an infinite ratio.
    within = np.maximum(total - between, 1e-12 * total)
    ratios: Array = np.divide(between, within, out=np.zeros(len(total)), where=total > 0)
    return ratios / ratios.max() if ratios.any() else ratios


class _Rows:
    """Centred training rows, class by class."""

    def __init__(self, problem: Problem) -> None:
        order, self.mean = np.argsort(problem.y, kind="stable"), problem.x.mean(axis=0)
        self.x, self.offsets = problem.x[order], offsets_of(np.bincount(problem.y))
        self.x -= self.mean
        self.y = problem.y[order]

    @cached_property
    def relevances(self) -> Array:
        return relevances(self.x, self.y)

    def weighted(self, sharpness: float | None) -> State:
        """Scale the features so that plain distances are the weighted ones. HKNN has no T."""
        weights, support = np.ones(len(self.mean)), self.x
        if sharpness is not None:
            weights = np.exp(sharpness * (self.relevances - 1))
            weights /= weights.sum()
            support = self.x * np.sqrt(weights)
        rows = {"support": support, "norms": squared_norms(support), "offsets": self.offsets}
        return {"mean": self.mean, "weights": weights} | rows


def _count(problem: Problem) -> int:
    return neighbour_count(problem, USUAL_K)


def _penalty(params: Params, state: State) -> float:
    """A fixed lambda would swamp intensities as small as those after TIC normalisation."""
    auto = params["lambda"] == "auto"
    return float(params["ridge"] * state["norms"].mean() if auto else params["lambda"])


def fit(problem: Problem) -> State:
    state = _Rows(problem).weighted(problem.params.get("T"))
    penalty = _penalty(problem.params, state)
    return state | {"k": np.array([_count(problem)]), "lambda": np.array([penalty])}


def _products(state: State, x: Array, count: int) -> Array:
    """Return rows x classes x K x K: inner products of the ways from a row to its neighbours."""
    x = (x - state["mean"]) * np.sqrt(state["weights"])
    products = np.empty((len(x), len(state["offsets"]) - 1, count, count))
    step = max(_CACHED_VALUES // (count * x.shape[1]), 1)
    for code, (first, stop) in enumerate(pairwise(state["offsets"])):
        support = state["support"][first:stop]
        found, _ = nearest(support, state["norms"][first:stop], x, count)
        for start in range(0, len(x), step):
            at = slice(start, start + step)
            ways = support[found[at]]
            ways -= x[at, None]
            products[at, code] = ways @ ways.swapaxes(1, 2)
    return products


def _costs(products: Array, penalty: float) -> Array:
    """Return J, the least squared residual plus penalty, for each row and class."""
    to_mean = products.mean(axis=-1)
    start = to_mean.mean(axis=-1)
    pull = start[..., None] - to_mean
    scatter = products + pull[..., None] - to_mean[..., None, :]
    # The scatter is singular. This much is above its rounding, and stands in for lambda = 0.
    ridge = np.maximum(1e-12 * np.trace(products, axis1=-2, axis2=-1), max(penalty, 1e-300))
    scatter += ridge[..., None, None] * np.eye(products.shape[-1])
    alpha = np.linalg.solve(scatter, pull[..., None])[..., 0]
    result: Array = np.maximum(start - (pull * alpha).sum(axis=-1), 0)
    return result


def _probabilities(products: Array, penalty: float) -> Array:
    odds = inverses(_costs(products, penalty))
    shares: Array = odds / odds.sum(axis=1, keepdims=True)
    return shares


def predict(state: State, x: Array) -> Array:
    count = state["k"][0]
    step = max(_CACHED_VALUES * 16 // count**2, 1)
    parts = (_products(state, x[at : at + step], count) for at in range(0, len(x), step))
    return np.concatenate([_probabilities(part, state["lambda"][0]) for part in parts])


def sweep(problem: Problem, each: Sequence[Params], new: Array) -> Iterator[Array]:
    """Search once for each T."""
    rows, answers = _Rows(problem), {}
    for sharpness in dict.fromkeys(params.get("T") for params in each):
        counts = {
            number: _count(replace(problem, params=params))
            for number, params in enumerate(each)
            if params.get("T") == sharpness
        }
        state = rows.weighted(sharpness)
        products = _products(state, new, max(counts.values()))
        for number, count in counts.items():
            penalty = _penalty(each[number], state)
            answers[number] = _probabilities(products[..., :count, :count], penalty)
    return (answers[number] for number in range(len(each)))


_PENALTY = {"lambda": Setting("auto", float, ("auto", "0")), "ridge": Setting(0.1, float)}
HKNN = Model(fit, predict, "numpy", {"K": K} | _PENALTY, sweep=sweep, check=_count)
ALHK = replace(HKNN, settings={"K": K, "T": Setting(2.0, float, ("0",), most=500)} | _PENALTY)
