"""Lays images of slides out in a grid, with one legend and one colour scale."""

import math
from dataclasses import field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from mstools.core.arrays import Array
from mstools.core.errors import MsError, printable
from mstools.core.record import record
from mstools.imaging.placement import Affine
from mstools.reports.colours import shades
from mstools.reports.maps.pages import Box, Page, Words, width_of, write_page

MOST_PANELS = 200
# In dots. Words and margins grow by a whole factor beside large images.
_PANEL, _MOST_DOTS, _LINE = 560, 8000, 22
_HEADING, _LETTER, _SMALL = 18, 15, 12
_LEFT, _ABOVE, _BELOW = 60, 32, 28
_LONGEST_NAME = 500


@record
class Panel:
    title: str
    view: Array  # the corners to show
    step: Array | None = None  # the size of a slide's pixel, which gets whole dots
    picture: Image.Image | None = None  # RGBA
    place: Affine | None = None  # from the view's coordinates to the picture's
    photograph: bool = False


@record
class Sheet:
    rows: list[list[Panel]]
    legend: dict[str, str] = field(default_factory=dict)  # colours by name
    scale: tuple[str, float, float] | None = None  # a title, and the ends of the colour scale


def check_count(panels: int) -> None:
    if panels > MOST_PANELS:
        raise MsError(f"{panels:,} panels are over the limit of {MOST_PANELS}", "give a --slide")


def write_sheet(sheet: Sheet, path: Path, format: str, title: str) -> None:
    write_page(_page_of(sheet, title), path, format)


def _page_of(sheet: Sheet, heading: str) -> Page:
    panels, columns = [panel for row in sheet.rows for panel in row], len(sheet.rows[0])
    spans = np.array([np.ptp(panel.view, axis=0) for panel in panels])
    shape = (spans / spans.max(axis=1, keepdims=True)).max(axis=0)
    if columns == 1 or len(sheet.rows) == 1:
        even = round(math.sqrt(1.6 * len(panels) * shape[1] / shape[0]))
        columns = min(max(even, min(columns, 3), 1), len(panels))
        columns = -(-len(panels) // -(-len(panels) // columns))
    grid = np.array([columns, -(-len(panels) // columns)])
    finest = max(max(np.ptp(p.view, axis=0) / p.step) for p in panels if p.step is not None)
    longest = min(max(_PANEL, round(finest)), int(_MOST_DOTS / (grid * shape).max()))
    sizes = [_size_of(panel, longest) for panel in panels]
    unit = max(round(longest / _PANEL), 1)
    inner = np.maximum(np.max(sizes, axis=0), (220 * unit, 0))
    cell = inner + unit * np.array([_LEFT, _ABOVE + _BELOW])
    width, height = (cell * grid).tolist()
    page, start = Page(), _ABOVE * unit if heading else 0
    right, bottom = _draw_keys(page, sheet, width + 24 * unit, start, unit)
    if heading:
        heading = _fitted(heading, _HEADING * unit, right - _LEFT * unit)
        page.words.append(Words(heading, (_LEFT * unit, 19 * unit), _HEADING * unit))
    for number, (panel, size) in enumerate(zip(panels, sizes, strict=True)):
        first = _LEFT * unit, start + _ABOVE * unit
        left, top = (cell * divmod(number, columns)[::-1] + first).tolist()
        _draw_panel(page, panel, (left, top, left + size[0], top + size[1]), unit)
        title = _fitted(panel.title, _LETTER * unit, inner[0])
        page.words.append(Words(title, (left, top - 13 * unit), _LETTER * unit))
    return replace(page, size=(right, max(bottom, start + height)))


def _size_of(panel: Panel, longest: int) -> tuple[int, int]:
    span = np.ptp(panel.view, axis=0)
    zoom = longest / span.max()
    if panel.step is not None and (dots := zoom * panel.step.min()) >= 1:
        zoom *= math.ceil(dots - 0.25) / dots
    width, height = np.rint(span * zoom).clip(1).astype(int).tolist()
    return width, height


def _draw_panel(page: Page, panel: Panel, box: Box, unit: int) -> None:
    left, top, right, bottom = box
    size = right - left, bottom - top
    first, per_dot = panel.view[0], np.ptp(panel.view, axis=0) / size
    if panel.picture and panel.place:
        terms = np.vstack([per_dot[:, None] * panel.place.matrix, panel.place(first)])
        sampling = Image.Resampling.BILINEAR if panel.photograph else Image.Resampling.NEAREST
        picture = panel.picture.transform(size, Image.Transform.AFFINE, [*terms.T.flat], sampling)
        page.pictures.append((box, picture))
    lines = [(left - unit, y, right + unit, y + unit) for y in (top - unit, bottom)]
    lines += [(x, top, x + unit, bottom) for x in (left - unit, right)]
    for value in _ticks(panel.view[:, 0], size[0] // (90 * unit), panel.step):
        x = left + int((value - first[0]) / per_dot[0])
        lines.append((x, bottom, x + unit, bottom + 4 * unit))
        page.words.append(Words(f"{value:.8g}", (x, bottom + 13 * unit), _SMALL * unit, "center"))
    for value in _ticks(panel.view[:, 1], size[1] // (70 * unit), panel.step):
        y = top + int((value - first[1]) / per_dot[1])
        lines.append((left - 4 * unit, y, left, y + unit))
        page.words.append(Words(f"{value:.8g}", (left - 7 * unit, y), _SMALL * unit, "right"))
    page.boxes.extend((line, "black") for line in lines)


def _ticks(ends: Array, most: int, pixel: Array | None = None) -> list[float]:
    """Return round values between two ends, no closer than pixels are."""
    low, high = ends.tolist()
    least = max((high - low) / max(most, 1), 0 if pixel is None else pixel.min())
    power = 10.0 ** math.floor(math.log10(least))
    gap = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * 0.999)
    return [n * gap for n in range(math.ceil(low / gap), math.floor(high / gap + 1e-9) + 1)]


def _draw_keys(page: Page, sheet: Sheet, left: int, top: int, unit: int) -> tuple[int, int]:
    """Draw the colour scale and the legend on an empty page. Return their far corner."""
    top, size = top + _ABOVE * unit, _LETTER * unit
    if sheet.scale:
        title, low, high = sheet.scale
        title = _fitted(title, size, _LONGEST_NAME * unit)
        page.words.append(Words(title, (left, top - 13 * unit), size))
        top, width, height = top + 8 * unit, 18 * unit, 200 * unit
        bar = Image.fromarray(shades(np.linspace(1, 0, height))[:, None].repeat(width, axis=1))
        page.pictures.append(((left, top, left + width, top + height), bar))
        for value in _ticks(np.array([low, high]), 5):
            y = top + round((height - unit) * (high - value) / (high - low))
            page.boxes.append(((left + width, y, left + width + 4 * unit, y + unit), "black"))
            page.words.append(Words(f"{value:.6g}", (left + 26 * unit, y), _SMALL * unit))
        top += height + _LINE * unit
    for name, colour in sheet.legend.items():
        page.boxes.append(((left, top, left + 18 * unit, top + 16 * unit), colour))
        name = _fitted(name, size, _LONGEST_NAME * unit)
        page.words.append(Words(name, (left + 26 * unit, top + 8 * unit), size))
        top += _LINE * unit
    right = max((own.at[0] + width_of(own.text, own.size) for own in page.words), default=left)
    return int(right) + 16 * unit, top + 8 * unit


def _fitted(text: str, size: int, width: int) -> str:
    """Spell out control characters, and cut what does not fit from the start, as of a path."""
    text = printable(text[-300:])
    while len(text) > 2 and width_of(text, size) > width:
        text = "…" + text[2:]
    return text
