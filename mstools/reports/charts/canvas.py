"""Empty figures in one style, and their files.

Panels have a fixed size and the page grows around them, so long names squeeze nothing.
"""

import io
import math
import re
import textwrap
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from mstools.core.errors import MsError
from mstools.reports.charts.fonts import FAMILY, lend_fonts
from mstools.reports.charts.keys import INK, MOST_SERIES
from mstools.reports.charts.wording import shown

_DOTS_PER_INCH = 300
_STYLE: dict[Any, Any] = {
    # Words stay words, and a dollar in a class's name is a dollar.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "mstools",
    "pdf.fonttype": 42,
    "font.family": "sans-serif",
    "font.sans-serif": [FAMILY, "Verdana"],
    "font.size": 8,
    "axes.labelsize": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "legend.frameon": False,
}
_UNDATED: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": {"CreationDate": None},
}


def figure(width: float = 4.5, height: float = 3.5) -> Figure:
    """Sizes are in inches."""
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(_STYLE)
    return FigureCanvasAgg(Figure((width, height))).figure


def panels(
    count: int,
    size: tuple[float, float] = (3.2, 3.2),
    across: int | None = None,
    gaps: tuple[float, float] = (0.8, 0.8),
) -> tuple[Figure, list[Axes]]:
    """Return a figure with so many panels, row by row, each of this size."""
    if count > MOST_SERIES:
        raise MsError(f"{count:,} panels are over the limit of {MOST_SERIES}", "draw fewer at once")
    across = min(across or (count if count <= 3 else math.ceil(math.sqrt(count))), count)
    down = -(-count // across)
    page = figure(across * (size[0] + gaps[0]) - gaps[0], down * (size[1] + gaps[1]) - gaps[1])
    page.subplots_adjust(0, 0, 1, 1, gaps[0] / size[0], gaps[1] / size[1])
    return page, [page.add_subplot(down, across, number + 1) for number in range(count)]


def stacked(count: int, x: str, y: str, gap: float = 0.22) -> tuple[Figure, list[Axes]]:
    """Return wide panels above one another, with one name for each axis."""
    page, each = panels(count, (5.2, float(np.clip(5 / count, 0.65, 2.4))), 1, (0, gap))
    for axes in each:
        axes.tick_params(labelbottom=axes is each[-1])
        axes.ticklabel_format(axis="y", scilimits=(-3, 4))
        axes.locator_params("y", nbins=5 if count <= 2 else 3)
    each[-1].set_xlabel(x)
    page.supylabel(y, x=-0.125, size=9)
    return page, each


def caption(page: Figure, *sentences: str) -> None:
    """Say, below everything else, what a reader must know of the figure."""
    page.set_label(" ".join(filter(None, [str(page.get_label()), *sentences])))


def write_figure(page: Figure, target: Path | io.StringIO, format: str, title: str = "") -> None:
    with warnings.catch_warnings(action="ignore"):  # of each letter that the fonts lack
        note = page.text(0, 0, str(page.get_label()), size=7, color=INK, va="top", in_layout=False)
        heading = page.text(0, 0, shown(title), size=11, va="bottom", in_layout=False)
        lend_fonts(page, warn=format != "svg")
        box = page.get_tightbbox()
        note.set_text(textwrap.fill(note.get_text(), max(int(box.width / 0.056), 50)))
        for words, height in ((note, box.y0 - 0.1), (heading, box.y1 + 0.1)):
            if words.get_text():
                words.set_position(tuple((box.x0, height) / page.get_size_inches()))
                inches = page.dpi_scale_trans.inverted()
                box = Bbox.union([box, words.get_window_extent().transformed(inches)])
        save(page, target, format, bbox_inches=box.padded(0.1), dpi=_DOTS_PER_INCH)
        note.remove()
        heading.remove()


def save(page: Figure, target: Path | io.StringIO, format: str, **options: Any) -> None:
    if format == "png":
        options["pil_kwargs"] = {"compress_level": 3}
    page.savefig(target, format=format, metadata=_UNDATED.get(format), **options)


def svg_text(page: Figure, prefix: str) -> str:
    """Return an element for an HTML page. Its ids start with `prefix`; its style is its own."""
    write_figure(page, file := io.StringIO(), "svg")
    whole = file.getvalue()
    element = re.sub(r"<style.*?</style>", "", whole[whole.index("<svg") :], count=1, flags=re.S)
    element = element.replace("<svg", '<svg stroke-linejoin="round"', 1)
    # Users' words lie between tags, and are left alone.
    return re.sub(
        r"<[^>]*>",
        lambda tag: re.sub(r'( id="|href="#|url\(#)', rf"\g<1>{prefix}-", tag[0]),
        element,
    )
