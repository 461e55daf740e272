"""The matrix behind a figure: one that was given, or raw files binned on the spot."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, about
from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.recipe import Binning, Recipe
from mstools.core.table import Table, Text, take, text
from mstools.readers.inputs import Input, find_inputs
from mstools.reports.charts.sources import Asked, Source
from mstools.reports.charts.wording import axis_name
from mstools.reports.colours import in_order
from mstools.steps.chain import apply_steps
from mstools.steps.columns import column_named

log = logging.getLogger(__name__)
SUPERVISED = ("ttest", "relieff", "fusion")
_MOST_FILES = 12


def raw_inputs(sources: Sequence[Source], asked: Asked) -> list[Input]:
    if piped := [own for own in sources if own.path != Path(own.name)]:
        rest = [own for own in sources if own not in piped]
        named = raw_inputs(rest, asked) if rest else []
        return [Input(own.file, str(own.path)) for own in piped] + named
    names = [own.name for own in sources]
    if len(names) == 1 and not asked.samples and (listed := _listed_in(names[0], asked)):
        return listed
    return find_inputs(names, asked.samples, None, asked.axis_file)


def _listed_in(name: str, asked: Asked) -> list[Input]:
    """Return the inputs of a sample sheet. A table of features may have a column `file` too."""
    from mstools.explain.inputs import is_sheet

    listed = find_inputs([], name, None, asked.axis_file) if is_sheet(name) else []
    return listed if any(Path(item.path).exists() for item in listed) else []


@contextmanager
def matrix_of(sources: Sequence[Source], asked: Asked) -> Iterator[Matrix]:
    if any(own.sort == "matrix" for own in sources):
        from mstools.store.matrix_file import open_matrix

        if len(sources) > 1:
            raise MsError("this kind takes raw files or one matrix", "ms-cat joins matrices")
        if asked.samples or asked.width or asked.axis_file or asked.polarity:
            raise MsError("it is already binned and labelled", "give those options to ms-bin")
        with about(sources[0].file), open_matrix(sources[0].path) as matrix:
            yield matrix
        return
    from mstools.binning.defaults import Request
    from mstools.binning.study import bin_study, spool_folder

    binning = Binning(asked.axis or "mz", polarity=asked.polarity, axis_file=asked.axis_file)
    grid = Grid("width", asked.width) if asked.width else None
    request = Request(replace(binning, range=asked.range), grid)
    with spool_folder() as folder:
        yield bin_study(raw_inputs(sources, asked), request, folder, asked.workers, False).matrix


def before(matrix: Matrix, names: Sequence[str]) -> Matrix:
    """Return the values from before the first of these steps, if the matrix still has them."""
    steps, start = matrix.recipe.steps, matrix.restart().step
    stop = next((n for n in range(start, len(steps)) if steps[n].name in names), None)
    if stop is None:
        return matrix
    frame = apply_steps(steps[start:stop], matrix.restart_frame())
    recipe = replace(matrix.recipe, steps=steps[:stop])
    return replace(matrix, rows=frame.rows, positions=frame.positions, recipe=recipe)


def unbiased(matrix: Matrix, fitted: bool) -> tuple[Matrix, str]:
    """Features that were chosen by the labels show classes apart even if the labels are random.

    Return values that cannot, unless `fitted` ones are wanted, and a note for the figure.
    """
    step = next((own for own in matrix.recipe.steps if own.name in (*SUPERVISED, "embed")), None)
    if step is None:
        return matrix, ""
    if fitted:
        return matrix, "These values were shaped by the labels, so classes look too far apart."
    matrix = before(matrix, SUPERVISED)
    if step not in matrix.recipe.steps:
        log.warning(f"drawing the values from before '{step}'; --fitted draws those from after")
        return matrix, ""
    if (seen := matrix.fitted_on()).all():
        raise MsError(
            f"its values were shaped by its own labels, through '{step.name}'",
            "give rows that were held out, or --fitted to draw these anyway",
        )
    matrix = replace(matrix, rows=matrix.rows.subset(~seen), obs=take(matrix.obs, ~seen))
    return matrix, "Only rows whose labels did not shape the values are shown."


def classes_of(obs: Table, column: str | None) -> tuple[list[str], Array]:
    """Sort rows by a column: by default their label or, if there are few, their file."""
    cells = text(obs, column_named(obs, column) if column else "label")
    if not column and not cells.filled.any():
        files = text(obs, "file")
        cells = files if 0 < len(files.present()) <= _MOST_FILES else Text.repeat("all", len(files))
    names = in_order(cells.present())
    if (codes := cells.coded_by(names)).min() < 0:
        return [*names, f"(no {column or 'label'})"], np.where(codes < 0, len(names), codes)
    return names, codes


def positions_name(recipe: Recipe) -> str:
    numbered = recipe.grid.kind == "features" and recipe.grid.times is None
    whole = numbered and not np.any(recipe.grid.centres() % 1)
    return "Feature number" if whole else axis_name(recipe.binning.axis)


def intensity_name(recipe: Recipe) -> str:
    return "Intensity" + " after processing" * bool(recipe.steps) + " (a.u.)"
