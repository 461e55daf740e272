"""A page of pictures, boxes and words, written as PNG, SVG or PDF."""

import warnings
from dataclasses import field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from unicodedata import east_asian_width

from PIL import Image, ImageDraw, ImageFont

from mstools.core.record import record

Box = tuple[int, int, int, int]  # left, top, right and bottom, in dots from the top left corner
_DOTS_PER_INCH = 120


@record
class Words:
    text: str
    at: tuple[float, float]  # halfway up the line
    size: int
    align: str = "left"  # or center, or right


@record
class Page:
    size: tuple[int, int] = (0, 0)
    pictures: list[tuple[Box, Image.Image]] = field(default_factory=list)  # each fills its box
    boxes: list[tuple[Box, str]] = field(default_factory=list)  # each with its colour
    words: list[Words] = field(default_factory=list)


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Borrow matplotlib's font: importing matplotlib takes longer than drawing a map."""
    spec = find_spec("matplotlib")
    folder = Path(spec.origin or "").parent if spec else Path()
    try:
        return ImageFont.truetype(folder / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
    except OSError:
        return ImageFont.load_default(size)


def width_of(text: str, size: int) -> float:
    """The font lacks Chinese and its like, whose letters are as wide as they are high."""
    narrow = "".join(letter for letter in text if east_asian_width(letter) not in ("W", "F"))
    return font(size).getlength(narrow) + size * (len(text) - len(narrow))


def write_page(page: Page, path: Path, format: str) -> None:
    if format != "png" or not _plain(page):
        return _write_by_matplotlib(page, path, format)
    image = Image.new("RGB", page.size, "white")
    pen = ImageDraw.Draw(image)
    for box, picture in page.pictures:
        image.paste(picture, box, picture)
    for box, colour in page.boxes:
        image.paste(colour, box)
    for words in page.words:
        anchor = {"left": "lm", "center": "mm", "right": "rm"}[words.align]
        pen.text(words.at, words.text, "black", font(words.size), anchor)
    return image.save(path, "PNG", compress_level=3, dpi=(_DOTS_PER_INCH, _DOTS_PER_INCH))


def _plain(page: Page) -> bool:
    """Say whether the borrowed font has every letter. Beyond these, others must be looked for."""
    letters = "".join(words.text for words in page.words)
    return all(letter < "\u0530" or letter in "⁻…" for letter in letters)


def _write_by_matplotlib(page: Page, path: Path, format: str) -> None:
    from mstools.reports.charts import canvas, fonts

    width, height = page.size
    figure = canvas.figure(width / _DOTS_PER_INCH, height / _DOTS_PER_INCH)
    axes = figure.add_axes((0, 0, 1, 1))
    for (left, top, right, bottom), picture in page.pictures:
        axes.imshow(picture, extent=(left, right, bottom, top), interpolation="none")
    for (left, top, right, bottom), colour in page.boxes:
        axes.fill([left, right, right, left], [top, top, bottom, bottom], colour, linewidth=0)
    for words in page.words:
        points = words.size * 72 / _DOTS_PER_INCH
        axes.text(*words.at, words.text, size=points, ha=words.align, va="center")
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    fonts.lend_fonts(figure, warn=format != "svg")
    with warnings.catch_warnings(action="ignore"):  # of letters that the fonts lack
        canvas.save(figure, path, format, dpi=_DOTS_PER_INCH)
