"""Finds, in raw LC-MS runs, the points that fell into each marker's bins."""

from collections.abc import Sequence

import numpy as np

from mstools import readers
from mstools.binning.annotate import annotated
from mstools.core.arrays import Array
from mstools.core.errors import MsError, about
from mstools.core.grid import EDGE_NUDGE, Grid
from mstools.core.parallel import Workers
from mstools.core.record import record
from mstools.core.spectra import Spectra, Wanted
from mstools.core.table import Table, join, length, numbers, take
from mstools.readers.inputs import Input
from mstools.steps.positions import PEAK_TOLERANCE

_NEEDS_RUNS = "give the raw LC-MS files, or their sample sheet"


@record
class Run:
    obs: Table  # one row
    times: Array  # of its scans, ascending
    points: list[Array]  # for each marker: scan, m/z and intensity x points

    def chromatogram(self, points: Array) -> Array:
        return np.bincount(points[0].astype(int), points[2], len(self.times))


def reach_of(grid: Grid, positions: Array) -> Array:
    """Return how far the columns at these positions extend to either side."""
    if grid.kind == "ppm":
        return np.asarray(positions * grid.step / 2e6)
    if grid.step:
        return np.full(len(positions), grid.step / 2)
    centres = grid.centres()
    if not grid.profile or len(centres) < 2:
        return np.full(len(positions), PEAK_TOLERANCE)
    return np.asarray(np.interp(positions, centres, np.gradient(centres)) / 2)


def runs_of(
    inputs: Sequence[Input], markers: Table, grid: Grid, wanted: Wanted, workers: Workers
) -> tuple[list[Run], list[MsError]]:
    low, high = numbers(markers, "low"), numbers(markers, "high")
    limits = np.array([low - reach_of(grid, low), high + reach_of(grid, high)]) - EDGE_NUDGE
    results = list(workers.map(_run, (limits, wanted), inputs, "tracing"))
    failures = [result for result in results if isinstance(result, MsError)]
    if len(failures) == len(results):
        raise failures[0]
    return [result for result in results if isinstance(result, Run)], failures


def _run(job: tuple[Array, Wanted], item: Input) -> Run | MsError:
    try:
        with about(item.name):
            item.size()
            return _read(item, *job)
    except MsError as error:
        return error


def _read(item: Input, limits: Array, wanted: Wanted) -> Run:
    times, found, count = [np.zeros(0)], [np.zeros((3, 0))], 0
    edges = np.sort(limits, axis=None)
    opened, closed = (own.searchsorted(edges, "right") for own in np.sort(limits))
    for spectra in readers.read_whole(item.path, wanted):
        if spectra.independent or "rt" not in spectra.scans.columns:
            raise MsError("its spectra have no retention times", _NEEDS_RUNS)
        times.append(numbers(spectra.scans.columns, "rt")[spectra.chosen])
        found.append(_points(spectra, edges, opened > closed) + np.array([[count], [0], [0]]))
        count += len(spectra.chosen)
    seconds, points = np.concatenate(times), np.concatenate(found, axis=1)
    if len(seconds) < 2 or not np.isfinite(seconds).all() or not np.ptp(seconds):
        raise MsError("it is not a run of scans with retention times", _NEEDS_RUNS)
    if item.entry and len(item.entry.lines) > 1:
        raise MsError(f"{item.entry.sheet} picks among its scans", "give it one line, as one run")
    order = np.argsort(seconds, kind="stable")
    points[0] = np.argsort(order)[points[0].astype(int)]
    first = np.zeros(1, int)
    own = [points[:, (points[1] >= low) & (points[1] < high)] for low, high in limits.T]
    return Run(annotated([item], first, first, {"spectrum": first}), seconds[order], own)


def _points(spectra: Spectra, edges: Array, covered: Array) -> Array:
    """Return scan, m/z and intensity of the centroids from each covered edge to the next."""
    points = spectra.points
    inside = covered[edges.searchsorted(points.positions, "right") - 1]
    inside = np.tile(inside, len(points)) if points.shared else inside
    places = np.flatnonzero(inside & (points.intensities > 0))
    scans = points.offsets.searchsorted(places, "right") - 1
    mz = points.positions[places % max(len(points.positions), 1)].astype(float)
    heights = points.intensities[places].astype(float)
    if spectra.mode != "profile" or len(places) < 3:
        return np.array([scans, mz, heights])
    starts = (np.diff(places, prepend=-2) > 1) | (np.diff(scans, prepend=-1) > 0)
    starts[1:-1] |= (heights[1:-1] < heights[:-2]) & (heights[1:-1] < heights[2:])
    sums, moments = np.add.reduceat([heights, heights * mz], np.flatnonzero(starts), axis=1)
    return np.array([scans[starts], moments / sums, sums])


def chromatograms(markers: Table, runs: list[Run]) -> Table:
    """Return a line for each marker, run and scan."""
    scans = join([take(run.obs, np.zeros(len(run.times), int)) | {"rt": run.times} for run in runs])
    count = length(markers)
    owners, rows = np.divmod(np.arange(count * length(scans)), length(scans))
    curves = [run.chromatogram(run.points[number]) for number in range(count) for run in runs]
    return (
        {key: markers[key][owners] for key in ("rank", "position")}
        | {key: scans[key][rows] for key in ("file", "group", "label", "rt") if key in scans}
        | {"intensity": np.concatenate(curves)}
    )
