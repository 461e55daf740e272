"""What tells series apart: colours, dashes and markers, and the legends that explain them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from mstools.core.errors import MsError
from mstools.reports.charts.wording import shown
from mstools.reports.colours import PALETTE, in_order

MOST_SERIES = 60
BESIDE = 1.03, 1
BLUE, ORANGE = PALETTE[:2]
GREY, INK = "#888888", "#333333"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "linestyle": ":", "zorder": 1}
_COLOURS = (*PALETTE[:6], "#000000", *PALETTE[7:], GREY, "#ddcc77")  # yellow lines would vanish
_DASHES, _MARKERS = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1))), "os^Dv"


def looks(count: int) -> list[dict[str, Any]]:
    """Return a colour and a dash for each line. Beyond six, colour alone is not enough."""
    if count > MOST_SERIES:
        problem = f"{count:,} lines or colours are over the limit of {MOST_SERIES}"
        raise MsError(problem, "draw fewer at once, or choose another --column")
    return [
        {"color": _COLOURS[n % len(_COLOURS)], "linestyle": _DASHES[n // 6 % len(_DASHES)]}
        for n in range(count)
    ]


def class_looks(names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A class has the same colour in every figure, and in maps."""
    return dict(zip(in_order(names), looks(len(names)), strict=True))


def dots(look: dict[str, Any]) -> dict[str, Any]:
    """Return a line's look for separate points."""
    marker = _MARKERS[_DASHES.index(look["linestyle"])]
    return {"color": look["color"], "marker": marker, "linestyle": "", "markeredgewidth": 0}


def legend(
    axes: Axes,
    entries: Sequence[tuple[Artist, str]],
    title: str | None = None,
    corner: tuple[float, float] | None = BESIDE,
) -> None:
    """Put a legend beside a panel, where it hides nothing. With no `corner` it is inside."""
    handles, names = [own for own, _ in entries], [shown(name) for _, name in entries]
    options: dict[str, Any] = {"loc": "lower right"}
    if corner:
        options = {"loc": "upper left", "bbox_to_anchor": corner, "borderaxespad": 0}
    columns = math.ceil(len(names) / 24)
    axes.legend(handles, names, title=title, alignment="left", ncols=columns, **options)


def colour_bar(axes: Axes, colours: ScalarMappable, label: str, left: float = 0.12) -> Axes:
    """Add a bar so many inches to the right of a panel."""
    width, height = np.divide(axes.bbox.size, axes.figure.dpi)
    bar = axes.inset_axes((1 + left / width, 0, 0.13 / width, min(1, 3 / height)))
    axes.figure.colorbar(colours, cax=bar, label=label).outline.set_linewidth(0.5)
    return bar
