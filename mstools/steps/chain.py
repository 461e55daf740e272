"""Runs steps one after another. This is the only place where a step is fitted."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.matrix import Kept, Matrix
from mstools.core.recipe import Step
from mstools.core.roles import is_control
from mstools.core.table import Text, numbers, text
from mstools.steps import kind_of
from mstools.steps.gaps import without_gaps
from mstools.steps.interface import Kind

log = logging.getLogger(__name__)
# Functions of steps/quality.py. They add row columns and change no value, so no recipe holds them.
MEASURES = ("snr", "outliers")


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
        controls=frame.controls and _applied_to_controls(step, frame.controls),
    )


def _applied_to_controls(step: Step, controls: Frame) -> Frame | None:
    """Leave out the controls that a step declines at once, such as those of an unknown batch."""
    treated = np.ones(controls.rows.count, bool)
    noting = replace(controls, on_reject=lambda rows, _: treated.put(rows, False))
    applied = _applied(step, noting)
    return applied.subset(treated.copy()) if treated.any() else None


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
    """Return all that a fit may see. No other row gets past here.

    Blanks and QCs come along as controls, unless they belong to a group that is held out.
    """
    learning, marked = frame.subset(training), is_control(frame.obs)
    if not (controls := frame.subset(marked) if marked.any() else frame.controls):
        return learning
    groups = text(frame.obs, "group")
    held = set(groups[frame.labels.filled].present()) - set(groups[training].present())
    controls = controls.subset(text(controls.obs, "group").coded_by(sorted(held)) < 0)
    return replace(learning, controls=controls if controls.rows.count else None)


def extended(matrix: Matrix, new: Sequence[Step] = ()) -> Matrix:
    """Add steps, and refit all learned ones on the rows that a final model may see."""
    for number, step in enumerate(new):
        if step.name in MEASURES or kind_of(step.name).pools:
            before = extended(matrix, new[:number]) if number else matrix
            return extended(_rows_changed(before, step), new[number + 1 :])
    steps, done = [*matrix.recipe.steps, *new], matrix.restart().step
    _check(matrix, steps, done)
    start = next((n for n in range(done, len(steps)) if kind_of(steps[n].name).fit), len(steps))
    frame, kept = matrix.restart_frame(), None
    steps[done:start] = fit_steps(steps[done:start], frame)
    frame = apply_steps(steps[done:start], frame)
    rows = frame.rows
    if start < len(steps):
        if not (training := matrix.training_rows()).any():
            raise MsError("it has only blanks and QCs to learn from", "add samples")
        kept = Kept(rows, start)
        steps[start:] = fit_steps(steps[start:], learning_from(frame, training))
        frame = apply_steps(steps[start:], frame)
        rows = frame.rows.compacted()
    recipe = replace(matrix.recipe, steps=tuple(steps))
    return replace(matrix, rows=rows, positions=frame.positions, recipe=recipe, kept=kept)


def _check(matrix: Matrix, steps: Sequence[Step], start: int) -> None:
    for number, step in enumerate(steps[start:], start):
        if check := kind_of(step.name).check:
            check(matrix.obs, steps[:number], step.params)


def _rows_changed(matrix: Matrix, step: Step) -> Matrix:
    """Measure or merge rows. That is done once, so nothing learned may have shaped them."""
    if learned := [own for own in matrix.recipe.steps if kind_of(own.name).fit]:
        raise MsError(
            f"--{step.name} cannot follow the learned step '{learned[0]}'",
            f"put --{step.name} before it",
        )
    if step.name in MEASURES or not (pools := kind_of(step.name).pools):
        return _measured(matrix, step)
    earlier, before = matrix.recipe.steps, matrix.restart_frame()
    _check(matrix, (*earlier, step), len(earlier))
    after = _applied(step, before)
    # A merged row has one digest, so the recipe remembers which spectra that stands for.
    pooled = numbers(after.obs, "digest")[pools(before, step.params)]
    step = replace(step, state={"members": numbers(before.obs, "digest"), "pooled": pooled})
    if matrix.plan:
        log.warning("rows changed, so the plan is dropped; run ms-split again")
    recipe = replace(matrix.recipe, steps=(*earlier, step))
    return replace(matrix, rows=after.rows, obs=after.obs, recipe=recipe, plan=None)


def _measured(matrix: Matrix, step: Step) -> Matrix:
    from mstools.steps import quality

    measured = getattr(quality, step.name)(matrix.restart_frame(), step.params)
    own = {name: matrix.obs.get(name) for name in measured}
    given = {f"{name}_given": cells for name, cells in own.items() if isinstance(cells, Text)}
    return replace(matrix, obs=matrix.obs | given | measured)


def shrunk(matrix: Matrix) -> Matrix:
    """Drop the kept input, and remember which rows the steps have seen."""
    if not matrix.kept:
        return matrix
    seen = matrix.fitted_on() | matrix.training_rows()
    return replace(matrix, kept=None, obs=matrix.obs | {"fitted_on": seen})


def frozen_steps(matrix: Matrix) -> list[Step]:
    """Return the learned steps whose input --shrink dropped."""
    return [s for s in matrix.recipe.steps[: matrix.restart().step] if kind_of(s.name).fit]


def check_unseen(matrix: Matrix) -> None:
    """Refuse a plan that scores a group which shaped a step that cannot be refitted."""
    plan = matrix.plan
    if plan is None:
        return
    scored = plan.test | (plan.folds >= 0).any(axis=0)
    if (matrix.fitted_on() & ~plan.apart_from(scored)).any():
        if matrix.recipe.embedding:
            raise MsError(
                "the network that made these embeddings learned from groups to be scored",
                "score only the others, as with ms-split --test-where fitted_on=0",
            )
        raise MsError(
            "its features were chosen on the rows to be scored, and --shrink dropped the data "
            "needed to choose them again",
            "leave out --shrink, or run ms-split --test before ms-select --shrink",
        )
