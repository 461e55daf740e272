"""Runs steps one after another. This is the only place where a step is fitted."""

from collections.abc import Sequence
from dataclasses import replace

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.matrix import Kept, Matrix
from mstools.core.recipe import Step
from mstools.steps import kind_of
from mstools.steps.gaps import without_gaps
from mstools.steps.interface import Kind


def apply_steps(steps: Sequence[Step], frame: Frame) -> Frame:
    for step in steps:
        frame = _applied(step, frame)
    return frame


def _as_needed(kind: Kind, frame: Frame) -> Frame:
    rows = frame.rows if kind.gaps or not frame.gaps else without_gaps(frame.rows)
    return replace(frame, rows=rows.densified() if kind.dense else rows)


def _applied(step: Step, frame: Frame) -> Frame:
    kind = kind_of(step.name)
    return replace(
        kind.apply(_as_needed(kind, frame), step),
        positions=step.positions_after(frame.positions),
        controls=frame.controls and _applied(step, frame.controls),
    )


def fit_steps(steps: Sequence[Step], frame: Frame) -> list[Step]:
    """Work out each step's state afresh. For learned ones, `frame` must hold training rows only."""
    fitted = []
    for step in steps:
        kind = kind_of(step.name)
        if kind.fit:
            step = replace(step, state=kind.fit(_as_needed(kind, frame), step.params))
        elif kind.prepare:
            step = replace(step, state=kind.prepare(frame.positions, step.params))
        fitted.append(step)
        frame = _applied(step, frame)
    return fitted


def learning_from(frame: Frame, training: Array) -> Frame:
    """Return all that a fit may see. No other row gets past here."""
    return frame.subset(training)


def extended(matrix: Matrix, new: Sequence[Step] = ()) -> Matrix:
    """Add steps, and refit all learned ones on the rows that a final model may see."""
    steps, done = [*matrix.recipe.steps, *new], matrix.restart().step
    start = next((n for n in range(done, len(steps)) if kind_of(steps[n].name).fit), len(steps))
    frame, kept = matrix.restart_frame(), None
    steps[done:start] = fit_steps(steps[done:start], frame)
    frame = apply_steps(steps[done:start], frame)
    rows = frame.rows
    if start < len(steps):
        kept = Kept(rows, start)
        steps[start:] = fit_steps(steps[start:], learning_from(frame, matrix.training_rows()))
        frame = apply_steps(steps[start:], frame)
        rows = frame.rows.compacted()
    recipe = replace(matrix.recipe, steps=tuple(steps))
    return replace(matrix, rows=rows, positions=frame.positions, recipe=recipe, kept=kept)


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
