"""Regions as QuPath's GeoJSON: from polygons to labelled pixels, and back."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import shapely
from shapely.geometry import shape

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted
from mstools.core.record import record
from mstools.core.table import Text
from mstools.imaging.placement import CLIP_REMEDY, REMEDY, Affine
from mstools.imaging.slides import Slide
from mstools.readers.streams import read_errors

log = logging.getLogger(__name__)
Json = dict[str, Any]
# Moves a centre off any edge, so that it lies in just one of two polygons that touch there.
_NUDGE = np.array([1e-6, 1.7e-6])


@record
class Polygons:
    shapes: Array
    labels: Text
    slides: Text

    def __getitem__(self, which: Array) -> "Polygons":
        return Polygons(self.shapes[which], self.labels[which], self.slides[which])


def read_polygons(path: str) -> Polygons:
    with read_errors():
        content = Path(path).read_bytes().removeprefix(b"\xef\xbb\xbf")
    try:
        found = orjson.loads(content)
        features = found if isinstance(found, list) else found.get("features", [found])
        drawn = [own for own in features if "Polygon" in str((own["geometry"] or {}).get("type"))]
        properties = [own.get("properties") or {} for own in drawn]
        labels = Text.of(map(_label, properties))
        slides = Text.of(str(own.get("slide") or "") for own in properties)
        shapes = np.array([shape(own["geometry"]) for own in drawn], object)
        crossed = ~shapely.is_valid(shapes)
        mended = shapely.make_valid(shapes[crossed], method="structure", keep_collapsed=False)
        shapes[crossed] = mended
    except (ValueError, TypeError, LookupError, AttributeError, shapely.errors.ShapelyError):
        raise MsError("it is not GeoJSON with features", "export the annotations again") from None
    # QuPath marks with a star the classes that it leaves out of its own measurements.
    used = labels.coded_by([name for name in labels.names if not name.endswith("*")]) >= 0
    used &= ~shapely.is_empty(shapes)
    if not used.any():
        raise MsError("it has no polygon with a class", "give the annotations a class in QuPath")
    if left := len(features) - int(used.sum()):
        log.warning(f"{path}: passing over {counted(left, 'object')} with no class or no area")
    return Polygons(shapes, labels, slides)[used]


def _label(properties: Json) -> str:
    named = properties.get("classification")
    if isinstance(named, dict):
        named = named.get("name") or ": ".join(named.get("names", []))
    given = (named, *(properties.get(key) for key in ("label", "class", "name")))
    return next((str(name).strip() for name in given if name not in (None, "")), "")


def labels_within(polygons: Polygons, slide: Slide, place: Affine, clip: bool) -> Text:
    """Give each pixel the class of the polygon that holds its centre."""
    shapes, labels = shapely.transform(polygons.shapes, place.inverse()), polygons.labels
    if not clip:
        _check_on_slide(shapes, labels, slide)
    centres = shapely.STRtree(shapely.points(slide.points + _NUDGE * slide.step))
    owners, pixels = centres.query(shapes, predicate="contains")
    if not len(pixels):
        raise MsError(f"no polygon holds a pixel of {slide.name}", REMEDY)
    codes = np.full(len(slide.rows), -1, np.int32)
    codes[pixels] = labels.codes[owners]
    if len(clashes := np.flatnonzero(codes[pixels] != labels.codes[owners])):
        pixel = pixels[clashes[0]]
        one, other = labels.names[codes[pixel]], labels.names[labels.codes[owners[clashes[0]]]]
        x, y = slide.points[pixel]
        raise MsError(
            f"polygons of '{other}' and '{one}' overlap on {slide.name}, first at x={x:g}, y={y:g}",
            "subtract one from the other, or take its class away",
        )
    return Text(codes, labels.names)


def _check_on_slide(shapes: Array, labels: Text, slide: Slide) -> None:
    """A wrong scale shows as polygons that lie mostly beside the pixels."""
    first, last = slide.corners
    within = shapely.clip_by_rect(shapes, *(first - slide.step), *(last + slide.step))
    off = shapely.area(within) < shapely.area(shapes) / 2
    if off.any():
        x, y = shapely.get_coordinates(shapely.centroid(shapes[off.argmax()]))[0]
        raise MsError(
            f"it has {counted(int(off.sum()), 'polygon')} off the slide {slide.name}, "
            f"such as '{labels[off].tolist()[0]}' around x={x:.0f}, y={y:.0f}",
            CLIP_REMEDY,
        )


def features_of(
    slide: Slide, labels: Text, place: Affine, colours: dict[str, str]
) -> Iterator[Json]:
    """Yield one annotation for each class, along the edges of its pixels."""
    codes = slide.raster(labels.codes, -1)
    faces = shapely.get_parts(shapely.polygonize(_edges(codes)))
    columns, lines = shapely.get_coordinates(shapely.point_on_surface(faces)).astype(np.intp).T
    owners, first = codes[lines, columns], slide.corners[0]
    for code in np.unique(owners[owners >= 0]).tolist():
        parts = shapely.simplify(faces[owners == code], 0, preserve_topology=False)
        region = shapely.multipolygons(parts)
        region = shapely.transform(region, lambda at: place(first + at * slide.step))
        classification: Json = {"name": (name := labels.names[code])}
        if name in colours:
            classification["color"] = list(bytes.fromhex(colours[name][1:]))
        yield {
            "type": "Feature",
            "geometry": orjson.loads(shapely.to_geojson(shapely.orient_polygons(region))),
            "properties": {"objectType": "annotation", "classification": classification},
        }


def _edges(codes: Array) -> Array:
    """Return the sides of cells that have another class, or none, behind them."""
    padded = np.pad(codes, 1, constant_values=-1)
    upright = np.argwhere(padded[1:-1, 1:] != padded[1:-1, :-1])[:, ::-1]
    level = np.argwhere(padded[1:, 1:-1] != padded[:-1, 1:-1])[:, ::-1]
    starts = np.concatenate([upright, level])
    ends = np.concatenate([upright + np.array([0, 1]), level + np.array([1, 0])])
    edges: Array = shapely.linestrings(np.stack([starts, ends], axis=1).astype(float))
    return edges
