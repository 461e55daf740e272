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
from mstools.core.search import Search, Tuning
from mstools.splitting.groups import units_of
from mstools.training.fits import Fit, Method, Runtime, fit
from mstools.training.train import Study, carry_out, study_of
from mstools.training.tuning.space import Space, space_of
from mstools.training.tuning.strategies import STRATEGIES
from mstools.training.tuning.trials import UNIT, Trials

log = logging.getLogger(__name__)


@record
class Tuner:
    space: Space
    search: Search
    classes: list[str]  # of all rows, so also one that only a validation group has

    def untried(self, method: Method, training: Frame, validation: Frame | None) -> Trials:
        return Trials(self.space, self.search, self.classes, method, training, validation)

    def searched(self, method: Method, training: Frame, validation: Frame | None) -> Trials:
        trials, random = (
            self.untried(method, training, validation),
            np.random.default_rng(method.seed),
        )
        STRATEGIES[self.search.method](self.space, self.search, trials.score, random)
        return trials

    def __call__(self, method: Method, training: Frame, validation: Frame | None) -> Fit:
        trials = self.searched(method, training, validation)
        choice = trials.best()
        fitted = fit(self.space.applied(method, choice.settings), training, validation)
        return replace(fitted, trials=tuple(trials.tried.values()), choice=choice)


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
    frame = replace(study.frame, obs=study.frame.obs | {UNIT: units})
    return replace(study, frame=frame), Tuner(space, search, classes)


def tune(matrix: Matrix, study: Study, tuner: Tuner, workers: Workers) -> Bundle:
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
