"""Empty figures in one style, and their files.

Panels have a fixed size and the page grows around them, so long names squeeze nothing.
"""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.reports.charts.fonts import FAMILY, lend_fonts
from mstools.reports.colours import PALETTE, in_order

DOTS_PER_INCH = 300
MOST_SERIES = 60
GREY, INK = "#888888", "#333333"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "linestyle": ":", "zorder": 1}
_COLOURS = (*PALETTE[:6], "#000000", *PALETTE[7:], GREY, "#ddcc77")  # yellow lines would vanish
_DASHES, _MARKERS = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1))), "os^Dv"
_LINE, _LONGEST = 60, 240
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


def shown(text: str) -> str:
    """Spell out control characters, and break a very long name into lines."""
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    text = text if len(text) <= _LONGEST else "…" + text[-_LONGEST:]
    return text if len(text) <= _LINE else textwrap.fill(text, _LINE)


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
    inside: bool = False,
) -> None:
    """Put a legend to the right of a panel, where it hides nothing, or else inside, low down."""
    handles, names = zip(*entries, strict=True)
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.03, 1), "borderaxespad": 0}
    place = {"loc": "lower right"} if inside else place
    axes.legend(handles, names, title=title, alignment="left", ncols=-(-len(names) // 24), **place)


def colour_bar(axes: Axes, colours: ScalarMappable, label: str, left: float = 0.12) -> Axes:
    """Add a bar so many inches to the right of a panel."""
    width, height = (dots / axes.figure.dpi for dots in axes.bbox.size)
    bar = axes.inset_axes((1 + left / width, 0, 0.13 / width, min(1, 3 / height)))
    axes.figure.colorbar(colours, cax=bar, label=label).outline.set_linewidth(0.5)
    return bar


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


def caption(page: Figure, text: str) -> None:
    """Say, below everything else, what a reader must know of the figure."""
    page.set_label(f"{page.get_label()} {text}".strip())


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
        save(page, target, format, bbox_inches=box.padded(0.1), dpi=DOTS_PER_INCH)
        note.remove()
        heading.remove()


def save(page: Figure, target: Path | io.StringIO, format: str, **options: Any) -> None:
    options |= {"pil_kwargs": {"compress_level": 3}} if format == "png" else {}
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
