"""Where a slide's pixels lie in a picture of it, such as the histology that was annotated."""

import logging
import os
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, about, counted, listing
from mstools.core.record import record
from mstools.core.table import Text
from mstools.imaging.slides import Slide, places_named, stem_of
from mstools.readers.cells import Dialect, decimal_mark
from mstools.readers.records import read_records

log = logging.getLogger(__name__)
EACH_SLIDE = "{slide}"
REMEDY = "check --scale and --offset, or --landmarks"
CLIP_REMEDY = f"{REMEDY}, or give --clip if only a part was measured"
_LANDMARK = ("x", "y", "image_x", "image_y")
_MOST_MISFIT = 3  # pixels of the slide


@record
class Affine:
    """From a slide's x and y to a picture's, in which 0, 0 is the top left corner."""

    matrix: Array
    shift: Array

    def __call__(self, points: Array) -> Array:
        placed: Array = points @ self.matrix + self.shift
        return placed

    @staticmethod
    def of_grid(slide: Slide) -> "Affine":
        """Place a slide on a picture that has one pixel for each cell of its grid."""
        return Affine(np.diag(1 / slide.step), -slide.corners[0] / slide.step)

    def inverse(self) -> "Affine":
        back = np.linalg.inv(self.matrix)
        return Affine(back, -self.shift @ back)


@record
class Placement:
    """The options that place a slide. Without them, pixel 1, 1 fills the picture's first pixel."""

    scale: tuple[float, float] | None = None
    offset: tuple[float, float] | None = None
    landmarks: str | None = None

    @property
    def given(self) -> bool:
        return bool(self.scale or self.offset or self.landmarks)

    def of(self, slide: Slide, slides: list[Slide]) -> Affine:
        if self.landmarks:
            with about(path := file_for(self.landmarks, slide)):
                return _by_landmarks(path, slide, slides)
        scale = np.array(self.scale or (1.0, 1.0))
        return Affine(np.diag(scale), np.array(self.offset or (0.0, 0.0)) - scale / 2)


def file_for(pattern: str, slide: Slide) -> str:
    """Put a slide's name, or that of its file without the suffix, into a pattern."""
    paths = [pattern.replace(EACH_SLIDE, name) for name in (slide.name, stem_of(slide.name))]
    return paths[0] if os.path.isfile(paths[0]) and "/" not in slide.name else paths[1]


def files_for(pattern: str, slides: list[Slide]) -> list[tuple[str, list[Slide]]]:
    """Return each file that a pattern finds, with the slides that it may describe."""
    if EACH_SLIDE not in pattern:
        return [(pattern, slides)]
    found: dict[str, list[Slide]] = {}
    for slide in slides:
        found.setdefault(file_for(pattern, slide), []).append(slide)
    absent = [path for path in found if not os.path.exists(path)]
    if len(absent) == len(found):
        raise MsError("no such file", "check the pattern", absent[0])
    for path, own in found.items():
        if len(own) > 1 and path not in absent:
            names = listing(slide.name for slide in own)
            raise MsError(f"it could belong to any of {names}", "add a column 'slide'", path)
    if absent:
        log.warning(f"passing over {counted(len(absent), 'slide')}: no {listing(absent, 3)}")
    return [(path, own) for path, own in found.items() if path not in absent]


def only_slide(slides: list[Slide]) -> Slide:
    if len(slides) > 1:
        raise MsError(
            f"it could belong to any of the slides {listing(slide.name for slide in slides)}",
            f"give --slide NAME, or a file for each by {EACH_SLIDE} in the path",
        )
    return slides[0]


def read_points(path: str, names: tuple[str, ...]) -> tuple[Array, dict[str, Text], Array]:
    """Return a table's columns of numbers, all its columns as text, and its line numbers."""
    remedy = f"give a table with the columns {', '.join(names)}"
    cells, lines = read_records(Path(path), names[0], remedy)
    table = {name.lower().replace(" ", "_"): Text.of(column) for name, column in cells.items()}
    if absent := [name for name in names if name not in table]:
        raise MsError(f"no column is named '{absent[0]}'", remedy)
    dialect = Dialect("", decimal_mark((c for name in names for c in table[name].names), ""))
    columns = [
        np.array([*map(dialect.number, table[name].names), None], float)[table[name].codes]
        for name in names
    ]
    if len(odd := np.argwhere(~np.isfinite(values := np.column_stack(columns)))):
        line, column = odd[0]
        raise MsError(f"line {lines[line]} has no number in '{names[column]}'", "fill it in")
    return values, table, np.array(lines)


def _by_landmarks(path: str, slide: Slide, slides: list[Slide]) -> Affine:
    values, table, lines = read_points(path, _LANDMARK)
    if "slide" in table:
        mine = lines_about(slide, slides, table["slide"])
        values, lines = values[mine], lines[mine]
    on_grid = _fitted(values[:, :2] / slide.step, values[:, 2:], lines)
    return Affine(on_grid.matrix / slide.step[:, None], on_grid.shift)


def lines_about(slide: Slide, slides: list[Slide], cells: Text) -> Array:
    """Mark the cells of a column 'slide' that name this one."""
    names = [each.name for each in slides]
    # Asking of all slides for every cell would grow with the cube of their number.
    fitting = (cell for cell in cells.names if places_named([slide.name], cell))
    mine = [cell for cell in fitting if places_named(names, cell) == [names.index(slide.name)]]
    marked: Array = cells.coded_by(mine) >= 0
    return marked


def _fitted(pixels: Array, marks: Array, lines: Array) -> Affine:
    """Fit by least squares, so that any rotation, mirroring and shear is found."""
    for points in (pixels, marks):
        spread = np.linalg.svd(points - points.mean(axis=0))[1] if len(points) > 2 else [0, 0]
        if spread[1] <= 1e-3 * spread[0]:
            raise MsError(
                f"{counted(len(points), 'landmark')} cannot place a slide",
                "give three or more for each slide, not all on one line",
            )
    solved = np.linalg.lstsq(np.column_stack([pixels, np.ones(len(pixels))]), marks)[0]
    misfit = np.hypot(*((pixels @ solved[:2] + solved[2] - marks) @ np.linalg.pinv(solved[:2])).T)
    if misfit.max() > _MOST_MISFIT or np.linalg.cond(solved[:2]) > 100:
        raise MsError(
            f"the landmarks disagree, most of all that on line {lines[misfit.argmax()]}, "
            f"by {misfit.max():.3g} pixels",
            "correct or delete it",
        )
    return Affine(solved[:2], solved[2])
