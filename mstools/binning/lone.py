"""Files of one spectrum each are binned many at a time, as if they were one file's scans."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from mstools.core.arrays import offsets_of
from mstools.core.recipe import Binning
from mstools.core.spectra import Points, Scans, Spectra
from mstools.core.table import join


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


def as_one(files: Sequence[Spectra]) -> Spectra:
    first, count = files[0], len(files)
    columns = join([file.scans.columns for file in files]) if first.scans.columns else {}
    scans = Scans(first.scans.levels.repeat(count), first.scans.polarities.repeat(count), columns)
    axes = [file.points.positions for file in files]
    intensities = np.concatenate([file.points.intensities for file in files])
    axis = axes[0].tobytes()
    if all(other is axes[0] or other.tobytes() == axis for other in axes):
        points = Points.on_axis(axes[0], intensities.reshape(count, len(axes[0])))
    else:
        points = Points(np.concatenate(axes), intensities, offsets_of(np.array([*map(len, axes)])))
    return replace(first, scans=scans, chosen=np.arange(count), points=points)
