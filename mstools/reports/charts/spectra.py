"""Mean spectra with their spread, and the bands that were chosen."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mstools.core.arrays import Array
from mstools.core.errors import counted
from mstools.core.rows import Rows
from mstools.reports.charts.canvas import caption, stacked
from mstools.reports.charts.keys import GREY, class_looks, legend
from mstools.reports.charts.ticks import spaced
from mstools.reports.charts.traces import STRIPS, extent, is_curve, name_peaks, trace
from mstools.reports.charts.wording import intensity_name, position_name, positions_name
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.markers import marked
from mstools.reports.inputs.matrices import SUPERVISED, before, matrix_of
from mstools.reports.inputs.picking import classes_of, gaps_as_zeros, in_range, one_row

_SELECTIONS = (*SUPERVISED, "abundance", "variance", "prevalence", "pca")
_MOST_NAMED, _MOST_OVERLAID = 30, 3


def spectra(asked: Asked) -> Figure:
    marks = marked(asked, 10)
    with matrix_of(asked) as given:
        matrix = before(given, _SELECTIONS)
        if asked.row is not None:
            matrix = one_row(matrix, asked.row)
        if not asked.mark and len(matrix.recipe.steps) < len(given.recipe.steps):
            marks = given.positions[np.isfinite(given.positions)]
        columns = in_range(matrix.positions, asked.range)
        names, codes = classes_of(matrix.obs, asked.column)
        styles = class_looks(names)
        means, spreads = (own[:, columns] for own in _moments(matrix.rows, codes, len(names)))
    x, sizes = matrix.positions[columns], np.bincount(codes).tolist()
    joined = is_curve(matrix.recipe, x)
    together = joined and len(names) <= _MOST_OVERLAID
    members = [[*range(len(names))]] if together else [[code] for code in range(len(names))]
    page, each = stacked(len(members), positions_name(matrix.recipe), intensity_name(matrix.recipe))
    for axes, own in zip(each, members, strict=True):
        entries = []
        for code in own:
            colour = styles[names[code]]["color"]
            if sizes[code] > 1:
                _draw_spread(axes, x, means[code], spreads[code], joined, colour)
            line = trace(axes, x, means[code], joined, color=colour)
            entries.append((line, f"{names[code]} (n = {sizes[code]:,})"))
        legend(axes, entries)
    low = min(axes.dataLim.y0 for axes in each)
    high = max(axes.dataLim.y1 for axes in each)
    span = high - low or 1
    for axes, own in zip(each, members, strict=True):
        axes.set(xlim=extent(x), ylim=(low - 0.02 * span if low else 0, low + 1.15 * span))
        if not len(marks):
            name_peaks(axes, x, means[own].max(axis=0), (means[own] + spreads[own]).max(axis=0))
    if max(sizes) > 1:
        caption(page, "Mean of n spectra; the pale part is one standard deviation.")
    left, right = extent(x)
    if len(marks := np.sort(marks[(marks >= left) & (marks <= right)])):
        _draw_marks(each, marks)
        caption(page, f"Grey lines mark {counted(len(marks), 'chosen position')}.")
    return page


def _moments(rows: Rows, codes: Array, count: int) -> tuple[Array, Array]:
    """Return each class's means and standard deviations. A missing value counts as zero."""
    sums, squares = np.zeros((2, count, rows.width))
    for at, block in rows.located():
        for code in np.unique(codes[at]).tolist():
            own = block.rows(codes[at] == code).map(gaps_as_zeros)
            own.add_columns_to(sums[code])
            own.map(partial(np.square, dtype=np.float64)).add_columns_to(squares[code])
    sizes = np.bincount(codes)[:, None]
    return sums / sizes, np.sqrt((squares - sums**2 / sizes).clip(0) / (sizes - 1).clip(1))


def _draw_spread(
    axes: Axes, x: Array, mean: Array, spread: Array, joined: bool, colour: str
) -> None:
    if not joined:
        trace(axes, x, mean + np.copysign(spread, mean), False, color=colour, alpha=0.3)
        return
    starts = np.arange(0, len(x), -(-len(x) // STRIPS))
    low = np.minimum.reduceat(mean - spread, starts)
    high = np.maximum.reduceat(mean + spread, starts)
    axes.fill_between(x[starts], low, high, color=colour, alpha=0.2, linewidth=0)


def _draw_marks(each: list[Axes], marks: Array) -> None:
    """Names stand above the first panel, moved apart where they would overlap."""
    height = 1 if len(marks) <= _MOST_NAMED else 0.06
    for axes in each:
        place = axes.get_xaxis_transform()
        axes.vlines(marks, 1 - height, 1, GREY, linewidth=0.6, alpha=0.6, transform=place, zorder=0)
    if len(marks) > _MOST_NAMED:
        return
    left, right = each[0].get_xlim()
    place = each[0].get_xaxis_transform()
    for mark, moved in zip(marks, spaced(marks, 0.022 * (right - left), left), strict=True):
        each[0].annotate(
            position_name(mark),
            (mark, 1),
            (moved, 1 + 0.14 * each[0].figure.dpi / each[0].bbox.height),
            place,
            place,
            {"arrowstyle": "-", "lw": 0.5, "color": GREY, "relpos": (0.5, 0), "shrinkB": 0},
            size=6.5,
            rotation=90,
            ha="center",
            va="bottom",
        )
