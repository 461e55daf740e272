"""Ways to look at one spectrum. None uses a label, or another new spectrum.

A profile is first pooled to about three points a peak, so widths here are in such points.
"""

from collections.abc import Callable, Iterable

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import State

_TINY = 1e-30
_LARGEST = 1e15  # times the usual value; its square still fits float32


def blurred(x: Array, width: float) -> Array:
    """Return a triangular moving average, whose deviation is about 0.4 of the width."""
    half = int(width) // 2
    for _ in range(2):
        sums = np.cumsum(np.pad(x, ((0, 0), (half + 1, half)), "symmetric"), axis=1, dtype=float)
        x = (sums[:, 2 * half + 1 :] - sums[:, : -2 * half - 1]) / (2 * half + 1)
    return x.astype(np.float32)


def _running(extreme: np.ufunc, x: Array) -> Array:
    """Return the minimum or maximum over 65 points, by doubling the window."""
    x = np.pad(x, ((0, 0), (32, 32)), "edge")
    for step in (1, 1, 2, 4, 8, 16, 32):
        x = extreme(x[:, step:], x[:, :-step])
    return x


def _unit_mean(x: Array) -> Array:
    scaled: Array = x / np.maximum(abs(x).mean(axis=1, keepdims=True), _TINY)
    return scaled


def unit_power(x: Array) -> Array:
    x = _unit_mean(x)
    scaled: Array = x / np.maximum(np.sqrt((x * x).mean(axis=1, keepdims=True)), _TINY)
    return scaled


def root(x: Array) -> Array:
    roots: Array = np.copysign(np.sqrt(abs(x)), x)
    return roots


def pooled(x: Array, size: int) -> Array:
    count = x.shape[1] // size
    parts = (x[:, start : count * size : size] for start in range(1, size))
    return sum(parts, x[:, : count * size : size]) / size if size > 1 else x


def outline(x: Array) -> Array:
    return unit_power(blurred(x, 3) - blurred(x, 15))


def _warped(x: Array, shift: Array) -> Array:
    places = np.clip(np.arange(x.shape[1], dtype=np.float32) + shift, 0, x.shape[1] - 1)
    left = np.minimum(places.astype(int), x.shape[1] - 2)
    low, high = np.take_along_axis(x, left, 1), np.take_along_axis(x, left + 1, 1)
    moved: Array = low + (places - left).astype(np.float32) * (high - low)
    return moved


def _aligned(x: Array, reference: Array) -> Array:
    """Move peaks onto the reference's, by Gauss-Newton steps on a slowly varying shift."""
    slope, window = np.gradient(reference)[None], x.shape[1] / 16
    firmness = blurred(slope**2, window) + 0.1 * (slope**2).mean() + _TINY
    shape, shift = outline(x), np.zeros_like(x)
    for _ in range(3):
        shift -= blurred(_warped(shape, shift) * slope, window) / firmness
    return _warped(x, shift)


def _bands(x: Array) -> Array:
    return unit_power(x - blurred(x, 73))


def _local(x: Array) -> Array:
    x = _bands(x)
    evened: Array = np.arcsinh(x / np.sqrt(blurred(x * x, 245) + 0.01))
    return evened


def _peaks(x: Array) -> Array:
    return root(_unit_mean(x - blurred(_running(np.maximum, _running(np.minimum, x)), 33)))


# With the words in which ms-info names each.
VIEWS: dict[str, tuple[Callable[[Array], Array], str]] = {
    "given": (lambda x: x, "the values as given"),
    "absolute": (np.arcsinh, "logarithms, not normalised"),
    "log": (lambda x: np.arcsinh(_unit_mean(x)), "logarithms after TIC normalisation"),
    "root": (lambda x: root(_unit_mean(x)), "roots after TIC normalisation"),
    "bands": (lambda x: unit_power(root(_bands(x))), "roots of the signal less its moving average"),
    "local": (_local, "the signal less its moving average, normalised locally"),
    "peaks": (_peaks, "roots of the signal above a top-hat baseline"),
}


def levelled(x: Array, level: Array) -> Array:
    limit = np.float32(min(float(level[0]) * _LARGEST, float(np.finfo(np.float32).max)))
    scaled: Array = x.clip(-limit, limit) / level
    return scaled


def viewed(state: State, x: Array, names: Iterable[str]) -> dict[str, Array]:
    x = x.take(state["columns"], axis=1) if "columns" in state else x
    x, wanted = levelled(np.ascontiguousarray(x, np.float32), state["level"]), set(names)
    sharp = x
    if "pool" in state:
        sharp = x = pooled(x, int(state["pool"][0]))
        if wanted != {"given"}:
            sharp = blurred(_aligned(x, state["reference"]) if "reference" in state else x, 3)
    return {name: VIEWS[name][0](x if name == "given" else sharp) for name in sorted(wanted)}
