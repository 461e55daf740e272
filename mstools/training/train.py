"""Fits the final model, and one model per fold from which the held-out predictions come."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle, Validation
from mstools.core.errors import MsError, counted
from mstools.core.frame import Frame
from mstools.core.held import loaded
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.plan import VALIDATION, Plan
from mstools.core.recipe import Params
from mstools.core.record import record
from mstools.models.answers import make_probe
from mstools.splitting.plans import classes_of
from mstools.steps.chain import check_unseen, learning_from
from mstools.training.fits import Fit, Method, filled_columns, fit

log = logging.getLogger(__name__)
# A fit holds its features as float64, and libraries make a working copy or two.
FIT_BYTES_PER_VALUE = 24


Fitter = Callable[[Method, Frame, Frame | None], Fit]  # with training and validation rows


@record
class _Study:
    frame: Frame  # as it was before the first step that can be refitted
    plan: Plan | None
    classes: list[str]
    method: Method
    fitter: Fitter


def train(
    matrix: Matrix, model: str, params: Params, seed: int, workers: Workers, fitter: Fitter = fit
) -> Bundle:
    """`fitter` may do more than `fit`, such as tuning, but only with the rows that it is given."""
    labels, plan, done = matrix.labels, matrix.plan, matrix.restart().step
    training = matrix.training_rows()
    classes = classes_of(labels[training])
    check_unseen(matrix)
    if not plan and (unlabelled := int((~labels.filled).sum())):
        log.warning(f"leaving out {counted(unlabelled, 'row')} with no label")
    folds = list(plan.each_fold()) if plan else []
    log.info(f"fitting {model}: the final model and {counted(len(folds), 'fold')}")
    frame, steps = matrix.restart_frame(), matrix.recipe.steps
    frame = replace(frame, rows=loaded(frame.rows))
    width = min(len(filled_columns(frame.rows)), matrix.rows.width)
    jobs = min(workers.jobs, _fits_in_memory(int(training.sum()), width))
    threads = max(workers.jobs // (len(folds) + 1), 1)
    study = _Study(frame, plan, classes, Method(steps[done:], model, params, seed, threads), fitter)

    results = iter(replace(workers, jobs=jobs).map(_run, study, [None, *folds], "fitting"))
    final = next(results)
    assert isinstance(final, Fit)
    cv = np.full((len(plan.folds) if plan else 0, len(labels), len(classes)), np.nan)
    tested = plan.test if plan else np.zeros(len(labels), bool)
    fold_tests = np.zeros((len(folds), int(tested.sum()), len(classes)))
    for answers, fold, fold_test in zip(results, folds, fold_tests, strict=True):
        assert plan and not isinstance(answers, Fit)
        cv[fold[0], plan.scored(fold)], fold_test[:] = answers
    test = final.answers(frame.subset(tested), classes)

    recipe = replace(matrix.recipe, steps=(*steps[:done], *final.steps))
    probe = make_probe(recipe, final.model, final.made_up)
    seen = training | matrix.fitted_on() | (plan.given(None, VALIDATION) if plan else False)
    validation = Validation(matrix.obs, seen, plan, cv, test, fold_tests)
    return Bundle(recipe, final.model, probe, validation, matrix.history)


def _run(study: _Study, fold: tuple[int, int] | None) -> Fit | tuple[Array, Array]:
    """Return the final fit or, for a repeat's fold, its answers for the fold and the test set."""
    frame, plan = study.frame, study.plan
    training, validation = frame.labels.filled, None
    if plan:
        training &= plan.given(fold)
        if (held := plan.given(fold, VALIDATION)).any():
            validation = frame.subset(held)
    fitted = study.fitter(study.method, learning_from(frame, training), validation)
    if plan is None or fold is None:
        return fitted
    scored, test = frame.subset(plan.scored(fold)), frame.subset(plan.test)
    return fitted.answers(scored, study.classes), fitted.answers(test, study.classes)


def _fits_in_memory(count: int, width: int) -> int:
    """Return how many fits may run at once, where the system tells its memory."""
    if not hasattr(os, "sysconf"):
        return os.cpu_count() or 1
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if 8 * count * width > memory:
        raise MsError(
            f"{count:,} rows of {width:,} features do not fit in memory",
            "use wider bins, or keep fewer features with ms-select",
        )
    return max(memory // (FIT_BYTES_PER_VALUE * count * width + 1), 1)
