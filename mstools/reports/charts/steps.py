"""One spectrum before and after each step of a recipe."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mstools.binning.study import as_matrix, bin_files, spool_folder
from mstools.binning.tasks import Job
from mstools.core.errors import MsError, about
from mstools.core.matrix import Matrix
from mstools.core.recipe import Recipe, Step
from mstools.core.table import Table, numbers, take, text
from mstools.readers.inputs import Input
from mstools.reports.charts.canvas import caption, looks, shown, stacked
from mstools.reports.charts.matrices import matrix_of, positions_name, raw_inputs
from mstools.reports.charts.reading import bundle_of
from mstools.reports.charts.sources import Asked, Source
from mstools.reports.charts.spectra import extent, in_range, one_row
from mstools.reports.charts.traces import is_curve, trace
from mstools.steps import kind_of
from mstools.steps.chain import apply_steps


def steps(sources: Sequence[Source], asked: Asked) -> Figure:
    """The input with the most steps gives the recipe, and any other one the spectrum."""
    made = {own: _making(own, asked) for own in sources if own.sort != "raw"}
    last = max(made, key=lambda own: len(made[own][0].steps), default=None)
    if last is None or not made[last][0].steps:
        raise MsError("it has been through no steps", "add a bundle, or a matrix from ms-norm")
    recipe, obs, history = made[last]
    others = [own for own in sources if own is not last]
    with _first_stage(others, recipe, obs, history, asked) as matrix:
        frame, done = matrix.restart_frame(), len(matrix.recipe.steps)
        stages = [(f"After {recipe.steps[done - 1]}" if done else "Binned", frame)]
        for step in recipe.steps[done:]:
            # Later columns are no spectrum, or depend on other rows.
            if (kind := kind_of(step.name)).pools or kind.joint or "axes" in step.state:
                break
            stages.append((f"After {step}", frame := apply_steps([step], frame)))
        drawn = [(title, own.positions, own.rows.array()[0]) for title, own in stages]
    page, each = stacked(len(drawn), positions_name(recipe), "Intensity (a.u.)", gap=0.35)
    limits = extent(drawn[0][1][in_range(drawn[0][1], asked.range)])
    for axes, (title, x, y) in zip(each, drawn, strict=True):
        order = np.argsort(x, kind="stable")
        order = order[(x[order] >= limits[0]) & (x[order] <= limits[1])]
        trace(axes, x[order], y[order], is_curve(recipe, x[order]), color=looks(1)[0]["color"])
        axes.set(xlim=limits)
        axes.set_title(shown(title), x=0.07, size=8)
    file, number = text(matrix.obs, "file").tolist()[0], numbers(matrix.obs, "spectrum")[0]
    caption(page, f"Spectrum {number:.0f} of {shown(file)}.")
    return page


def _making(source: Source, asked: Asked) -> tuple[Recipe, Table, tuple[str, ...]]:
    if source.sort == "bundle":
        bundle = bundle_of(source)
        return bundle.recipe, bundle.validation.obs, bundle.history
    with matrix_of([source], Asked(asked.workers)) as matrix:
        return matrix.recipe, matrix.obs, matrix.history


@contextmanager
def _first_stage(
    sources: Sequence[Source], recipe: Recipe, obs: Table, history: tuple[str, ...], asked: Asked
) -> Iterator[Matrix]:
    """Yield a matrix of one row, on the recipe's grid."""
    row = asked.row or 0
    if any(own.sort != "raw" for own in sources):
        if any(own.sort == "bundle" for own in sources):
            raise MsError("a bundle holds no spectra", "add raw files, or a matrix from ms-bin")
        with matrix_of(sources, asked) as matrix:
            alike = map(Step.same_as, matrix.recipe.steps, recipe.steps)
            if not (matrix.recipe.grid.same_points(recipe.grid) and all(alike)):
                raise MsError("it was made by another recipe", "give a raw file instead")
            yield replace(one_row(matrix, row), kept=None)
        return
    own = None
    if sources:
        item = raw_inputs(sources, asked)[0]
    else:
        if row >= len(text(obs, "file")):
            raise MsError("it has fewer rows", "give a --row counted from 0")
        item = _origin(own := take(obs, slice(row, row + 1)), history)
    binning = replace(recipe.binning, axis_file=asked.axis_file or recipe.binning.axis_file)
    bare = replace(recipe, binning=binning, steps=())
    with spool_folder() as folder, about(item.name):
        for _, result in bin_files([item], Job(bare, folder), asked.workers):
            if isinstance(result, MsError):
                raise result
            matrix = as_matrix([result], bare)
        if own is None:
            yield one_row(matrix, row)
            return
        same = np.flatnonzero(numbers(matrix.obs, "digest") == numbers(own, "digest"))
        if not len(same):
            raise MsError("it no longer gives that row", "add a raw file as a second input")
        yield replace(one_row(matrix, int(same[0])), obs=own)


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
