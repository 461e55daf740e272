"""Fits the final model, and one model per fold from which the held-out predictions come."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Sparse
from mstools.core.bundle import Bundle, Calibration, Validation
from mstools.core.compute import memory_bytes, usable_cores
from mstools.core.errors import MsError, UsageError, counted
from mstools.core.frame import Frame
from mstools.core.held import Picked, loaded
from mstools.core.matrix import Matrix, unlabelled_count
from mstools.core.parallel import Workers, unseen_progress
from mstools.core.plan import VALIDATION, Plan
from mstools.core.recipe import Params, State
from mstools.core.record import record
from mstools.core.roles import is_control
from mstools.core.rows import Rows, is_bulky
from mstools.core.search import Trial
from mstools.explain.folds import importances_of
from mstools.models import NETWORKS
from mstools.models.answers import make_probe
from mstools.models.calibration import calibrated, unchanged
from mstools.splitting.plans import classes_of
from mstools.steps.chain import check_unseen, learning_from
from mstools.training.blending import Background
from mstools.training.calibrating import answers_without_folds, calibration_of, untaught
from mstools.training.fits import Fit, Method, Runtime, filled_columns, fit, import_libraries
from mstools.training.gate import fit_gate

log = logging.getLogger(__name__)
# A fit holds its features as float64, and libraries make a working copy or two.
FIT_BYTES_PER_VALUE = 24


Fitter = Callable[[Method, Frame, Frame | None], Fit]  # with training and validation rows
Fold = tuple[int, int] | None  # a repeat and its fold, or None for the final fit


@record
class Study:
    frame: Frame  # as it was before the first step that can be refitted
    plan: Plan | None
    classes: list[str]
    method: Method
    workers: int  # fits that may run at once
    methods: dict[Fold, Method] | None = None  # if they differ between fits

    @property
    def folds(self) -> list[tuple[int, int]]:
        return list(self.plan.each_fold()) if self.plan else []

    def method_of(self, fold: Fold) -> Method:
        method, title = self.methods[fold] if self.methods else self.method, "final model"
        if self.plan and fold:
            repeat = f"repeat {fold[0] + 1}, " * (len(self.plan.folds) > 1)
            title = f"{repeat}fold {fold[1] + 1} of {len(self.plan.fold_names)}"
        return replace(method, runtime=replace(method.runtime, title=title))

    def roles(self, fold: Fold) -> tuple[Array, Array]:
        """Mark a fit's training and validation rows."""
        labelled = self.frame.labels.filled
        if not self.plan:
            return labelled, np.zeros_like(labelled)
        return labelled & self.plan.given(fold), labelled & self.plan.given(fold, VALIDATION)

    def frames(self, training: Array, validation: Array) -> tuple[Frame, Frame | None]:
        held = self.frame.subset(validation) if validation.any() else None
        return learning_from(self.frame, training), held


@record
class _Scored:
    """What is kept of a fold's fit."""

    cv: Array
    test: Array
    choice: Trial | None
    training: Params | None
    importances: State


def train(
    matrix: Matrix,
    model: str,
    params: Params,
    seed: int,
    workers: Workers,
    runtime: Runtime | None = None,
) -> Bundle:
    study = study_of(matrix, model, params, seed, workers, runtime)
    return carry_out(matrix, study, workers, fit)[0]


def study_of(
    matrix: Matrix,
    model: str,
    params: Params,
    seed: int,
    workers: Workers,
    runtime: Runtime | None = None,
) -> Study:
    """Check a matrix and, unless it is bulky or the model streams it, load it."""
    labels, plan, training = matrix.labels, matrix.plan, matrix.training_rows()
    classes = classes_of(labels[training])
    check_unseen(matrix)
    if not plan and (unlabelled := unlabelled_count(matrix.obs)):
        log.warning(f"leaving out {counted(unlabelled, 'row')} with no label")
    frame, steps = matrix.restart_frame(), matrix.recipe.steps[matrix.restart().step :]
    runtime = runtime or Runtime()
    if workers.cluster:
        if runtime.checkpoints:
            remedy = "leave it out: a lost worker's fit starts again by itself"
            raise UsageError("--checkpoint does not work with --scheduler", remedy)
        workers = Workers()  # there a fit has one core, and no terminal
    if model in NETWORKS:
        runtime = replace(runtime, progress=workers.progress)
        return Study(frame, plan, classes, network_method(matrix, model, params, seed, runtime), 1)
    import_libraries(model, params)
    # Most pixels of an image have no label.
    wanted = labels.filled | is_control(matrix.obs)
    rows, count = frame.rows.subset(wanted), int(training.sum())
    if not (bulky := is_bulky(rows.count, rows.width, _stored_bytes(rows))):
        frame = replace(frame, rows=loaded(rows) if wanted.all() else Picked(frame.rows, wanted))
    width = min(len(filled_columns(frame.rows.subset(wanted))), matrix.rows.width)
    # Fits of bulky rows read them from the file in turn, and hold no more than a square.
    room = _fits_in_memory(min(count, width) if bulky else count, width)
    jobs = 1 if bulky else min(workers.jobs, room)
    fits = 1 + (len(list(plan.each_fold())) if plan else 0)
    method = Method(steps, model, params, seed, max(workers.jobs // fits, 1), max(jobs // fits, 1))
    # A lone fit runs in this process, where a search may show its own progress.
    progress = workers.progress if fits == 1 else unseen_progress
    runtime = Runtime(progress=progress, guarded=runtime.guarded, explained=runtime.explained)
    method = replace(method, runtime=runtime, background=Background.of(matrix.recipe))
    return Study(frame, plan, classes, method, jobs)


def carry_out(
    matrix: Matrix, study: Study, workers: Workers, fitter: Fitter
) -> tuple[Bundle, Fit, list[Trial | None]]:
    """Return the bundle, the final fit, and what each fold's fit chose.

    `fitter` may do more than `fit`, such as tuning, but only with the rows that it is given.
    """
    frame, plan, classes, folds = study.frame, study.plan, study.classes, study.folds
    log.info(f"fitting {study.method.model}: the final model and {counted(len(folds), 'fold')}")
    # A network shows its own progress.
    alone = study.method.model in NETWORKS and not workers.cluster
    workers = Workers() if alone else replace(workers, jobs=study.workers)
    results = iter(workers.map(_run, (study, fitter), [None, *folds], "fitting"))
    final = next(results)
    assert isinstance(final, Fit)
    runtime, compute, training = study.method.runtime, study.method.compute, study.roles(None)[0]
    gate, measures = None, State()
    if runtime.guarded:  # while the folds are still being fitted
        gate, measures = fit_gate(matrix, frame, training, final.steps, study.method.seed)
    cv = np.full((len(plan.folds) if plan else 0, frame.rows.count, len(classes)), np.nan)
    tested = plan.test if plan else np.zeros(frame.rows.count, bool)
    fold_tests, choices = np.zeros((len(folds), int(tested.sum()), len(classes))), []
    importances, trainings = [final.importances], []
    for scored, fold, fold_test in zip(results, folds, fold_tests, strict=True):
        assert plan and isinstance(scored, _Scored)
        cv[fold[0], plan.scored(fold)], fold_test[:] = scored.cv, scored.test
        choices.append(scored.choice)
        importances.append(scored.importances)
        trainings += [scored.training] if scored.training else []
    calibration = _calibration(matrix, study, final, cv, workers) if runtime.guarded else None
    test = calibrated(final.answers(frame.subset(tested), classes, compute), calibration)

    frozen = matrix.recipe.steps[: matrix.restart().step]
    recipe = replace(matrix.recipe, steps=(*frozen, *final.steps))
    probe = make_probe(recipe, final.model, final.made_up, compute)
    seen = matrix.training_rows() | matrix.fitted_on() | study.roles(None)[1]
    validation = Validation(matrix.obs, seen, plan, cv, test, fold_tests, trainings or None)
    bundle = Bundle(recipe, final.model, probe, validation, matrix.history, importances=importances)
    return replace(bundle, calibration=calibration, gate=gate, measures=measures), final, choices


def _calibration(
    matrix: Matrix, study: Study, final: Fit, cv: Array, workers: Workers
) -> Calibration | None:
    """Use the plan's folds, or else validation rows, or else inner folds."""
    frame, classes, params = study.frame, study.classes, final.model.params
    learned = final.steps or matrix.fitted_on().any()
    if not study.folds and "judges" in final.model.state and not learned:
        return unchanged(int(final.model.state["judges"][0]))
    if study.plan and study.folds:
        cv = cv.copy()
        for fold in study.folds:
            cv[fold[0], study.plan.scored(fold) & untaught(frame, study.roles(fold)[0])] = np.nan
    else:
        method = replace(study.method, steps=tuple(final.steps), params=params)
        roles = study.roles(None)
        cv = answers_without_folds(frame, roles, matrix.fitted_on(), method, final, workers)
    return calibration_of(cv, frame, classes, params)


def _run(job: tuple[Study, Fitter], fold: Fold) -> Fit | _Scored:
    study, fitter = job
    method = study.method_of(fold)
    training, validation = study.frames(*study.roles(fold))
    fitted = fitter(method, training, validation)
    scored = study.frame.subset(study.plan.scored(fold)) if study.plan and fold else None
    importances: State = {}
    if method.runtime.explained:
        importances = importances_of(fitted.steps, fitted.model, training, scored, method.compute)
    if study.plan is None or scored is None:
        return replace(fitted, importances=importances)
    cv, test = (
        fitted.answers(rows, study.classes, method.compute)
        for rows in (scored, study.frame.subset(study.plan.test))
    )
    return _Scored(cv, test, fitted.choice, fitted.model.training, importances)


def network_method(
    matrix: Matrix, model: str, params: Params, seed: int, runtime: Runtime
) -> Method:
    windows, cycles, _ = matrix.recipe.shape
    if (
        model == "resnet18"
        and windows * cycles > 1
        and matrix.rows.width != matrix.recipe.grid.count
    ):
        raise MsError("resnet18 needs the whole tensor", "leave out the steps that drop columns")
    layers = (windows, cycles) if model == "resnet18" else (1, 1)
    steps = matrix.recipe.steps[matrix.restart().step :]
    return Method(steps, model, params, seed, layers=layers, runtime=runtime)


def _stored_bytes(rows: Rows) -> int:
    """Judge by the first block."""
    block = next(iter(rows.blocks()))
    return block.values.nbytes * (1 + isinstance(block, Sparse)) * rows.count // len(block)


def _fits_in_memory(count: int, width: int) -> int:
    """Return how many fits may run at once, where the system tells its memory."""
    if not (memory := memory_bytes()):
        return usable_cores()
    if 8 * count * width > memory:
        raise MsError(
            f"{count:,} rows of {width:,} features do not fit in memory",
            "use wider bins, or keep fewer features with ms-select",
        )
    return max(memory // (FIT_BYTES_PER_VALUE * count * width + 1), 1)
