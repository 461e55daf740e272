"""LDA and PCA-LDA, from the products of the features or of the rows, whichever are fewer."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from mstools.core.arrays import Array
from mstools.core.components import principal_axes, principal_components
from mstools.core.errors import MsError
from mstools.core.recipe import Params, State
from mstools.core.record import record
from mstools.core.rows import BLOCK_VALUES
from mstools.models.interface import Model, Problem, Setting
from mstools.models.linear import linear_map, predict

# scikit-learn's bound, below which a direction has no spread of its own.
_NO_SPREAD = 1e-4**2


@record
class _Classes:
    sizes: Array
    means: Array
    scatter: Array  # of the rows about their classes' means

    @staticmethod
    def of(x: Array, y: Array) -> "_Classes":
        sizes, step = np.bincount(y), max(4 * BLOCK_VALUES // x.shape[1], 1)
        parts = [slice(start, start + step) for start in range(0, len(x), step)]
        sums, scatter = np.zeros((len(sizes), x.shape[1])), np.zeros((x.shape[1],) * 2)
        for at in parts:
            sums += (y[at] == np.arange(len(sizes))[:, None]) @ x[at].astype(np.float64)
        means = sums / sizes[:, None]
        for at in parts:
            deviations = x[at] - means[y[at]]
            scatter += deviations.T @ deviations
        return _Classes(sizes, means, scatter)

    def along(self, axes: Array) -> "_Classes":
        return _Classes(self.sizes, self.means @ axes, axes.T @ self.scatter @ axes)

    def discriminant(self, balanced: bool) -> State:
        scale = _scale(self.scatter.diagonal(), self.means, self.sizes.sum())
        squares, axes = _spread_out(self.scatter * np.outer(scale, scale) / self.sizes.sum())
        whitening = axes / np.sqrt(squares) * scale[:, None]
        return _discriminant(self.sizes, self.means, balanced, whitening)


def _scale(squares: Array, means: Array, count: int) -> Array:
    """Return the factors that give features a spread of 1 within classes; 0 if they have none."""
    spreads = np.sqrt(squares.clip(0) / count)
    if not (varied := spreads > 1e-10 * abs(means).max(axis=0)).any():
        raise MsError(
            "LDA needs rows that differ within a class", "add rows, or use --model logistic"
        )
    return 1 / np.where(varied, spreads, np.inf)


def _spread_out(products: Array) -> tuple[Array, Array]:
    squares, vectors = np.linalg.eigh(products)
    return squares[squares > _NO_SPREAD], vectors[:, squares > _NO_SPREAD]


def _discriminant(sizes: Array, means: Array, balanced: bool, *whitening: Array) -> State:
    """The product of `whitening` makes the spread within classes round. It is never formed."""
    priors = np.full(len(sizes), 1 / len(sizes)) if balanced else sizes / sizes.sum()
    centres = reduce(np.matmul, whitening, means - (mean := priors @ means))
    weights = reduce(np.matmul, [factor.T for factor in whitening[::-1]], centres)
    return linear_map(weights.T, np.log(priors) - (centres**2).sum(axis=1) / 2, mean)


def fit_lda(problem: Problem) -> State:
    x, y, balanced = problem.x, problem.y, bool(problem.class_weight)
    if len(x) > x.shape[1]:
        return _Classes.of(x, y).discriminant(balanced)
    means = np.array([x[y == code].mean(axis=0, dtype=float) for code in range(problem.classes)])
    apart = x - means[y]
    scale = _scale(np.einsum("ij,ij->j", apart, apart), means, len(x))
    apart *= scale / np.sqrt(len(x))
    squares, vectors = _spread_out(apart @ apart.T)
    apart *= scale
    return _discriminant(np.bincount(y), means, balanced, apart.T, vectors / squares)


def _pca_ldas(problem: Problem, counts: Sequence[float]) -> Iterator[State]:
    """Yield a model for each count of components, or for a single share."""
    x, y, balanced = problem.x, problem.y, bool(problem.class_weight)
    # With more axes than this, the scatter within classes is singular.
    most = max(len(x) - problem.classes, 1)
    if len(x) > x.shape[1]:
        whole = _Classes.of(x, y)
        apart = whole.means - whole.sizes @ whole.means / len(x)
        axes, _ = principal_axes(whole.scatter + whole.sizes * apart.T @ apart, max(counts), most)
        for count in counts:
            own = axes[:, : int(count) or None]
            lda = whole.along(own).discriminant(balanced)
            yield lda | {"weights": own @ lda["weights"]}
        return
    centred = x - (mean := x.mean(axis=0, dtype=np.float64))
    scores, squares = principal_components(centred, max(counts), most)
    for count in counts:
        first = slice(int(count) or None)
        lda = _Classes.of(scores[:, first], y).discriminant(balanced)
        weights = scores[:, first] / squares[first] @ lda["weights"]
        yield linear_map(centred.T @ weights, lda["bias"], mean)


def fit_pca_lda(problem: Problem) -> State:
    return next(_pca_ldas(problem, [problem.params["components"]]))


def sweep_pca_lda(problem: Problem, each: Sequence[Params], new: Array) -> Iterator[Array]:
    if min(counts := [params["components"] for params in each]) < 1:
        return PCA_LDA.refit_each(problem, each, new)
    return (predict(state, new) for state in _pca_ldas(problem, counts))


LDA = Model(fit_lda, predict, "numpy", dtype=np.float32)
PCA_LDA = Model(
    fit_pca_lda, predict, "numpy", {"components": Setting(0.99, float)}, np.float32, sweep_pca_lda
)
