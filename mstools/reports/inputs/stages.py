"""One spectrum before and after each step of a recipe."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, about
from mstools.core.matrix import Matrix
from mstools.core.recipe import Recipe, Step
from mstools.core.table import Table, length, numbers, take, text
from mstools.readers.inputs import Input
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.matrices import matrix_of, raw_inputs
from mstools.reports.inputs.picking import one_row, row_mark
from mstools.reports.inputs.sources import Source
from mstools.steps import kind_of
from mstools.steps.chain import apply_steps


def stages_of(asked: Asked) -> tuple[Recipe, Table, list[tuple[str, Array, Array]]]:
    """Return the recipe, the row's annotations, and each stage's title, positions and values.

    The input with the most steps gives the recipe, and any other one the spectrum.
    """
    made = {own: _making(own) for own in asked.sources if own.sort != "raw"}
    last = max(made, key=lambda own: len(made[own][0].steps), default=None)
    if last is None or not made[last][0].steps:
        raise MsError("it has been through no steps", "add a bundle, or a matrix from ms-norm")
    recipe, obs, history = made[last]
    others = replace(asked, sources=[own for own in asked.sources if own is not last])
    with _first_stage(others, recipe, obs, history) as matrix:
        frame, done = matrix.restart_frame(), len(matrix.recipe.steps)
        stages = [(f"After {recipe.steps[done - 1]}" if done else "Binned", frame)]
        for step in recipe.steps[done:]:
            # Later columns are no spectrum, or depend on other rows.
            if (kind := kind_of(step.name)).pools or kind.joint or "axes" in step.state:
                break
            stages.append((f"After {step}", frame := apply_steps([step], frame)))
        values = [(title, own.positions, own.rows.array()[0]) for title, own in stages]
    return recipe, matrix.obs, values


def _making(source: Source) -> tuple[Recipe, Table, tuple[str, ...]]:
    if source.sort == "bundle":
        bundle = source.bundle
        return bundle.recipe, bundle.validation.obs, bundle.history
    with source.matrix() as matrix:
        return matrix.recipe, matrix.obs, matrix.history


@contextmanager
def _first_stage(
    asked: Asked, recipe: Recipe, obs: Table, history: tuple[str, ...]
) -> Iterator[Matrix]:
    """Yield a matrix of one row, on the recipe's grid."""
    row = asked.row or 0
    if asked.has("bundle"):
        raise MsError("a bundle holds no spectra", "add raw files, or a matrix from ms-bin")
    if asked.has("matrix"):
        with matrix_of(asked) as matrix:
            alike = map(Step.same_as, matrix.recipe.steps, recipe.steps)
            if not (matrix.recipe.grid.same_points(recipe.grid) and all(alike)):
                raise MsError("it was made by another recipe", "give a raw file instead")
            yield replace(one_row(matrix, row), kept=None)
    elif asked.sources:
        with _binned(raw_inputs(asked)[0], recipe, asked) as matrix:
            yield one_row(matrix, row)
    else:
        own = take(obs, row_mark(row, length(obs)))
        with _binned(_origin(own, history), recipe, asked) as matrix:
            same = np.flatnonzero(numbers(matrix.obs, "digest") == numbers(own, "digest"))
            if not len(same):
                raise MsError("it no longer gives that row", "add a raw file as a second input")
            yield replace(one_row(matrix, int(same[0])), obs=own)


@contextmanager
def _binned(item: Input, recipe: Recipe, asked: Asked) -> Iterator[Matrix]:
    from mstools.binning.study import as_matrix, bin_files, spool_folder
    from mstools.binning.tasks import Job

    binning = replace(recipe.binning, axis_file=asked.axis_file or recipe.binning.axis_file)
    bare = replace(recipe, binning=binning, steps=())
    with spool_folder() as folder, about(item.name):
        ((_, result),) = bin_files([item], Job(bare, folder), asked.workers)
        if isinstance(result, MsError):
            raise result
        yield as_matrix([result], bare)


def _origin(row: Table, history: tuple[str, ...]) -> Input:
    """Find a row's raw file, whose name may be relative to the sheet that ms-bin was given."""
    name = text(row, "file").tolist()[0]
    words = [word for line in history for word in shlex.split(line)]
    folders = [Path(word.removeprefix("--samples=")).parent for word in words]
    for path in (folder / name for folder in dict.fromkeys([*folders, Path()])):
        if path.exists():
            return Input(name, str(path))
    raise MsError(
        f"it keeps no unprocessed spectra, and {name} is not where it was",
        "add a raw file, or the matrix from ms-bin, as a second input",
    )
