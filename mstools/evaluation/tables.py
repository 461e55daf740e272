"""Reads a table of predictions, from ms-predict or from elsewhere, for scoring."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted, listing
from mstools.core.plan import NOT_SCORED
from mstools.core.roles import with_roles
from mstools.core.table import Table, Text, distinct, length, numbers, take, text
from mstools.evaluation.classes import usual_positive
from mstools.evaluation.identity import NAMING, group_numbers, row_numbers
from mstools.evaluation.predictions import (
    CALLS,
    FOLD_TEST,
    PROBABILITIES,
    SCORES,
    Predictions,
    fold_name,
    with_all_labels,
)
from mstools.readers.printed import read_columns

log = logging.getLogger(__name__)


def read_table(path: Path, scores: Sequence[str] = ()) -> Table:
    """Return the labelled rows. `scores` names the columns of numbers, other than p_CLASS."""
    table = _columns(path, {name.lower() for name in scores})
    if not scores and (spaced := _spaced(table)):
        table = {spaced.get(name, name): own for name, own in _columns(path, {*spaced}).items()}
    # Beside answers, a column of this name is the user's, and may hold anything.
    if not (scores or _has_answers(table)) and isinstance(table.get("score"), Text):
        table = _columns(path, {"score"})
    table = _only(table, text(table, "label").filled)
    if "model_digest" in table and length(table):
        table = _latest_answers(table)
    if not length(table):
        raise MsError("no row has a label", "give ms-predict a sample sheet with --samples")
    seen = text(table, "seen")
    if count := int((seen.filled & (seen.coded_by(["no"]) < 0)).sum()):
        raise MsError(
            f"the model learned from {counted(count, 'row')} of these, or from their groups",
            "score other patients, or run ms-eval on the bundle for its held-out score",
        )
    return table


def _columns(path: Path, scores: set[str]) -> Table:
    def numeric(name: str) -> bool:
        return name.lower().startswith("p_") or name.lower() in scores

    table = read_columns(
        path, "label", "give a bundle, or the output of ms-predict --samples", numeric
    )
    return with_roles({_spelled(name): column for name, column in table.items()})


def _spaced(table: Table) -> dict[str, str]:
    """Map a header such as "P Case" to its p_CLASS. One such as "p value" names no class."""
    names = {f"p {name.lower()}": f"p_{name}" for name in text(table, "label").names}
    return {given: own for given, own in names.items() if given in table and own not in table}


def _has_answers(table: Table) -> bool:
    return any(name.startswith("p_") or name == "prediction" for name in table)


def _spelled(name: str) -> str:
    return name if name.startswith("p_") else name.lower()


def _only(table: Table, rows: Array) -> Table:
    return table if rows.all() else take(table, rows)


def _latest_answers(table: Table) -> Table:
    """The listing of a state may hold several answers for one file."""
    if any(np.ptp(text(table, name).codes) for name in ("model_digest", "options")):
        raise MsError(
            "it holds the answers of several models or options",
            "keep the lines of one, by 'model_digest' and 'options'",
        )
    return _only(table, text(table, "latest").coded_by(["no"]) < 0)


def from_table(table: Table, score: str | None, positive: str | None) -> list[Predictions]:
    """`score` names a column that ranks the rows, the `positive` class highest."""
    if score or not _has_answers(table):
        kind, (classes, values) = SCORES, _scores(table, score, positive)
        table = table | {"prediction": Text.repeat("", len(values))}
    elif any(name.startswith("p_") for name in table):
        kind, (classes, values) = PROBABILITIES, _probabilities(table)
    else:
        kind, (classes, values) = CALLS, _calls(table)
    classes = with_all_labels(classes, text(table, "label"))
    if lacking := len(classes) - values.shape[1]:
        values = np.pad(values, ((0, 0), (0, lacking)))
    names, sets = text(table, "set"), {}
    usual = "cv" if len(text(table, "fold").present()) > 1 else "test"
    names = names if names.filled.all() else names.or_else(Text.repeat(usual, len(values)))
    for name in names.present():
        lines = names.coded_by([name]) == 0
        own = values if lines.all() else values[lines]
        sets[name] = _one_set(name, _only(table, lines), classes, own, kind)
    if "test" in sets and FOLD_TEST in sets:
        # With lines missing from either, they are still two sets that can each be scored.
        own, theirs = row_numbers([sets["test"].obs, sets[FOLD_TEST].obs])
        if np.array_equal(own, theirs):
            sets["test"] = replace(sets["test"], fold_models=sets.pop(FOLD_TEST))
    return list(sets.values())


def _named_classes(table: Table) -> list[str]:
    return sorted({*text(table, "label").present(), *text(table, "prediction").present()})


def _calls(table: Table) -> tuple[list[str], Array]:
    classes, calls = _named_classes(table), text(table, "prediction")
    # A row with no answer is wrong, for which there must be another class.
    if len(classes) == 1 and not calls.filled.all():
        classes.append("other")
    each = np.vstack([np.eye(len(classes)), np.full(len(classes), np.nan)])
    return classes, each[calls.coded_by(classes)]


def _probabilities(table: Table) -> tuple[list[str], Array]:
    classes = [name[2:] for name in table if name.startswith("p_")]
    columns = [_within(table, f"p_{name}", 0, 1, "probabilities from 0 to 1") for name in classes]
    if len(classes) == 1:
        if len(others := [name for name in _named_classes(table) if name not in classes]) != 1:
            raise MsError("it has only one p_CLASS column", "give one for every class")
        classes, columns = classes + others, [*columns, 1 - columns[0]]
    if unknown := [call for call in text(table, "prediction").present() if call not in classes]:
        raise MsError(f"it predicts '{unknown[0]}' but has no column p_{unknown[0]}", "add it")
    return classes, np.array(columns).T


def _scores(table: Table, score: str | None, positive: str | None) -> tuple[list[str], Array]:
    if (name := _spelled(score or "score")) not in table:
        if score:
            raise MsError(f"there is no column '{score}'", f"choose from {listing(table, 20)}")
        raise MsError(
            "it has no 'prediction', 'score' or p_CLASS columns",
            "give the output of ms-predict, or name a column with --score",
        )
    if len(classes := text(table, "label").present()) != 2:
        raise MsError(
            f"one score cannot rank {counted(len(classes), 'class')}",
            "give two classes, or a p_CLASS column for each",
        )
    high = positive or usual_positive(classes)
    if not positive and classes != ["0", "1"]:
        log.warning(f"taking a high {name} to mean '{high}'; if not, give --positive")
    signs = [1, -1] if high == classes[0] else [-1, 1]
    return classes, _within(table, name, -1e300, 1e300, "finite numbers")[:, None] * signs


def _within(table: Table, name: str, least: float, most: float, wanted: str) -> Array:
    values = numbers(table, name)
    if len(odd := values[(values < least) | (values > most)]):
        raise MsError(f"column {name} holds '{odd[0]:.15g}'", f"it takes {wanted}")
    return values


def _one_set(name: str, table: Table, classes: list[str], values: Array, kind: str) -> Predictions:
    """A row that the model refused counts as wrong. One that never reached it is left out."""
    blank = np.isnan(values.sum(axis=1))
    if blank.all():
        raise MsError("no labelled row has an answer", "see the 'reason' column")
    refused = blank & _has_status(table, "rejected") & (kind != SCORES)
    if count := int(refused.sum()):
        log.warning(f"counting {counted(count, 'rejected row')} with no probabilities as wrong")
    lines = _lines(name, table, classes, values, blank, kind)
    if not (lost := blank & ~refused).any():
        return _in_folds(lines)
    log.warning(f"{counted(int(lost.sum()), 'labelled row')} with no answer cannot be scored")
    rows = _lines(name, take(table, ~lost), classes, values[~lost], blank[~lost], kind)
    # A row that has no answer need not have a fold.
    unfolded = {key: column for key, column in table.items() if key != "fold"}
    return replace(_in_folds(rows), complete=_in_folds(replace(lines, obs=unfolded)))


def _has_status(table: Table, *wanted: str) -> Array:
    status = text(table, "status")
    return status.coded_by([name for name in status.names if name.lower() in wanted]) >= 0


def _lines(
    name: str, table: Table, classes: list[str], values: Array, blank: Array, kind: str
) -> Predictions:
    """Take each line for a row, in one repeat with no folds."""
    labels, calls = (text(table, key).coded_by(classes) for key in ("label", "prediction"))
    accepted = calls >= 0 if (calls >= 0).any() else np.ones(len(calls), bool)
    if "status" in table:
        accepted = ~_has_status(table, "rejected", "deferred", "failed")
    if blank.any():
        calls = np.where(blank, (labels + 1) % len(classes), calls)
        values = np.where(blank[:, None], np.eye(len(classes))[calls], values)
    calls[calls < 0] = values[calls < 0].argmax(axis=1)
    return Predictions(
        name,
        classes,
        labels,
        group_numbers(table),
        values[None],
        calls[None],
        folds=np.zeros((1, len(labels)), int),
        obs=table,
        kind=kind,
        accepted=(accepted & ~blank)[None] if "status" in table or blank.any() else None,
        blank=blank[None] if blank.any() else None,
    )


def _in_folds(lines: Predictions) -> Predictions:
    repeats, cells = text(lines.obs, "repeat").codes, text(lines.obs, "fold")
    repeats = distinct(repeats)[0] if np.ptp(repeats) else np.zeros(len(repeats), int)
    if not cells.filled.any():
        return _in_repeats(lines, repeats)
    if not cells.filled.all():
        raise MsError(f"'fold' is empty in some rows of the set '{lines.set}'", "fill it in")
    if lines.set == FOLD_TEST:
        folds, first = distinct(repeats, cells.codes)
        pairs = zip(repeats[first].tolist(), cells[first].tolist(), strict=True)
        names, repeats = [fold_name(*pair, repeats.max() + 1) for pair in pairs], folds
    else:
        names = sorted(cells.present(), key=lambda cell: (len(cell), cell))
        folds = cells.coded_by(names)
    return _in_repeats(replace(lines, folds=folds[None], fold_names=names), repeats)


def _in_repeats(lines: Predictions, repeats: Array) -> Predictions:
    """Lines of several repeats are the same rows again, and must not count as more."""
    if not repeats.any():
        return lines
    rows, first = distinct(*row_numbers([lines.obs], repeats))
    if (lines.labels != lines.labels[first][rows]).any():
        raise MsError(
            "its repeats give one row different labels",
            "tell the rows apart by 'file' and 'spectrum', or list them in one order",
        )
    if np.ptp(np.bincount(repeats)) and not lines.obs.keys() & NAMING:
        raise MsError("its repeats differ in length", "name the rows in a column 'group' or 'id'")

    def spread(cells: Array, otherwise: float) -> Array:
        full = np.full((repeats.max() + 1, len(first), *cells.shape[2:]), otherwise, cells.dtype)
        full[repeats, rows] = cells[0]
        return full

    return replace(
        lines,
        labels=lines.labels[first],
        obs=(obs := take(lines.obs, first)),
        groups=group_numbers(obs),
        values=spread(lines.values, np.nan),
        calls=spread(lines.calls, 0),
        folds=spread(lines.folds, NOT_SCORED),
        accepted=None if lines.accepted is None else spread(lines.accepted, False),
        blank=None if lines.blank is None else spread(lines.blank, False),
    )
