"""Recognises a row again, in another repeat or another input."""

from collections.abc import Sequence

import numpy as np

from mstools.core.arrays import Array, offsets_of
from mstools.core.table import Table, distinct, join, length, take, text

NAMING = ("id", "sample", "group", "file", "spectrum", "x", "y")


def row_numbers(tables: Sequence[Table], repeats: Array | None = None) -> list[Array]:
    """Give a row one number wherever it occurs, by the naming columns that all tables fill.

    Rows that are named alike, or not at all, are told apart by their order.
    """
    lengths = np.array([length(table) for table in tables])
    owners = np.arange(len(tables)).repeat(lengths) if repeats is None else repeats
    names = [name for name in NAMING if all(_fills(table, name) for table in tables)]
    columns = join([{name: table[name] for name in names} for table in tables]).values()
    keys = [column if isinstance(column, np.ndarray) else column.codes for column in columns]
    if repeats is None and not np.ptp(lengths):
        # Most tables that are compared list their rows in one order, which spares a sort.
        sides = (key.reshape(len(tables), -1) for key in keys)
        if all((own == own[0]).all() for own in sides):
            return [np.arange(lengths[0])] * len(tables)
    alike, _ = distinct(*keys) if keys else (np.zeros(len(owners), int), None)
    runs, _ = distinct(alike, owners)
    order, turns = np.argsort(runs, kind="stable"), np.empty(len(runs), int)
    turns[order] = np.arange(len(runs)) - offsets_of(np.bincount(runs))[runs[order]]
    numbers = distinct(alike, turns)[0] if turns.any() else alike
    return np.split(numbers, np.cumsum(lengths)[:-1])


def _fills(table: Table, name: str) -> bool:
    column = table.get(name)
    if isinstance(column, np.ndarray):
        return not np.isnan(column).all()
    return column is not None and bool(column.filled.any())


def group_numbers(table: Table) -> Array:
    """Number the groups by name, so that resamples do not depend on the order of the rows."""
    if not (groups := text(table, "group")).filled.all():
        groups = groups.or_else(text(table, "file"))
    numbers, nameless = groups.coded_by(names := groups.present()).astype(int), ~groups.filled
    numbers[nameless] = len(names) + np.arange(nameless.sum())
    return numbers


def described(table: Table, row: int) -> str:
    own = take(table, np.array([row]))
    cells = ((name, text(own, name).tolist()[0]) for name in NAMING)
    return ", ".join(f"{name} {cell}" for name, cell in cells if cell) or f"row {row + 1}"
