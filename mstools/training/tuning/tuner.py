"""Tuning as a fitter: each fit searches on its own rows, so the plan's score is nested."""

import logging
from dataclasses import replace

import numpy as np

from mstools.core.bundle import Bundle
from mstools.core.errors import MsError, counted, listing
from mstools.core.frame import Frame
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.recipe import Params
from mstools.core.record import record
from mstools.core.search import Search, Trial, Tuning
from mstools.core.table import numbers
from mstools.splitting.groups import units_of
from mstools.training.fits import Fit, Method, Runtime, fit
from mstools.training.train import Study, carry_out, study_of
from mstools.training.tuning.space import Space, space_of
from mstools.training.tuning.spreading import Searches
from mstools.training.tuning.strategies import STRATEGIES, Proposals, follow
from mstools.training.tuning.trials import UNIT, Trials

log = logging.getLogger(__name__)
ROW = "\0row"  # the column that numbers the rows
Found = tuple[tuple[Trial, ...], Trial]  # a search's trials, and the best


@record
class Tuner:
    space: Space
    search: Search
    classes: list[str]  # of all rows, so also one that only a validation group has
    # Searches that a cluster has already made, by the rows that they were made on.
    ready: dict[bytes, Found] | None = None

    def untried(self, method: Method, training: Frame, validation: Frame | None) -> Trials:
        return Trials(self.space, self.search, self.classes, method, training, validation)

    def proposals(self, method: Method) -> Proposals:
        random = np.random.default_rng(method.seed)
        return STRATEGIES[self.search.method](self.space, self.search, random)

    def searched(self, method: Method, training: Frame, validation: Frame | None) -> Trials:
        trials = self.untried(method, training, validation)
        follow(self.proposals(method), trials.score)
        return trials

    def __call__(self, method: Method, training: Frame, validation: Frame | None) -> Fit:
        found = self.ready and self.ready.get(_rows_of(training, validation))
        tried, choice = found or _found(self.searched(method, training, validation))
        fitted = fit(self.space.applied(method, choice.settings), training, validation)
        return replace(fitted, trials=tried, choice=choice)


def _found(trials: Trials) -> Found:
    return tuple(trials.tried.values()), trials.best()


def _rows_of(training: Frame, validation: Frame | None) -> bytes:
    rows = numbers(training.obs, ROW).tobytes()
    return rows + (~numbers(validation.obs, ROW)).tobytes() if validation else rows


def set_up(
    matrix: Matrix,
    model: str,
    params: Params,
    seed: int,
    workers: Workers,
    search: Search,
    runtime: Runtime | None = None,
) -> tuple[Study, Tuner]:
    space, classes = space_of(search.space, matrix, model), matrix.labels.present()
    study = study_of(matrix, model, params, seed, workers, runtime)
    if search.positive is None and len(classes) == 2:
        search = replace(search, positive=classes[1])
    if search.positive not in (None, *classes):
        raise MsError(
            f"there is no class '{search.positive}'", f"give --positive one of {listing(classes)}"
        )
    units = matrix.plan.units if matrix.plan else units_of(matrix.obs)
    frame = replace(study.frame, obs=study.frame.obs | {UNIT: units, ROW: np.arange(len(units))})
    return replace(study, frame=frame), Tuner(space, search, classes)


def tune(matrix: Matrix, study: Study, tuner: Tuner, workers: Workers) -> Bundle:
    folds = [None, *study.folds]
    if workers.cluster and len(folds) < workers.cluster.appetite():
        # Too few fits to keep the cluster busy, so their candidates are shared out first.
        searches = Searches(study, tuner.untried, folds, workers)
        searches.follow({fold: tuner.proposals(study.method) for fold in folds})
        ready = {
            _rows_of(*study.frames(*study.roles(fold))): _found(trials)
            for fold, trials in searches.trials.items()
        }
        tuner = replace(tuner, ready=ready)
    bundle, final, choices = carry_out(matrix, study, workers, tuner)
    made = [choice for choice in (final.choice, *choices) if choice]
    return replace(bundle, tuning=Tuning(tuner.search, list(final.trials), made))


def explain(matrix: Matrix, study: Study, tuning: Tuning) -> None:
    """Log what the final search chose, and what its scores cannot be trusted for."""
    training, validation = study.roles(None)
    settings = " ".join(f"{key}={value}" for key, value in tuning.choices[0].settings.items())
    log.info(f"chose {settings} from {counted(len(tuning.trials), 'candidate')}")
    if problems := [trial.problem for trial in tuning.trials if trial.problem]:
        log.warning(f"passed over {counted(len(problems), 'candidate')}: {problems[0]}")
    if len(matrix.labels[validation].present()) == 1:
        log.warning(
            "the validation groups hold one class, so tuning favours calling everything that"
        )
    if (matrix.fitted_on() & (validation if validation.any() else training)).any():
        log.warning(
            "--shrink fixed features that were chosen on the search's own rows: the trials' "
            "scores are too high, though a test score is not; leave it out for a better choice"
        )
