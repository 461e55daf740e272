"""Total and extracted ion chromatograms, and maps of m/z against retention time."""

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.matrix import Matrix
from mstools.core.table import join, numbers, text
from mstools.reports.charts.canvas import caption, panels, stacked
from mstools.reports.charts.keys import MOST_SERIES, class_looks, colour_bar, legend
from mstools.reports.charts.ticks import plain_logs
from mstools.reports.charts.traces import trace
from mstools.reports.charts.wording import intensity_name, positions_name, shown
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.matrices import matrix_of
from mstools.reports.inputs.picking import classes_of, gaps_as_zeros, in_range
from mstools.reports.inputs.scans import chromatograms_in, runs_of, times_of

_TIME = "Retention time (s)"
_CELLS = 400  # along each side of a map


def chromatogram(asked: Asked) -> Figure:
    found = chromatograms_in(asked)
    page, each = stacked(len(found), _TIME, "Intensity (a.u.)", gap=0.35)
    styles = class_looks(classes_of(join([scans for _, scans, _ in found]), asked.column)[0])
    lines = {}
    for axes, (title, scans, values) in zip(each, found, strict=True):
        (names, codes), times = classes_of(scans, asked.column), times_of(scans)
        for rows in runs_of(scans):
            name = names[codes[rows[0]]]
            lines[name] = trace(axes, times[rows], values[rows], True, alpha=0.8, **styles[name])
        axes.set_title(title, x=0.07, size=8)
    ends = min(axes.dataLim.x0 for axes in each), max(axes.dataLim.x1 for axes in each)
    for axes in each:
        axes.set_xlim(*ends)
    legend(each[0], [(lines[name], name) for name in styles if name in lines])
    return page


def rt_map(asked: Asked) -> Figure:
    with matrix_of(asked) as matrix:
        runs = runs_of(matrix.obs)
        if len(runs) > MOST_SERIES or max(map(len, runs)) < 2:
            problem = f"a map needs several scans from each of at most {MOST_SERIES} runs"
            raise MsError(problem, "give fewer files, binned by spectrum or window")
        columns = in_range(matrix.positions, asked.range)
        maps, heights = _highest(matrix, runs, columns)
    if not len(lit := np.concatenate([own[own > 0] for own in maps])):
        raise MsError("it has no signal to draw", "give a wider --range")
    dimmest = float(min(np.median(lit), lit.max() / 100))
    scale = LogNorm(dimmest, lit.max(), clip=True)
    across = min(len(runs), 2 if len(runs) <= 4 else 3)
    size = (5.0, 3.4) if len(runs) == 1 else (6.4 / across, 4.8 / across)
    page, each = panels(len(runs), size, across, (0.25, 0.4))
    times, files = numbers(matrix.obs, "rt"), text(matrix.obs, "file")
    for axes, rows, values in zip(each, runs, maps, strict=True):
        starts = times[rows[:: -(-len(rows) // _CELLS)]]
        edges = np.r_[starts, times[rows[-1]] + np.ptp(times[rows]) / len(rows)]
        picture = axes.pcolormesh(edges, heights, values.T.clip(dimmest), norm=scale)
        picture.set_rasterized(True)
        name, most = shown(files[rows[:1]].tolist()[0]), int(size[0] / 0.065)
        axes.set_title(name if len(name) <= most else "…" + name[-most:], size=8)
        axes.set(xlim=(np.nanmin(times), np.nanmax(times)))
        axes.set(xlabel=_TIME, ylabel=positions_name(matrix.recipe))
    for number, axes in enumerate(each):
        axes.yaxis.set_visible(number % across == 0)
        axes.xaxis.set_visible(number + across >= len(each))
    plain_logs(colour_bar(each[across - 1], picture, intensity_name(matrix.recipe)).yaxis)
    caption(page, "Each cell shows its highest bin.")
    return page


def _highest(matrix: Matrix, runs: list[Array], columns: Array) -> tuple[list[Array], Array]:
    """Return each run's times x positions, and the edges of the positions."""
    x = matrix.positions[columns]
    gap = float(np.median(np.diff(x))) if len(x) > 1 else 0
    edges = np.linspace(x[0] - (gap or 1) / 2, x[-1] + (gap or 1) / 2, min(len(x), _CELLS) + 1)
    # What is not drawn lands in a last row and column.
    up, along, ends = np.full(matrix.rows.width, -1), np.full(matrix.rows.count, -1), [0]
    up[columns] = np.searchsorted(edges, x) - 1
    for rows in runs:
        along[rows] = ends[-1] + np.arange(len(rows)) // -(-len(rows) // _CELLS)
        ends.append(along[rows[-1]] + 1)
    cells = np.zeros((ends[-1] + 1, len(edges)), np.float32)
    up, along = up % cells.shape[1], along % len(cells) * cells.shape[1]
    for at, block in matrix.rows.located():
        own = block.sparse()
        places = own.per_value(along[at]) + own.of_column(up)
        np.maximum.at(cells.reshape(-1), places, gaps_as_zeros(own.values).astype(np.float32))
    return np.split(cells[:-1, :-1], ends[1:-1]), edges
