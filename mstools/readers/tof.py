"""Bruker's calibration of flight times, which its flex and timsTOF instruments share."""

from collections.abc import Sequence

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError

UNUSABLE = "its mass calibration is unusable"
_NEWTON_STEPS = 20


@np.errstate(all="ignore")
def masses(flight: Array, c1: float, c2: float, c3: float = 0) -> Array:
    """Solve flight = sqrt(1e12 m / c1) + c2 m + c3 m^1.5 for m. Flight times are in ns."""
    half = np.sqrt(0.25e12 / np.float64(c1))
    root = flight / (half + np.sqrt(half * half + c2 * flight))
    if c3:
        for _ in range(_NEWTON_STEPS):
            excess = ((c3 * root + c2) * root + 2 * half) * root - flight
            if abs(excess).max(initial=0) < 1e-8:
                break
            root -= excess / ((3 * c3 * root + 2 * c2) * root + 2 * half)
        else:
            raise DamagedError(UNUSABLE)
    if not (0 < half < np.inf and root.max(initial=0) < 1e5):
        raise DamagedError(UNUSABLE)
    squared: Array = root * root
    return squared


@np.errstate(all="ignore")
def corrected(mz: Array, polynomial: Sequence[float], low: float, high: float) -> Array:
    """Apply high-precision calibration: a polynomial, lowest power first, fitted on low to high."""
    inside = np.clip(mz, low, high)
    error = np.zeros_like(mz)
    for coefficient in reversed(polynomial):
        error *= inside
        error += coefficient
    # Beyond a limit, the correction at that limit fades within a few Da.
    outside = np.flatnonzero(inside != mz)
    error[outside] *= np.exp(-np.minimum((mz[outside] - inside[outside]) ** 2, 100))
    if not (low <= high and abs(error).max(initial=0) < np.inf):
        raise DamagedError(UNUSABLE)
    result: Array = mz - error
    return result
