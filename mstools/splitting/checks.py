"""Checks that a plan leaves every fit something to learn from."""

import logging

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, listing
from mstools.core.plan import NOT_SCORED, TRAIN, Plan
from mstools.splitting.groups import class_counts
from mstools.splitting.holdouts import MORE_GROUPS

log = logging.getLogger(__name__)


def check_fits(plan: Plan, classes: Array, names: list[str]) -> None:
    lacking = np.zeros(len(names), bool)
    for repeat in (None, *range(len(plan.folds))):
        left = _training_counts(plan, classes, repeat)
        if (poor := np.count_nonzero(left, axis=1) < 2).any():
            own = left[fold := int(poor.argmax())]
            name = "the test set" if repeat is None else f"fold {plan.fold_names[fold]}"
            what = f"only the class '{names[own.argmax()]}'" if own.any() else "nothing"
            spans = f"each group must lie within one {plan.left_out}, and each class in several"
            problem = f"holding out the groups of {name} leaves {what} to train on"
            raise MsError(problem, spans if plan.left_out else MORE_GROUPS)
        lacking |= (left == 0).any(axis=0)
    if lacking.any():
        absent = listing(names[code] for code in np.flatnonzero(lacking))
        log.warning(f"some fits have no rows of {absent} to learn from, and will get those wrong")


def _training_counts(plan: Plan, classes: Array, repeat: int | None) -> Array:
    """Count the training rows of each class, for each fold of a repeat or for the final fit."""
    usable = (classes >= 0) & plan.apart_from(plan.test)
    if plan.roles is not None:
        usable &= plan.roles[-1 if repeat is None else repeat] == TRAIN
    shape = plan.units.max() + 1, classes.max() + 1
    counts = class_counts(plan.units[usable], classes[usable], shape)
    left = np.tile(counts.sum(axis=0), (1 if repeat is None else len(plan.fold_names), 1))
    if repeat is not None:
        scored = plan.folds[repeat] != NOT_SCORED
        folds, units = plan.folds[repeat][scored], plan.units[scored]
        _, first = np.unique(folds.astype(int) * len(counts) + units, return_index=True)
        np.subtract.at(left, folds[first], counts[units[first]])
    return left
