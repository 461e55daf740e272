"""The markers of a bundle, of a matrix from ms-select, or of a table from ms-explain."""

from contextlib import ExitStack, suppress
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, about
from mstools.core.recipe import Recipe
from mstools.core.table import Table, Text, distinct, numbers, take, text
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.sources import Source, source_of
from mstools.reports.inputs.tables import read_table

_USUAL_IONS, _RAW_TOLERANCE = 3, 0.25


def markers_in(source: Source) -> Table:
    """Return a line for each marker, from the first down."""
    if source.sort == "bundle":
        from mstools.explain.markers import markers_of

        with about(source.file):
            return markers_of(source.bundle, None)
    if source.sort == "matrix":
        with source.matrix() as matrix:
            return _selection_scores(matrix.recipe)
    table = read_table(source)
    (each, first), importances = _markers_of_lines(table), numbers(table, "importance")
    if not np.isfinite(importances).all():
        raise MsError("some importances are no numbers", "fill them in", source.file)
    if (importances[first][each] != importances).any():
        remedy = "draw a beeswarm or heatmap, or run ms-explain without --per spectrum"
        raise MsError("it ranks each spectrum's own markers", remedy, source.file)
    return take(table, first[np.argsort(-importances[first], kind="stable")])


def _markers_of_lines(table: Table) -> tuple[Array, Array]:
    return distinct(numbers(table, "position"), text(table, "name").codes)


def _selection_scores(recipe: Recipe) -> Table:
    """Return what the last selection kept, by its own score."""
    scored = [n for n, step in enumerate(recipe.steps) if "scores" in step.state]
    if not scored:
        raise MsError("no selection has ranked its features", "run ms-select or ms-explain")
    step, recipe = recipe.steps[scored[-1]], replace(recipe, steps=recipe.steps[: scored[-1] + 1])
    scores, positions = step.state["scores"], recipe.positions()
    table: Table = {"position": positions[-len(scores) :], "importance": scores}
    if names := recipe.names(positions):
        table["name"] = Text.of(names[-len(scores) :])
    table["axis"] = Text.repeat(recipe.binning.axis, len(scores))
    table["method"] = Text.repeat(step.name, len(scores))
    return take(table, np.argsort(-scores, kind="stable"))


def marked(asked: Asked, top: int) -> Array:
    """Return the positions that --mark lists, or the first markers in the file that it names."""
    if not asked.mark:
        return np.zeros(0)
    with suppress(ValueError):
        return np.array([*map(float, asked.mark.split(","))])
    with ExitStack() as stack:
        source = source_of(asked.mark, stack)
        if source.sort not in ("markers", "contributions", "bundle", "matrix"):
            remedy = "give --mark a bundle, the table of ms-explain, or numbers"
            raise MsError("it holds no markers", remedy, source.file)
        positions = numbers(markers_in(source), "position")[: asked.top or top]
    if not np.isfinite(positions).any():
        raise MsError("its markers have no positions", "leave out --mark", source.file)
    return positions[np.isfinite(positions)]


def with_ions(asked: Asked) -> Asked:
    """Add the ions of --mark to --mz. Raw files have no nearest column, and get a tolerance."""
    asked = replace(asked, mz=[*asked.mz, *marked(asked, _USUAL_IONS).tolist()])
    if asked.tolerance or asked.has("matrix"):
        return asked
    return replace(asked, tolerance=_RAW_TOLERANCE, ppm=False)


def contributions_in(source: Source, top: int) -> tuple[Table, Table, Array]:
    """Return the lines of the first markers, a line for each marker, and each line's marker."""
    table = read_table(source)
    table = take(table, np.isfinite(numbers(table, "contribution")))
    if not len(sizes := abs(numbers(table, "contribution"))):
        raise MsError("it has no contributions", "run ms-explain --contributions")
    (each, first), ranks = _markers_of_lines(table), numbers(table, "rank")
    # Each spectrum may have a ranking of its own.
    keys = ranks[first] if (ranks[first][each] == ranks).all() else -np.bincount(each, sizes)
    order = np.argsort(keys, kind="stable")
    places = np.argsort(order)[each]
    return take(table, places < top), take(table, first[order[:top]]), places[places < top]
