"""Contrastive pretraining: once for each fit of the plan, on the rows which that fit may see."""

import logging
from dataclasses import replace

from mstools.core.arrays import Array, among
from mstools.core.bundle import Bundle, Start, Validation
from mstools.core.columns import cells_of
from mstools.core.errors import MsError, counted
from mstools.core.matrix import Matrix
from mstools.core.plan import VALIDATION
from mstools.core.recipe import Params
from mstools.core.roles import is_control
from mstools.models.answers import make_probe
from mstools.prediction.strangers import strangers_beside
from mstools.steps.chain import check_unseen
from mstools.training.fits import Runtime
from mstools.training.networks.fit import pretrain_network
from mstools.training.train import Fold, Study, network_method

log = logging.getLogger(__name__)


def pretrain(matrix: Matrix, model: str, params: Params, seed: int, runtime: Runtime) -> Bundle:
    check_unseen(matrix)
    method = network_method(matrix, model, params, seed, runtime)
    study = Study(matrix.restart_frame(), matrix.plan, [], method, 1)
    fits, starts, frozen = [], [], matrix.recipe.steps[: matrix.restart().step]
    if study.folds:
        log.info(f"pretraining for the final model and {counted(len(study.folds), 'fold')}")
    for fold in (None, *study.folds):
        training, validation = _roles(study, fold)
        if not training.any():
            raise MsError("no row is left to pretrain on", "add samples, or keep unlabelled rows")
        fit = pretrain_network(study.method_of(fold), *study.frames(training, validation))
        fits.append(fit)
        rows = training | validation | matrix.fitted_on()
        starts.append(Start([*frozen, *fit.steps], fit.model.state, rows))
    recipe = replace(matrix.recipe, steps=tuple(starts[0].steps))
    probe = make_probe(recipe, fits[0].model, fits[0].made_up, method.compute)
    accounts = [fit.model.training or {} for fit in fits[1:]]
    known = Validation(matrix.obs, starts[0].rows, matrix.plan, fold_training=accounts or None)
    return Bundle(recipe, fits[0].model, probe, known, matrix.history, starts=starts[1:])


def _roles(study: Study, fold: Fold) -> tuple[Array, Array]:
    """Mark training and validation rows. One with no label goes with its group."""
    (training, validation), obs, plan = study.roles(fold), study.frame.obs, study.plan
    labelled, params = study.frame.labels.filled, study.method.params
    if params["unlabelled"] == "skip":
        return training, validation
    others = ~labelled & ~is_control(obs)
    if not plan:
        return training | others, validation
    scored = plan.scored(fold) | plan.test
    others &= plan.given(fold) & ~strangers_beside(obs, scored)
    if fold and plan.left_out:
        others &= cells_of(obs, plan.left_out).coded_by([plan.fold_names[fold[1]]]) < 0
    held = others & among(plan.units, plan.given(fold, VALIDATION) & labelled)
    free = among(plan.units, training) | ~among(plan.units, labelled)
    return training | (others & free & ~strangers_beside(obs, validation)), validation | held
