"""Brings a matrix to where a bundle's recipe ends, or refuses it."""

from dataclasses import replace

import numpy as np

from mstools.binning.vitals import identified_anew
from mstools.core.bundle import Bundle
from mstools.core.errors import MsError
from mstools.core.grid import EDGE_NUDGE
from mstools.core.matrix import TOTAL, Kept, Matrix
from mstools.core.recipe import Recipe
from mstools.core.rows import Rows
from mstools.core.table import Table, numbers
from mstools.steps import kind_of
from mstools.steps.chain import apply_steps
from mstools.steps.compare import binning_difference, fitted_alike, ignore_empty_bins
from mstools.steps.replicates import as_remembered

EMBED_FIRST = "first run ms-predict --embed with the network that it was trained on"


def conformed(matrix: Matrix, bundle: Bundle) -> Matrix:
    """Return the matrix under the bundle's recipe, for training to go on from the bundle."""
    (rows, obs, start), recipe = starting_point(matrix, bundle), bundle.recipe
    if merging := [step.name for step in recipe.steps[start:] if kind_of(step.name).pools]:
        raise MsError(f"it lacks the bundle's step {merging[0]}", "run ms-norm as for the bundle")
    matrix = replace(matrix, obs=obs, recipe=recipe, kept=Kept(rows, start))
    frame = apply_steps(recipe.steps[start:], matrix.restart_frame())
    return replace(matrix, rows=frame.rows, positions=frame.positions)


def starting_point(matrix: Matrix, bundle: Bundle) -> tuple[Rows, Table, int]:
    """Return the matrix's rows as the bundle's recipe has them before some step, and that step."""
    own, kept, recipe, tuned = matrix.recipe, matrix.restart(), bundle.recipe, bundle.tuning
    if recipe.embedding and not (own.embedding and own.embedding.same_as(recipe.embedding)):
        raise MsError("it does not hold the embeddings that the model takes", EMBED_FIRST)
    if difference := binning_difference(own.binning, recipe.binning, but=("range",)):
        raise _refusal("{} is {}, and the model's is {}".format(*difference))
    # Tuning may have changed any step that is redone anyway.
    for number, step in enumerate(own.steps[: kept.step] if tuned else own.steps):
        if number >= len(recipe.steps) or not step.same_as(recipe.steps[number]):
            raise _refusal(f"its step {number + 1} is '{step}', unlike the model's")
        learned = number < kept.step and kind_of(step.name).fit and step is not own.embedding
        if learned and not fitted_alike(step, recipe.steps[number]):
            raise _refusal(f"its step '{step}' was fitted on other rows, and shrunk")
    rows, obs = _on_grid(kept.rows, own, recipe, kept.step), matrix.obs
    if kept.step == 0 and (own.grid.count != recipe.grid.count or TOTAL not in obs):
        # A training spectrum binned over a wider range is still a training spectrum.
        obs = obs | identified_anew(rows, recipe.grid.first)
    for step in recipe.steps[: kept.step]:
        if kind_of(step.name).pools:
            obs = obs | {"digest": as_remembered(numbers(obs, "digest"), step)}
    return rows, obs, kept.step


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
    paddable = within and ignore_empty_bins(own.steps[:done])
    if not (whole_bins and covered and (not done or paddable or extents[0] == extents[1])):
        raise _refusal("its range is not the model's")
    if extents[0] == extents[1]:
        return rows
    start = mine.first - wanted.first
    return rows.map(lambda block: block.placed(start, wanted.count), wanted.count)


def _on_edges(recipe: Recipe, limits: tuple[float, float]) -> bool:
    edges = np.array(limits)
    return bool((recipe.grid.bins_of(edges) > recipe.grid.bins_of(edges - 2 * EDGE_NUDGE)).all())


def _refusal(difference: str) -> MsError:
    return MsError(
        f"it was made by another recipe: {difference}",
        "make it as for the model; ms-predict also takes the raw files",
    )
