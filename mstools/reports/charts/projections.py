"""Rows as points in a plane: PCA, t-SNE and UMAP."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mstools.core.arrays import Array
from mstools.core.columns import spelled_as_in
from mstools.core.errors import counted
from mstools.core.table import Table, numbers
from mstools.reports.charts.canvas import caption, panels
from mstools.reports.charts.keys import class_looks, colour_bar, dots, legend
from mstools.reports.charts.wording import shown
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.matrices import matrix_of, unbiased
from mstools.reports.inputs.picking import classes_of
from mstools.reports.inputs.planes import by_tsne, by_umap, centred, components

_MOST_VALUES = 100_000_000
_COMPONENTS = 50  # that t-SNE and UMAP start from
_MOST_LEVELS, _FEWEST_OF_A_CLASS, _LAYERS = 12, 30, 8
_Layout = Callable[[Array, Asked], Array]


def pca(asked: Asked) -> Figure:
    return _projection(asked, "PC", None, 20_000)


def tsne(asked: Asked) -> Figure:
    return _projection(asked, "t-SNE", by_tsne, 2_000)


def umap(asked: Asked) -> Figure:
    return _projection(asked, "UMAP", by_umap, 10_000)


def _projection(asked: Asked, name: str, layout: _Layout | None, most: int) -> Figure:
    random = np.random.default_rng(asked.seed)
    with matrix_of(asked) as given:
        matrix, note = unbiased(given, asked.fitted)
        shades = _shades(matrix.obs, asked.column)
        names, codes = classes_of(matrix.obs, asked.column if shades is None else None)
        styles = class_looks(names)
        most = asked.points or min(most, max(_MOST_VALUES // matrix.rows.width, 1000))
        chosen = _sample(codes, most, random)
        values = centred(matrix.rows.subset(chosen))
    scores, shares = components(values, _COMPONENTS if layout else 2, asked.seed)
    points = layout(scores / scores[:, 0].std(), asked) if layout else scores
    page, (axes,) = panels(1, (3.6, 3.6))
    if layout:
        axes.set(xlabel=f"{name} 1", ylabel=f"{name} 2", xticks=[], yticks=[])
    else:
        axes.set_xlabel(f"{name}1 ({shares[0]:.1%} of variance)")
        axes.set_ylabel(f"{name}2 ({shares[1]:.1%} of variance)")
        axes.locator_params(nbins=5)
    size, many = float(np.clip(110 / np.sqrt(len(points)), 1.8, 5.5)), len(points) > 3000
    if shades is not None:
        x, y = points.T
        spots = axes.scatter(x, y, size**2, shades[chosen], lw=0, rasterized=many)
        colour_bar(axes, spots, shown(asked.column or ""))
    else:
        # Classes take turns, so that none is buried under the one drawn last.
        for layer in np.array_split(random.permutation(len(points)), _LAYERS):
            for code, own in enumerate(names):
                mine = points[layer[codes[chosen][layer] == code]]
                axes.plot(*mine.T, ms=size, alpha=0.8, rasterized=many, **dots(styles[own]))
        legend(axes, [(Line2D([], [], ms=5.5, **dots(styles[own])), own) for own in names])
    sample = "" if chosen.all() else f", drawn at random from {len(chosen):,}"
    caption(page, f"{counted(len(points), 'spectrum')}{sample}.", note)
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
