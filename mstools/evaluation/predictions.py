"""Probabilities with the rows that they are for."""

import logging

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle
from mstools.core.errors import MsError, listing
from mstools.core.plan import NOT_SCORED
from mstools.core.record import record
from mstools.core.table import Table, Text, distinct, join, take, text

log = logging.getLogger(__name__)


@record
class Predictions:
    """Labelled rows that a model did not learn from."""

    set: str
    classes: list[str]
    labels: Array  # places in `classes`
    groups: Array
    probabilities: Array  # repeats x rows x classes
    calls: Array  # repeats x rows
    ranked: bool = True  # false if the probabilities only stand for the calls
    answered: float | None = None


def pooled(values: Array, pools: Array) -> Array:
    """Average the rows of each pool; pools are numbered from 0."""
    sums = np.column_stack([np.bincount(pools, column) for column in values.T])
    means: Array = sums / np.bincount(pools)[:, None]
    return means


def by_group(rows: Predictions) -> Predictions:
    """Give one answer per group and label, from the mean probabilities."""
    pools, first = distinct(rows.groups, rows.labels)
    means = np.array([pooled(repeat, pools) for repeat in rows.probabilities])
    alone = np.bincount(pools) == 1
    calls = np.where(alone, rows.calls[:, first], means.argmax(axis=2))
    return Predictions(
        rows.set, rows.classes, rows.labels[first], rows.groups[first], means, calls, rows.ranked
    )


def _held_out(bundle: Bundle) -> list[tuple[str, Array, Array]]:
    validation, plan = bundle.validation, bundle.validation.plan
    if plan is None:
        raise MsError("it was trained with no held-out rows", "put ms-split before ms-train")
    scored = (plan.folds != NOT_SCORED).any(axis=0)
    sets = [("cv", scored, validation.cv[:, scored]), ("test", plan.test, validation.test[None])]
    return [(name, rows, answers) for name, rows, answers in sets if rows.any()]


def from_bundle(bundle: Bundle) -> list[Predictions]:
    sets, validation = [], bundle.validation
    for name, rows, answers in _held_out(bundle):
        assert validation.plan
        labels = text(validation.obs, "label")[rows]
        sets.append(coded(name, bundle.model.classes, labels, validation.plan.units[rows], answers))
    return sets


def held_out_table(bundle: Bundle) -> Table:
    """List what each row was called while it was held out."""
    tables, classes, plan = [], bundle.model.classes, bundle.validation.plan
    for name, rows, answers in _held_out(bundle):
        assert plan
        obs = take(bundle.validation.obs, rows)
        for repeat, values in enumerate(answers):
            folds = plan.folds[repeat, rows] if name == "cv" else np.full(len(values), NOT_SCORED)
            table: Table = {
                "set": Text.repeat(name, len(values)),
                "repeat": np.full(len(values), repeat + 1),
                "fold": Text(folds, plan.fold_names),
            }
            table |= {
                key: obs[key]
                for key in ("file", "spectrum", "x", "y", "group", "label")
                if key in obs
            }
            tables.append(table | answer_columns(classes, values))
    return join(tables)


def answer_columns(classes: list[str], values: Array) -> Table:
    columns: Table = {"prediction": Text(values.argmax(axis=1), classes)}
    return columns | {f"p_{name}": values[:, code] for code, name in enumerate(classes)}


def coded(
    name: str, classes: list[str], labels: Text, groups: Array, answers: Array
) -> Predictions:
    """A label that the model does not know is a class that it always gets wrong."""
    unknown = [label for label in labels.present() if label not in classes]
    if unknown:
        log.warning(f"the model has no class {listing(unknown)}; those rows count as wrong")
    answers = np.pad(answers, ((0, 0), (0, 0), (0, len(unknown))))
    classes = classes + unknown
    groups, _ = distinct(groups)
    return Predictions(
        name, classes, labels.coded_by(classes), groups, answers, answers.argmax(axis=2)
    )
