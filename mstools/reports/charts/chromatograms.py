"""Total and extracted ion chromatograms, and maps of m/z against retention time."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from mstools import readers
from mstools.core.arrays import Array, reduce_rows
from mstools.core.errors import MsError, about, listing
from mstools.core.matrix import Matrix
from mstools.core.spectra import Wanted
from mstools.core.table import Table, Text, distinct, join, numbers, take, text
from mstools.readers.inputs import Input
from mstools.reports.charts.canvas import (
    MOST_SERIES,
    caption,
    class_looks,
    colour_bar,
    legend,
    panels,
    plain_logs,
    shown,
    stacked,
)
from mstools.reports.charts.matrices import (
    classes_of,
    intensity_name,
    matrix_of,
    positions_name,
    raw_inputs,
)
from mstools.reports.charts.reading import read_table
from mstools.reports.charts.sources import Asked, Source, only
from mstools.reports.charts.spectra import in_range
from mstools.reports.charts.traces import trace
from mstools.reports.charts.wording import position_name
from mstools.reports.maps.ions import RAW_TOLERANCE, columns_near

_TIME = "Retention time (s)"
_CELLS = 400  # along each side of a map
_Panel = tuple[str, Table, Array]  # a title, scans, and their intensities


def chromatogram(sources: Sequence[Source], asked: Asked) -> Figure:
    if sources and sources[0].sort == "traces":
        table = read_table(only(sources))
        ranks = numbers(table, "rank")
        parts = (take(table, ranks == rank) for rank in np.unique(ranks)[: asked.top or 6])
        found = [
            (f"m/z {position_name(numbers(own, 'position')[0])}", own, numbers(own, "intensity"))
            for own in parts
        ]
    elif any(own.sort == "matrix" for own in sources):
        with matrix_of(sources, asked) as matrix:
            found = list(_of_matrix(matrix, asked))
    else:
        found = _of_files(raw_inputs(sources, asked), asked)
    page, each = stacked(len(found), _TIME, "Intensity (a.u.)", gap=0.35)
    styles = class_looks(classes_of(join([own[1] for own in found]), asked.column)[0])
    lines = {}
    for axes, (title, scans, values) in zip(each, found, strict=True):
        (names, codes), times = classes_of(scans, asked.column), _times(scans)
        for rows in _runs(scans):
            name = names[codes[rows[0]]]
            lines[name] = trace(axes, times[rows], values[rows], True, alpha=0.8, **styles[name])
        axes.set_title(title, x=0.07, size=8)
    ends = min(axes.dataLim.x0 for axes in each), max(axes.dataLim.x1 for axes in each)
    for axes in each:
        axes.set_xlim(*ends)
    legend(each[0], [(lines[name], shown(name)) for name in styles if name in lines])
    return page


def _times(scans: Table) -> Array:
    if not np.isfinite(times := numbers(scans, "rt")).any():
        raise MsError("it has no retention times", "give LC-MS runs, binned by spectrum or window")
    return times


def _runs(scans: Table) -> list[Array]:
    """Return each file's rows in order of time."""
    times, files = _times(scans), distinct(text(scans, "file").codes)[0]
    order = np.lexsort((times, files))
    order = order[np.isfinite(times[order])]
    return np.split(order, np.flatnonzero(np.diff(files[order])) + 1)


def _title(ion: float, tolerance: float | None) -> str:
    return f"m/z {ion:.8g}" + f" ± {tolerance or 0:g}" * bool(tolerance) if ion else "All ions"


def _of_matrix(matrix: Matrix, asked: Asked) -> Iterator[_Panel]:
    _times(matrix.obs)
    for ion in asked.mz or [0]:
        rows = matrix.rows
        rows = rows.columns(columns_near(matrix.positions, ion, asked.tolerance)) if ion else rows
        sums = [block.map(np.nan_to_num).reduce_rows(np.add) for block in rows.blocks()]
        yield _title(ion, asked.tolerance), matrix.obs, np.concatenate(sums)


def _of_files(inputs: list[Input], asked: Asked) -> list[_Panel]:
    """Read the points themselves, so that no bin blurs the tolerance."""
    tolerance = asked.tolerance or RAW_TOLERANCE
    job = Wanted(1, asked.polarity), list(asked.mz), tolerance
    scans, sums = zip(*asked.workers.map(_extracted, job, inputs, "reading"), strict=True)
    values, table = np.concatenate(sums, axis=1), join(scans)
    if asked.mz and not values.any():
        problem = f"there is no signal within {tolerance:g} of {listing(asked.mz)}"
        raise MsError(problem, "check --mz, or give a wider --tolerance")
    titles = (_title(ion, tolerance) for ion in asked.mz or [0])
    return [(title, table, own) for title, own in zip(titles, values, strict=True)]


def _extracted(job: tuple[Wanted, list[float], float], item: Input) -> tuple[Table, Array]:
    wanted, ions, tolerance = job
    times, sums, signs = [np.zeros(0)], [np.zeros((len(ions) or 1, 0))], set()
    with about(item.name):
        item.size()
        for spectra in readers.read_whole(item.path, wanted):
            points, scans = spectra.points, spectra.scans[spectra.chosen]
            if not len(points) or "rt" not in scans.columns:
                continue
            at = np.tile(points.positions, len(points) if points.shared else 1)
            near = [points.intensities * (abs(at - ion) <= tolerance) for ion in ions]
            each = (reduce_rows(np.add, own, points.offsets, np.float64) for own in near)
            sums.append(np.array([*each] or [points.totals()]))
            times.append(numbers(scans.columns, "rt"))
            signs |= {*scans.polarities.tolist()}
        table: Table = {"rt": np.concatenate(times)}
        count = len(_times(table))
        if {1, -1} <= signs:
            raise MsError("it has scans of both polarities", "choose one with --polarity")
    sheet = take(item.entry.columns, slice(1)) if item.entry else {}
    cells = {name: text(sheet, name).tolist()[0] for name in sheet}
    for name, cell in (cells | {"file": item.name}).items():
        table.setdefault(name, Text.repeat(cell, count))
    return table, np.concatenate(sums, axis=1)


def rt_map(sources: Sequence[Source], asked: Asked) -> Figure:
    with matrix_of(sources, asked) as matrix:
        runs = _runs(matrix.obs)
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
        np.maximum.at(cells.reshape(-1), places, np.nan_to_num(own.values).astype(np.float32))
    return np.split(cells[:-1, :-1], ends[1:-1]), edges
