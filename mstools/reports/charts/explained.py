"""Finds the markers in an input, for the figures that rank them."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from mstools.core.errors import MsError, about
from mstools.core.matrix import Matrix
from mstools.core.table import Table, Text, distinct, length, numbers, take, text
from mstools.reports.charts import markers
from mstools.reports.charts.matrices import matrix_of
from mstools.reports.charts.reading import bundle_of, read_table
from mstools.reports.charts.sources import Asked, Source, only

log = logging.getLogger(__name__)
_USUAL_TOP = 20  # of ms-explain


def markers_in(source: Source, asked: Asked) -> Table:
    """Return a line for each marker, from the first down."""
    if source.sort == "bundle":
        from mstools.explain.markers import markers_of

        bundle = bundle_of(source)
        with about(source.file):
            return markers_of(bundle, None)
    if source.sort == "matrix":
        with matrix_of([source], Asked(asked.workers)) as matrix:
            return _selection_scores(matrix)
    table = read_table(source)
    each, first = distinct(numbers(table, "position"), text(table, "name").codes)
    if not np.isfinite(numbers(table, "importance")).all():
        raise MsError("some importances are no numbers", "fill them in", source.file)
    if len(distinct(each, numbers(table, "importance"))[1]) > len(first):
        remedy = "draw a beeswarm or heatmap, or run ms-explain without --per spectrum"
        raise MsError("it ranks each spectrum's own markers", remedy, source.file)
    table = take(table, first)
    return take(table, np.argsort(-numbers(table, "importance"), kind="stable"))


def importances(sources: Sequence[Source], asked: Asked) -> Figure:
    return markers.importances(markers_in(only(sources), asked), asked.top or 20, asked.axis)


def volcano(sources: Sequence[Source], asked: Asked) -> Figure:
    table = markers_in(source := only(sources), asked)
    page = markers.volcano(table, asked.top or 10)
    if source.sort == "markers" and length(table) == _USUAL_TOP:
        log.warning(f"the table has only {_USUAL_TOP} markers; ms-explain --top all lists all")
    return page


def _selection_scores(matrix: Matrix) -> Table:
    """Return what the last selection kept, by its own score."""
    recipe = matrix.recipe
    scored = [n for n, step in enumerate(recipe.steps) if "scores" in step.state]
    if not scored:
        raise MsError("no selection has ranked its features", "run ms-select or ms-explain")
    step, recipe = recipe.steps[scored[-1]], replace(recipe, steps=recipe.steps[: scored[-1] + 1])
    scores, positions = step.state["scores"], recipe.positions()
    table: Table = {"position": positions[-len(scores) :], "importance": scores}
    if recipe.grid.names:
        table["name"] = Text.of((recipe.names(positions) or [])[-len(scores) :])
    table["axis"] = Text.repeat(recipe.binning.axis, len(scores))
    table["method"] = Text.repeat(step.name, len(scores))
    return take(table, np.argsort(-scores, kind="stable"))
