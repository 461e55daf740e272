"""What class maps and ion images share: masks, and panels of pixels and of photographs."""

import numpy as np
from PIL import Image

from mstools.core.arrays import Array
from mstools.core.errors import about
from mstools.core.table import Table, length
from mstools.imaging.pictures import photograph
from mstools.imaging.placement import Affine, Placement, files_for, only_slide
from mstools.imaging.slides import Slide
from mstools.imaging.tissue import under_mask
from mstools.reports.inputs.asked import Asked
from mstools.reports.maps.panels import Panel

_PICTURE_DOTS = 1500


def placement_in(asked: Asked) -> Placement:
    return Placement(asked.scale, asked.offset, asked.landmarks)


def unmasked(obs: Table, slides: list[Slide], asked: Asked) -> Array:
    """Mark the rows that lie on these slides and that no mask hides."""
    marked = np.zeros(length(obs), bool)
    marked[np.concatenate([slide.rows for slide in slides])] = True
    if asked.mask:
        marked &= under_mask(obs, asked.mask, placement_in(asked), slides)
    return marked


def slide_panel(title: str, slide: Slide, colours: Array, extent: Array) -> Panel:
    image = slide.raster(np.ascontiguousarray(colours).view(np.uint32)[:, 0], 0)
    picture = Image.fromarray(image[..., None].view(np.uint8))
    return Panel(title, extent, slide.step, picture, Affine.of_grid(slide))


def add_pictures(rows: list[list[Panel]], slides: list[Slide], asked: Asked) -> None:
    """End each slide's row with its --image. One that is placed matches the row's other panels."""
    if not asked.image:
        return
    placement, paths = placement_in(asked), {}
    for path, own in files_for(asked.image, slides):
        with about(path):
            paths[only_slide(own).name] = path
    for row, slide in zip(rows, slides, strict=True):
        if slide.name not in paths:
            row.append(Panel("", row[0].view, slide.step))
            continue
        with about(paths[slide.name]):
            picture, size = photograph(paths[slide.name], _PICTURE_DOTS)
        title, shrunk = f"{slide.name}: image", np.divide(picture.size, size)
        if placement.given:
            place = placement.of(slide, slides)
            place = Affine(place.matrix * shrunk, place.shift * shrunk)
            row.append(Panel(title, row[0].view, slide.step, picture, place, photograph=True))
        else:
            whole, corners = Affine(np.diag(shrunk), np.zeros(2)), np.array([(0, 0), size])
            row.append(Panel(title, corners, None, picture, whole, photograph=True))
