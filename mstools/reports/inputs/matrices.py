"""The matrix behind a figure: one that was given, or raw files binned on the spot."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from mstools.core.errors import MsError
from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.recipe import Binning
from mstools.readers.inputs import Input, files_behind, find_inputs
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.picking import rows_of
from mstools.steps.chain import apply_steps

log = logging.getLogger(__name__)
SUPERVISED = ("ttest", "relieff", "fusion")


def raw_inputs(asked: Asked) -> list[Input]:
    piped = [Input(own.file, str(own.path)) for own in asked.sources if own.path != Path(own.name)]
    names = [own.name for own in asked.sources if own.path == Path(own.name)]
    if piped and not names:
        return piped
    if len(names) == 1 and not asked.samples and (listed := _listed_in(names[0], asked)):
        return piped + listed
    return piped + find_inputs(names, asked.samples, asked.label_from, asked.axis_file)


def raw_files(asked: Asked) -> Iterable[str]:
    """Return all that reading raw inputs may open, such as an .ibd or the files in a folder."""
    raw = replace(asked, sources=[own for own in asked.sources if own.sort == "raw"])
    return files_behind(raw_inputs(raw), asked.samples, asked.axis_file)


def _listed_in(name: str, asked: Asked) -> list[Input]:
    """Return the inputs of a sample sheet. A table of features may have a column `file` too."""
    from mstools.readers.listings import lists_files

    listed = find_inputs([], name, None, asked.axis_file) if lists_files(name) else []
    return listed if any(Path(item.path).exists() for item in listed) else []


@contextmanager
def matrix_of(asked: Asked) -> Iterator[Matrix]:
    if asked.has("matrix"):
        if len(asked.sources) > 1:
            raise MsError("this kind takes raw files or one matrix", "ms-cat joins matrices")
        if asked.samples or asked.label_from or asked.width or asked.axis_file or asked.polarity:
            raise MsError("it is already binned and labelled", "give those options to ms-bin")
        with asked.only.matrix() as matrix:
            yield matrix
        return
    from mstools.binning.defaults import Request
    from mstools.binning.study import bin_study, spool_folder

    binning = Binning(
        asked.axis or "mz", range=asked.range, polarity=asked.polarity, axis_file=asked.axis_file
    )
    request = Request(binning, Grid("width", asked.width) if asked.width else None)
    with spool_folder() as folder:
        yield bin_study(raw_inputs(asked), request, folder, asked.workers, False).matrix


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
    return rows_of(matrix, ~seen), "Only rows whose labels did not shape the values are shown."
