"""Reads the tables that our commands print, also as R, pandas or a spreadsheet saves them again.

They may have a million lines, so a tidy one is cut up by array operations, with no string per cell.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.formulas import unescaped
from mstools.core.table import Column, Table, Text, join
from mstools.readers.cells import Dialect, blocks_of, decimal_mark, is_number, split
from mstools.readers.decimals import UNTIDY, json_numbers
from mstools.readers.records import find_header, read_records
from mstools.readers.streams import read_errors
from mstools.readers.text.names import SUMMARY

Choice = Callable[[str], bool]  # of columns, by name
_NEWLINE, _QUOTE, _SPACE, _COMMA = b'\n" ,'
_LONGEST_CELL = 255
# These differ from line to line, so as text they would take a string each.
_OFTEN_NUMBERS = ("spectrum", "rt", "score")


class _UntidyError(Exception):
    """Quotes, comments, titles and blank or uneven lines need a closer look."""


def read_columns(
    path: Path, key: str, remedy: str, numeric: Choice, wanted: Choice = bool
) -> Table:
    """Read the columns under the header that holds `key`. Those not `wanted` may come empty."""
    try:
        with read_errors():
            table = _read_tidy(path, key, numeric, wanted)
    except (_UntidyError, UnicodeDecodeError):
        cells, lines = read_records(path, key, remedy)
        table = {}
        for name, own in cells.items():
            column = Text.of(own if wanted(name) else [""] * len(own))
            table[name] = _numbers(name, column, lines) if numeric(name) else column
    _refuse_summary(table)
    return {name: _unescaped(column) for name, column in table.items()}


def _unescaped(column: Column) -> Column:
    if isinstance(column, Text) and "'" in "".join(column.names):
        return column.mapped(unescaped)
    return column


def _refuse_summary(table: Table) -> None:
    """A line of totals, which has one word, would pass for one more patient, class or pixel."""
    columns = [column for column in table.values() if isinstance(column, Text)]
    for place, row in (("first", 0), ("last", -1)):
        cells = ((own, own.names[own.codes[row]]) for own in columns if own.codes[row] >= 0)
        match [(column, cell) for column, cell in cells if not is_number(cell)]:
            case [(own, word)] if SUMMARY.match(word) and (own.coded_by([word]) == 0).sum() == 1:
                raise MsError(f"its {place} row, '{word}', sums up the others", "delete that row")


def _numbers(name: str, column: Text, lines: Sequence[int]) -> Array:
    values: list[float | None]
    try:
        values = [*map(float, column.names)]
    except ValueError:
        number = Dialect("", decimal_mark(column.names, ";")).number
        values = [np.nan if own.lower() in ("na", "nan") else number(own) for own in column.names]
    if None in values:
        line = lines[int((column.codes == (odd := values.index(None))).argmax())]
        problem = f"line {line} has '{column.names[odd]}' in column {name}"
        raise MsError(problem, "it takes only numbers")
    return np.array([*values, np.nan])[column.codes]


def _read_tidy(path: Path, key: str, numeric: Choice, wanted: Choice) -> Table:
    blocks = (_with_newlines(block) for _, block in blocks_of(path))
    top, _, rest = next(blocks, b"").partition(b"\n")
    header = top.decode("utf-8-sig")
    if not (found := find_header([header], key)) or not rest:
        raise _UntidyError
    names = split(header, found[1])
    if len(set(names)) < len(names) or header.count(found[1]) + 1 != len(names):
        raise _UntidyError
    parts, line = list[Table](), 2
    for block in chain([rest], blocks):
        letters, starts, lengths = _cells(block, ord(found[1]), len(names))
        lines, part = range(line, line := line + len(starts[0])), dict[str, Column]()
        for name, *places in zip(names, starts, lengths, strict=True):
            if not wanted(name):
                part[name] = Text.repeat("", len(lines))
            elif numeric(name) or name in _OFTEN_NUMBERS:
                part[name] = _as_json(letters, *places)
            else:
                part[name] = _as_text(letters, *places)
            if numeric(name) and isinstance(column := part[name], Text):
                part[name] = _numbers(name, column, lines)
        parts.append(part)
    # R and pandas write the rows' numbers under no name.
    return {name: column for name, column in join(parts).items() if name}


def _with_newlines(block: bytes) -> bytes:
    block = block.replace(b"\r\n", b"\n") if b"\r" in block else block
    if any(odd in block for odd in b"\r\0\x1a"):
        raise _UntidyError
    return block if block.endswith(b"\n") else block + b"\n"


def _cells(block: bytes, separator: int, count: int) -> tuple[Array, Array, Array]:
    """Return the block's bytes, and columns x lines of the cells' starts and lengths."""
    letters = np.frombuffer(block + bytes(_LONGEST_CELL), np.uint8)
    breaks = letters == _NEWLINE
    ends = np.flatnonzero(breaks | (letters == separator)).astype(np.int32)
    last = ends[count - 1 :: count]
    if len(ends) != count * np.count_nonzero(breaks) or not breaks[last].all():
        raise _UntidyError
    starts: Array = np.append(np.int32(0), ends[:-1] + 1)
    if _QUOTE in block:
        quoted = (letters[starts] == _QUOTE) & (letters[ends - 1] == _QUOTE) & (ends > starts + 1)
        if 2 * np.count_nonzero(quoted) != block.count(_QUOTE):
            raise _UntidyError
        starts, ends = starts + quoted, ends - quoted
    starts, lengths = (own.reshape(-1, count).T.copy() for own in (starts, ends - starts))
    opening = letters[starts[0]]
    remarks = (lengths[0] == 0) | (opening <= _SPACE) | (opening == ord("#"))
    if remarks.any() or lengths.max() > _LONGEST_CELL:
        raise _UntidyError
    return letters, starts, lengths


def _padded(letters: Array, starts: Array, lengths: Array, width: int) -> Array:
    """Return lines x `width` bytes: each cell, and then zeros."""
    windows = sliding_window_view(letters, width).view(f"V{width}")[:, 0]
    cells: Array = windows[starts].view(np.uint8).reshape(-1, width)
    cells *= np.tri(width + 1, width, -1, np.uint8).take(lengths, axis=0)
    return cells


def _as_text(letters: Array, starts: Array, lengths: Array) -> Text:
    width = max(int(lengths.max()), 8)
    # Cells of up to eight bytes sort faster as numbers, and a run of equal cells is sorted once.
    cells = _padded(letters, starts, lengths, width).view("u8" if width == 8 else f"S{width}")[:, 0]
    new = np.append(True, cells[1:] != cells[:-1])
    levels, codes = np.unique(cells[new], return_inverse=True)
    lines = b"\n".join(levels.view(f"S{width}").tolist()).decode()
    names = Text.of(map(str.strip, lines.split("\n")))
    return names[codes[new.cumsum() - 1]]


def _as_json(letters: Array, starts: Array, lengths: Array) -> Column:
    """Parse a column with simdjson. One that holds anything but plain numbers stays text."""
    values, filled = np.full(len(starts), np.nan), lengths > 0
    cells = _padded(letters, starts[filled], lengths[filled], int(lengths.max()) + 1)
    np.maximum(cells, _SPACE, out=cells)
    cells[:-1, -1] = _COMMA
    try:
        values[filled] = json_numbers(b"[" + cells.tobytes() + b"]").reshape(len(cells))
    except UNTIDY:
        return _as_text(letters, starts, lengths)
    return values
