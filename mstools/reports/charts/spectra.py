"""Mean spectra with their spread, and the bands that were chosen."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted
from mstools.core.matrix import Matrix
from mstools.core.rows import Rows
from mstools.core.table import length, numbers, take
from mstools.reports.charts.canvas import (
    GREY,
    caption,
    class_looks,
    legend,
    shown,
    spaced,
    stacked,
)
from mstools.reports.charts.explained import markers_in
from mstools.reports.charts.matrices import (
    SUPERVISED,
    before,
    classes_of,
    intensity_name,
    matrix_of,
    positions_name,
)
from mstools.reports.charts.sources import Asked, Source, source_of
from mstools.reports.charts.traces import STRIPS, is_curve, name_peaks, trace
from mstools.reports.charts.wording import position_name

_SELECTIONS = (*SUPERVISED, "abundance", "variance", "prevalence", "pca")
_MOST_NAMED, _MOST_OVERLAID = 30, 3


def spectra(sources: Sequence[Source], asked: Asked) -> Figure:
    marks = marked(asked, 10)
    with matrix_of(sources, asked) as given:
        matrix = one_row(before(given, _SELECTIONS), asked.row)
        if not asked.mark and len(matrix.recipe.steps) < len(given.recipe.steps):
            marks = given.positions[np.isfinite(given.positions)]
        columns = in_range(matrix.positions, asked.range)
        names, codes = classes_of(matrix.obs, asked.column)
        styles = class_looks(names)
        means, spreads = (own[:, columns] for own in _moments(matrix.rows, codes, len(names)))
    x, sizes = matrix.positions[columns], np.bincount(codes).tolist()
    joined = is_curve(matrix.recipe, x)
    together = joined and len(names) <= _MOST_OVERLAID
    page, each = stacked(
        1 if together else len(names), positions_name(matrix.recipe), intensity_name(matrix.recipe)
    )
    entries = []
    for number, (name, mean, spread) in enumerate(zip(names, means, spreads, strict=True)):
        axes, colour = each[0 if together else number], styles[name]["color"]
        if sizes[number] > 1:
            _draw_spread(axes, x, mean, spread, joined, colour)
        line = trace(axes, x, mean, joined, color=colour)
        entries.append((line, f"{shown(name)} (n = {sizes[number]:,})"))
        legend(axes, entries if together else entries[-1:])
    low = min(axes.dataLim.y0 for axes in each)
    high = max(axes.dataLim.y1 for axes in each)
    span = high - low or 1
    for number, axes in enumerate(each):
        own = slice(None) if together else slice(number, number + 1)
        axes.set(ylim=(low - 0.02 * span * (low != 0), low + 1.15 * span), xlim=extent(x))
        name_peaks(
            axes, x, means[own].max(0), (means + spreads)[own].max(0), 0 if len(marks) else 6
        )
    _draw_marks(each, marks[(marks >= each[0].get_xlim()[0]) & (marks <= each[0].get_xlim()[1])])
    if max(sizes) > 1:
        caption(page, "Mean of n spectra; the pale part is one standard deviation.")
    if len(marks):
        caption(page, f"Grey lines mark {counted(len(marks), 'chosen position')}.")
    return page


def extent(x: Array) -> tuple[float, float]:
    margin = 0.015 * np.ptp(x) or 1
    return x[0] - margin, x[-1] + margin


def marked(asked: Asked, top: int) -> Array:
    """Return the positions that --mark lists, or the first markers in the file that it names."""
    if not asked.mark:
        return np.zeros(0)
    with suppress(ValueError):
        return np.array([*map(float, asked.mark.split(","))])
    with ExitStack() as stack:
        source = source_of(asked.mark, stack)
        if source.sort not in ("markers", "contributions", "bundle", "matrix"):
            remedy = "give --mark a bundle, the table of ms-explain, or numbers"
            raise MsError("it holds no markers", remedy, source.file)
        positions = numbers(markers_in(source, asked), "position")[: asked.top or top]
    if not np.isfinite(positions).any():
        raise MsError("its markers have no positions", "leave out --mark", source.file)
    return positions[np.isfinite(positions)]


def one_row(matrix: Matrix, row: int | None) -> Matrix:
    if row is None:
        return matrix
    if row >= (count := length(matrix.obs)):
        raise MsError(f"it has only {counted(count, 'row')}", "give a --row counted from 0")
    chosen = np.arange(count) == row
    return replace(matrix, rows=matrix.rows.subset(chosen), obs=take(matrix.obs, chosen))


def in_range(positions: Array, limits: tuple[float, float] | None) -> Array:
    """Return the columns to draw, from left to right."""
    if not np.isfinite(positions).any():
        raise MsError("its columns have no positions", "give the matrix from before PCA")
    low, high = limits or (-np.inf, np.inf)
    if not len(columns := np.flatnonzero((positions >= low) & (positions <= high))):
        ends = f"{np.nanmin(positions):g} to {np.nanmax(positions):g}"
        raise MsError("it has no column in that --range", f"give one within {ends}")
    return columns[np.argsort(positions[columns], kind="stable")]


def _moments(rows: Rows, codes: Array, count: int) -> tuple[Array, Array]:
    """Return each class's means and standard deviations. A missing value counts as zero."""
    sums, squares = np.zeros((2, count, rows.width))
    for at, block in rows.located():
        for code in np.unique(codes[at]).tolist():
            own = block.rows(codes[at] == code).map(lambda x: np.where(x == x, x, np.float64(0)))
            own.add_columns_to(sums[code])
            own.map(np.square).add_columns_to(squares[code])
    sizes = np.bincount(codes)[:, None]
    return sums / sizes, np.sqrt((squares - sums**2 / sizes).clip(0) / (sizes - 1).clip(1))


def _draw_spread(
    axes: Axes, x: Array, mean: Array, spread: Array, joined: bool, colour: str
) -> None:
    if not joined:
        trace(axes, x, mean + np.copysign(spread, mean), False, color=colour, alpha=0.3)
        return
    starts = np.arange(0, len(x), -(-len(x) // STRIPS))
    low, high = (
        np.minimum.reduceat(mean - spread, starts),
        np.maximum.reduceat(mean + spread, starts),
    )
    axes.fill_between(x[starts], low, high, color=colour, alpha=0.2, linewidth=0)


def _draw_marks(each: list[Axes], marks: Array) -> None:
    """Names stand above the first panel, moved apart where they would overlap."""
    marks = np.sort(marks)
    for axes in each if len(marks) else ():
        height = 1 if len(marks) <= _MOST_NAMED else 0.06
        place = axes.get_xaxis_transform()
        axes.vlines(marks, 1 - height, 1, GREY, linewidth=0.6, alpha=0.6, transform=place, zorder=0)
    if not 0 < len(marks) <= _MOST_NAMED:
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
