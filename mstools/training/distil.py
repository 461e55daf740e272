"""Distillation: a quick model learns a slow one's calls, on any spectra."""

import logging
from dataclasses import field, replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle, Validation
from mstools.core.compute import Compute
from mstools.core.errors import MsError, listing
from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.plan import NOT_SCORED, Plan
from mstools.core.recipe import Binning, Params, Recipe
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.core.table import Table, distinct, take, text
from mstools.models.answers import make_probe
from mstools.prediction.answers import Predictor
from mstools.prediction.seen import joined, remembered
from mstools.prediction.strangers import strangers_beside
from mstools.splitting.groups import Strata, units_of
from mstools.training.fits import Runtime
from mstools.training.train import train

log = logging.getLogger(__name__)
_FOLDS = 5


@record
class _Teacher(Predictor):
    """Keeps the rows as its steps leave them, which is how the student will get them."""

    features: list[Rows] = field(default_factory=list)

    def of_features(self, features: Rows) -> Table:
        self.features.append(features)
        return super().of_features(features)


def distil(
    matrix: Matrix,
    bundle: Bundle,
    chosen: tuple[str, Params, int],
    workers: Workers,
    runtime: Runtime,
) -> Bundle:
    """`bundle` is the teacher, and `chosen` the student's model, its params and the seed."""
    compute = Compute(runtime.device, threads=workers.jobs)
    teacher = _Teacher(replace(bundle, gate=None), compute=compute)
    answers = teacher.of_matrix(_untested(matrix))
    calls, rows = text(answers, "prediction"), teacher.features[0]
    if len(called := calls.present()) < 2:
        found = f"every row {called[0]}" if called else "no row anything"
        raise MsError(f"the teacher calls {found}", "give spectra of all its classes")
    if absent := sorted(set(bundle.model.classes) - set(called)):
        log.warning(f"the teacher calls no row {listing(absent)}, so the student never will")
    # The folds measure agreement and not accuracy, so the teacher may have seen their rows.
    obs = {key: answers[key] for key in matrix.obs if key in answers and key != "fitted_on"}
    plan, held_out = _folds(units_of(obs), codes := calls.coded_by(called), chosen[2])
    bare = Recipe(Binning(), Grid("kept", count=rows.width, points=np.arange(float(rows.width))))
    lessons = Matrix(rows, obs | {"label": calls}, bare.positions(), bare, plan=plan)
    student = train(lessons, *chosen, workers, replace(runtime, guarded=False))
    codes = codes[calls.filled]
    same = student.validation.cv[0, calls.filled].argmax(axis=1) == codes
    account = {
        "model": bundle.model.name,
        "agreement": float(same.mean()),
        "balanced_agreement": float((np.bincount(codes, same) / np.bincount(codes)).mean()),
        "held_out": held_out,
        "rows": len(same),
    }
    earlier = joined(teacher.memory, remembered(obs, calls.filled))
    known = Validation(lessons.obs, calls.filled, None, earlier=earlier)
    probe = make_probe(bundle.recipe, student.model, student.probe["features"], compute)
    taught = Bundle(bundle.recipe, student.model, probe, known, matrix.history, teacher=account)
    return replace(taught, importances=student.importances, gate=bundle.gate)


def _untested(matrix: Matrix) -> Matrix:
    """Keep the rows that the plan gives to a final fit."""
    if not (plan := matrix.plan):
        return matrix
    rows, kept = plan.given(None) & ~strangers_beside(matrix.obs, plan.test), matrix.restart()
    return replace(
        matrix,
        rows=matrix.rows.subset(rows),
        obs=take(matrix.obs, rows),
        kept=replace(kept, rows=kept.rows.subset(rows)),
        plan=None,
    )


def _folds(groups: Array, classes: Array, seed: int) -> tuple[Plan, str]:
    """Hold out groups or else, as for a single slide, rows. Say which."""
    called = classes >= 0
    for held_out, units in (("groups", groups), ("rows", np.arange(len(classes)))):
        count = min(len(distinct(units[called])[1]), _FOLDS)
        dealt = Strata.of(units[called], classes[called]).folds(count, np.random.default_rng(seed))
        folds = np.full(len(classes), NOT_SCORED)
        folds[called] = dealt[units[called]]
        if all(len(np.unique(classes[called & (folds != n)])) > 1 for n in range(count)):
            names = [str(n + 1) for n in range(count)]
            return Plan("", units, np.zeros_like(called), folds[None], names), held_out
    raise MsError("the teacher calls all rows but one alike", "give more spectra of each class")
