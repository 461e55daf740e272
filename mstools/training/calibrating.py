"""Finds held-out answers on which to calibrate the final model. No test row is among them."""

import logging
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array, among
from mstools.core.bundle import Calibration
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.parallel import Workers
from mstools.core.recipe import Params
from mstools.models import NETWORKS
from mstools.models.calibration import fit_calibration
from mstools.splitting.groups import Strata, units_of
from mstools.steps.chain import learning_from
from mstools.training.fits import Fit, Method, fit, unlogged

log = logging.getLogger(__name__)
_INNER_FOLDS = 3
# With more rows than this, one inner fit gives answers enough.
_FEW_ROWS = 3000


def answers_without_folds(
    frame: Frame,
    roles: tuple[Array, Array],
    unusable: Array,
    method: Method,
    final: Fit,
    workers: Workers,
) -> Array:
    """`roles` marks the training and validation rows; `unusable` ones shaped a frozen step."""
    (training, held), classes = roles, final.model.classes
    values = np.full((1, len(training), len(classes)), np.nan)
    if method.model in NETWORKS and not held.any() and method.params["validation"]:
        from mstools.training.networks.fit import set_aside

        held, labels = training.copy(), frame.labels[training].coded_by(classes)
        held[training] = set_aside(frame.subset(training), labels, method)
    if method.model in NETWORKS or (held & ~unusable).any():
        held = held & ~unusable
        values[0, held] = final.answers(frame.subset(held), classes, method.compute)
        return values
    folds = _inner_folds(frame, training, unusable, method.seed)
    method = replace(method, threads=max(method.threads // max(len(folds), 1), 1))
    answers = workers.map(_inner_answers, (frame, training, method, classes), folds, "calibrating")
    for rows, own in zip(folds, answers, strict=True):
        values[0, rows] = own
    return values


def _inner_folds(frame: Frame, training: Array, unusable: Array, seed: int) -> list[Array]:
    """Mark the rows that each inner fit leaves out."""
    units, held = units_of(frame.obs), []
    strata = Strata.of(units[training], frame.labels.codes[training])
    folds = np.full(len(units), -1)
    folds[training] = strata.folds(_INNER_FOLDS, np.random.default_rng(seed))[units[training]]
    folds[among(units, unusable)] = -1
    for fold in range(_INNER_FOLDS):
        rest = frame.labels[training & (folds != fold)]
        if (folds == fold).any() and len(rest.present()) > 1:
            held.append(folds == fold)
    return held if training.sum() <= _FEW_ROWS else held[:1]


def _inner_answers(job: tuple[Frame, Array, Method, list[str]], held: Array) -> Array:
    """Return NaN if a fit on fewer rows cannot be made, as the final one still can."""
    frame, training, method, classes = job
    try:
        with unlogged():
            fitted = fit(method, learning_from(frame, training & ~held))
            answers = fitted.answers(frame.subset(held), classes, method.compute)
    except MsError:
        return np.full((int(held.sum()), len(classes)), np.nan)
    answers[untaught(frame, training & ~held)[held]] = np.nan
    return answers


def untaught(frame: Frame, training: Array) -> Array:
    """Mark the rows of classes that a fit never saw. The final model knows them."""
    return ~among(frame.labels.codes, training)


def calibration_of(
    values: Array, frame: Frame, classes: list[str], params: Params
) -> Calibration | None:
    """`values` is repeats x rows x classes, with NaN where a row was not held out."""
    labels = frame.labels.coded_by(classes)
    repeats, rows = np.nonzero(~np.isnan(values[..., 0]) & (labels >= 0))
    if params.get("vote") == "hard":
        return None
    if len(np.unique(labels[rows])) < 2:
        log.warning("no groups can be held out to calibrate on, so do not trust the probabilities")
        return None
    balanced = (
        params["class_weight"] != "none"
        or params.get("resample", "none") != "none"
        or params.get("sampling") == "weighted"
    )
    return fit_calibration(values[repeats, rows], labels[rows], units_of(frame.obs)[rows], balanced)
