"""A map's regions as GeoJSON for QuPath."""

import logging

import orjson

from mstools.core.errors import MsError
from mstools.core.table import Table, text
from mstools.imaging.placement import Placement
from mstools.imaging.polygons import features_of
from mstools.imaging.slides import slides_of
from mstools.reports.colours import colours_of
from mstools.reports.maps.pixels import shown_column

log = logging.getLogger(__name__)


def regions_of(table: Table, column: str | None, only: str | None, placement: Placement) -> bytes:
    slides, features = slides_of(table, only), []
    classes = text(table, column := shown_column(table, column))
    colours = colours_of(classes.present())
    for slide in slides:
        place = placement.of(slide, slides)
        for feature in features_of(slide, classes[slide.rows], place, colours):
            if len(slides) > 1:
                feature["properties"]["slide"] = slide.name
            features.append(feature)
    if not features:
        raise MsError(f"'{column}' is empty in every pixel", "name another --column")
    if len(slides) > 1:
        log.warning(f"QuPath would lay these {len(slides):,} slides over each other; give --slide")
    collection = {"type": "FeatureCollection", "features": features}
    return orjson.dumps(collection, option=orjson.OPT_APPEND_NEWLINE)
