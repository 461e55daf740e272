"""Runs steps one after another. This is the only place where a step is fitted."""

from collections.abc import Sequence
from dataclasses import replace

from mstools.core.errors import MsError
from mstools.core.matrix import Kept, Matrix
from mstools.core.recipe import Step
from mstools.core.rows import Rows
from mstools.core.table import Text
from mstools.steps import kind_of
from mstools.steps.gaps import without_gaps


def apply_steps(steps: Sequence[Step], rows: Rows) -> Rows:
    for step in steps:
        rows = _applied(step, rows)
    return rows


def _applied(step: Step, rows: Rows) -> Rows:
    kind = kind_of(step.name)
    width = len(step.state["columns"]) if "columns" in step.state else None
    rows = rows if kind.keeps_zeros else rows.densified()
    return rows.map(lambda block: kind.apply(block, step.state), width)


def fit_steps(steps: Sequence[Step], rows: Rows, labels: Text) -> list[Step]:
    """Fit each learned step afresh on `rows`, which must hold training rows only."""
    fitted = []
    for step in steps:
        fit = kind_of(step.name).fit
        whole = rows if step.name == "impute" else without_gaps(rows)
        fitted.append(replace(step, state=fit(whole, labels, step.params)) if fit else step)
        rows = _applied(fitted[-1], rows)
    return fitted


def extended(matrix: Matrix, new: Sequence[Step] = ()) -> Matrix:
    """Add steps, and refit all learned ones on the rows that a final model may see."""
    steps, kept = [*matrix.recipe.steps, *new], matrix.restart()
    learned = (n for n in range(kept.step, len(steps)) if kind_of(steps[n].name).fit)
    start = next(learned, len(steps))
    rows = apply_steps(steps[kept.step : start], kept.rows)
    if start == len(steps):
        return replace(matrix, rows=rows, recipe=replace(matrix.recipe, steps=tuple(steps)))
    training = matrix.training_rows()
    steps[start:] = fit_steps(steps[start:], rows.subset(training), matrix.labels[training])
    recipe = replace(matrix.recipe, steps=tuple(steps))
    return replace(
        matrix,
        rows=apply_steps(steps[start:], rows).compacted(),
        positions=recipe.grid.centres()[recipe.columns()],
        recipe=recipe,
        kept=Kept(rows, start),
    )


def shrunk(matrix: Matrix) -> Matrix:
    """Drop the kept input, and remember which rows the steps have seen."""
    seen = matrix.fitted_on() | matrix.training_rows()
    return replace(matrix, kept=None, obs=matrix.obs | {"fitted_on": seen})


def check_unseen(matrix: Matrix) -> None:
    """Refuse a plan that scores a group which shaped a step that cannot be refitted."""
    plan = matrix.plan
    if plan is None:
        return
    scored = plan.test | (plan.folds >= 0).any(axis=0)
    if (matrix.fitted_on() & ~plan.apart_from(scored)).any():
        raise MsError(
            "its features were chosen on the rows to be scored, and --shrink dropped the data "
            "needed to choose them again",
            "leave out --shrink, or run ms-split --test before ms-select --shrink",
        )
