"""The bins that a matrix's columns stand for."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.record import record

MAX_BINS = 20_000_000
# 100.3 / 0.1 is 1002.9999999999999. This nudge is above such rounding and below any accuracy.
EDGE_NUDGE = 1e-10
# Enough for an axis that went through float32 or was printed with seven digits.
SAME_POSITION = 1e-6
# Exports print an isolation window's centre with as few as two decimals.
SAME_WINDOW = 0.02


@record
class Grid:
    """Bins numbered from a fixed origin, so that the same position gets the same number anywhere.

    `width`: bin k covers [k * step, (k + 1) * step).
    `ppm`: bin k covers [r^k, r^(k + 1)), with r = 1 + step / 1e6.
    `kept`: the inputs' own axis, `points`.
    `features`: a feature table's lines. `points` is their m/z or, if they have none, their number.
    `tensor`: the same bins of a width, for each cycle of each isolation window.
    """

    kind: Literal["width", "ppm", "kept", "features", "tensor"]
    step: float = 0.0
    first: int = 0
    count: int = 0  # 0 until the data have set the extent
    points: Array | None = None
    profile: bool = False  # spectra are curves that may be interpolated, not lists of peaks
    names: list[str] | None = None  # of features
    times: Array | None = None  # of features that have an m/z, in seconds
    windows: Array | None = None  # of a tensor: the centres of its isolation windows

    def bins_of(self, positions: Array) -> Array:
        """Return bin numbers, as floats."""
        scaled = positions + EDGE_NUDGE
        if self.kind == "ppm":
            np.log(scaled, out=scaled)
        scaled *= 1 / self._unit
        return np.floor(scaled, out=scaled)

    @property
    def _unit(self) -> float:
        return math.log1p(self.step / 1e6) if self.kind == "ppm" else self.step

    def centres(self) -> Array:
        if self.points is not None:
            return self.points
        bins = np.arange(self.first, self.first + self.count)
        if self.kind == "ppm":
            edges: Array = np.exp(bins * self._unit)
            return edges * (1 + self.step / 2e6)
        return ((bins + 0.5) * self.step).round(10)

    def spanning(self, first: float, last: float) -> "Grid":
        """Return the grid from one bin to another, both included."""
        if last - first >= MAX_BINS or max(abs(first), abs(last)) >= 2**53:
            raise MsError(
                f"{self} gives {last - first + 1:,.0f} bins, and the limit is {MAX_BINS:,}",
                "choose wider bins or a smaller --range",
            )
        return replace(self, first=int(first), count=int(last - first) + 1)

    def covering(self, low: float, high: float) -> "Grid":
        first, last = self.bins_of(np.array([low, high - 2 * EDGE_NUDGE]))
        return self.spanning(first, max(first, last))

    def __str__(self) -> str:
        if self.kind == "tensor":
            return f"--dia and --width {self.step:g}"
        if self.points is not None:
            return f"the inputs' own {'axis' if self.kind == 'kept' else 'features'}"
        return f"--{self.kind} {self.step:g}"

    def same_points(self, other: "Grid") -> bool:
        """Say whether two kept axes, or two lists of features, are the same."""
        if (self.kind, self.count, self.names) != (other.kind, other.count, other.names):
            return False
        if self.windows is not None and other.windows is not None:
            windows = self.windows, other.windows
            if len(windows[0]) != len(windows[1]) or not np.allclose(*windows, 0, SAME_WINDOW):
                return False
        return bool(np.allclose(self.centres(), other.centres(), SAME_POSITION, 0))
