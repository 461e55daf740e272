"""The table that ms-predict prints: answers pooled, and columns in order."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.matrix import TOTAL
from mstools.core.table import Table, Text, distinct, numbers, text
from mstools.evaluation.predictions import answer_columns, pooled
from mstools.prediction.gating import DISTANCE, UNLIKE
from mstools.prediction.seen import SEEN

STATUSES = ["ok", "rejected", "deferred", "failed"]
_FIRST = ("file", "spectrum", "group", "status", "reason", "prediction")
_WHEN_KNOWN = ("label", "x", "y", "z", "rt")
_TAKEN = {*_FIRST, "label", "seen", "set", "fold", "repeat"} - {"spectrum"}
_MOST_CLASSES_DRAWN = 3


def blanked(column: Text, where: Array) -> Text:
    return Text(np.where(where, -1, column.codes), column.names)


def rejected(table: Table, rows: Array, reason: str) -> Table:
    def marked(name: str, cell: str) -> Text:
        return Text(rows.astype(np.int32) - 1, [cell]).or_else(text(table, name))

    return table | {
        "status": marked("status", "rejected"),
        "reason": marked("reason", reason),
        "prediction": blanked(text(table, "prediction"), rows),
    }


def pool(table: Table, per: str, classes: list[str]) -> Table:
    """Average the probabilities of each file or group, apart for each label.

    Rejected rows count only where there are no others, or where the gate rejected more rows than
    passed. A failure keeps its own line.
    """
    status = text(table, "status").coded_by(STATUSES)
    values = np.column_stack([numbers(table, f"p_{name}") for name in classes])
    unanswered = np.where(np.isnan(values[:, 0]), text(table, "file").codes, -1)
    pools, first = distinct(text(table, per).codes, text(table, "label").codes, unanswered)
    best = np.full(len(first), len(STATUSES))
    np.minimum.at(best, pools, status)
    unlike = (numbers(table, UNLIKE) == 1) & (numbers(table, TOTAL) != 0)
    best[np.bincount(pools, unlike) > np.bincount(pools, status == 0)] = 1
    used = status == best[pools]
    result: Table = {}
    for name in ("file", "group", "label", "status", *_carried(table)):
        if name in table:
            result[name] = _agreed(text(table, name)[used], pools[used], len(first))
    reasons = text(table, "reason")[used][np.unique(pools[used], return_index=True)[1]]
    result["reason"] = reasons
    if DISTANCE in table:
        result[DISTANCE] = pooled(numbers(table, DISTANCE)[used, None], pools[used])[:, 0].round(2)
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


def shown(table: Table, classes: list[str]) -> Table:
    """Keep the documented columns, and the user's."""
    names = [*_FIRST, *(f"p_{name}" for name in classes), "seen", *_carried(table)]
    lines = {name: table[name] if name in table else text(table, name) for name in names}
    lines |= {name: table[name] for name in _WHEN_KNOWN if name in table}
    if DISTANCE in table:
        lines.setdefault("distance", table[DISTANCE])
    return in_order(lines)


def in_order(lines: Table) -> Table:
    first = (*_FIRST, *(name for name in lines if name.startswith("p_")), *_WHEN_KNOWN, "seen")
    last = ["distance"] * isinstance(lines.get("distance"), np.ndarray)
    names = (*first, *(name for name in lines if name not in last), *last)
    return {name: lines[name] for name in names if name in lines}


def abridged(lines: Table) -> Table:
    """For a screen: leave out what says nothing, and of many probabilities all but the highest."""
    lines, shares = dict(lines), [name for name in lines if name.startswith("p_")]
    if text(lines, "group").equals(text(lines, "file")).all():
        del lines["group"]
    if text(lines, "spectrum").present() == ["0"]:
        del lines["spectrum"]
    if len(shares) <= _MOST_CLASSES_DRAWN:
        return lines
    highest = np.max([numbers(lines, name) for name in shares], axis=0)
    return {
        "probability" if name in shares else name: highest if name in shares else column
        for name, column in lines.items()
    }


def _carried(table: Table) -> list[str]:
    """Return the user's own columns, but none that ms-eval could take for part of an answer."""
    return [
        name
        for name, column in table.items()
        if isinstance(column, Text) and not name.startswith("p_") and name.lower() not in _TAKEN
    ]
