"""Rows as points in a plane: PCA, t-SNE and UMAP."""

import os
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mstools.core.arrays import Array
from mstools.core.components import principal_components
from mstools.core.errors import MsError, counted
from mstools.core.rows import Rows
from mstools.core.table import Table, numbers
from mstools.reports.charts.canvas import (
    caption,
    class_looks,
    colour_bar,
    dots,
    legend,
    panels,
    shown,
)
from mstools.reports.charts.matrices import classes_of, matrix_of, unbiased
from mstools.reports.charts.sources import Asked, Source
from mstools.steps.columns import spelled_as_in
from mstools.store.scratch import temporary

_MOST_VALUES = 100_000_000
_COMPONENTS = 50  # that t-SNE and UMAP start from
_EXACT_UP_TO, _MOST_LEVELS, _FEWEST_OF_A_CLASS, _LAYERS = 1000, 12, 30, 8
_Layout = Callable[[Array, int], Array]


def pca(sources: Sequence[Source], asked: Asked) -> Figure:
    return _projection(sources, asked, "PC", None, 20_000)


def tsne(sources: Sequence[Source], asked: Asked) -> Figure:
    return _projection(sources, asked, "t-SNE", _tsne, 2_000)


def umap(sources: Sequence[Source], asked: Asked) -> Figure:
    return _projection(sources, asked, "UMAP", _umap, 10_000)


def _tsne(scores: Array, seed: int) -> Array:
    from sklearn.manifold import TSNE

    layout = TSNE(perplexity=min(30, (len(scores) - 1) / 3), random_state=seed)
    return np.asarray(layout.fit_transform(scores))


def _umap(scores: Array, seed: int) -> Array:
    if not (found := find_spec("umap")):
        remedy = "run pip install '.[umap]' in the mstools checkout, or draw tsne"
        raise MsError("UMAP needs the extra 'umap'", remedy)
    with temporary() as folder, warnings.catch_warnings(action="ignore"):
        # numba keeps what it compiles in one of these, and fails if it can write in neither.
        places = os.path.dirname(found.origin or ""), os.path.expanduser("~")
        if not any(os.access(place, os.W_OK) for place in places):
            os.environ.setdefault("NUMBA_CACHE_DIR", str(folder))
        UMAP = import_module("umap").UMAP
        layout = UMAP(n_neighbors=min(15, len(scores) - 1), random_state=seed, init="pca")
        return np.asarray(layout.fit_transform(scores))


def _projection(
    sources: Sequence[Source], asked: Asked, name: str, layout: _Layout | None, most: int
) -> Figure:
    random = np.random.default_rng(asked.seed)
    with matrix_of(sources, asked) as given:
        matrix, note = unbiased(given, asked.fitted)
        shades = _shades(matrix.obs, asked.column)
        names, codes = classes_of(matrix.obs, asked.column if shades is None else None)
        styles = class_looks(names)
        most = asked.points or min(most, max(_MOST_VALUES // matrix.rows.width, 1000))
        chosen = _sample(codes, most, random)
        values = _filled_columns(matrix.rows.subset(chosen))
    scores, shares = _components(values, _COMPONENTS if layout else 2, asked.seed)
    points = layout(scores / scores[:, 0].std(), asked.seed) if layout else scores
    page, (axes,) = panels(1, (3.6, 3.6))
    if layout:
        axes.set(xlabel=f"{name} 1", ylabel=f"{name} 2", xticks=[], yticks=[])
    else:
        labels = [f"{name}{n + 1} ({shares[n]:.1%} of variance)" for n in range(2)]
        axes.set(xlabel=labels[0], ylabel=labels[1])
        axes.locator_params(nbins=5)
    size, many = float(np.clip(110 / np.sqrt(len(points)), 1.8, 5.5)), len(points) > 3000
    if shades is not None:
        spots = axes.scatter(
            points[:, 0], points[:, 1], size**2, shades[chosen], lw=0, rasterized=many
        )
        colour_bar(axes, spots, shown(asked.column or ""))
    else:
        # Classes take turns, so that none is buried under the one drawn last.
        for layer in np.array_split(random.permutation(len(points)), _LAYERS):
            for code, own in enumerate(names):
                mine = points[layer[codes[chosen][layer] == code]]
                axes.plot(*mine.T, ms=size, alpha=0.8, rasterized=many, **dots(styles[own]))
        keys = [(Line2D([], [], ms=5.5, **dots(styles[own])), shown(own)) for own in names]
        legend(axes, keys)
    sample = f", drawn at random from {len(chosen):,}" * (not chosen.all())
    caption(page, f"{counted(len(points), 'spectrum')}{sample}. {note}")
    return page


def _shades(obs: Table, column: str | None) -> Array | None:
    """Return a column of many numbers, such as the run order, which gets a colour scale."""
    values = numbers(obs, spelled_as_in(obs, column or ""))
    return values if len(np.unique(values)) > _MOST_LEVELS else None


def _sample(codes: Array, most: int, random: np.random.Generator) -> Array:
    """Mark so many rows, among them some of every class."""
    turns = random.random(len(codes))
    for code in range(codes.max() + 1):
        own = np.flatnonzero(codes == code)
        turns[random.choice(own, min(len(own), _FEWEST_OF_A_CLASS), replace=False)] -= 1
    chosen = np.zeros(len(codes), bool)
    chosen[np.argpartition(turns, min(most, len(codes)) - 1)[:most]] = True
    return chosen


def _filled_columns(rows: Rows) -> Array:
    blocks = [block.map(np.nan_to_num) for block in rows.blocks()]
    totals = np.zeros(rows.width)
    for block in blocks:
        block.map(np.abs).add_columns_to(totals)
    return Rows(rows.count, rows.width, blocks.copy).columns(np.flatnonzero(totals)).array()


def _components(values: Array, count: int, seed: int) -> tuple[Array, Array]:
    """Return the leading scores, and their shares of the variance."""
    values -= values.mean(axis=0, dtype=np.float64)
    total = float(np.einsum("ij,ij->", values, values, dtype=np.float64))
    if len(values) < 4 or values.shape[1] < 2 or not total:
        raise MsError("it has too few rows or features that differ", "give at least four and two")
    if min(values.shape) <= _EXACT_UP_TO:
        scores, squares = principal_components(values.astype(np.float64), count, count)
    else:
        from sklearn.utils.extmath import randomized_svd

        left, sizes, _ = randomized_svd(values, count, random_state=seed)
        scores, squares = left * sizes, sizes.astype(np.float64) ** 2
    scores *= np.sign(scores[abs(scores).argmax(axis=0), np.arange(len(squares))])
    lacking = int(len(squares) < 2)
    return np.pad(scores, ((0, 0), (0, lacking))), np.pad(squares, (0, lacking)) / total
