"""Chromatograms: intensities scan by scan, from raw runs, a matrix or ms-explain's table."""

from collections.abc import Iterator

import numpy as np

from mstools import readers
from mstools.core.arrays import Array, reduce_rows
from mstools.core.errors import MsError, about
from mstools.core.spectra import Points, Wanted
from mstools.core.table import Table, Text, distinct, join, numbers, take, text
from mstools.readers.inputs import Input
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.markers import with_ions
from mstools.reports.inputs.matrices import matrix_of, raw_inputs
from mstools.reports.inputs.picking import columns_near, no_signal, sums_over
from mstools.reports.inputs.tables import read_table

Chromatogram = tuple[str, Table, Array]  # a title, scans, and their intensities
_Ions = list[tuple[float, float]]  # each with its tolerance


def chromatograms_in(asked: Asked) -> list[Chromatogram]:
    if asked.has("traces"):
        return list(_of_table(read_table(asked.only), asked.top or 6))
    asked = with_ions(asked)
    scans, sums = _of_matrix(asked) if asked.has("matrix") else _of_files(asked)
    titles = [f"m/z {ion:.8g}{asked.margin}" for ion in asked.mz] or ["All ions"]
    return [(title, scans, own) for title, own in zip(titles, sums, strict=True)]


def times_of(scans: Table) -> Array:
    if not np.isfinite(times := numbers(scans, "rt")).any():
        raise MsError("it has no retention times", "give LC-MS runs, binned by spectrum or window")
    return times


def runs_of(scans: Table) -> list[Array]:
    """Return each file's rows in order of time."""
    times, files = times_of(scans), distinct(text(scans, "file").codes)[0]
    order = np.lexsort((times, files))
    order = order[np.isfinite(times[order])]
    return np.split(order, np.flatnonzero(np.diff(files[order])) + 1)


def _of_table(table: Table, top: int) -> Iterator[Chromatogram]:
    ranks = numbers(table, "rank")
    for rank in np.unique(ranks)[:top]:
        own = take(table, ranks == rank)
        yield f"m/z {numbers(own, 'position')[0]:.6g}", own, numbers(own, "intensity")


def _of_matrix(asked: Asked) -> tuple[Table, Array]:
    with matrix_of(asked) as matrix:
        times_of(matrix.obs)
        ions = [columns_near(matrix.positions, ion, asked.reach(ion)) for ion in asked.mz]
        return matrix.obs, sums_over(matrix, ions or [np.arange(matrix.rows.width)])


def _of_files(asked: Asked) -> tuple[Table, Array]:
    """Read the points themselves, so that no bin blurs the tolerance."""
    job = Wanted(1, asked.polarity), [(ion, asked.reach(ion)) for ion in asked.mz]
    tables, sums = zip(*asked.workers.map(_of_run, job, raw_inputs(asked), "reading"), strict=True)
    if asked.mz and not any(own.any() for own in sums):
        raise no_signal(asked)
    return join(tables), np.concatenate(sums, axis=1)


def _of_run(job: tuple[Wanted, _Ions], item: Input) -> tuple[Table, Array]:
    (wanted, ions), times, sums, signs = job, [np.zeros(0)], [], set[int]()
    with about(item.name):
        item.size()  # refuses a file that is absent, or whose reading could block
        for spectra in readers.read_whole(item.path, wanted):
            scans = spectra.scans[spectra.chosen]
            if len(scans) and "rt" in scans.columns:
                times.append(numbers(scans.columns, "rt"))
                sums.append(_sums(spectra.points, ions))
                signs.update(scans.polarities.tolist())
        own = times_of({"rt": np.concatenate(times)})
        if {1, -1} <= signs:
            raise MsError("it has scans of both polarities", "choose one with --polarity")
    sheet = take(item.entry.columns, slice(1)) if item.entry else {}
    listed = {name: cell for name in sheet for cell in text(sheet, name).present()}
    cells = (item.cells or {}) | listed | {"file": item.name}
    table: Table = {name: Text.repeat(cell, len(own)) for name, cell in cells.items()}
    return table | {"rt": own}, np.concatenate(sums, axis=1)


def _sums(points: Points, ions: _Ions) -> Array:
    """Return ions x scans or, with no ions, the totals."""
    at = np.tile(points.positions, len(points)) if points.shared else points.positions
    near = (points.intensities * (abs(at - ion) <= reach) for ion, reach in ions)
    sums = [reduce_rows(np.add, own, points.offsets, np.float64) for own in near]
    return np.array(sums or [points.totals()])
