"""Fits the final model, and one model per fold from which the held-out predictions come."""

import logging
import os
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle, Fitted, Validation
from mstools.core.errors import MsError, counted
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.plan import Plan
from mstools.core.recipe import Params, Step
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.core.table import Text
from mstools.models import model_named
from mstools.models.answers import made_up_features, make_probe, probabilities
from mstools.models.interface import Problem
from mstools.splitting.plans import classes_of
from mstools.steps.chain import apply_steps, check_unseen, fit_steps
from mstools.steps.gaps import without_gaps

log = logging.getLogger(__name__)
# A fit holds its features as float64, and libraries make a working copy or two.
FIT_BYTES_PER_VALUE = 24


@record
class _Study:
    rows: Rows  # as they were before the first step that can be refitted
    steps: tuple[Step, ...]
    labels: Text
    plan: Plan | None
    model: str
    params: Params
    seed: int
    threads: int


@record
class _Fit:
    steps: list[Step]
    model: Fitted
    made_up: Array


def train(matrix: Matrix, model: str, params: Params, seed: int, workers: Workers) -> Bundle:
    labels, plan, kept = matrix.labels, matrix.plan, matrix.restart()
    training = matrix.training_rows()
    classes = classes_of(labels[training])
    check_unseen(matrix)
    if not plan and (unlabelled := int((~labels.filled).sum())):
        log.warning(f"leaving out {counted(unlabelled, 'row')} with no label")
    folds = list(plan.each_fold()) if plan else []
    log.info(f"fitting {model}: the final model and {counted(len(folds), 'fold')}")
    rows, steps = kept.rows.loaded(), matrix.recipe.steps
    width = min(len(filled_columns(rows)), matrix.rows.width)
    jobs = min(workers.jobs, _fits_in_memory(int(training.sum()), width))
    threads = max(workers.jobs // (len(folds) + 1), 1)
    study = _Study(rows, steps[kept.step :], labels, plan, model, params, seed, threads)

    results = iter(replace(workers, jobs=jobs).map(_run, study, [None, *folds], "fitting"))
    final = next(results)
    assert isinstance(final, _Fit)
    cv = np.full((len(plan.folds) if plan else 0, len(labels), len(classes)), np.nan)
    for answers, (repeat, fold) in zip(results, folds, strict=True):
        assert plan
        cv[repeat, plan.folds[repeat] == fold] = answers
    test = (
        _answers(study, final, plan.test)
        if plan and plan.test.any()
        else np.zeros((0, len(classes)))
    )

    recipe = replace(matrix.recipe, steps=(*steps[: kept.step], *final.steps))
    probe = make_probe(recipe, final.model, final.made_up)
    validation = Validation(matrix.obs, training | matrix.fitted_on(), plan, cv, test)
    return Bundle(recipe, final.model, probe, validation, matrix.history)


def _run(study: _Study, task: tuple[int, int] | None) -> _Fit | Array:
    """Return the final fit or, for a repeat and a fold, the answers for that fold."""
    plan, usable = study.plan, study.labels.filled
    if plan is None:
        return _fit(study, usable)
    usable &= plan.apart_from(plan.test)
    if task is None:
        return _fit(study, usable)
    scored = plan.folds[task[0]] == task[1]
    fit = _fit(study, usable & plan.apart_from(scored))
    # A class that this fold never saw keeps probability zero.
    classes = study.labels[usable].present()
    answers = np.zeros((int(scored.sum()), len(classes)))
    answers[:, [classes.index(name) for name in fit.model.classes]] = _answers(study, fit, scored)
    return answers


def _fit(study: _Study, training: Array) -> _Fit:
    """Learn everything from the training rows; no other row gets past the first line."""
    rows, labels = study.rows.subset(training), study.labels[training]
    steps = fit_steps(study.steps, rows, labels)
    model, classes = model_named(study.model), classes_of(labels)
    features = without_gaps(apply_steps(steps, rows))
    # Empty bins would cost memory and time, and crowd out the features that a forest draws.
    columns = filled_columns(features)
    x = features.columns(columns).array(model.dtype)
    if not np.isfinite(ends := np.array([x.min(axis=0), x.max(axis=0)])).all():
        raise MsError("the matrix holds infinite values", "make it again with ms-bin")
    if (ends[0] == ends[1]).all():
        raise MsError("all training rows are the same", "check the files and the range")
    made_up = made_up_features(x, study.seed)
    state = model.fit(Problem(x, labels.coded_by(classes), study.params, study.seed, study.threads))
    return _Fit(
        steps, Fitted(study.model, study.params, study.seed, classes, columns, state), made_up
    )


def filled_columns(rows: Rows) -> Array:
    totals = np.zeros(rows.width)
    for block in rows.blocks():
        block.map(np.abs).add_columns_to(totals)
    return np.flatnonzero(totals)


def _answers(study: _Study, fit: _Fit, scored: Array) -> Array:
    features = apply_steps(fit.steps, study.rows.subset(scored))
    return probabilities(fit.model, without_gaps(features))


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
