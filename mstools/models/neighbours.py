"""The nearest training rows, and the model that lets them vote."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted
from mstools.core.recipe import Params, State
from mstools.models.interface import Model, Problem, Setting

USUAL_K = 5
K = Setting("auto", int, ("auto",))
VALUES_AT_ONCE = 1 << 21


def neighbour_count(problem: Problem, usual: int = USUAL_K) -> int:
    """Return K, which no class may fall short of."""
    sizes, count = np.bincount(problem.y), problem.params["K"]
    fewest = int(sizes.min())
    if count == "auto":
        return min(usual, fewest)
    if count > fewest:
        name = problem.names[int(sizes.argmin())]
        raise MsError(
            f"K={count} asks for more neighbours than the class '{name}' has: "
            f"{counted(fewest, 'training row')} in one fit",
            f"give K={fewest} or less, or K=auto",
        )
    return int(count)


def nearest(support: Array, norms: Array, x: Array, count: int) -> tuple[Array, Array]:
    """Return each row's nearest support rows in order, and their squared distances.

    Ties go to the earlier row, so that the first few of many neighbours are the few.
    """
    found, squares = np.empty((len(x), count), int), np.empty((len(x), count))
    step = max(VALUES_AT_ONCE // len(support), 1)
    for start in range(0, len(x), step):
        at = slice(start, start + step)
        far = -2 * x[at] @ support.T
        far += norms
        rows, columns = np.divmod(np.flatnonzero(~(far > _bound(far, count))), len(support))
        order = np.lexsort((far[rows, columns], rows))
        firsts = np.searchsorted(rows, np.arange(len(far)))
        found[at] = columns[order[firsts[:, None] + np.arange(count)]]
        squares[at] = np.take_along_axis(far, found[at], axis=1)
    return found, np.maximum(squares + squared_norms(x)[:, None], 0)


def _bound(far: Array, count: int) -> Array:
    """Return, for each row, a value that `count` of its own or a few more do not exceed."""
    sets = min(max(8 * count, 128), far.shape[1])
    least = far[:, : far.shape[1] // sets * sets].reshape(len(far), -1, sets).min(axis=1)
    return np.partition(least, count - 1, axis=1)[:, count - 1 : count]


def squared_norms(x: Array) -> Array:
    norms: Array = np.einsum("ij,ij->i", x, x)
    return norms


def inverses(values: Array) -> Array:
    """Return numbers in proportion to 1 / values in each row. Zeros share all the weight."""
    least = values.min(axis=1, keepdims=True)
    ratios: Array = np.divide(least, values, out=np.ones(values.shape), where=values > 0)
    return ratios


def _voting(problem: Problem) -> State:
    sizes = np.bincount(problem.y)
    return {
        "k": np.array([neighbour_count(problem)]),
        "by_distance": np.array([problem.params["weights"] == "distance"]),
        "votes": sizes.min() / sizes if problem.class_weight else np.ones(len(sizes)),
    }


def fit(problem: Problem) -> State:
    # Centred rows lose less to rounding in the distances.
    x, mean = problem.x, problem.x.mean(axis=0)
    x -= mean
    rows = {"mean": mean, "support": x, "norms": squared_norms(x), "classes": problem.y}
    return rows | _voting(problem)


def _search(state: State, x: Array, count: int) -> tuple[Array, Array]:
    return nearest(state["support"], state["norms"], x - state["mean"], count)


def _shares(state: State, found: Array, squares: Array) -> Array:
    count, votes = state["k"][0], state["votes"]
    called = state["classes"][found[:, :count], None] == np.arange(len(votes))
    if state["by_distance"][0]:
        called = called * inverses(np.sqrt(squares[:, :count]))[:, :, None]
    totals = called.sum(axis=1) * votes
    shares: Array = totals / totals.sum(axis=1, keepdims=True)
    return shares


def predict(state: State, x: Array) -> Array:
    return _shares(state, *_search(state, x, state["k"][0]))


def sweep(problem: Problem, each: Sequence[Params], new: Array) -> Iterator[Array]:
    state = fit(replace(problem, params=each[0]))
    votings = [_voting(replace(problem, params=params)) for params in each]
    found = _search(state, new, max(voting["k"][0] for voting in votings))
    return (_shares(state | voting, *found) for voting in votings)


KNN = Model(
    fit,
    predict,
    "numpy",
    {"K": K, "weights": Setting("uniform", words=("uniform", "distance"))},
    sweep=sweep,
    check=neighbour_count,
)
