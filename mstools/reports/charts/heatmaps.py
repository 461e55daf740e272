"""Features, or their contributions, spectrum by spectrum."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

from mstools.core.arrays import Array
from mstools.core.errors import counted
from mstools.core.matrix import Matrix
from mstools.core.table import Table, Text, distinct, numbers, take, text
from mstools.reports.charts.canvas import caption, panels
from mstools.reports.charts.grids import shaded
from mstools.reports.charts.keys import class_looks, colour_bar, legend
from mstools.reports.charts.markers import USUAL_TOP, contribution_name, marker_names, markers_name
from mstools.reports.charts.ticks import name_ticks
from mstools.reports.charts.traces import is_curve
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.markers import contributions_in, marked
from mstools.reports.inputs.matrices import matrix_of, unbiased
from mstools.reports.inputs.picking import classes_of, columns_near, gaps_as_zeros
from mstools.steps.selection import variances

_MOST_COLUMNS = 600


def heatmap(asked: Asked) -> Figure:
    return _of_contributions(asked) if asked.has("contributions") else _of_matrix(asked)


def _of_contributions(asked: Asked) -> Figure:
    table, markers, places = contributions_in(asked.only, asked.top or USUAL_TOP)
    rows, first = distinct(text(table, "file").codes, numbers(table, "spectrum"))
    values = np.full((len(first), places.max() + 1), np.nan)
    values[rows, places] = numbers(table, "contribution")
    reach = float(np.nanpercentile(abs(values), 99)) or 1
    return _draw(values, take(table, first), markers, (contribution_name(table), reach), asked)


def _of_matrix(asked: Asked) -> Figure:
    marks = marked(asked, USUAL_TOP)
    with matrix_of(asked) as given:
        matrix, note = unbiased(given, asked.fitted)
        columns = _features(matrix, marks, asked.top or 30)
        ascending, places = np.unique(columns, return_inverse=True)
        values = matrix.rows.columns(ascending).array()[:, places]
    values -= np.nanmean(values, axis=0, dtype=np.float64)
    spreads = np.nanstd(values, axis=0, dtype=np.float64)
    values /= np.where(spreads > 0, spreads, 1)
    markers: Table = {"position": matrix.positions[columns]}
    if names := matrix.recipe.names(matrix.positions):
        markers["name"] = Text.of(names[column] for column in columns)
    asked = replace(asked, axis=matrix.recipe.binning.axis)
    page = _draw(values, matrix.obs, markers, ("Intensity (z-score)", 3), asked)
    if len(columns) < matrix.rows.width and not asked.mark:
        caption(page, f"The {counted(len(columns), 'feature')} that vary most.")
    caption(page, note)
    return page


def _features(matrix: Matrix, marks: Array, top: int) -> Array:
    if len(marks):
        return np.array([columns_near(matrix.positions, at)[0] for at in marks])
    spreads = variances(matrix.rows.map(lambda block: block.map(gaps_as_zeros)))
    if is_curve(matrix.recipe, matrix.positions):
        # One column stands for each band.
        spreads *= (spreads >= np.r_[0, spreads[:-1]]) & (spreads >= np.r_[spreads[1:], 0])
    return np.sort(np.argsort(-spreads, kind="stable")[:top])


def _draw(
    values: Array, obs: Table, markers: Table, scale: tuple[str, float], asked: Asked
) -> Figure:
    """Take spectra x markers, and the scale's name and end. Spectra stand class by class."""
    (label, reach), (names, codes) = scale, classes_of(obs, asked.column)
    styles, sizes = class_looks(names), np.bincount(codes)
    together = -(-len(codes) // _MOST_COLUMNS)
    order = np.lexsort((text(obs, "group").codes, codes))
    starts = np.concatenate(
        [np.arange(end - n, end, together) for n, end in zip(sizes, sizes.cumsum(), strict=True)]
    )
    values = values[order]
    sums = np.add.reduceat(gaps_as_zeros(values), starts, dtype=float)
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=float)
    page, (axes,) = panels(1, (5, height := 0.15 * values.shape[1] + 0.3))
    cells = shaded(
        axes, (sums / np.where(counts, counts, np.nan)).T, cmap="RdBu_r", vmin=-reach, vmax=reach
    )
    name_ticks(axes, "y", marker_names(markers))
    pooled = f", {together:,} averaged in each column" if together > 1 else ""
    axes.set(xticks=[], xlabel=counted(len(codes), "spectrum") + pooled)
    axes.set_ylabel(markers_name(markers, asked.axis))
    ends = np.r_[0, -(-sizes // together)].cumsum() - 0.5
    entries, strip = [], (1 + 0.04 / height, 1 + 0.14 / height)
    for name, (left, right) in zip(names, pairwise(ends), strict=True):
        band = axes.axvspan(left, right, *strip, color=styles[name]["color"], lw=0, clip_on=False)
        axes.axvline(left, color="black", linewidth=0.5)
        entries.append((band, name))
    legend(axes, entries, corner=(1.19, 1))
    colour_bar(axes, cells, label)
    return page
