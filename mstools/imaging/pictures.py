"""Label images, masks and photographs, through Pillow."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image

from mstools.core.arrays import Array
from mstools.core.errors import MsError, unreadable
from mstools.core.table import Text
from mstools.imaging.placement import REMEDY, Affine, Placement
from mstools.imaging.slides import Slide

MOST_LABELS = 255
_WHITE = 0xFFFFFF


@contextmanager
def opened(path: str, formats: tuple[str, ...]) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=formats) as image:
            yield image
    except Image.DecompressionBombError:
        limit = f"{2 * (Image.MAX_IMAGE_PIXELS or 0):,}"
        raise MsError(f"it is over the limit of {limit} pixels", "export it smaller") from None
    except (OSError, SyntaxError, ValueError) as error:
        if isinstance(error, OSError) and error.errno:
            raise unreadable(error) from None
        raise MsError(
            f"it is not a whole {' or '.join(formats)} image", "export it again"
        ) from None


def labels_in(path: str, slide: Slide, placement: Placement, slides: list[Slide]) -> Text:
    """Name each pixel by the picture's value or colour under it. Black and white are no label."""
    values, coloured = _values_under(path, slide, placement, slides)
    levels, codes = np.unique(values, return_inverse=True)
    if len(levels) > MOST_LABELS + 1:
        raise MsError(
            f"it has {len(levels):,} colours on {slide.name}, like a photograph",
            "give a label image with one value for each class",
        )
    names = [
        ""
        if not level or (coloured and level == _WHITE)
        else f"#{level:06x}"
        if coloured
        else f"{level:.15g}"
        for level in levels.tolist()
    ]
    return Text.of(names)[codes]


def mask_in(path: str, slide: Slide, placement: Placement, slides: list[Slide]) -> Array:
    """Mark the pixels under which the picture is not black."""
    marked: Array = _values_under(path, slide, placement, slides)[0] != 0
    if not marked.any():
        raise MsError(f"it is black on all of {slide.name}", "give a mask with the tissue in white")
    return marked


def _values_under(
    path: str, slide: Slide, placement: Placement, slides: list[Slide]
) -> tuple[Array, bool]:
    with opened(path, ("PNG", "TIFF")) as image:
        if getattr(image, "n_frames", 1) > 1:
            raise MsError("it has several pages or channels", "export the labels as one image")
        size = np.array(image.size)
        place = placement.of(slide, slides) if placement.given else _by_size(slide, size)
        at = np.floor(place(slide.points))
        if outside := int(((at < 0) | (at >= size)).any(axis=1).sum()):
            raise MsError(
                f"{outside:,} pixels of {slide.name} lie outside its {size[0]} by {size[1]}", REMEDY
            )
        columns, lines = at.astype(np.intp).T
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
        return Affine(np.diag(1 / slide.step), -first / slide.step)
    if (size == last - 0.5).all() and first.min() >= 0.5:
        return Placement().of(slide, [slide])
    raise MsError(
        f"its size is {size[0]} by {size[1]} pixels, but that of {slide.name} is "
        f"{slide.shape[1]} by {slide.shape[0]}",
        "place it with --scale and --offset, or with --landmarks",
    )


def photograph(path: str, longest: int) -> tuple[Array, tuple[int, int]]:
    """Return a picture small enough to draw, and its full width and height."""
    with opened(path, ("PNG", "TIFF", "JPEG")) as image:
        size = image.size
        if image.mode.startswith(("I", "F")):
            grey = np.nan_to_num(np.asarray(image, np.float32))
            image = Image.fromarray((grey * (255 / (grey.max() or 1))).clip(0).astype(np.uint8))
        image.thumbnail((longest, longest))
        return np.asarray(image.convert("RGBA")), size
