"""Class maps: a row for each slide, and a column for each model, the annotation and a picture."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import about
from mstools.core.record import record
from mstools.core.table import Table, Text, numbers, text
from mstools.imaging.placement import Placement, files_for, only_slide
from mstools.imaging.slides import Slide, slides_of
from mstools.imaging.tissue import under_mask
from mstools.reports.colours import NO_CLASS, colours_of
from mstools.reports.panels import Panel, Sheet, check_count, shades
from mstools.reports.pixels import shown_column

_PICTURE_DOTS = 1500


@record
class View:
    """The options of ms-plot map."""

    placement: Placement
    column: str | None = None
    of_class: str | None = None
    slide: str | None = None
    mask: str | None = None
    image: str | None = None


@record
class _Layer:
    """What one column of panels shows."""

    title: str
    slides: dict[str, Slide]
    values: Text | Array
    shown: Array


def class_maps(tables: list[tuple[str, str, Table]], view: View) -> Sheet:
    """Each table comes with its file's name and a title."""
    layers = []
    for name, title, table in tables:
        with about(name):
            layers.append(_layer(title if len(tables) > 1 else "", table, view))
    annotated = [n for n, (*_, table) in enumerate(tables) if _has_annotation(table, view)]
    for n in annotated[:1]:
        layers.append(
            _Layer("annotation", layers[n].slides, text(tables[n][2], "label"), layers[n].shown)
        )
    slides = list({name: own for layer in layers for name, own in layer.slides.items()}.values())
    check_count(len(slides) * (len(layers) + bool(view.image)))
    classes = [layer.values for layer in layers if isinstance(layer.values, Text)]
    legend = colours_of(list({name for own in classes for name in own.present()}))
    rows, pictures = [], pictures_of(view, slides)
    for slide in slides:
        corners = np.concatenate([own.slides.get(slide.name, slide).corners for own in layers])
        extent = np.array([corners.min(axis=0), corners.max(axis=0)])
        rows.append([_panel(layer, slide.name, extent, legend) for layer in layers])
        if view.image:
            rows[-1].append(picture_panel(pictures.get(slide.name), slide, slides, view, extent))
    if any(_blank(layer)[layer.shown].any() for layer in layers):
        legend = legend | {"no class" + " " * ("no class" in legend): NO_CLASS}
    scale = None if view.of_class is None else (f"probability of {view.of_class}", 0.0, 1.0)
    return Sheet(rows, legend, scale)


def _has_annotation(table: Table, view: View) -> bool:
    if not text(table, "label").filled.any():
        return False
    return view.of_class is not None or shown_column(table, view.column) != "label"


def _layer(title: str, table: Table, view: View) -> _Layer:
    slides = slides_of(table, view.slide)
    values: Text | Array
    if view.of_class is None:
        values = text(table, shown_column(table, view.column))
    else:
        answered = text(table, "status").coded_by(["rejected", "failed"]) < 0
        values = np.where(answered, numbers(table, f"p_{view.of_class}"), np.nan)
    shown = np.zeros(len(values), bool)
    shown[np.concatenate([slide.rows for slide in slides])] = True
    if view.mask:
        shown &= under_mask(table, view.mask, view.placement, slides)
    return _Layer(title, {slide.name: slide for slide in slides}, values, shown)


def _blank(layer: _Layer) -> Array:
    return ~layer.values.filled if isinstance(layer.values, Text) else np.isnan(layer.values)


def _panel(layer: _Layer, name: str, extent: Array, legend: dict[str, str]) -> Panel:
    title = f"{name}: {layer.title}" if layer.title else name
    if not (slide := layer.slides.get(name)):
        return Panel(title, np.zeros((1, 1, 4), np.uint8), extent, extent)
    palette = np.array(
        [[*bytes.fromhex(c[1:]), 255] for c in (*legend.values(), NO_CLASS)], np.uint8
    )
    values = layer.values[slide.rows]
    if isinstance(values, Text):
        colours = palette[values.coded_by(list(legend))]
    else:
        colours = np.where(np.isnan(values)[:, None], palette[-1], shades(values))
    return slide_panel(title, slide, colours * layer.shown[slide.rows, None], extent)


def slide_panel(title: str, slide: Slide, colours: Array, extent: Array) -> Panel:
    image = slide.raster(np.ascontiguousarray(colours).view(np.uint32)[:, 0], 0)
    return Panel(title, image[..., None].view(np.uint8), slide.corners, extent)


def pictures_of(view: View, slides: list[Slide]) -> dict[str, str]:
    paths = {}
    for path, own in files_for(view.image, slides) if view.image else ():
        with about(path):
            paths[only_slide(own).name] = path
    return paths


def picture_panel(
    path: str | None, slide: Slide, slides: list[Slide], view: View, extent: Array
) -> Panel:
    """A picture that is placed is turned and cut to match the map."""
    from mstools.imaging.pictures import photograph

    title = f"{slide.name}: image"
    if not path:
        return Panel(title, np.zeros((1, 1, 4), np.uint8), extent, extent)
    with about(path):
        colours, size = photograph(path, _PICTURE_DOTS)
    corners = np.array([(0, 0), size])
    if not view.placement.given:
        return Panel(title, colours, corners)
    return Panel(title, colours, corners, extent, view.placement.of(slide, slides).inverse())
