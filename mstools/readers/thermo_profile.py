"""Thermo stores only the stretches of a profile that lie around peaks."""

import numpy as np

from mstools.core.arrays import Array, spans


def completed(mz: Array, intensities: Array, unwanted: Array) -> tuple[Array, Array]:
    """Zero the peaks at `unwanted`, and both ends of each gap, which must not be bridged."""
    if len(mz) < 3:
        return mz, intensities
    spacing = mz[1:] - mz[:-1]
    # A stretch may have one point, so the usual spacing is sought on both sides.
    padded = np.concatenate([spacing[1:2], spacing, spacing[-2:-1]])
    usual = np.minimum(padded[:-2], padded[2:])
    wide = spacing > 1.75 * usual
    if len(unwanted):
        intensities[_peaks_at(unwanted, mz, intensities, wide)] = 0
    (gaps,) = wide.nonzero()
    if not len(gaps):
        return mz, intensities
    zeros = gaps + np.arange(1, 2 * len(gaps), 2)
    stored = np.ones(len(mz) + 2 * len(gaps), bool)
    stored[zeros] = stored[zeros + 1] = False
    positions, values = np.empty(len(stored)), np.zeros(len(stored))
    positions[stored], values[stored] = mz, intensities
    margins = np.minimum(usual[gaps], spacing[gaps] / 2)
    positions[zeros], positions[zeros + 1] = mz[gaps] + margins, mz[gaps + 1] - margins
    return positions, values


def _peaks_at(centres: Array, mz: Array, intensities: Array, wide: Array) -> Array:
    """Return the points of these peaks. A peak ends at a gap or in a valley."""
    rises = intensities[1:] > intensities[:-1]
    last = np.append(wide, True)
    last[1:-1] |= rises[1:] & ~(rises | wide)[:-1]
    (ends,) = last.nonzero()
    starts = np.append(0, ends[:-1] + 1)
    peaks = mz[ends[:-1]].searchsorted(centres)
    # Thermo leaves alone a shoulder whose centre is not among its points.
    peaks = peaks[mz[starts[peaks]] <= centres]
    return spans(starts[peaks], ends[peaks] + 1 - starts[peaks])
