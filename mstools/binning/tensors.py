"""A data-independent (DIA) run as one row: isolation windows by cycles by m/z."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.grid import MAX_BINS, SAME_WINDOW, Grid
from mstools.core.spectra import Spectra
from mstools.core.table import Table, numbers

MAX_WINDOWS = 1000
_NOT_DIA = "--dia needs data-independent runs that share one set of windows"


def windows_in(batches: Iterable[Spectra]) -> Array:
    """Return the centres of the isolation windows, in ascending order, from a run's first cycle."""
    met: list[float] = []
    for spectra in batches:
        if len(spectra.chosen):
            met += _precursors(spectra.scans[spectra.chosen].columns).tolist()
        if len(met) > 2 * MAX_WINDOWS:
            break
    if not met:
        raise MsError("it has no MS2 scans", _NOT_DIA)
    centres = np.array(met[: 2 * MAX_WINDOWS])
    count = int(np.append(abs(centres[1:] - centres[0]) <= SAME_WINDOW, True).argmax()) + 1
    again = centres[count : 2 * count]
    if len(again) < count or (abs(again - centres[:count]) > SAME_WINDOW).any():
        raise MsError("its precursors do not come round in cycles", _NOT_DIA)
    windows = np.sort(centres[:count])
    return windows[np.diff(windows, prepend=-1) > SAME_WINDOW]


def tensor_grid(bins: Grid, windows: Array, cycles: int) -> Grid:
    if (count := len(windows) * cycles * bins.count) > MAX_BINS:
        raise MsError(
            f"{len(windows)} windows by {cycles} cycles by {bins.count:,} bins make {count:,} "
            f"columns, and the limit is {MAX_BINS:,}",
            "choose wider bins or fewer cycles",
        )
    points = np.tile(bins.centres(), len(windows) * cycles)
    return replace(bins, kind="tensor", count=count, points=points, windows=windows)


def slots_of(obs: Table, windows: Array, cycles: int) -> Array:
    """Number each scan by its window and then by its stretch of the run."""
    precursors = _precursors(obs)
    nearest = np.searchsorted((windows[1:] + windows[:-1]) / 2, precursors)
    if (strange := abs(precursors - windows[nearest]) > SAME_WINDOW).any():
        raise MsError(f"the precursor {precursors[strange][0]:g} is in no known window", _NOT_DIA)
    slots = np.zeros(len(precursors), np.intp)
    for window, centre in enumerate(windows):
        own = np.flatnonzero(nearest == window)
        if len(own) < cycles:
            remedy = f"give --dia {len(own)} or less" if len(own) > 1 else _NOT_DIA
            raise MsError(f"the window at {centre:g} has {len(own)} of {cycles} cycles", remedy)
        slots[own] = window * cycles + np.arange(len(own)) * cycles // len(own)
    return slots


def _precursors(columns: Table) -> Array:
    precursors = numbers(columns, "precursor") if columns else np.full(1, np.nan)
    if np.isnan(precursors).any():
        raise MsError("its scans state no isolation window", "give --dia mzML, mzXML or Thermo RAW")
    return precursors
