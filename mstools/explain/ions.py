"""Traces a marker's bins back to ions, each with an exact m/z and a retention time."""

from collections.abc import Iterator

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.core.table import Table, join, take, text
from mstools.explain.chromatograms import Run
from mstools.explain.contrasts import OTHERS, OWN, contrasts, fair_weights
from mstools.explain.layout import contrast_columns
from mstools.explain.peaks import blurred
from mstools.steps.windows import tolerance_at

IONS = 5  # at most, of a marker
_MASSES = 8
_LEAST_SHARE = 0.05  # of the area of the marker's largest ion, and of a peak's height at its ends
LEAST_PPM = 10
_OF_MARKERS = "rank", "position", "importance", "direction", "class", "axis"


@record
class _Ion:
    marker: int
    place: list[float]  # m/z and time, each with its least and greatest
    areas: Array  # by run


def ions_of(markers: Table, runs: list[Run], classes: list[str], tolerance: Params | None) -> Table:
    """Of each marker, the ion that differs most between the classes comes first."""
    spacing = np.median([np.ptp(run.times) / (len(run.times) - 1) for run in runs])
    start, end = min(run.times[0] for run in runs), max(run.times[-1] for run in runs)
    times = np.linspace(start, end, min(round((end - start) / spacing) + 1, 100_000))
    ions = [
        ion
        for number in range(len(runs[0].points))
        for ion in _ions(number, runs, times, tolerance)
    ]
    if not ions:
        raise MsError("no run has any signal at the markers", "check that these are the files")
    owners, areas = np.array([ion.marker for ion in ions]), np.array([ion.areas for ion in ions]).T
    obs = join([run.obs for run in runs])
    figures = contrasts(Frame(Rows.of(areas), obs, owners), classes)
    meant = text(markers, "class").coded_by(classes)[owners]
    figures = figures[:, meant * (len(classes) > 2), np.arange(len(ions))]
    differences = np.nan_to_num(abs(figures[OWN] - figures[OTHERS]))
    order = np.lexsort((-areas.sum(axis=0), -differences, owners))
    ranks = np.arange(len(order)) - owners.searchsorted(owners)
    places = np.array([ion.place for ion in ions]).T
    names = "mz", "mz_low", "mz_high", "rt", "rt_low", "rt_high"
    table: Table = dict(zip(names, places, strict=True))
    table["files"] = (areas > _LEAST_SHARE * areas.max(axis=0)).sum(axis=0)
    table |= _class_means(areas, obs, classes)
    mirrored = len(classes) == 2 and meant[0] == 0
    table |= contrast_columns(figures, figures[OWN], figures[OTHERS], bool(mirrored))
    heading = {key: markers[key][owners] for key in _OF_MARKERS}
    return take(heading | {"ion": ranks + 1} | take(table, order), ranks < IONS)


def _class_means(areas: Array, obs: Table, classes: list[str]) -> Table:
    if (text(obs, "label").coded_by(classes) < 0).all():
        return {"area": areas.mean(axis=0)}
    weights = zip(classes, fair_weights(obs, classes), strict=True)
    return {f"area_{name}": own @ areas for name, own in weights if own.any()}


def _ions(marker: int, runs: list[Run], times: Array, tolerance: Params | None) -> list[_Ion]:
    """Group points by m/z, from the tallest down, and cut each group's chromatogram into peaks."""
    left, ions = [run.points[marker] for run in runs], list[_Ion]()
    scatter = _scatter(left)
    for _ in range(_MASSES):
        if not (pooled := np.concatenate(left, axis=1)).size:
            break
        mz = pooled[1, [pooled[2].argmax()]]
        reach = np.maximum(scatter, mz * LEAST_PPM / 1e6)
        reach = tolerance_at(mz, tolerance) if tolerance else reach
        near = [abs(points[1] - mz) <= reach for points in left]
        traces = [points[:, mask] for points, mask in zip(left, near, strict=True)]
        left = [points[:, ~mask] for points, mask in zip(left, near, strict=True)]
        ions += _eluting(marker, runs, traces, times)
    largest = max((ion.areas.sum() for ion in ions), default=0)
    return [ion for ion in ions if ion.areas.sum() > _LEAST_SHARE * largest]


def _scatter(runs: list[Array]) -> float:
    """Return how far an ion's m/z strays from scan to scan, near each run's tallest point."""
    jumps = [np.zeros(1)]
    for scans, mz, heights in (points for points in runs if points.size):
        order = np.lexsort((-heights, scans))
        tallest = order[np.flatnonzero(np.diff(scans[order], prepend=-1))]
        close = abs(scans[tallest] - scans[heights.argmax()]) <= 10
        jumps.append(abs(np.diff(mz[tallest[close & (heights[tallest] > 0.3 * heights.max())]])))
    # Some instruments round to a tenth, and a steady ion then strays by one such step or none.
    values = np.unique(everything := np.concatenate([points[1] for points in runs]))
    step = np.diff(values).min() if 1 < len(values) < len(everything) / 20 else 0
    return float(max(2.5 * np.quantile(np.concatenate(jumps), 0.9), 1.5 * step))


def _eluting(marker: int, runs: list[Run], traces: list[Array], times: Array) -> Iterator[_Ion]:
    """Runs are not aligned, so a peak spans all their drift."""
    pairs = list(zip(runs, traces, strict=True))
    curves = np.array(
        [np.interp(times, run.times, run.chromatogram(own), 0, 0) for run, own in pairs]
    )
    seconds = np.concatenate([run.times[own[0].astype(int)] for run, own in pairs])
    _, mz, heights = np.concatenate(traces, axis=1)
    step = times[1] - times[0]
    for first, top, last in _peaks(blurred(curves.sum(axis=0), min(len(times) // 20, 2))):
        inside = (seconds >= times[first] - step / 2) & (seconds <= times[last] + step / 2)
        if inside.any():
            centre = float(np.average(mz[inside], weights=heights[inside]))
            place = [centre, mz[inside].min(), mz[inside].max(), *times[[top, first, last]]]
            yield _Ion(marker, place, curves[:, first : last + 1].sum(axis=1) * step)


def _peaks(curve: Array) -> Iterator[tuple[int, int, int]]:
    """Yield each peak's first, highest and last point, from the tallest down."""
    curve = curve - (floor if curve.max() > 2 * (floor := np.median(curve)) else 0)
    least = _LEAST_SHARE * curve.max()
    for _ in range(2 * IONS):
        if not curve[top := int(curve.argmax())] > least:
            return
        first, last = top - _flank(curve[top::-1]), top + _flank(curve[top:])
        curve[first : last + 1] = -np.inf
        yield first, top, last


def _flank(slope: Array) -> int:
    """Count the points until a peak has died away, or has passed a deep valley."""
    ended = (slope < _LEAST_SHARE * slope[0]) | (slope > 2 * np.minimum.accumulate(slope))
    stop = int(ended.argmax()) if ended.any() else len(slope)
    rising = stop < len(slope) and slope[stop] > slope[stop - 1]
    return int(slope[:stop].argmin()) if rising else stop - 1
