"""Brings a matrix to where a bundle's recipe ends, or refuses it."""

from dataclasses import fields

import numpy as np

from mstools.core.errors import MsError
from mstools.core.grid import EDGE_NUDGE
from mstools.core.matrix import Matrix
from mstools.core.recipe import Binning, Recipe
from mstools.core.rows import Rows
from mstools.steps import kind_of


def starting_point(matrix: Matrix, recipe: Recipe) -> tuple[Rows, int]:
    """Return the matrix's rows as the bundle's recipe has them before some step, and that step."""
    own, kept = matrix.recipe, matrix.restart()
    for field in fields(Binning):
        mine, wanted = getattr(own.binning, field.name), getattr(recipe.binning, field.name)
        unstated = field.name == "polarity" and None in (mine, wanted) and mine != "both"
        if mine != wanted and field.name not in ("range", "axis_file") and not unstated:
            option = "--" + field.name.replace("_", "-")
            raise _refusal(f"{option} is {mine}, and the model's is {wanted}")
    for number, step in enumerate(own.steps):
        if number >= len(recipe.steps) or not step.same_as(recipe.steps[number]):
            raise _refusal(f"its step {number + 1} is '{step}', unlike the model's")
        state = recipe.steps[number].state
        if number < kept.step and not all(
            np.array_equal(state[k], v) for k, v in step.state.items()
        ):
            raise _refusal(f"its step '{step}' was fitted on other rows, and shrunk")
    return _on_grid(kept.rows, own, recipe, kept.step), kept.step


def _on_grid(rows: Rows, own: Recipe, recipe: Recipe, done: int) -> Rows:
    mine, wanted = own.grid, recipe.grid
    if (mine.kind, mine.step) != (wanted.kind, wanted.step):
        raise _refusal(f"it was binned with {mine}, and the model with {wanted}")
    if mine.points is not None:
        if not mine.same_points(wanted):
            raise _refusal("its positions are not the model's")
        return rows
    extents = [(grid.first, grid.first + grid.count) for grid in (mine, wanted)]
    limits, wanted_limits = own.binning.range, recipe.binning.range
    if extents[0] == extents[1] and limits == wanted_limits:
        return rows
    # Bins join, so the model's can be cut from any matrix that lost nothing of them.
    whole_bins = all(edges is None or _on_edges(recipe, edges) for edges in (limits, wanted_limits))
    covered = limits is None or (extents[0][0] <= extents[1][0] and extents[0][1] >= extents[1][1])
    # Once steps have run, bins cannot be cut off; empty ones can be added if no step minds them.
    within = extents[0][0] >= extents[1][0] and extents[0][1] <= extents[1][1]
    kinds = [kind_of(step.name) for step in own.steps[:done]]
    paddable = within and all(kind.ignores_empty_bins for kind in kinds)
    if not (whole_bins and covered and (not done or paddable or extents[0] == extents[1])):
        raise _refusal("its range is not the model's")
    if extents[0] == extents[1]:
        return rows
    return rows.map(
        lambda block: block.placed(mine.first - wanted.first, wanted.count), wanted.count
    )


def _on_edges(recipe: Recipe, limits: tuple[float, float]) -> bool:
    edges = np.array(limits)
    return bool((recipe.grid.bins_of(edges) > recipe.grid.bins_of(edges - 2 * EDGE_NUDGE)).all())


def _refusal(difference: str) -> MsError:
    return MsError(f"it was made by another recipe: {difference}", "give ms-predict the raw files")
