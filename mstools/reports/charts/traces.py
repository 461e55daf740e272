"""Long series of points, cut down to what a page can show."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mstools.core.arrays import Array
from mstools.core.recipe import Recipe
from mstools.reports.charts.wording import position_name

STRIPS = 2000  # across a panel: about one for each dot of a PNG
_NAMED_PEAKS = 6


def extremes(x: Array, y: Array) -> Array:
    """Return the places of the lowest and highest point in each strip, so that no peak is lost."""
    if len(x) <= 2 * STRIPS or x[0] == x[-1]:
        return np.arange(len(x))
    strips = ((x - x[0]) * (STRIPS / (x[-1] - x[0]))).astype(int)
    starts = np.flatnonzero(np.diff(strips, prepend=-1))
    kept = [np.array([0, len(x) - 1])]
    for reduce in (np.fmin, np.fmax):
        ends = reduce.reduceat(y, starts).repeat(np.diff(starts, append=len(x)))
        hits = np.flatnonzero(y == ends)
        kept.append(hits[np.diff(strips[hits], prepend=-1) > 0])
    return np.unique(np.concatenate(kept))


def extent(x: Array) -> tuple[float, float]:
    margin = 0.015 * np.ptp(x) or 1
    return x[0] - margin, x[-1] + margin


def is_curve(recipe: Recipe, x: Array) -> bool:
    """Say whether neighbouring columns may be joined by a line, as picked peaks may not."""
    smooth = recipe.grid.profile or recipe.binning.axis == "raman"
    return bool(smooth and len(x) > 20 and np.diff(x).max() < 10 * np.median(np.diff(x)))


def trace(axes: Axes, x: Array, y: Array, joined: bool, **look: Any) -> Line2D:
    """Draw ascending points as a curve or else as sticks."""
    kept = extremes(x, y)
    x, y = x[kept], y[kept]
    if not joined:
        x, y = x[y != 0].repeat(3), np.outer(y[y != 0], [0, 1, np.nan]).ravel()
    return axes.plot(x, y, linewidth=0.9, solid_capstyle="butt", **look)[0]


def name_peaks(axes: Axes, x: Array, y: Array, tops: Array) -> None:
    """Name the highest peaks, above their `tops`, leaving room between them."""
    start, end = axes.get_xlim()
    room, count = 0.045 * (end - start), _NAMED_PEAKS
    left, base = np.ones(len(x), bool), max(float(np.median(y)), 0)
    for _ in range(5 * count):
        if not (count and left.any()):
            break
        top = np.flatnonzero(left)[y[left].argmax()]
        distances = abs(x - x[top])
        # The flank of a higher peak is no peak.
        if y[top] - base > 0.1 * (y.max() - base) and y[top] >= y[distances < room].max():
            middle = np.clip(x[top], start + 1.1 * room, end - 1.1 * room)
            height = tops[distances < room].max()
            axes.text(middle, height, position_name(x[top]), size=6.5, ha="center", va="bottom")
            left &= distances > 2 * room
            count -= 1
        left &= distances > room / 2
