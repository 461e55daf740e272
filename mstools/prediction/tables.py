"""The table that ms-predict prints: answers pooled, and columns in order."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.table import Table, Text, distinct, numbers, text
from mstools.evaluation.predictions import answer_columns, pooled
from mstools.prediction.seen import SEEN

STATUSES = ["ok", "rejected", "failed"]
_TAKEN = {
    "file",
    "group",
    "label",
    "status",
    "reason",
    "prediction",
    "seen",
    "set",
    "fold",
    "repeat",
}


def blanked(column: Text, where: Array) -> Text:
    return Text(np.where(where, -1, column.codes), column.names)


def pool(table: Table, per: str, classes: list[str]) -> Table:
    """Average the probabilities of each file or group, apart for each label.

    Rejected rows count only where there are no others, and a failure keeps its own line.
    """
    status = text(table, "status").coded_by(STATUSES)
    values = np.column_stack([numbers(table, f"p_{name}") for name in classes])
    unanswered = np.where(np.isnan(values[:, 0]), text(table, "file").codes, -1)
    pools, first = distinct(text(table, per).codes, text(table, "label").codes, unanswered)
    best = np.full(len(first), len(STATUSES))
    np.minimum.at(best, pools, status)
    used = status == best[pools]
    result: Table = {}
    for name in ("file", "group", "label", "status", "reason", *_carried(table)):
        if name in table:
            result[name] = _agreed(text(table, name)[used], pools[used], len(first))
    result |= answer_columns(classes, pooled(values[used], pools[used]))
    result["prediction"] = blanked(text(result, "prediction"), best > 0)
    seen = np.full(len(first), -1)
    np.maximum.at(seen, pools, text(table, "seen").coded_by(SEEN))
    return result | {"seen": Text(seen, SEEN)}


def _agreed(column: Text, pools: Array, count: int) -> Text:
    """Return each pool's cell, empty where its rows differ."""
    codes = np.full(count, -1)
    codes[pools] = column.codes
    codes[pools[codes[pools] != column.codes]] = -1
    return Text(codes, column.names)


def arranged(table: Table, per: str, classes: list[str]) -> Table:
    """Pool the answers and put the columns in their documented order."""
    if per != "spectrum":
        table = pool(table, per, classes)
    always = ["file", "spectrum", "group", "status", "reason", "prediction"]
    always += [f"p_{name}" for name in classes]
    known = [name for name in ("label", "x", "y", "z", "rt") if name in table]
    return {
        name: table[name] if name in table else text(table, name)
        for name in (*always, *known, "seen", *_carried(table))
    }


def _carried(table: Table) -> list[str]:
    """Return the user's own columns, but none that ms-eval could take for part of an answer."""
    return [
        name
        for name, column in table.items()
        if isinstance(column, Text) and not name.startswith("p_") and name.lower() not in _TAKEN
    ]
