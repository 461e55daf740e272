"""Chooses which of a matrix's values may leave it."""

import logging
from dataclasses import replace

from mstools.core.errors import MsError, listing
from mstools.core.matrix import Matrix
from mstools.steps.chain import frozen_steps, shrunk

log = logging.getLogger(__name__)


def exported(matrix: Matrix, fitted: bool) -> Matrix:
    """Return the values from before the learned steps or, if `fitted`, those on show."""
    kept, frozen = matrix.kept, frozen_steps(matrix)
    if fitted and (kept or frozen):
        log.warning(
            "these values were shaped by the rows marked in 'fitted_on'; "
            "a score on those rows or their groups will be too high"
        )
        return shrunk(matrix) if kept else matrix
    if matrix.recipe.embedding:
        raise MsError("embeddings are shaped by labels", "give --fitted if they will not be scored")
    if frozen:
        raise MsError(
            f"its values were shaped by '{frozen[0]}', and --shrink dropped those from before",
            "export before --shrink, or give --fitted if they will not be scored",
        )
    if not kept:
        return matrix
    skipped = listing(f"'{step}'" for step in matrix.recipe.steps[kept.step :])
    log.warning(f"writing the values from before {skipped}; --fitted writes those from after")
    recipe = replace(matrix.recipe, steps=matrix.recipe.steps[: kept.step])
    return Matrix(kept.rows, matrix.obs, recipe.positions(), recipe)
