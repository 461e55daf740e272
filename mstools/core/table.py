"""Columns that describe rows: arrays of numbers, and text stored as codes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from mstools.core.arrays import Array
from mstools.core.record import record


@record
class Text:
    """A text column. Code -1 is an empty cell; `names` is never empty text and has no repeats."""

    codes: Array
    names: list[str]

    @staticmethod
    def of(cells: Iterable[str]) -> "Text":
        known = {"": -1}
        codes = np.array([known.setdefault(cell, len(known) - 1) for cell in cells], np.int32)
        return Text(codes, list(known)[1:])

    @staticmethod
    def repeat(cell: str, count: int) -> "Text":
        return Text(np.full(count, 0 if cell else -1, np.int32), [cell] if cell else [])

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, which: Array | slice) -> "Text":
        return Text(self.codes[which], self.names)

    @property
    def filled(self) -> Array:
        return self.codes >= 0

    def tolist(self) -> list[str]:
        if len(self.codes) < len(self.names):
            return [self.names[code] if code >= 0 else "" for code in self.codes.tolist()]
        cells: list[str] = np.array([*self.names, ""], object)[self.codes].tolist()
        return cells

    def mapped(self, function: Callable[[str], str]) -> "Text":
        """Change every filled cell."""
        return Text.of([*map(function, self.names), ""])[self.codes]

    def present(self) -> list[str]:
        """Return the names that some row holds, sorted."""
        counts = np.bincount(self.codes[self.filled])
        return sorted(self.names[code] for code in np.flatnonzero(counts).tolist())

    def coded_by(self, names: Sequence[str]) -> Array:
        """Return each cell's place in `names`, or -1."""
        place = {name: code for code, name in enumerate(names)}
        places = np.array([*(place.get(name, -1) for name in self.names), -1], np.int32)
        recoded: Array = places[self.codes]
        return recoded

    def equals(self, other: "Text") -> Array:
        """Mark the cells that hold the same text in both. Empty ones do not."""
        same: Array = other.filled & (self.coded_by(other.names) == other.codes)
        return same

    def or_else(self, other: "Text") -> "Text":
        """Fill empty cells from `other`."""
        both = join_text([self, other])
        own, others = np.split(both.codes, 2)
        return Text(np.where(own >= 0, own, others), both.names)


Column = Array | Text
Table = dict[str, Column]


def length(table: Table) -> int:
    return len(next(iter(table.values()))) if table else 0


def take(table: Table, which: Array | slice) -> Table:
    return {name: column[which] for name, column in table.items()}


def cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.15g}"
    return str(cell)


def text(table: Table, name: str) -> Text:
    """Return a column as text; a missing column is empty."""
    if (column := table.get(name)) is None:
        return Text.repeat("", length(table))
    return column if isinstance(column, Text) else Text.of(map(cell_text, column.tolist()))


def numbers(table: Table, name: str) -> Array:
    """Return a column that the format defines as numeric; a missing column is NaN."""
    column = table.get(name)
    return column if isinstance(column, np.ndarray) else np.full(length(table), np.nan)


def join_text(parts: Sequence[Text]) -> Text:
    known: dict[str, int] = {}
    recodings: dict[int, Array] = {}
    for part in parts:
        # Slices of one column share their list of names, which is recoded once.
        if id(part.names) not in recodings:
            codes = [known.setdefault(name, len(known)) for name in part.names]
            recodings[id(part.names)] = np.array([*codes, -1], np.int32)
    return Text(np.concatenate([recodings[id(p.names)][p.codes] for p in parts]), list(known))


def join(tables: Sequence[Table]) -> Table:
    """Stack tables. A column that some lack is empty there."""
    if len(tables) == 1:
        return dict(tables[0])
    joined: Table = {}
    for name in dict.fromkeys(name for table in tables for name in table):
        if any(isinstance(table.get(name), Text) for table in tables):
            joined[name] = join_text([text(table, name) for table in tables])
        else:
            joined[name] = np.concatenate([numbers(table, name) for table in tables])
    return joined


def distinct(*keys: Array) -> tuple[Array, Array]:
    """Number the distinct combinations of integer keys in order of first appearance.

    Returns each row's number, and each number's first row.
    """
    combined = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        levels, codes = np.unique(key, return_inverse=True)
        _, first, combined = np.unique(
            combined * len(levels) + codes, return_index=True, return_inverse=True
        )
    order = np.argsort(first)
    return np.argsort(order)[combined], first[order]
