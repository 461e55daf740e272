"""Sketches a figure's curves in Braille letters, each of which holds two by four dots."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from rich.console import Console
from rich.text import Text

from mstools.cli.shared.shell import Run
from mstools.cli.shared.tables import text_output
from mstools.core.arrays import Array
from mstools.core.errors import printable

_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
_MARGIN, _WIDEST, _LINES = 10, 140, 16


def sketch(run: Run, page: Figure, title: str) -> None:
    with text_output(run) as file:
        console = Console(file=file, highlight=False)
        height = max(_LINES // len(page.axes), 6)
        lines = [Text(printable(own), "bold") for own in (title, page.get_supylabel()) if own]
        for axes in page.axes:
            square = round(2.5 * _LINES * axes.bbox.width / axes.bbox.height)
            width = min(console.width - 1, _WIDEST) - _MARGIN
            lines += _panel(axes, max(min(width, square), 10), height)
        console.print(*lines, Text(str(page.get_label()), "dim"), sep="\n")


def _panel(axes: Axes, width: int, height: int) -> Iterator[Text]:
    if heading := " ".join(f"{axes.get_title('left')} {axes.get_ylabel()}".split()):
        yield Text(heading, "bold")
    axes.autoscale_view()
    bits, styles = np.zeros((height, width), int), np.full((height, width), "", object)
    for line in axes.lines:
        # Pale lines need a finer pen than this.
        if (line.get_alpha() or 1) >= 0.4:
            x, y = _dots(axes, line, 2 * width, 4 * height).T
            np.bitwise_or.at(bits, (y // 4, x // 2), _BITS[y % 4, x % 2])
            styles[y // 4, x // 2] = _style(line)
    letters = [[chr(0x2800 + own) if own else " " for own in row] for row in bits.tolist()]
    for words in (own for own in axes.texts if own.get_transform() is axes.transData):
        x, y = _shares(axes, np.array([words.get_position()]))[0] * (width, height)
        _write(letters[max(height - int(y) - 2, 0)], words.get_text(), int(x))
    marks = {height - 1 - int(at * (height - 0.01)): own for at, own in _ticks(axes, 1)}
    for row, own in enumerate(letters):
        edge = f"{marks.get(row, ''):>{_MARGIN - 1}}{'┤' if row in marks else '│'}"
        drawn = Text.assemble(edge, *zip(own, styles[row], strict=True))
        drawn.rstrip()
        yield drawn
    rule, names = ["─"] * width, [" "] * (_MARGIN + width)
    for at, name in _ticks(axes, 0):
        if _write(names, name, _MARGIN + int(at * (width - 0.01))):
            rule[int(at * (width - 0.01))] = "┬"
    yield Text(" " * (_MARGIN - 1) + "└" + "".join(rule))
    if axes.get_xlabel():
        yield Text("".join(names).rstrip())
        yield Text(" " * _MARGIN + axes.get_xlabel().center(width).rstrip())
    if legend := axes.get_legend():
        for handle, words in zip(legend.legend_handles, legend.get_texts(), strict=True):
            name = words.get_text().replace("\n", "\n" + " " * (_MARGIN + 3))
            yield Text.assemble(" " * _MARGIN, ("━━ ", _style(handle)), name)


def _style(line: Any) -> str:
    """Black would vanish on a dark screen."""
    colour = to_hex(line.get_color())
    return "" if colour in ("#000000", "#333333") else colour


def _shares(axes: Axes, points: Array) -> Array:
    return np.asarray((axes.transData - axes.transAxes).transform(points))


def _dots(axes: Axes, line: Line2D, width: int, height: int) -> Array:
    """Return the dots that a line passes, counted from the top left."""
    points = (_shares(axes, np.asarray(line.get_xydata())) * (1, -1) + (0, 1)) * (width, height)
    if line.get_linestyle() != "None":
        lengths = np.nan_to_num(abs(np.diff(points, axis=0)).max(axis=1, initial=0))
        steps = np.ceil(lengths.clip(0, 2 * width)).astype(int)
        part = np.repeat(np.arange(len(steps)), steps)
        along = (np.arange(len(part)) - (steps.cumsum() - steps)[part]) / steps[part]
        between = points[part] + along[:, None] * (points[part + 1] - points[part])
        points = np.vstack([points, between[:: 1 if line.get_linestyle() == "-" else 4]])
    points = points[((points >= 0) & (points <= (width, height))).all(axis=1)]
    return np.asarray(points.astype(int).clip(max=(width - 1, height - 1)))


def _ticks(axes: Axes, side: int) -> list[tuple[float, str]]:
    """Return the names along the x or y axis, each with its share of the way."""
    axis = (axes.xaxis, axes.yaxis)[side]
    values = axis.get_majorticklocs()
    names = axis.get_major_formatter().format_ticks(list(values))
    if axis.get_major_formatter().get_offset().startswith("1e"):
        names = [f"{value:.3g}" for value in values]
    shares = _shares(axes, np.column_stack([values, values]))[:, side].tolist()
    return [(at, name) for at, name in zip(shares, names, strict=True) if 0 <= at <= 1]


def _write(letters: list[str], words: str, middle: int) -> bool:
    """Write words into a line, if there is room for them."""
    start = max(min(middle - len(words) // 2, len(letters) - len(words)), 0)
    taken = "".join(letters[max(start - 1, 0) : start + len(words) + 1]).strip()
    if free := not taken and len(words) <= len(letters):
        letters[start : start + len(words)] = words
    return free
