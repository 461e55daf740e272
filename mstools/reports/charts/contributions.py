"""Markers spectrum by spectrum: beeswarms and heat maps."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted
from mstools.core.matrix import Matrix
from mstools.core.table import Table, Text, distinct, numbers, take, text
from mstools.evaluation.metrics import ratio
from mstools.reports.charts.canvas import (
    GUIDE,
    caption,
    class_looks,
    colour_bar,
    legend,
    name_ticks,
    panels,
    shown,
)
from mstools.reports.charts.grids import shaded
from mstools.reports.charts.markers import marker_names, markers_name
from mstools.reports.charts.matrices import classes_of, matrix_of, unbiased
from mstools.reports.charts.reading import read_table
from mstools.reports.charts.sources import Asked, Source, only
from mstools.reports.charts.spectra import marked
from mstools.reports.charts.traces import is_curve
from mstools.reports.maps.ions import columns_near
from mstools.steps.selection import variances

_MOST_DOTS, _MOST_COLUMNS = 2000, 600


def _ranked(source: Source, top: int) -> tuple[Table, Table, Array]:
    """Return the lines of the first markers, a line for each marker, and each line's marker."""
    table = read_table(source)
    table = take(table, np.isfinite(numbers(table, "contribution")))
    if not len(sizes := abs(numbers(table, "contribution"))):
        raise MsError("it has no contributions", "run ms-explain --contributions")
    each, first = distinct(numbers(table, "position"), text(table, "name").codes)
    ranks = numbers(table, "rank")
    # Each spectrum may have a ranking of its own.
    keys = ranks[first] if (ranks[first][each] == ranks).all() else -np.bincount(each, sizes)
    order = np.argsort(keys, kind="stable")
    places = np.argsort(order)[each]
    return take(table, places < top), take(table, first[order[:top]]), places[places < top]


def _contribution(table: Table) -> str:
    names = text(table, "class").present()
    return f"Contribution to {shown(names[0]) if len(names) == 1 else 'the class explained'}"


def beeswarm(sources: Sequence[Source], asked: Asked) -> Figure:
    table, markers, places = _ranked(only(sources), asked.top or 20)
    names, x, z = marker_names(markers), numbers(table, "contribution"), numbers(table, "z")
    classes = text(table, "class")
    # A study's markers have a class each. A spectrum's own have its predicted one.
    if len(classes.present()) > 1 and len(distinct(places, classes.codes)[1]) == len(names):
        pairs = zip(names, text(markers, "class").tolist(), strict=True)
        names = [f"{name}: {own}" for name, own in pairs]
    order = np.random.default_rng(asked.seed).permutation(len(x))[: _MOST_DOTS * len(names)]
    page, (axes,) = panels(1, (4, 0.26 * len(names) + 0.2))
    axes.axvline(0, **GUIDE)
    spots = axes.scatter(
        x[order],
        places[order] + _offsets(x[order], places[order]),
        s=6,
        c=np.nan_to_num(z[order]),
        vmin=-2,
        vmax=2,
        lw=0,
        rasterized=len(order) > 3000,
    )
    name_ticks(axes, "y", names)
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=_contribution(table))
    axes.set_ylabel(markers_name(markers, asked.axis))
    colour_bar(axes, spots, "Intensity (z-score)")
    sample = f"; {len(order):,} of {len(x):,} are drawn" * (len(order) < len(x))
    caption(page, f"Each dot is a spectrum{sample}.")
    return page


def _offsets(x: Array, lines: Array) -> Array:
    """Stack the dots that fall together, above and below their line in turn."""
    cells = lines * 101 + ((x - x.min()) * 100 / (np.ptp(x) or 1)).astype(int)
    order, turns = np.argsort(cells, kind="stable"), np.empty(len(x), int)
    turns[order] = np.arange(len(x)) - np.searchsorted(cells[order], cells[order])
    layers, deepest = (turns + 1) // 2, np.full(lines.max() + 1, 4)
    np.maximum.at(deepest, lines, layers)
    offsets: Array = 0.4 * layers * (-1) ** turns / deepest[lines]
    return offsets


def heatmap(sources: Sequence[Source], asked: Asked) -> Figure:
    if sources and sources[0].sort == "contributions":
        table, markers, places = _ranked(only(sources), asked.top or 20)
        rows, first = distinct(text(table, "file").codes, text(table, "spectrum").codes)
        values = np.full((len(first), places.max() + 1), np.nan)
        values[rows, places] = numbers(table, "contribution")
        reach = float(np.nanpercentile(abs(values), 99)) or 1
        obs, label = take(table, first), _contribution(table)
        return _heatmap(values, obs, markers, asked.axis, label, reach, asked.column)
    marks = marked(asked, 20)
    with matrix_of(sources, asked) as given:
        matrix, note = unbiased(given, asked.fitted)
        columns = _features(matrix, marks, asked)
        ascending, places = np.unique(columns, return_inverse=True)
        values = matrix.rows.columns(ascending).array()[:, places]
    known = np.ma.masked_invalid(values, copy=False)
    values -= known.mean(axis=0, dtype=np.float64).filled(0)
    values /= np.where((spreads := known.std(axis=0, dtype=np.float64).filled(0)) > 0, spreads, 1)
    markers = {"position": matrix.positions[columns]}
    if names := matrix.recipe.names(matrix.positions):
        markers["name"] = Text.of(names[column] for column in columns)
    axis = matrix.recipe.binning.axis
    page = _heatmap(values, matrix.obs, markers, axis, "Intensity (z-score)", 3, asked.column)
    if len(columns) < matrix.rows.width and not asked.mark:
        note = f"The {counted(len(columns), 'feature')} that vary most. {note}"
    caption(page, note)
    return page


def _features(matrix: Matrix, marks: Array, asked: Asked) -> Array:
    if len(marks):
        return np.array([columns_near(matrix.positions, at, None)[0] for at in marks])
    spreads = variances(matrix.rows.map(lambda block: block.map(np.nan_to_num)))
    if is_curve(matrix.recipe, matrix.positions):
        # One column stands for each band.
        spreads *= (spreads >= np.r_[0, spreads[:-1]]) & (spreads >= np.r_[spreads[1:], 0])
    return np.sort(np.argsort(-spreads, kind="stable")[: asked.top or 30])


def _heatmap(
    values: Array,
    obs: Table,
    markers: Table,
    axis: str | None,
    label: str,
    reach: float,
    column: str | None,
) -> Figure:
    """Take spectra x markers. Spectra stand side by side, class by class."""
    names, codes = classes_of(obs, column)
    styles, sizes = class_looks(names), np.bincount(codes)
    together = -(-len(codes) // _MOST_COLUMNS)
    order = np.lexsort((text(obs, "group").codes, codes))
    starts = np.concatenate(
        [np.arange(end - n, end, together) for n, end in zip(sizes, sizes.cumsum(), strict=True)]
    )
    values = values[order]
    sums, counts = (
        np.add.reduceat(own, starts, dtype=float)
        for own in (np.nan_to_num(values), values == values)
    )
    page, (axes,) = panels(1, (5, height := 0.15 * values.shape[1] + 0.3))
    cells = shaded(axes, ratio(sums, counts).T, cmap="RdBu_r", vmin=-reach, vmax=reach)
    name_ticks(axes, "y", marker_names(markers))
    pooled = f", {together:,} averaged in each column" * (together > 1)
    axes.set(xticks=[], xlabel=counted(len(codes), "spectrum") + pooled)
    axes.set_ylabel(markers_name(markers, axis))
    ends = np.r_[0, -(-sizes // together)].cumsum() - 0.5
    entries = []
    for name, left, right in zip(names, ends, ends[1:], strict=False):
        strip = 1 + 0.04 / height, 1 + 0.14 / height
        band = axes.axvspan(left, right, *strip, color=styles[name]["color"], lw=0, clip_on=False)
        axes.axvline(left, color="black", linewidth=0.5)
        entries.append((band, shown(name)))
    legend(axes, entries)
    axes.get_legend().set_bbox_to_anchor((1.19, 1))  # type: ignore[union-attr]
    colour_bar(axes, cells, label)
    return page
