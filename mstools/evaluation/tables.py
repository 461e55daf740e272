"""Reads a table of predictions, from ms-predict or from elsewhere, for scoring."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted, listing
from mstools.core.formulas import unescaped
from mstools.core.plan import NOT_SCORED
from mstools.core.roles import with_roles
from mstools.core.table import Table, Text, distinct, length, take, text
from mstools.evaluation.held_out import FOLD_TEST, fold_name
from mstools.evaluation.identity import NAMING, group_numbers, row_numbers
from mstools.evaluation.predictions import (
    CALLS,
    PROBABILITIES,
    SCORES,
    Predictions,
    with_all_labels,
)
from mstools.readers.cells import Dialect
from mstools.readers.printed import printed_columns
from mstools.readers.records import read_records

log = logging.getLogger(__name__)


def read_table(path: Path) -> Table:
    """Return the labelled rows."""
    table: Table = {}
    for name, column in (_as_printed(path) or _as_saved(path)).items():
        if isinstance(column, Text) and any(cell[0] == "'" for cell in column.names):
            column = Text.of([*map(unescaped, column.names), ""])[column.codes]
        table[name if name.startswith("p_") else name.lower()] = column
    table = with_roles(table)
    table = take(table, text(table, "label").filled)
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


def _latest_answers(table: Table) -> Table:
    """The listing of a state may hold several answers for one file."""
    if len(distinct(*(text(table, name).codes for name in ("model_digest", "options")))[1]) > 1:
        raise MsError(
            "it holds the answers of several models or options",
            "keep the lines of one, by 'model_digest' and 'options'",
        )
    return take(table, text(table, "latest").coded_by(["no"]) < 0)


def _as_printed(path: Path) -> Table | None:
    """Read a plain table without making a string of each cell."""
    cells = printed_columns(path, lambda name: not name.startswith("p_"))
    if not cells or "label" not in cells:
        return None
    places = [number for number, own in enumerate(cells.values()) if own is None]
    try:
        values = np.loadtxt(path, float, None, "\t", None, 1, places, ndmin=2, encoding="utf-8").T
    except ValueError:  # some row has no answer
        return {name: own for name, own in (printed_columns(path, bool) or {}).items() if own}
    if ((values < 0) | (values > 1)).any():
        return None
    columns = iter(values)
    return {name: next(columns) if own is None else own for name, own in cells.items()}


def _as_saved(path: Path) -> Table:
    cells, _ = read_records(path, "label", "give a bundle, or the output of ms-predict --samples")
    return {name: Text.of(column) for name, column in cells.items()}


def from_table(table: Table, score: str | None, positive: str | None) -> list[Predictions]:
    """`score` names a column that ranks the rows, the `positive` class highest."""
    classes, values, kind = _values(table, score, positive)
    stated = Text.repeat("", len(values)) if kind == SCORES else text(table, "prediction")
    if unknown := [call for call in stated.present() if call not in classes]:
        raise MsError(f"it predicts '{unknown[0]}' but has no column p_{unknown[0]}", "add it")
    classes = with_all_labels(classes, text(table, "label"))
    values = np.pad(values, ((0, 0), (0, len(classes) - values.shape[1])))
    table = table | {"prediction": stated}
    default = "cv" if len(text(table, "fold").present()) > 1 else "test"
    names = text(table, "set").or_else(Text.repeat(default, len(values)))
    sets = {}
    for name in names.present():
        lines = names.coded_by([name]) == 0
        sets[name] = _table_set(name, take(table, lines), classes, values[lines], kind)
    if "test" in sets and FOLD_TEST in sets:
        models = sets.pop(FOLD_TEST)
        # With lines missing from either, they are still two sets that can each be scored.
        own, theirs = row_numbers([sets["test"].obs, models.obs])
        if np.array_equal(own, theirs):
            sets["test"] = replace(sets["test"], fold_models=models)
        else:
            sets[FOLD_TEST] = models
    return list(sets.values())


def _values(table: Table, score: str | None, positive: str | None) -> tuple[list[str], Array, str]:
    labels, calls = text(table, "label"), text(table, "prediction")
    classes = [name[2:] for name in table if name.startswith("p_")]
    named = sorted({*labels.present(), *calls.present()})
    if score or not (classes or "prediction" in table):
        return *_scores(table, score, positive), SCORES
    if not classes:
        # A row with no answer is wrong, for which there must be another class.
        named += ["other"] * (len(named) == 1 and not calls.filled.all())
        each = np.vstack([np.eye(len(named)), np.full(len(named), np.nan)])
        return named, each[calls.coded_by(named)], CALLS
    values = np.column_stack([_numbers(table, f"p_{name}", PROBABILITIES) for name in classes])
    if len(classes) == 1:
        if len(others := [name for name in named if name not in classes]) != 1:
            raise MsError("it has only one p_CLASS column", "give one for every class")
        classes, values = classes + others, np.column_stack([values, 1 - values])
    return classes, values, PROBABILITIES


def _scores(table: Table, score: str | None, positive: str | None) -> tuple[list[str], Array]:
    name = score if score in table else (score or "score").lower()
    if name not in table:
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
    if positive is None and classes != ["0", "1"]:
        log.warning(f"taking a high {name} to mean '{classes[1]}'; if not, give --positive")
    signs = [1, -1] if positive == classes[0] else [-1, 1]
    return classes, _numbers(table, name, SCORES)[:, None] * signs


def _numbers(table: Table, name: str, kind: str) -> Array:
    if isinstance(column := table[name], np.ndarray):
        return column
    try:
        values = np.array([*map(float, column.names)])
    except ValueError:
        cells = (Dialect("", "," if "," in cell else ".").number(cell) for cell in column.names)
        values = np.array([*cells], float)
    least, most = (0, 1) if kind == PROBABILITIES else (-1e300, 1e300)
    for at in np.flatnonzero(~((least <= values) & (values <= most))).tolist():
        if (cell := column.names[at]).lower() not in ("na", "nan"):
            remedy = "probabilities from 0 to 1" if kind == PROBABILITIES else "finite numbers"
            raise MsError(f"column {name} holds '{cell}'", f"it takes {remedy}")
    numbers: Array = np.append(values, np.nan)[column.codes]
    return numbers


def _table_set(
    name: str, table: Table, classes: list[str], values: Array, kind: str
) -> Predictions:
    """A row that the model refused counts as wrong. One that never reached it is left out."""
    blank = np.isnan(values.sum(axis=1))
    if blank.all():
        raise MsError("no labelled row has an answer", "see the 'reason' column")
    refused = blank & _has_status(table, "rejected") & (kind != SCORES)
    if count := int(refused.sum()):
        log.warning(f"counting {counted(count, 'rejected row')} with no probabilities as wrong")
    if not (lost := blank & ~refused).any():
        return _predictions(name, table, classes, values, kind)
    log.warning(f"{counted(int(lost.sum()), 'labelled row')} with no answer cannot be scored")
    rows = _predictions(name, take(table, ~lost), classes, values[~lost], kind)
    # A row that has no answer need not have a fold.
    table = {key: column for key, column in table.items() if key != "fold"}
    return replace(rows, complete=_predictions(name, table, classes, values, kind))


def _has_status(table: Table, *wanted: str) -> Array:
    status = text(table, "status")
    return status.coded_by([name for name in status.names if name.lower() in wanted]) >= 0


def _predictions(
    name: str, table: Table, classes: list[str], values: Array, kind: str
) -> Predictions:
    repeats, folds, fold_names = _repeats_and_folds(name, table)
    # Rows of several repeats are the same rows again, and must not count as more.
    (numbers,) = row_numbers([table], repeats)
    rows, first = distinct(numbers)
    labels = text(table, "label").coded_by(classes)
    if (labels != labels[first][rows]).any():
        raise MsError(
            "its repeats give one row different labels",
            "tell the rows apart by 'file' and 'spectrum', or list them in one order",
        )
    if np.ptp(np.bincount(repeats)) and not table.keys() & NAMING:
        raise MsError("its repeats differ in length", "name the rows in a column 'group' or 'id'")
    obs = take(table, first)

    def spread(cells: Array, otherwise: float) -> Array:
        full = np.full((repeats.max() + 1, len(first), *cells.shape[1:]), otherwise, cells.dtype)
        full[repeats, rows] = cells
        return full

    stated, blank = text(table, "prediction").coded_by(classes), np.isnan(values.sum(axis=1))
    accepted = stated >= 0 if (stated >= 0).any() else np.ones(len(stated), bool)
    if "status" in table:
        accepted = ~_has_status(table, "rejected", "deferred", "failed")
    if blank.any():
        stated = np.where(blank, (labels + 1) % len(classes), stated)
        values = np.where(blank[:, None], np.eye(len(classes))[stated], values)
    return Predictions(
        name,
        classes,
        labels[first],
        group_numbers(obs),
        spread(values, np.nan),
        spread(np.where(stated >= 0, stated, values.argmax(axis=1)), 0),
        spread(folds, NOT_SCORED),
        fold_names,
        obs,
        kind,
        accepted=spread(accepted & ~blank, False) if "status" in table or blank.any() else None,
        blank=spread(blank, False) if blank.any() else None,
    )


def _repeats_and_folds(name: str, table: Table) -> tuple[Array, Array, list[str]]:
    repeats, starts = distinct(text(table, "repeat").codes)
    cells = text(table, "fold")
    if not cells.filled.any():
        return repeats, np.zeros(len(repeats), int), []
    if not cells.filled.all():
        raise MsError(f"'fold' is empty in some rows of the set '{name}'", "fill it in")
    if name != FOLD_TEST:
        names = sorted(cells.present(), key=lambda cell: (len(cell), cell))
        return repeats, cells.coded_by(names), names
    models, first = distinct(repeats, cells.codes)
    pairs = zip(repeats[first].tolist(), cells[first].tolist(), strict=True)
    return models, models, [fold_name(*pair, len(starts)) for pair in pairs]
