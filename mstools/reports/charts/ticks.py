"""Numbers and names along an axis."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from mstools.core.arrays import Array
from mstools.reports.charts.wording import shown


def plain_logs(axis: Axis) -> None:
    """matplotlib would write powers as formulas, which are switched off."""
    axis.set_major_formatter(lambda value, _: f"{value:g}".replace("e+0", "e").replace("e+", "e"))
    axis.set_minor_formatter("")


def name_ticks(axes: Axes, side: str, names: Sequence[str]) -> None:
    """Name the places 0, 1, 2 along a side. Those below slant, unless all fit."""
    names = [*map(shown, names)]
    if side == "y":
        axes.set_yticks(range(len(names)), names)
    elif max(map(len, names)) * 0.068 * len(names) < axes.bbox.width / axes.figure.dpi:
        axes.set_xticks(range(len(names)), names)
    else:
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")


def spaced(places: Array, gap: float, least: float) -> Array:
    """Move ascending places as little as keeps them a gap apart."""
    steps = gap * np.arange(len(places))
    pushed_up = np.maximum.accumulate(places - steps)
    pushed_down = np.minimum.accumulate((places - steps)[::-1])[::-1]
    moved: Array = ((pushed_up + pushed_down) / 2).clip(least) + steps
    return moved
