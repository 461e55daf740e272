"""Distillation: a quick model learns a slow one's calls, on any spectra."""

import logging
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle
from mstools.core.compute import Compute
from mstools.core.errors import MsError, listing
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.plan import NOT_SCORED, Plan
from mstools.core.recipe import Params
from mstools.core.table import Text, distinct, text
from mstools.prediction.answers import Predictor
from mstools.prediction.recipes import conformed
from mstools.prediction.seen import memory_of
from mstools.splitting.groups import Strata, units_of
from mstools.training.fits import Runtime
from mstools.training.train import train

log = logging.getLogger(__name__)
_FOLDS = 5


def distil(
    matrix: Matrix,
    teacher: Bundle,
    chosen: tuple[str, Params, int],
    workers: Workers,
    runtime: Runtime,
) -> Bundle:
    """`chosen` is the student's model, its params and the seed."""
    if not teacher.model.classes:
        raise MsError("the teacher is only pretrained", "first give it to ms-train --init")
    own, plan = conformed(matrix, teacher), matrix.plan
    compute = Compute(runtime.device, threads=workers.jobs)
    calls = text(Predictor(teacher, compute=compute).of_matrix(matrix), "prediction")
    if plan:
        calls = Text(np.where(plan.apart_from(plan.test), calls.codes, -1), calls.names)
    if len(called := calls.present()) < 2:
        found = f"every row {called[0]}" if called else "no row anything"
        raise MsError(f"the teacher calls {found}", "give spectra of all its classes")
    if absent := sorted(set(teacher.model.classes) - set(called)):
        log.warning(f"the teacher calls no row {listing(absent)}, so the student never will")
    plan, held_out = _folds(units_of(own.obs), calls.coded_by(called), chosen[2])
    # The folds measure agreement and not accuracy, so the teacher may have seen their rows.
    obs = {key: cells for key, cells in own.obs.items() if key != "fitted_on"} | {"label": calls}
    bundle = train(replace(own, obs=obs, plan=plan), *chosen, workers, runtime)
    codes = calls.coded_by(called)[calls.filled]
    same = bundle.validation.cv[0, calls.filled].argmax(axis=1) == codes
    account = {
        "model": teacher.model.name,
        "agreement": float(same.mean()),
        "balanced_agreement": float((np.bincount(codes, same) / np.bincount(codes)).mean()),
        "held_out": held_out,
        "rows": len(same),
    }
    nothing = np.zeros((0, 0, 0))
    validation = replace(
        bundle.validation,
        obs=own.obs,
        trained_on=bundle.validation.trained_on | own.fitted_on(),
        plan=None,
        cv=nothing,
        test=nothing,
        fold_tests=nothing,
        earlier=memory_of(teacher.validation),
    )
    return replace(bundle, validation=validation, teacher=account)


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
