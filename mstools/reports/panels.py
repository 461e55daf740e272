"""Draws images of slides in a grid, with one legend and one colour scale."""

import math
import warnings
from dataclasses import field
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.record import record
from mstools.imaging.placement import Affine

MOST_PANELS = 200
COLOUR_MAP = "viridis"
_INCHES, _MARGIN, _LEGEND = 4.0, 0.55, 1.0
_LEAST_DPI, _MOST_DOTS = 120, 8000
_STYLE = {
    "text.parse_math": False,  # a dollar in a class's name is a dollar
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "mstools",
}
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@record
class Panel:
    title: str
    colours: Array  # lines x columns x RGBA
    corners: Array  # of the picture, in the coordinates that are shown
    view: Array | None = None  # the corners to show, if not the picture's own
    warp: Affine | None = None  # from the picture's coordinates to the slide's


@record
class Sheet:
    rows: list[list[Panel]]
    legend: dict[str, str] = field(default_factory=dict)  # colours by name
    scale: tuple[str, float, float] | None = None  # a title, and the ends of the colour scale


def check_count(panels: int) -> None:
    if panels > MOST_PANELS:
        raise MsError(f"{panels:,} panels are over the limit of {MOST_PANELS}", "give a --slide")


def shades(shares: Array) -> Array:
    """Return the colours of values from 0 to 1."""
    colours: Array = matplotlib.colormaps[COLOUR_MAP](shares, bytes=True)
    return colours


def draw(sheet: Sheet, path: Path, format: str) -> None:
    panels, columns = [panel for row in sheet.rows for panel in row], len(sheet.rows[0])
    spans = np.array([np.ptp(p.corners if p.view is None else p.view, axis=0) for p in panels])
    aspect = float(np.clip(np.median(spans[:, 1] / spans[:, 0]), 0.2, 2))
    if columns == 1 or len(sheet.rows) == 1:
        columns = min(
            max(round(math.sqrt(1.6 * aspect * len(panels))), min(columns, 3)), len(panels)
        )
    lines = -(-len(panels) // columns)
    # Margins are worked out here: matplotlib's own layout would draw everything twice.
    width = _INCHES / max(aspect, 1) ** 0.5 / min(aspect, 0.5) ** 0.5 * 0.5**0.5
    cell = np.array([width + _MARGIN, width * aspect + _MARGIN])
    side = _LEGEND + 0.075 * max(map(len, sheet.legend), default=0)
    size = np.maximum(cell * (columns, lines) + (side, 0.1), (0, 0.2 * len(sheet.legend) + 1.6))
    detail = (
        max(p.colours.shape[1] for p in panels if p.view is not None or len(panels) == 1) / width
    )
    dpi = min(max(_LEAST_DPI, 2 * detail), _MOST_DOTS / size.max())
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure(tuple(size))
        for number, panel in enumerate(panels):
            line, column = divmod(number, columns)
            corner = cell * (column, -line - 1) + (_MARGIN - 0.05, size[1] + _MARGIN / 2 - 0.05)
            box = np.r_[corner / size, (cell - _MARGIN) / size]
            _draw_panel(figure.add_axes(tuple(box)), panel, round(width * 13))
        _draw_keys(figure, sheet, (cell[0] * columns + 0.1) / size[0], size)
        extra = {"pil_kwargs": {"compress_level": 3}} if format == "png" else {}
        figure.savefig(path, format=format, dpi=dpi, metadata=_UNDATED[format], **extra)  # type: ignore[arg-type]


def _draw_panel(axes: Axes, panel: Panel, letters: int) -> None:
    (left, top), (right, bottom) = panel.corners
    image = axes.imshow(
        panel.colours,
        extent=(left, right, bottom, top),
        interpolation="nearest" if panel.view is not None and not panel.warp else "auto",
    )
    if panel.warp:
        warp = Affine2D.from_values(*panel.warp.matrix.ravel(), *panel.warp.shift)
        image.set_transform(warp + axes.transData)
    (left, top), (right, bottom) = panel.corners if panel.view is None else panel.view
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.locator_params(nbins=4, integer=True, min_n_ticks=1)
    axes.tick_params(labelsize=7, length=2, pad=2)
    title = panel.title if len(panel.title) <= letters else "…" + panel.title[1 - letters :]
    axes.set_title(title, fontsize=9, y=1, pad=4)


def _draw_keys(figure: Figure, sheet: Sheet, left: float, size: Array) -> None:
    top = 1 - 0.3 / size[1]
    if sheet.scale:
        title, low, high = sheet.scale
        height = min(size[1] - 0.8 - 0.2 * len(sheet.legend), 2.5) / size[1]
        axes = figure.add_axes((left + 0.1 / size[0], top - height, 0.15 / size[0], height))
        figure.colorbar(ScalarMappable(Normalize(low, high), COLOUR_MAP), axes, label=title)
        top -= height + 0.1 / size[1]
    if sheet.legend:
        patches = [Patch(facecolor=colour) for colour in sheet.legend.values()]
        place = {"bbox_to_anchor": (left, top), "borderaxespad": 0}
        figure.legend(patches, list(sheet.legend), loc="upper left", frameon=False, **place)
