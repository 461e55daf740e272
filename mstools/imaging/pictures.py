"""Label images, masks and photographs, through Pillow."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image

from mstools.core.arrays import Array
from mstools.core.errors import MsError, unreadable
from mstools.core.table import Text
from mstools.imaging.placement import CLIP_REMEDY, REMEDY, Affine, Placement
from mstools.imaging.slides import Slide

_MOST_LABELS = 255
_WHITE = 0xFFFFFF
_LOSSLESS = ("PNG", "TIFF")
_PROBES = 100


@contextmanager
def _opened(path: str, formats: tuple[str, ...]) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=formats) as image:
            yield image
    except Image.DecompressionBombError:
        limit = f"{2 * (Image.MAX_IMAGE_PIXELS or 0):,}"
        raise MsError(f"it is over the limit of {limit} pixels", "export it smaller") from None
    except (OSError, SyntaxError, ValueError) as error:
        if isinstance(error, OSError) and error.errno:
            raise unreadable(error) from None
        problem = f"it is not a whole {' or '.join(formats)} image"
        raise MsError(problem, "export it again, as PNG") from None


def labels_in(
    path: str, slide: Slide, placement: Placement, slides: list[Slide], clip: bool
) -> Text:
    """Name each pixel by the picture's value or colour under it. 0 and white are no label."""
    with _opened(path, _LOSSLESS) as image:
        at, place = _cells_under(image, slide, placement, slides)
        # A coarse grid over the whole picture shows where else it has labels.
        spread = np.indices((_PROBES, _PROBES)).reshape(2, -1).T
        probes = ((spread + 0.5) / _PROBES * image.size).astype(np.intp)
        values, coloured = _values_at(image, np.concatenate([at, probes]))
    values, elsewhere = np.split(np.where(coloured & (values == _WHITE), 0, values), [len(at)])
    marks, (first, last) = place.inverse()(probes[elsewhere != 0] + 0.5), slide.corners
    off = ((marks < first) | (marks > last)).any(axis=1)
    if placement.given and not clip and 2 * off.sum() > len(off):
        raise MsError(f"most of its labels lie off the slide {slide.name}", CLIP_REMEDY)
    levels, codes = np.unique(values, return_inverse=True)
    if len(levels) > _MOST_LABELS + 1:
        raise MsError(
            f"it has {len(levels):,} colours on {slide.name}, like a photograph",
            "give a label image with one value for each class",
        )
    spelling = "#{:06x}" if coloured else "{:.15g}"
    names = [spelling.format(level) if level else "" for level in levels.tolist()]
    return Text.of(names)[codes]


def mask_in(path: str, slide: Slide, placement: Placement, slides: list[Slide]) -> Array:
    """Mark the pixels under which the picture is not black."""
    with _opened(path, _LOSSLESS) as image:
        at = _cells_under(image, slide, placement, slides)[0]
        values = _values_at(image.convert("RGBA") if image.mode == "P" else image, at)[0]
    marked: Array = values != 0
    if not marked.any():
        raise MsError(f"it is black on all of {slide.name}", "give a mask with the tissue in white")
    return marked


def _cells_under(
    image: Image.Image, slide: Slide, placement: Placement, slides: list[Slide]
) -> tuple[Array, Affine]:
    """Return the picture's column and line under each pixel, and how they were found."""
    if getattr(image, "n_frames", 1) > 1:
        raise MsError("it has several pages or channels", "export the labels as one image")
    size = np.array(image.size)
    place = placement.of(slide, slides) if placement.given else _by_size(slide, size)
    at = np.floor(place(slide.points))
    if outside := int(((at < 0) | (at >= size)).any(axis=1).sum()):
        problem = f"its {size[0]} by {size[1]} pixels do not cover {outside:,} of {slide.name}"
        raise MsError(problem, REMEDY)
    return at.astype(np.intp), place


def _values_at(image: Image.Image, at: Array) -> tuple[Array, bool]:
    """Return values, or colours as 0xRRGGBB, and which of the two they are."""
    columns, lines = at.T
    if len(image.getbands()) == 1:
        return np.nan_to_num(np.asarray(image)[lines, columns].astype(float)), False
    red, green, blue, opacity = np.asarray(image.convert("RGBA"))[lines, columns].T.astype(int)
    # An editor saves grey as colour, and a class must not change its name for that.
    grey = bool(((red == green) & (green == blue)).all())
    return (red if grey else red << 16 | green << 8 | blue) * (opacity > 0), not grey


def _by_size(slide: Slide, size: Array) -> Affine:
    """A picture of the same grid starts at the first pixel that was measured, or at 1, 1."""
    first, last = slide.corners
    if tuple(size) == slide.shape[::-1]:
        return Affine.of_grid(slide)
    if (size == last - 0.5).all() and first.min() >= 0.5:
        return Placement().of(slide, [slide])
    raise MsError(
        f"its size is {size[0]} by {size[1]} pixels, but that of {slide.name} is "
        f"{slide.shape[1]} by {slide.shape[0]}",
        "place it with --scale and --offset or with --landmarks (--scale 1 for the same grid)",
    )


def photograph(path: str, longest: int) -> tuple[Image.Image, tuple[int, int]]:
    """Return a picture small enough to draw, and its full width and height."""
    with _opened(path, ("PNG", "TIFF", "JPEG")) as image:
        size = image.size
        if image.mode.startswith(("I", "F")):
            grey = np.nan_to_num(np.asarray(image, np.float32))
            image = Image.fromarray((grey * (255 / (grey.max() or 1))).clip(0).astype(np.uint8))
        image.thumbnail((longest, longest))
        return image.convert("RGBA"), size
