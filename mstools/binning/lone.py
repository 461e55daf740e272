"""Files of one spectrum each are binned many at a time, as if they were one file's scans."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mstools.core.arrays import Array, offsets_of
from mstools.core.recipe import Binning
from mstools.core.spectra import Points, Scans, Spectra
from mstools.core.table import join

_LEAST_POINTS = 1 << 14  # that make a batch worth its overhead


def lone_kind(spectra: Spectra, binning: Binning, company: str) -> Hashable | None:
    """Return what two files must share to be joined, or None if this one cannot be."""
    scans = spectra.scans
    averaged = binning.per == "window" or (binning.per == "file" and scans.columns)
    # A sheet's x, y or sample must be checked against the file's own.
    keyed = company == "listed" and not scans.columns.keys().isdisjoint(("x", "sample"))
    if len(scans) != 1 or len(spectra.chosen) != 1 or spectra.features or averaged or keyed:
        return None
    return (
        (company, scans.levels.item(), scans.polarities.item(), tuple(scans.columns)),
        (spectra.mode, spectra.independent, spectra.warnings, spectra.error_ppm),
        spectra.points.intensities.dtype,
    )


def in_batches(files: Sequence[Spectra]) -> list[Spectra]:
    """Spectra on one axis are binned faster, so a new axis starts a batch unless many do."""
    axes = [file.points.positions for file in files]
    changes = [at for at in range(1, len(axes)) if not _same(axes[at - 1], axes[at])]
    if len(changes) * _LEAST_POINTS > sum(map(len, axes)):
        return [_as_one(files, shared=False)]
    return [_as_one(files[a:b], shared=True) for a, b in pairwise([0, *changes, len(files)])]


def _same(axis: Array, other: Array) -> bool:
    return axis is other or axis.tobytes() == other.tobytes()


def _as_one(files: Sequence[Spectra], shared: bool) -> Spectra:
    first, count = files[0], len(files)
    columns = join([file.scans.columns for file in files]) if first.scans.columns else {}
    scans = Scans(first.scans.levels.repeat(count), first.scans.polarities.repeat(count), columns)
    axes = [file.points.positions for file in files]
    intensities = np.concatenate([file.points.intensities for file in files])
    if shared:
        points = Points.on_axis(axes[0], intensities.reshape(count, len(axes[0])))
    else:
        points = Points(np.concatenate(axes), intensities, offsets_of(np.array([*map(len, axes)])))
    return replace(first, scans=scans, chosen=np.arange(count), points=points)
