"""LDA and PCA-LDA. Given more rows than features, they need only class means and one scatter."""

from collections.abc import Iterator, Sequence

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
_ALIKE = "LDA needs rows that differ within a class", "add rows, or use --model logistic"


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
        count = self.sizes.sum()
        spreads = np.sqrt(self.scatter.diagonal().clip(0) / count)
        if not (varied := spreads > 1e-10 * abs(self.means).max(axis=0)).any():
            raise MsError(*_ALIKE)
        spreads[~varied] = np.inf
        squares, vectors = np.linalg.eigh(self.scatter / np.outer(spreads, spreads) / count)
        kept = squares > _NO_SPREAD
        whitening = vectors[:, kept] / np.sqrt(squares[kept]) / spreads[:, None]
        priors = np.full(len(self.sizes), 1 / len(self.sizes)) if balanced else self.sizes / count
        centres = (self.means - (mean := priors @ self.means)) @ whitening
        bias = np.log(priors) - (centres**2).sum(axis=1) / 2
        return linear_map(whitening @ centres.T, bias, mean)


def fit_lda(problem: Problem) -> State:
    x, y, classes = problem.x, problem.y, problem.classes
    if len(x) > x.shape[1]:
        return _Classes.of(x, y).discriminant(bool(problem.class_weight))
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    if not any(np.ptp(x[y == code], axis=0).any() for code in range(classes)):
        raise MsError(*_ALIKE)
    priors = np.full(classes, 1 / classes) if problem.class_weight else None
    with np.errstate(invalid="ignore"):
        model = LinearDiscriminantAnalysis(priors=priors).fit(x.astype(np.float64), y)
    return {"weights": np.ascontiguousarray(model.coef_.T), "bias": model.intercept_}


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


LDA = Model(fit_lda, predict, "sklearn.discriminant_analysis", dtype=np.float32)
PCA_LDA = Model(
    fit_pca_lda, predict, "numpy", {"components": Setting(0.99, float)}, np.float32, sweep_pca_lda
)
