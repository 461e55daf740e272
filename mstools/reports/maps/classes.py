"""Class maps: a row for each slide, and a column for each model, the annotation and a picture."""

from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import about
from mstools.core.record import record
from mstools.core.table import Table, Text, numbers, text
from mstools.imaging.slides import Slide, places_named, slides_of
from mstools.reports.colours import NO_CLASS, colours_of, opaque, shades
from mstools.reports.maps.panels import Panel, Sheet, check_count
from mstools.reports.maps.pixels import shown_column
from mstools.reports.maps.views import View, picture_panels, slide_panel


@record
class _Map:
    """What one panel shows."""

    title: str
    slide: Slide
    values: Text | Array
    shown: Array


_Column = dict[str, _Map]  # by slide


def class_maps(tables: list[tuple[str, str, Table]], view: View) -> Sheet:
    """Each table comes with its file's name and a title."""
    columns: list[_Column] = []
    annotations: _Column = {}
    slides: dict[str, Slide] = {}
    for source, title, table in tables:
        columns.append({})
        with about(source):
            own = _named_as(list(slides), slides_of(table, view.slide))
            values, shown = _values(table, view), view.shown(table, own)
            labels = _annotation(table, view, {s.name for s in own} <= annotations.keys())
        for slide in own:
            slides.setdefault(name := slide.name, slide)
            heading = f"{name}: {title}" if len(tables) > 1 else name
            columns[-1][name] = found = _Map(heading, slide, values[slide.rows], shown[slide.rows])
            if (mine := labels[slide.rows]).filled.any():
                annotations.setdefault(
                    name, replace(found, title=f"{name}: annotation", values=mine)
                )
    if sum(map(len, columns)) == len(slides):
        # Inputs that share no slide are not models to compare.
        columns = [{name: found for column in columns for name, found in column.items()}]
    return _sheet([*columns, annotations] if annotations else columns, list(slides.values()), view)


def _named_as(known: list[str], slides: list[Slide]) -> list[Slide]:
    """Two commands may have been given the same file by different paths."""
    found = [places_named(known, slide.name) for slide in slides]
    return [
        replace(slide, name=known[own[0]]) if len(own) == 1 == found.count(own) else slide
        for slide, own in zip(slides, found, strict=True)
    ]


def _values(table: Table, view: View) -> Text | Array:
    if view.of_class is None:
        return text(table, shown_column(table, view.column))
    answered = text(table, "status").coded_by(["rejected", "failed"]) < 0
    return np.where(answered, numbers(table, f"p_{view.of_class}"), np.nan)


def _annotation(table: Table, view: View, drawn: bool) -> Text:
    """Return the labels to draw beside a map: none, if they are the map itself."""
    if view.regions:
        from mstools.imaging.regions import Regions

        bare = {name: column for name, column in table.items() if name != "label"}
        regions = Regions(view.placement, view.slide, view.clip)
        return text(bare if drawn else regions.labelled(view.regions, bare), "label")
    mapped = view.of_class is None and shown_column(table, view.column) == "label"
    return text(table, "" if mapped else "label")


def _sheet(columns: list[_Column], slides: list[Slide], view: View) -> Sheet:
    check_count(len(slides) * (len(columns) + bool(view.image)))
    maps = [found for column in columns for found in column.values()]
    classes = (found.values.present() for found in maps if isinstance(found.values, Text))
    legend = colours_of(list({name for own in classes for name in own}))
    rows, extents = [], []
    for slide in slides:
        row = [column.get(slide.name) for column in columns]
        corners = np.concatenate([found.slide.corners for found in row if found])
        extents.append(extent := np.array([corners.min(axis=0), corners.max(axis=0)]))
        rows.append(
            [_panel(m, extent, legend) if m else Panel("", extent, slide.step) for m in row]
        )
    for panels, picture in zip(rows, picture_panels(view, slides, extents), strict=False):
        panels.append(picture)
    if any(_blank(found.values)[found.shown].any() for found in maps):
        legend = legend | {"no class" + " " * ("no class" in legend): NO_CLASS}
    scale = None if view.of_class is None else (f"p({view.of_class})", 0.0, 1.0)
    return Sheet(rows, legend, scale)


def _blank(values: Text | Array) -> Array:
    return ~values.filled if isinstance(values, Text) else np.isnan(values)


def _panel(found: _Map, extent: Array, legend: dict[str, str]) -> Panel:
    if isinstance(found.values, Text):
        colours = opaque([*legend.values(), NO_CLASS])[found.values.coded_by(list(legend))]
    else:
        colours = shades(found.values)
    return slide_panel(found.title, found.slide, colours * found.shown[:, None], extent)
