"""Checks that several inputs answer for the same rows, and puts those in one order."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted, listing
from mstools.core.table import distinct, text
from mstools.evaluation.identity import described, row_numbers
from mstools.evaluation.predictions import Predictions

log = logging.getLogger(__name__)
_SAME_PLAN = "train all on one output of ms-split, or give --separately"
_SAME_ROWS = "give predictions for the same rows, or give --separately"


def paired(
    names: Sequence[str], inputs: Sequence[Sequence[Predictions]]
) -> list[list[Predictions]]:
    """Return the predictions of every input, for each set that they all have."""
    by_name = [{rows.set: rows for rows in sets} for sets in inputs]
    common = (name for name in by_name[0] if all(name in sets for sets in by_name))
    shared = [[sets[name] for sets in by_name] for name in common]
    if not shared and all(len(sets) == 1 for sets in inputs):
        # A table need not say that it comes from cross-validation.
        name = min(sets[0].set for sets in inputs)
        shared = [[replace(sets[0], set=name) for sets in inputs]]
    if not shared:
        held = (f"{name} has {listing(sets)}" for name, sets in zip(names, by_name, strict=True))
        raise MsError(f"the inputs share no set: {listing(held)}", _SAME_PLAN)
    return [
        [first, *map(partial(_lined_up, names[0], first), names[1:], rest)]
        for first, *rest in shared
    ]


def _lined_up(name: str, first: Predictions, other_name: str, other: Predictions) -> Predictions:
    def refusal(cause: str, remedy: str = _SAME_ROWS) -> MsError:
        return MsError(f"{name} and {other_name} do not pair: {cause}", remedy)

    own, theirs = row_numbers([first.obs, other.obs])
    if not np.array_equal(own, theirs):
        for holder, rows, alone in (
            (name, first, np.flatnonzero(~np.isin(own, theirs))),
            (other_name, other, np.flatnonzero(~np.isin(theirs, own))),
        ):
            if len(alone):
                raise refusal(
                    f"only {holder} scores {counted(len(alone), 'row')} in the set '{rows.set}', "
                    f"such as {described(rows.obs, alone[0])}"
                )
        other = other.part(np.argsort(theirs)[np.argsort(np.argsort(own))])
    labels = text(first.obs, "label")
    if (unlike := text(other.obs, "label").coded_by(labels.names) != labels.codes).any():
        row = int(unlike.argmax())
        raise refusal(
            f"the labels of {counted(int(unlike.sum()), 'row')} differ: "
            f"{described(first.obs, row)} "
            f"is '{first.classes[first.labels[row]]}' and '{other.classes[other.labels[row]]}'",
            "give both the same labels and, if the rows have no names, the same order",
        )
    if not _same_parts(first.groups, other.groups):
        raise refusal("they group the rows differently", "give both the same 'group' column")
    complete = first.scored.all() and other.scored.all()
    if not (complete or np.array_equal(first.scored, other.scored)):
        raise refusal("their repeats score different rows", _SAME_PLAN)
    return replace(other, groups=first.groups)


def _same_parts(own: Array, theirs: Array) -> bool:
    return np.array_equal(own, theirs) or np.array_equal(distinct(own)[0], distinct(theirs)[0])


def _same_folds(first: Predictions, other: Predictions) -> bool:
    first, other = first.fold_models or first, other.fold_models or other
    return len(first.folds) == len(other.folds) and all(map(_same_parts, first.folds, other.folds))


def check_folds(names: Sequence[str], each: Sequence[Predictions], needed: bool) -> None:
    for name, rows in zip(names[1:], each[1:], strict=True):
        if _same_folds(each[0], rows):
            continue
        if needed:
            raise MsError(f"{names[0]} and {name} do not pair: their folds differ", _SAME_PLAN)
        if rows.fold_names and each[0].fold_names:
            log.warning(f"{names[0]} and {name} have different folds, which blurs their difference")


def in_folds_of(first: Predictions, rows: Predictions) -> Predictions:
    """Number equal folds alike, whatever their names."""
    if rows.fold_models:
        return rows
    return replace(rows, folds=first.folds, fold_names=first.fold_names)
