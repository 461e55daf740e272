"""Turns a sample's peaks into the curve that a MALDI or a Raman instrument would record."""

from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.simulation.study import Sample

# A time-of-flight axis is even in the root of m/z.
MALDI_AXIS = np.linspace(2000**0.5, 20_000**0.5, 10_000) ** 2
MALDI_WIDTH, MALDI_ERROR = 8e-4, 4e-4  # standard deviations, relative to m/z
RAMAN_AXIS = np.arange(400.0, 1801.0, 2)
RAMAN_WIDTH = 6.0  # half of it, at half height
COSMIC_RAYS = 0.3  # in a spectrum, on average
_REACH = np.arange(-40, 41)  # the points that a MALDI peak touches


def as_maldi(sample: Sample, random: np.random.Generator) -> Sample:
    """Gaussian peaks, a little off their calibration, on the matrix's falling background."""
    places = sample.positions.T * (1 + random.normal(0, MALDI_ERROR))
    near = (MALDI_AXIS.searchsorted(places) + _REACH).clip(0, len(MALDI_AXIS) - 1)
    shapes = np.exp(-(((MALDI_AXIS[near] / places - 1) / MALDI_WIDTH) ** 2) / 2)
    peaks = np.bincount(near.ravel(), (shapes * sample.intensities.T).ravel(), len(MALDI_AXIS))
    background = 200 + random.lognormal(8, 0.3) * np.exp(-(MALDI_AXIS - 2000) / 2500)
    return _recorded(sample, MALDI_AXIS, random.poisson(peaks / 5 + background))


def as_raman(sample: Sample, random: np.random.Generator) -> Sample:
    """Lorentzian bands on a broad fluorescence, with a cosmic ray now and then."""
    shapes = 1 / (1 + ((RAMAN_AXIS - sample.positions.T) / RAMAN_WIDTH) ** 2)
    glow = np.exp(-(((RAMAN_AXIS - random.normal(700, 100)) / 900) ** 2))
    counts = random.poisson(sample.intensities[0] @ shapes / 5 + random.lognormal(9, 0.3) * glow)
    counts[random.integers(len(counts), size=random.poisson(COSMIC_RAYS))] += counts.max()
    return _recorded(sample, RAMAN_AXIS, counts)


def _recorded(sample: Sample, axis: Array, counts: Array) -> Sample:
    return replace(sample, positions=axis[None], intensities=counts[None])
