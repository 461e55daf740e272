"""Spatial k-means: clusters of pixels that are alike, and whose neighbourhoods are."""

import warnings

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense
from mstools.core.components import principal_components
from mstools.core.errors import MsError, counted
from mstools.core.frame import Frame
from mstools.core.rows import Rows
from mstools.core.table import Text
from mstools.imaging.slides import Slide, slides_of
from mstools.imaging.smoothing import smoothed
from mstools.steps.selection import variances

_COLUMNS, _COMPONENTS = 2000, 20
_PCA_PIXELS, _KMEANS_PIXELS = 3000, 50_000


def segments_of(frame: Frame, count: int, sigma: float, seed: int) -> Text:
    """Number the segments from 1, the largest first. All slides share them."""
    from sklearn.cluster import KMeans

    slides, random = slides_of(frame.obs), np.random.default_rng(seed)
    rows, columns = frame.rows, np.arange(frame.rows.width)
    if rows.width > _COLUMNS:
        columns = np.sort(np.argsort(variances(rows.map(_shape_only)))[-_COLUMNS:])
    used = np.zeros(rows.count, bool)
    used[np.concatenate([slide.rows for slide in slides])] = True
    sizes = rows.columns(columns).map(lambda block: block.map(np.abs))
    used &= np.concatenate([block.reduce_rows(np.fmax, np.float32) > 0 for block in sizes.blocks()])
    if used.sum() <= count:
        problem = f"{counted(int(used.sum()), 'pixel')} with signal cannot fill {count} segments"
        raise MsError(problem, "ask for fewer")
    scores = _scores(rows, columns, _sample(used, _PCA_PIXELS, random), slides)
    _centre(scores, [slide.rows[used[slide.rows]] for slide in slides])
    scores = smoothed(scores, slides, used, sigma) if sigma else scores
    with warnings.catch_warnings(action="ignore"):
        model = KMeans(count, n_init=5, random_state=seed)
        found = model.fit(scores[_sample(used, _KMEANS_PIXELS, random)]).predict(scores)
    by_size = np.argsort(-np.bincount(found[used], minlength=count), kind="stable")
    return Text(np.where(used, np.argsort(by_size)[found], -1), [str(n + 1) for n in range(count)])


def _shape_only(block: Block) -> Block:
    """Take square roots of shares, so that neither the gain nor one peak decides."""
    block = block.map(np.nan_to_num)
    totals = block.per_value(block.map(np.abs).reduce_rows(np.add).clip(1e-30).astype(np.float32))
    return block.map(lambda values: np.copysign(np.sqrt(abs(values) / totals), values))


def _sample(used: Array, most: int, random: np.random.Generator) -> Array:
    chosen = np.zeros(len(used), bool)
    chosen[random.permutation(np.flatnonzero(used))[:most]] = True
    return chosen


def _centre(values: Array, members: list[Array]) -> None:
    """Slides differ more than their tissues do, and would each become one segment."""
    for own in filter(len, members):
        values[own] -= values[own].mean(axis=0)


def _scores(rows: Rows, columns: Array, sample: Array, slides: list[Slide]) -> Array:
    """Project all rows on the principal axes of a sample."""
    x = rows.subset(sample).map(_shape_only).columns(columns).array(np.float64)
    places = sample.cumsum() - 1
    _centre(x, [places[slide.rows[sample[slide.rows]]] for slide in slides])
    if not x.any():
        raise MsError("all pixels are the same", "check the files and the range")
    scores, squares = principal_components(x, _COMPONENTS, len(x) - 1)
    axes = (x.T @ (scores / squares)).astype(np.float32)
    shapes = rows.map(_shape_only).columns(columns).densified()
    return shapes.map(lambda block: Dense(block.values @ axes), len(squares)).array()
