"""Cuts predictions into folds, or by the values of a column."""

from collections.abc import Iterator

import numpy as np

from mstools.core.arrays import Array
from mstools.core.plan import NOT_SCORED
from mstools.evaluation.predictions import Predictions, fold_name
from mstools.splitting.plans import column


def _members(codes: Array) -> Iterator[tuple[int, Array]]:
    order = np.argsort(codes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        yield int(codes[rows[0]]), rows


def by_column(rows: Predictions, name: str) -> Iterator[tuple[str, Predictions]]:
    cells = column(rows.obs, name)
    values = cells.present()
    for code, members in _members(cells.coded_by(values)):
        yield f"{name}={values[code]}", rows.part(members)


def has_folds(rows: Predictions) -> bool:
    return bool(rows.fold_models or rows.fold_names) or len(rows.folds) > 1


def folds_mix_classes(rows: Predictions) -> bool:
    """Say whether a fold's own figures mean much, as they do not with one patient of one class."""
    rows = rows.fold_models or rows
    scored = rows.scored[0]
    folds = rows.folds[0, scored]
    cells = np.bincount(folds * len(rows.classes) + rows.labels[scored])
    return bool(np.count_nonzero(cells) > np.count_nonzero(np.bincount(folds)))


def by_fold(rows: Predictions) -> Iterator[tuple[str, Predictions]]:
    """Yield what each fold's model answered: for its fold or, in a test set, for all of that."""
    named_in_full, rows = rows.fold_models is not None, rows.fold_models or rows
    for repeat, folds in enumerate(rows.folds):
        for code, members in _members(folds):
            if code == NOT_SCORED:
                continue
            if named_in_full:
                name = rows.fold_names[code]
            elif len(rows.fold_names) > 1:
                name = fold_name(repeat, rows.fold_names[code], len(rows.folds))
            else:
                name = str(repeat + 1)
            yield f"fold={name}", rows.part(members, slice(repeat, repeat + 1))
