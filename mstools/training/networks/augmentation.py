"""Random changes to training spectra: FACT's intensity-aware augmentation, and channel dropout."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import Params

FEWEST_BINS = 8
# A peak is above this share of the largest value, which FACT takes to be 1.
_PEAK = 0.15
_PEAK_NOISE, _FLOOR_NOISE, _FARTHEST_MOVE = 0.3, 0.7, 2


def augmented(
    x: Array, params: Params, limits: tuple[float, float], random: np.random.Generator
) -> Array:
    """`limits` are the smallest and the largest of all training values."""
    if params["augment"] == "intensity":
        x = jittered(noisy(x, _PEAK * limits[1], random), random)
        # After standardising, say, a value's sign is part of the signal.
        x = abs(x) if limits[0] >= 0 else x
    if rate := params["channel_dropout"]:
        x = x * (random.random(x.shape, np.float32) >= rate)
    return x


def noisy(x: Array, peak: float, random: np.random.Generator) -> Array:
    on_peaks, on_floor = random.random((2, len(x), 1)) * x.std(axis=1, keepdims=True, dtype=float)
    envelopes = np.array([_envelope(x.shape[1], random) for _ in x])
    sizes = np.where(x > peak, _PEAK_NOISE * on_peaks, _FLOOR_NOISE * on_floor * envelopes)
    result: Array = (x + sizes * random.standard_normal(x.shape)).astype(np.float32)
    return result


def _envelope(bins: int, random: np.random.Generator) -> Array:
    from scipy.interpolate import CubicSpline

    knots = np.r_[0, np.sort(random.choice(bins - 4, 4, replace=False)) + 2, bins - 1]
    curve: Array = CubicSpline(knots, random.random(6))(np.arange(bins))
    curve -= curve.min()
    curve /= curve.max()
    return curve


def jittered(x: Array, random: np.random.Generator) -> Array:
    """Swap neighbouring bins, so that no value is lost."""
    moves = np.rint(random.random((len(x), 1)) * random.standard_normal(x.shape))
    places = np.arange(x.shape[1]) + moves.clip(-_FARTHEST_MOVE, _FARTHEST_MOVE)
    return np.take_along_axis(x, places.argsort(axis=1, kind="stable"), axis=1)
