"""Joins matrices whose recipes agree."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from mstools.binning.annotate import check_spelling
from mstools.core.blocks import Block, Sparse
from mstools.core.columns import spelled_as_in
from mstools.core.errors import MsError, about, listing
from mstools.core.matrix import Kept, Matrix
from mstools.core.recipe import Recipe, Step
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.core.table import Table, Text, join, join_text, take
from mstools.editing.overlap import first_copies, report_shared, told_apart
from mstools.editing.revise import refitted, seen_by_group
from mstools.readers.streams import version_of
from mstools.steps import kind_of
from mstools.steps.chain import frozen_steps
from mstools.steps.compare import binning_difference, fitted_alike, ignore_empty_bins
from mstools.store.matrix_file import open_matrix, restart_blocks

_BIN_ALIKE = "bin them with the same options"
_Part = tuple[Matrix, Callable[[], Iterable[Block]], bool]  # its blocks, and whether sparse


@record
class Source:
    """A matrix whose file is open only while it is read, so that any number can be joined."""

    name: str
    path: Path
    matrix: Matrix  # for all but its rows
    sparse: bool
    stamp: tuple[int, ...]

    @staticmethod
    def of(name: str, path: Path) -> "Source":
        stamp = version_of(path)
        with about(name), open_matrix(path) as matrix:
            return Source(name, path, matrix, _is_sparse(matrix), stamp)

    def blocks(self) -> Iterator[Block]:
        with about(self.name):
            if version_of(self.path) != self.stamp:
                raise MsError("it was replaced while being read", "run the command again")
            yield from restart_blocks(self.path, self.matrix)


def joined(sources: Sequence[Source], origin: str | None) -> Matrix:
    """Stack the rows. `origin` names a new column for the input that each came from."""
    matrices, names = [source.matrix for source in sources], [source.name for source in sources]
    first, recipe = matrices[0], matrices[0].recipe
    for number, source in enumerate(sources[1:], 1):
        with about(source.name):
            _check_steps(source.matrix, first, names[0])
            recipe = _widened(recipe, source.matrix, listing(names[:number], 2))
    steps = zip(*(matrix.recipe.steps for matrix in matrices), strict=True)
    recipe = replace(recipe, steps=tuple(map(_joined_step, steps)))
    obs = _stacked(told_apart([matrix.obs for matrix in matrices], names))
    inputs = join_text([Text.repeat(s.name, s.matrix.rows.count) for s in sources])
    if origin:
        if spelled_as_in(obs, origin) in obs:
            raise MsError(f"there is a column '{origin}' already", "give --origin another name")
        obs[origin] = inputs
    check_spelling(obs)
    staying = first_copies(obs, inputs)
    obs = take(seen_by_group(obs), staying)
    report_shared(obs, inputs[staying])
    rows = _rows([(own.matrix, own.blocks, own.sparse) for own in sources], recipe)
    whole = Matrix(
        rows,
        obs,
        first.positions,  # refitting renews them
        recipe,
        tuple(chain(*dict.fromkeys(matrix.history for matrix in matrices))),
        Kept(rows, first.kept.step) if first.kept else None,
        next((matrix.plan for matrix in matrices if matrix.plan), None),
    )
    return refitted(whole, obs, staying)


def stacked(matrices: Sequence[Matrix]) -> Matrix:
    """Stack open matrices that were binned alike, and have been through no step."""
    recipe = matrices[0].recipe
    for matrix in matrices[1:]:
        recipe = _widened(recipe, matrix, "the study")
    rows = _rows([(own, own.rows.blocks, _is_sparse(own)) for own in matrices], recipe)
    return Matrix(rows, _stacked([own.obs for own in matrices]), recipe.positions(), recipe)


def _joined_step(steps: Sequence[Step]) -> Step:
    """A step that merged rows remembers the spectra of every input."""
    if not kind_of(steps[0].name).pools:
        return steps[0]
    states = [step.state for step in steps if step.state]
    names = states[0] if states else ()
    return replace(steps[0], state={n: np.concatenate([own[n] for own in states]) for n in names})


def _is_sparse(matrix: Matrix) -> bool:
    return isinstance(next(iter(matrix.restart().rows.blocks())), Sparse)


def _check_steps(matrix: Matrix, other: Matrix, name: str) -> None:
    for number, pair in enumerate(zip_longest(matrix.recipe.steps, other.recipe.steps), 1):
        if None in pair or not pair[0].same_as(pair[1]):
            mine, theirs = (f"'{step}'" if step else "missing" for step in pair)
            raise MsError(
                f"its step {number} is {mine}, but {theirs} in {name}",
                "join first, and run the steps afterwards",
            )
    for one, another in zip_longest(frozen_steps(matrix), frozen_steps(other)):
        if not one or not another:
            where = f"here, but not in {name}" if one else f"in {name}, but not here"
            problem = f"the step '{one or another}' was shrunk {where}"
        elif one.name == "embed" and not fitted_alike(one, another):
            raise MsError(f"only it or {name} has --unrelated-groups", "embed both alike")
        elif not fitted_alike(one, another):
            problem = f"its step '{one}' was fitted on other rows than in {name}, and shrunk"
        else:
            continue
        raise MsError(problem, "join before ms-select --shrink")


def _widened(recipe: Recipe, matrix: Matrix, names: str) -> Recipe:
    """Return the recipe that also covers `matrix`."""
    own, grid, other = matrix.recipe.binning, matrix.recipe.grid, recipe.grid
    if (grid.kind, grid.step) != (other.kind, other.step):
        raise MsError(f"it was binned with {grid}, but {names} with {other}", _BIN_ALIKE)
    if difference := binning_difference(own, recipe.binning):
        raise MsError("its {} is {}, but {} in {}".format(*difference, names), _BIN_ALIKE)
    if grid.points is not None and not grid.same_points(other):
        if grid.kind == "features":
            raise MsError(f"its features are not those of {names}", "export them as one table")
        raise MsError(f"its positions are not those of {names}", "bin them with the same --width")
    if (grid.first, grid.count) != (other.first, other.count):
        if not ignore_empty_bins(recipe.steps[: matrix.restart().step]):
            raise MsError(
                f"its steps ran on other bins than those of {names}",
                "join first, or bin them with the same --range",
            )
        last = max(grid.first + grid.count, other.first + other.count) - 1
        other = other.spanning(min(grid.first, other.first), last)
    binning = replace(recipe.binning, polarity=recipe.binning.polarity or own.polarity)
    return Recipe(binning, replace(other, profile=grid.profile and other.profile), recipe.steps)


def _stacked(tables: list[Table]) -> Table:
    """Take `Site` in one study and `site` in another for one column."""
    known: Table = {}
    respelled = []
    for obs in tables:
        names = {name: spelled_as_in(known, name) for name in obs}
        respelled.append({n if names[n] in obs else names[n]: cells for n, cells in obs.items()})
        known |= respelled[-1]
    return join(respelled)


def _rows(parts: Sequence[_Part], recipe: Recipe) -> Rows:
    grid, matrices = recipe.grid, [matrix for matrix, _, _ in parts]
    padded = any(own.recipe.grid.count != grid.count for own in matrices)
    width = grid.count if padded else matrices[0].restart().rows.width
    # Padding a dense block could make it any size, so the way leads through a sparse one.
    kinds = [sparse for _, _, sparse in parts]
    sparse = padded or any(kinds)

    def blocks() -> Iterator[Block]:
        for matrix, own_blocks, _ in parts:
            start = matrix.recipe.grid.first - grid.first
            yield from (b.sparse().placed(start, width) if sparse else b for b in own_blocks())

    rows = Rows(sum(matrix.rows.count for matrix in matrices), width, blocks)
    return rows.compacted() if sparse and not all(kinds) else rows
