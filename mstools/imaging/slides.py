"""Which rows make up an image, and where each lies on its grid."""

from collections import Counter
from functools import cached_property

import numpy as np

from mstools.core.arrays import Array
from mstools.core.columns import spelled_as_in
from mstools.core.errors import MsError, listing
from mstools.core.record import record
from mstools.core.table import Table, Text, distinct, numbers, take, text

MOST_CELLS = 100_000_000


@record
class Slide:
    name: str
    rows: Array  # of the table that it came from
    points: Array  # each row's x and y
    cells: Array  # each row's column and line on the grid
    step: Array  # between neighbours, in x and y

    @cached_property
    def shape(self) -> tuple[int, int]:
        columns, lines = self.cells.max(axis=0) + 1
        return int(lines), int(columns)

    @cached_property
    def corners(self) -> Array:
        """Return the outer corners of the first and the last cell of the grid."""
        first = self.points.min(axis=0) - self.step / 2
        return np.array([first, first + self.step * self.shape[::-1]])

    def raster(self, values: Array, empty: float) -> Array:
        """Lay one value for each row out on the grid."""
        image = np.full(self.shape, empty, values.dtype)
        image[self.cells[:, 1], self.cells[:, 0]] = values
        return image

    def at_rows(self, image: Array) -> Array:
        values: Array = image[self.cells[:, 1], self.cells[:, 0]]
        return values


def slide_column(obs: Table) -> Text:
    return text(obs, spelled_as_in(obs, "slide"))


def slides_of(obs: Table, only: str | None = None) -> list[Slide]:
    """Return the images in order of appearance. Rows without x and y belong to none."""
    points = np.column_stack([numbers(obs, "x"), numbers(obs, "y")]).astype(float)
    placed = np.flatnonzero(np.isfinite(points).all(axis=1))
    if not len(placed):
        raise MsError(
            "no row has the coordinates x and y",
            "give an image with a row for each pixel, or attach them with ms-label --samples",
        )
    images, names = _images(take(obs, placed))
    members = np.split(placed[np.argsort(images, kind="stable")], np.bincount(images).cumsum()[:-1])
    wanted = range(len(names)) if only is None else [place_named(names, only)]
    return [_on_grid(names[n], members[n], points[members[n]]) for n in wanted]


def stem_of(name: str) -> str:
    """Return a file's name without its folder and its suffix."""
    last = name.replace("\\", "/").rpartition("/")[2].removesuffix(".gz")
    return last.rpartition(".")[0] or last


def places_named(names: list[str], wanted: str) -> list[int]:
    """Find a slide by its name or, failing that, by its file's name in any letter case."""
    for spelling in (str, stem_of):
        if found := [n for n, name in enumerate(names) if spelling(name).lower() == wanted.lower()]:
            return [names.index(wanted)] if wanted in names else found
    return [n for n, name in enumerate(names) if _ends(name, wanted) or _ends(wanted, name)]


def _ends(path: str, end: str) -> bool:
    return path.replace("\\", "/").endswith("/" + end.replace("\\", "/").removeprefix("./"))


def place_named(names: list[str], wanted: str) -> int:
    if len(found := places_named(names, wanted)) != 1:
        problem = "several slides are" if found else "no slide is"
        raise MsError(f"{problem} named '{wanted}'", f"choose from {listing(names)}")
    return found[0]


def _images(obs: Table) -> tuple[Array, list[str]]:
    """Each file has coordinates of its own, unless it holds a single pixel."""
    files, slides = text(obs, "file"), slide_column(obs)
    sizes = np.bincount(files.codes + 1)
    files = Text(np.where(sizes[files.codes + 1] > 1, files.codes, -1), files.names)
    depths = np.nan_to_num(numbers(obs, "z"), nan=1)
    images, first = distinct(slides.codes, files.codes, depths)
    pairs = list(zip(slides[first].tolist(), files[first].tolist(), strict=True))
    files_on = Counter(slide for slide, _ in set(pairs))
    names = [
        f"{slide} {file}" if slide and files_on[slide] > 1 else slide or file or "image"
        for slide, file in pairs
    ]
    repeats = Counter(names)
    return images, [
        f"{name} z={depth:g}" if repeats[name] > 1 else name
        for name, depth in zip(names, depths[first].tolist(), strict=True)
    ]


def _on_grid(name: str, rows: Array, points: Array) -> Slide:
    points = np.asfortranarray(points)  # whose columns NumPy reduces many times faster
    step = _step_of(points)
    cells = np.rint((points - points.min(axis=0)) / step)
    columns, lines = cells.max(axis=0) + 1
    if columns * lines > MOST_CELLS:
        raise MsError(
            f"{name} spans {columns:,.0f} by {lines:,.0f} pixels, over the limit of {MOST_CELLS:,}",
            "check x and y",
        )
    slide = Slide(name, rows, points, cells.astype(np.intp), step)
    order = np.arange(len(rows), dtype=np.int32)
    if (twice := slide.at_rows(slide.raster(order, -1)) != order).any():
        x, y = points[twice.argmax()]
        raise MsError(
            f"{name} has duplicate coordinates: several rows lie at x={x:g}, y={y:g}",
            "tell the images apart by a column 'slide'",
        )
    return slide


def _step_of(points: Array) -> Array:
    """Coordinates count pixels, or else are a stage's positions, which may be rounded."""
    gaps = [own[own > 0] for own in np.diff(np.sort(points.T))]
    if (points == np.rint(points)).all() and abs(points).max() < 2**31:
        steps = [np.gcd.reduce(own.astype(np.int64)) if len(own) > 1 else 1 for own in gaps]
        return np.array(steps if min(steps) > 1 else [1, 1], float)
    return np.array([_usual_gap(np.sort(own)) for own in gaps])


def _usual_gap(gaps: Array) -> float:
    """Gaps far below the others are a stage's jitter within one line of the grid."""
    if not len(gaps):
        return 1.0
    usual = gaps[np.searchsorted(gaps.cumsum(), gaps.sum() / 10)]
    return float(gaps.sum() / np.rint(gaps / usual).sum())
