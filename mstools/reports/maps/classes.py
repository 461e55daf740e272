"""Class maps: a row for each slide, and a column for each model, the annotation and a picture."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import about
from mstools.core.record import record
from mstools.core.table import Table, Text, length, numbers, text
from mstools.imaging.slides import Slide, places_named, slides_of
from mstools.reports.colours import NO_CLASS, colours_of, opaque, shades
from mstools.reports.inputs.asked import Asked
from mstools.reports.maps.layers import add_pictures, placement_in, slide_panel, unmasked
from mstools.reports.maps.panels import Panel, Sheet, check_count
from mstools.reports.maps.pixels import read_pixels, shown_column


@record
class _Map:
    """What one panel shows."""

    title: str
    slide: Slide
    values: Text | Array
    shown: Array


_Column = dict[str, _Map]  # by slide


def class_maps(asked: Asked) -> Sheet:
    names = [own.name for own in asked.sources]
    stems = [Path(name).stem for name in names]
    titles = asked.named(stems if len({*stems}) == len(stems) else names)
    columns: list[_Column] = []
    annotations: _Column = {}
    slides: dict[str, Slide] = {}
    for source, title in zip(asked.sources, titles, strict=True):
        columns.append({})
        with about(source.file):
            table = read_pixels(source.path, asked.column, asked.of_class)
            own = _named_as(list(slides), slides_of(table, asked.slide))
            values, shown = _values(table, asked), unmasked(table, own, asked)
            labels = _annotation(table, asked, {s.name for s in own} <= annotations.keys())
        for slide in own:
            slides.setdefault(name := slide.name, slide)
            heading = f"{name}: {title}" if len(titles) > 1 or asked.name else name
            if source.sort == "bundle":
                heading += " (held out)"
            columns[-1][name] = found = _Map(heading, slide, values[slide.rows], shown[slide.rows])
            if name not in annotations and (mine := labels[slide.rows]).filled.any():
                annotations[name] = replace(found, title=f"{name}: annotation", values=mine)
    if sum(map(len, columns)) == len(slides):
        # Inputs that share no slide are not models to compare.
        columns = [{name: found for column in columns for name, found in column.items()}]
    return _sheet([*columns, annotations] if annotations else columns, list(slides.values()), asked)


def _named_as(known: list[str], slides: list[Slide]) -> list[Slide]:
    """Two commands may have been given the same file by different paths."""
    found = [places_named(known, slide.name) for slide in slides]
    return [
        replace(slide, name=known[own[0]]) if len(own) == 1 == found.count(own) else slide
        for slide, own in zip(slides, found, strict=True)
    ]


def _values(table: Table, asked: Asked) -> Text | Array:
    if asked.of_class is None:
        return text(table, shown_column(table, asked.column))
    answered = text(table, "status").coded_by(["rejected", "failed"]) < 0
    return np.where(answered, numbers(table, f"p_{asked.of_class}"), np.nan)


def _annotation(table: Table, asked: Asked, drawn: bool) -> Text:
    """Return the labels to draw beside a map: none, if they are the map itself."""
    if asked.regions:
        from mstools.imaging.regions import Regions

        bare = {name: column for name, column in table.items() if name != "label"}
        regions = Regions(placement_in(asked), asked.slide, asked.clip)
        return text(bare if drawn else regions.labelled(asked.regions, bare), "label")
    mapped = asked.of_class is None and shown_column(table, asked.column) == "label"
    return Text.repeat("", length(table)) if mapped else text(table, "label")


def _sheet(columns: list[_Column], slides: list[Slide], asked: Asked) -> Sheet:
    check_count(len(slides) * (len(columns) + bool(asked.image)))
    maps = [found for column in columns for found in column.values()]
    classes = (found.values.present() for found in maps if isinstance(found.values, Text))
    legend = colours_of(list({name for own in classes for name in own}))
    rows = []
    for slide in slides:
        row = [column.get(slide.name) for column in columns]
        corners = np.concatenate([found.slide.corners for found in row if found])
        extent = np.array([corners.min(axis=0), corners.max(axis=0)])
        empty = Panel("", extent, slide.step)
        rows.append([_panel(found, extent, legend) if found else empty for found in row])
    add_pictures(rows, slides, asked)
    if any(_blank(found.values)[found.shown].any() for found in maps):
        legend["(no class)" if "no class" in legend else "no class"] = NO_CLASS
    scale = None if asked.of_class is None else (f"p({asked.of_class})", 0.0, 1.0)
    return Sheet(rows, legend, scale)


def _blank(values: Text | Array) -> Array:
    return ~values.filled if isinstance(values, Text) else np.isnan(values)


def _panel(found: _Map, extent: Array, legend: dict[str, str]) -> Panel:
    if isinstance(found.values, Text):
        colours = opaque([*legend.values(), NO_CLASS])[found.values.coded_by(list(legend))]
    else:
        colours = shades(found.values)
    return slide_panel(found.title, found.slide, colours * found.shown[:, None], extent)
