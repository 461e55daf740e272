"""The predictions that a bundle made for its held-out rows."""

from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle
from mstools.core.errors import MsError
from mstools.core.matrix import UNSHOWN
from mstools.core.plan import NOT_SCORED, Plan
from mstools.core.table import Table, Text, distinct, join, take, text
from mstools.evaluation.identity import group_numbers
from mstools.evaluation.predictions import (
    FOLD_TEST,
    Predictions,
    answer_columns,
    fold_name,
    with_all_labels,
)
from mstools.models import need_classes

# A sheet's columns of these names would be misread in a table of predictions.
_NOT_LISTED = ("set", "repeat", "fold", "prediction", "status", "seen", "fitted_on", *UNSHOWN)


def plan_of(bundle: Bundle) -> Plan:
    need_classes(bundle.model)
    if bundle.teacher:
        raise MsError("it learned a teacher's calls", "score its ms-predict table for new rows")
    if bundle.validation.plan is None:
        raise MsError("it was trained with no held-out rows", "put ms-split before ms-train")
    return bundle.validation.plan


def _obs(bundle: Bundle) -> Table:
    """Groups that share a spectrum are scored as one, and so go by one name."""
    obs, (units, first) = bundle.validation.obs, distinct(plan_of(bundle).units)
    return obs | {"group": text(obs, "group")[first[units]]}


def from_bundle(bundle: Bundle) -> list[Predictions]:
    validation, plan, everyone = bundle.validation, plan_of(bundle), _obs(bundle)
    scored, labels = (plan.folds != NOT_SCORED).any(axis=0), text(validation.obs, "label")
    classes = with_all_labels(bundle.model.classes, labels[scored | plan.test])

    def held(name: str, rows: Array, values: Array, folds: Array, names: list[str]) -> Predictions:
        values = np.pad(values, ((0, 0), (0, 0), (0, len(classes) - values.shape[2])))
        obs = take(everyone, rows)
        codes, groups = labels[rows].coded_by(classes), group_numbers(obs)
        folds = np.broadcast_to(folds, values.shape[:2])
        return Predictions(
            name, classes, codes, groups, values, values.argmax(axis=2), folds, names, obs
        )

    sets = []
    if scored.any():
        values, folds = validation.cv[:, scored], plan.folds[:, scored]
        sets.append(held("cv", scored, values, folds, plan.fold_names))
    if plan.test.any():
        sets.append(held("test", plan.test, validation.test[None], np.zeros(1, int), []))
        if each := list(plan.each_fold()):
            names = [fold_name(repeat, plan.fold_names[n], len(plan.folds)) for repeat, n in each]
            folds = np.arange(len(each))[:, None]
            models = held(FOLD_TEST, plan.test, validation.fold_tests, folds, names)
            sets[-1] = replace(sets[-1], fold_models=models)
    return sets


def held_out_table(bundle: Bundle) -> Table:
    """List what each row was called while it was held out."""
    validation, plan = bundle.validation, plan_of(bundle)
    obs = {
        name: column
        for name, column in _obs(bundle).items()
        if name.lower() not in _NOT_LISTED and not name.startswith("p_")
    }

    def lines(name: str, repeat: int, folds: Array, rows: Array, values: Array) -> Table:
        table: Table = {
            "set": Text.repeat(name, len(values)),
            "repeat": np.full(len(values), repeat + 1),
            "fold": Text(np.broadcast_to(folds, len(values)), plan.fold_names),
        }
        return table | take(obs, rows) | answer_columns(bundle.model.classes, values)

    tables = []
    for repeat, folds in enumerate(plan.folds):
        rows = folds != NOT_SCORED
        tables.append(lines("cv", repeat, folds[rows], rows, validation.cv[repeat, rows]))
    if plan.test.any():
        tables.append(lines("test", 0, np.array(NOT_SCORED), plan.test, validation.test))
        for (repeat, fold), values in zip(plan.each_fold(), validation.fold_tests, strict=True):
            tables.append(lines(FOLD_TEST, repeat, np.array(fold), plan.test, values))
    return join(tables)
