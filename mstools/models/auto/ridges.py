"""One member of the blend: a view's columns scaled by a metric, and a kernel ridge regression."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import State
from mstools.core.record import record
from mstools.splitting.samples import fair_sample, replicate_sets

BASIS_ROWS = 1024  # with more, a kernel is centred on only so many (Nystrom's method)
_MARKERS, _BLOCK_VALUES, _TINY = 256, 1 << 22, 1e-30
# The power of a column's spread that divides it, and of its F ratio that weighs it; and in words.
METRICS = {
    "plain": (0.0, 0, "unscaled"),
    "pareto": (0.5, 0, "Pareto-scaled"),
    "standard": (1.0, 0, "standardised"),
    "markers": (1.0, 1, "weighted towards markers"),
    "few markers": (1.0, 2, "weighted towards a few markers"),
}
Ridge = tuple[Array, Array]  # coefficients, and the intercept


class Member(NamedTuple):
    view: str
    metric: str
    kernel: str  # linear or rbf
    penalty: float  # the noise's variance, for kernels of about unit variance


@record
class Examples:
    """Some rows of a view, which are copied only a block at a time."""

    view: Array
    rows: Array
    y: Array
    groups: Array
    classes: int

    def __getitem__(self, which: Array) -> "Examples":
        parts = self.rows[which], self.y[which], self.groups[which]
        return Examples(self.view, *parts, self.classes)

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        step = max(_BLOCK_VALUES // max(self.view.shape[1], BASIS_ROWS), 1)
        for start in range(0, len(self.rows), step):
            yield slice(start, start + step), self.view[self.rows[start : start + step]]


def row_weights(y: Array, groups: Array) -> Array:
    """Return weights that add up to 1: alike for each class, and no group above the typical one."""
    sets = replicate_sets(y, groups)
    sizes = np.bincount(sets)[sets]
    weights = np.minimum(1, np.median(sizes) / sizes)
    weights /= np.bincount(y, weights)[y]
    shares: Array = weights / weights.sum()
    return shares


def _metric(name: str, examples: Examples) -> State:
    """Return columns, with a centre and a scale that give rows a mean square length of 1."""
    (power, sharpness, _), count = METRICS[name], len(examples.rows)
    belongs = (np.unique(examples.y)[:, None] == examples.y).astype(np.float32)
    origin = examples.view[examples.rows[:16]].mean(axis=0)  # keeps the squares' sum exact enough
    sums, squares = np.zeros((len(belongs), len(origin))), np.zeros(len(origin))
    for at, block in examples.blocks():
        block -= origin
        sums += belongs[:, at] @ block
        squares += np.einsum("ij,ij->j", block, block)
    offset = sums.sum(axis=0) / count
    variance = squares / count - offset**2
    variance[variance <= 1e-12 * origin.astype(float) ** 2] = 0
    spread = np.sqrt(variance)
    spread += 0.1 * np.median(spread[spread > 0]) if spread.any() else 1
    scale, kept = (variance > 0) / spread**power, np.arange(len(origin))
    if sharpness:
        between = (sums / belongs.sum(axis=1, keepdims=True)).var(axis=0)
        ratios = between / np.where(variance > 0, variance, np.inf)
        kept = np.sort(np.argsort(-ratios, kind="stable")[:_MARKERS])
        scale *= (ratios / (ratios.max() + _TINY)) ** sharpness
    scale = scale[kept] / (np.sqrt(variance[kept] @ scale[kept] ** 2) + _TINY)
    centre = (origin + offset)[kept]
    return {"kept": kept, "centre": centre.astype(np.float32), "scale": scale.astype(np.float32)}


def embedded(metric: State, x: Array) -> Array:
    z: Array = x.take(metric["kept"], axis=1) if len(metric["kept"]) < x.shape[1] else x
    z = z - metric["centre"]
    z *= metric["scale"]
    return z


def similarities(z: Array, basis: Array, products: Array | None = None) -> Array:
    """Return a Gaussian kernel that falls to 1/e of its height at the mean squared distance."""
    kernel: Array = z @ basis.T if products is None else products.copy()
    kernel -= np.einsum("ij,ij->i", z, z)[:, None] / 2
    kernel -= np.einsum("ij,ij->i", basis, basis) / 2
    np.exp(kernel.clip(-60, 0, out=kernel), out=kernel)
    kernel /= 1 - np.exp(-1)
    return kernel


def fit_family(members: Sequence[Member], examples: Examples) -> tuple[State, list[Ridge]]:
    """Fit members that share a view and a metric. The state has the metric and the basis."""
    state, count = _metric(members[0].metric, examples), len(examples.rows)
    weights = row_weights(examples.y, examples.groups)
    targets = np.eye(examples.classes)[examples.y]
    targets -= weights @ targets
    chosen = examples.rows[fair_sample(examples.y, examples.groups, BASIS_ROWS)]
    basis = state["basis"] = embedded(state, examples.view[chosen])
    products, whole = basis @ basis.T, len(basis) == count

    def by_columns(features: Callable[[Array], Array], prior: Array) -> Callable[[float], Ridge]:
        blocks = ((at, features(embedded(state, x))) for at, x in examples.blocks())
        return _by_columns(blocks, prior, targets, weights)

    def solver(kernel: str) -> Callable[[float], Ridge]:
        width = basis.shape[1]
        if kernel == "rbf":
            near = similarities(basis, basis, products)
            if whole:
                return _by_rows(near, targets, weights)
            return by_columns(lambda z: similarities(z, basis), _jittered(near))
        if width < min(count, 4 * BASIS_ROWS):
            return by_columns(lambda z: z, np.eye(width))
        if whole:
            return _through(basis, _by_rows(products, targets, weights))
        return _through(basis, by_columns(lambda z: z @ basis.T, _jittered(products)))

    solvers = {kernel: solver(kernel) for kernel in {member.kernel for member in members}}
    return state, [solvers[member.kernel](member.penalty) for member in members]


def _jittered(kernel: Array) -> Array:
    prior = kernel.astype(np.float64)
    prior.flat[:: len(prior) + 1] += 1e-2
    return prior


def scores_of(
    members: Sequence[Member], fitted: tuple[State, list[Ridge]], examples: Examples
) -> Array:
    """Return members x rows x classes."""
    state, ridges = fitted
    scores = np.empty((len(members), len(examples.rows), examples.classes), np.float32)
    for at, block in examples.blocks():
        inputs = {"linear": embedded(state, block)}
        if any(member.kernel == "rbf" for member in members):
            inputs["rbf"] = similarities(inputs["linear"], state["basis"])
        for own, member, (coefficients, intercept) in zip(scores, members, ridges, strict=True):
            own[at] = inputs[member.kernel] @ coefficients + intercept
    return scores


def _solved(matrix: Array, right: Array) -> Array:
    """By Cholesky. SciPy's checks around this routine take longer than most of these systems."""
    from scipy.linalg import get_lapack_funcs

    solution: Array
    _, solution, failed = get_lapack_funcs("posv", (matrix,))(matrix.T, right, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("a ridge regression is singular")
    return solution


def _by_rows(gram: Array, targets: Array, weights: Array) -> Callable[[float], Ridge]:
    """Exact kernel ridge regression, with an intercept that is not penalised."""
    right = np.column_stack([targets, np.ones(len(gram))]).astype(np.float32)

    def solve(penalty: float) -> Ridge:
        matrix = gram.copy()
        # The second term outweighs the rounding of float32.
        matrix.flat[:: len(gram) + 1] += penalty / (weights * len(gram)) + 1e-4 * gram.diagonal()
        answer = _solved(matrix, right)
        intercept = answer[:, :-1].sum(axis=0) / answer[:, -1].sum()
        return answer[:, :-1] - answer[:, -1:] * intercept, intercept

    return solve


def _by_columns(
    blocks: Iterator[tuple[slice, Array]], prior: Array, targets: Array, weights: Array
) -> Callable[[float], Ridge]:
    """The same from sums over blocks of features, so that time grows linearly with the rows."""
    scatter, mean = np.zeros(prior.shape), np.zeros(len(prior))
    cross = np.zeros((len(prior), targets.shape[1]))
    for at, features in blocks:
        roots = np.sqrt(weights[at])
        block = features * roots[:, None]
        scatter += block.T @ block
        cross += block.T @ (targets[at] * roots[:, None])
        mean += roots @ block
    scatter -= np.outer(mean, mean)

    def solve(penalty: float) -> Ridge:
        coefficients = _solved(scatter + penalty / len(weights) * prior, cross)
        return coefficients.astype(np.float32), -mean @ coefficients

    return solve


def _through(basis: Array, dual: Callable[[float], Ridge]) -> Callable[[float], Ridge]:
    """Turn a linear kernel's coefficients for the basis rows into ones for the columns."""

    def solve(penalty: float) -> Ridge:
        coefficients, intercept = dual(penalty)
        return basis.T @ coefficients, intercept

    return solve
