"""Carries a change of rows, labels or groups through to the plan and the learned steps."""

import logging
from dataclasses import replace

import numpy as np

from mstools.binning.annotate import check_spelling
from mstools.core.arrays import Array, among
from mstools.core.errors import MsError, counted
from mstools.core.matrix import Kept, Matrix
from mstools.core.table import Column, Table, Text, distinct, numbers, text
from mstools.splitting.groups import units_of
from mstools.steps.chain import extended, frozen_steps

log = logging.getLogger(__name__)


def seen_by_group(obs: Table) -> Table:
    """Mark the whole group of each `fitted_on` row, so that regrouping frees none of them."""
    if "fitted_on" not in obs:
        return obs
    units = units_of(obs)
    return obs | {"fitted_on": among(units, numbers(obs, "fitted_on") == 1)}


def revised(matrix: Matrix, obs: Table, staying: Array) -> Matrix:
    """Return the rows marked in `staying`, now described by `obs`."""
    obs = {name: _without_unused(column) for name, column in obs.items()}
    check_spelling(obs)
    if staying.all() and all(_same(text(obs, n), text(matrix.obs, n)) for n in ("label", "group")):
        # Learned steps also read roles, batches and the run order.
        return extended(replace(matrix, obs=obs)) if matrix.kept else replace(matrix, obs=obs)
    # These rows are the only record of what was seen, here and in any bundle made from here.
    # An embedding has its own record.
    lost = int((matrix.fitted_on() & ~staying).sum())
    if lost and frozen_steps(matrix) != [matrix.recipe.embedding]:
        raise MsError(
            f"the steps that --shrink froze saw {counted(lost, 'row')} to be dropped, "
            "and the file must remember them",
            "drop rows before ms-select --shrink, or take a class's label away with --rename OLD=",
        )
    return refitted(matrix, obs, staying)


def refitted(matrix: Matrix, obs: Table, staying: Array) -> Matrix:
    if matrix.plan:
        log.warning("rows, labels or groups changed, so the plan is dropped; run ms-split again")
    start = matrix.restart()
    rows = start.rows.subset(staying)
    kept = Kept(rows, start.step) if matrix.kept else None
    if kept:
        log.info("fitting the learned steps again")
    return extended(replace(matrix, rows=rows, obs=seen_by_group(obs), kept=kept, plan=None))


def _same(one: Text, other: Text) -> bool:
    return one is other or bool((one.equals(other) | ~(one.filled | other.filled)).all())


def _without_unused(column: Column) -> Column:
    """Leave no name of a dropped patient or a renamed class in the file."""
    if not isinstance(column, Text):
        return column
    codes = column.codes[column.filled]
    if np.bincount(codes, minlength=len(column.names)).all():
        return column
    names = [column.names[code] for code in codes[distinct(codes)[1]].tolist()]
    return Text(column.coded_by(names), names)
