"""Reads a table of predictions, from ms-predict or from elsewhere, for scoring."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted
from mstools.core.formulas import unescaped
from mstools.core.table import Table, Text, distinct, length, take, text
from mstools.evaluation.predictions import Predictions, coded
from mstools.readers.cells import Dialect
from mstools.readers.records import read_records

log = logging.getLogger(__name__)


def from_table(path: Path) -> list[Predictions]:
    cells, _ = read_records(path, "label", "give a bundle, or the output of ms-predict --samples")
    table: Table = {
        n if n.startswith("p_") else n.lower(): Text.of(map(unescaped, c)) for n, c in cells.items()
    }
    classes = [name[2:] for name in table if name.startswith("p_")]
    if not classes and "prediction" not in table:
        raise MsError("it has no 'prediction' or p_CLASS columns", "give the output of ms-predict")
    table = take(table, text(table, "label").filled)
    if not length(table):
        raise MsError("no row has a label", "give ms-predict a sample sheet with --samples")
    seen = text(table, "seen")
    if count := int((seen.filled & (seen.coded_by(["no"]) < 0)).sum()):
        raise MsError(
            f"the model learned from {counted(count, 'row')} of these, or from their groups",
            "score other patients, or run ms-eval on the bundle for its held-out score",
        )
    sets = text(table, "set").or_else(Text.repeat("test", length(table)))
    return [
        _table_set(name, take(table, sets.coded_by([name]) == 0), classes)
        for name in sets.present()
    ]


def _table_set(name: str, table: Table, classes: list[str]) -> Predictions:
    calls, ranked = text(table, "prediction"), bool(classes)
    if ranked:
        values = np.column_stack([_probabilities(table, f"p_{label}") for label in classes])
        if len(classes) == 1:
            others = sorted({*text(table, "label").present(), *calls.present()} - {*classes})
            if len(others) != 1:
                raise MsError("it has only one p_CLASS column", "give one for every class")
            classes, values = classes + others, np.column_stack([values, 1 - values])
    else:
        classes = sorted({*text(table, "label").present(), *calls.present()})
        values = np.vstack([np.eye(len(classes)), np.full(len(classes), np.nan)])[
            calls.coded_by(classes)
        ]
    if unknown := [call for call in calls.present() if call not in classes]:
        raise MsError(f"it predicts '{unknown[0]}' but has no column p_{unknown[0]}", "add it")
    known = ~np.isnan(values).any(axis=1)
    if not known.any():
        raise MsError("no labelled row has an answer", "see the 'reason' column")
    if not known.all():
        log.warning(
            f"{counted(int((~known).sum()), 'labelled row')} with no answer cannot be scored"
        )
    answered = (
        float(np.mean(known & calls.filled)) if "status" in table or not known.all() else None
    )
    table, values, calls = take(table, known), values[known], calls[known]

    # Rows of several repeats are the same rows again, and must not count as more.
    repeats, starts = distinct(text(table, "repeat").codes)
    order = np.argsort(repeats, kind="stable")
    if np.ptp(np.bincount(repeats)):
        raise MsError("its repeats differ in length", "give every repeat the same rows")
    order = order.reshape(len(starts), -1)
    groups = text(table, "group").or_else(text(table, "file")).codes.astype(np.int64)
    labels = text(table, "label")
    if any((codes[order] != codes[order[0]]).any() for codes in (labels.codes, groups)):
        raise MsError("its repeats list different rows", "give every repeat the same rows in order")
    groups = np.where(groups < 0, -1 - np.arange(len(groups)), groups)
    rows = coded(name, classes, labels[order[0]], groups[order[0]], values[order])
    stated = calls.coded_by(classes)[order]
    return replace(
        rows, calls=np.where(stated >= 0, stated, rows.calls), ranked=ranked, answered=answered
    )


def _probabilities(table: Table, name: str) -> Array:
    column, values = text(table, name), []
    for cell in column.names:
        value = Dialect("", "," if "," in cell else ".").number(cell)
        if cell.lower() not in ("na", "nan") and (value is None or not 0 <= value <= 1):
            raise MsError(f"column {name} holds '{cell}'", "it takes probabilities from 0 to 1")
        values.append(np.nan if value is None else value)
    probabilities: Array = np.array([*values, np.nan])[column.codes]
    return probabilities
