"""What class maps and ion images share: their options, and panels of pixels and of photographs."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from mstools.core.arrays import Array
from mstools.core.errors import about
from mstools.core.record import record
from mstools.core.table import Table, length
from mstools.imaging.pictures import photograph
from mstools.imaging.placement import Affine, Placement, files_for, only_slide
from mstools.imaging.slides import Slide
from mstools.imaging.tissue import under_mask
from mstools.reports.maps.panels import Panel

_PICTURE_DOTS = 1500


@record
class View:
    """The options of ms-plot."""

    placement: Placement
    column: str | None = None
    of_class: str | None = None
    slide: str | None = None
    mask: str | None = None
    image: str | None = None
    regions: str | None = None
    clip: bool = False

    def shown(self, obs: Table, slides: list[Slide]) -> Array:
        """Mark the rows that lie on these slides and that no mask hides."""
        marked = np.zeros(length(obs), bool)
        marked[np.concatenate([slide.rows for slide in slides])] = True
        return marked & under_mask(obs, self.mask, self.placement, slides) if self.mask else marked


def slide_panel(title: str, slide: Slide, colours: Array, extent: Array) -> Panel:
    image = slide.raster(np.ascontiguousarray(colours).view(np.uint32)[:, 0], 0)
    picture = Image.fromarray(image[..., None].view(np.uint8))
    return Panel(title, extent, slide.step, picture, Affine.of_grid(slide))


def picture_panels(view: View, slides: list[Slide], extents: list[Array]) -> Iterator[Panel]:
    """Yield a panel for each slide, if there is an --image. One that is placed matches the map."""
    if not view.image:
        return
    paths = {}
    for path, own in files_for(view.image, slides):
        with about(path):
            paths[only_slide(own).name] = path
    for slide, extent in zip(slides, extents, strict=True):
        if slide.name not in paths:
            yield Panel("", extent, slide.step)
            continue
        with about(paths[slide.name]):
            picture, size = photograph(paths[slide.name], _PICTURE_DOTS)
        title, shrunk = f"{slide.name}: image", np.divide(picture.size, size)
        if view.placement.given:
            place = view.placement.of(slide, slides)
            place = Affine(place.matrix * shrunk, place.shift * shrunk)
            yield Panel(title, extent, slide.step, picture, place, True)
        else:
            whole = Affine(np.diag(shrunk), np.zeros(2))
            yield Panel(title, np.array([(0, 0), size]), None, picture, whole, True)
