"""Fits a bundle's folds again, to shuffle peaks among the groups that each holds out."""

from dataclasses import replace

from mstools.core.bundle import Bundle
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.explain.shuffling import Losses, Shuffler
from mstools.training.fits import Runtime, fit, unlogged
from mstools.training.retrain import as_trained, for_refits, settings_of
from mstools.training.train import Fitter, Fold, Study, study_of
from mstools.training.tuning.tuner import set_up


def losses_in_folds(
    bundle: Bundle, matrix: Matrix, shuffler: Shuffler, workers: Workers
) -> list[Losses]:
    """With no folds, the final fit is scored on the test rows."""
    model, workers = bundle.model, for_refits(bundle, workers)
    params, runtime = settings_of(model, Runtime())
    with unlogged():
        asked = as_trained(bundle, matrix, workers)[1], model.name, params, model.seed, workers
        fitter: Fitter
        if bundle.tuning:
            study, fitter = set_up(*asked, bundle.tuning.search, runtime)
        else:
            study, fitter = study_of(*asked, runtime), fit
        folds: list[Fold] = [*study.folds] or [None]
        workers = replace(workers, jobs=min(workers.jobs, study.workers))
        return list(workers.map(_losses, (study, fitter, shuffler), folds, "shuffling"))


def _losses(job: tuple[Study, Fitter, Shuffler], fold: Fold) -> Losses:
    study, fitter, shuffler = job
    assert study.plan
    training, validation = study.frames(*study.roles(fold))
    fitted = fitter(study.method_of(fold), training, validation)
    held = study.frame.subset(study.plan.scored(fold) & study.frame.labels.filled)
    return shuffler.of_fold(fitted.steps, fitted.model, training, held)
