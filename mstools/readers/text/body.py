"""Parses the lines of values: a block at once where it is tidy, and cell by cell where not."""

import io
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.table import Table, Text
from mstools.readers.cells import (
    WHITESPACE,
    Dialect,
    blocks_of,
    check_readable,
    decoded,
    is_number,
    split,
)
from mstools.readers.decimals import UNTIDY, long_lines, short_lines
from mstools.readers.text.head import Line
from mstools.readers.text.layout import CONVINCING, Layout
from mstools.readers.text.names import SUMMARY, is_damaged, named_pair

Parsed = tuple[Array, list[list[str]]]

_NUMBER = rb"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
# Settings and a header, if any, then two plain numbers: most files, known from their start.
_PLAIN_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:#[^\r\n=:]*[=:][^\r\n]*\r?\n)*+"
    rb'(?:(["#A-Za-z][^\r\n]{0,200})\r?\n)?'
    rb"(?!0.1\s)(?=%b([\t,; ]) ?%b\r?\n)" % (_NUMBER, _NUMBER)
)
_FOOTER_BYTES = 1 << 14
_WIDE = 32  # cells in a line


def plain_pairs(blocks: Iterable[bytes]) -> Array | None:
    """Return the values of a file that is two tidy columns and nothing else."""
    pieces, layout = [], None
    for block in blocks:
        if not layout:
            start = _PLAIN_START.match(block)
            if not (start and (layout := _plain_layout(*start.groups(b"")))):
                return None
            block = block[start.end() :]
        if not (parsed := _as_json(block, layout)):
            return None
        pieces.append(parsed[0])
    return np.concatenate(pieces) if len(pieces) > 1 else next(iter(pieces), None)


@lru_cache(maxsize=64)
def _plain_layout(header: bytes, separator: bytes) -> Layout | None:
    names = [name for name in split(decoded(header), separator.decode()) if name] or [""]
    if any(map(is_number, names)) or (len(names) > 2 and separator != b" "):
        return None
    if named_pair(names) not in (None, [0, 1]):
        return None
    return Layout("pairs", Dialect(separator.decode()), Line(0, 0, []), 2, [0, 1])


def tables(
    path: Path, layout: Layout, start: int = 0, stop: int | None = None
) -> Iterator[tuple[Array, Table]]:
    """Yield the numeric and the named columns of the lines that start in a byte range."""
    blocks = blocks_of(path, max(start, layout.first.offset), stop, start > layout.first.offset)
    for offset, block, last in _with_last(blocks):
        if last and block.endswith(b"\x1a"):  # DOS ends a file so
            block = block[:-1]
        if last and (stop is None or layout.kind != "rows"):
            block = _without_footer(block, layout)
        try:
            values, named = (
                _as_json(block, layout) or _with_numpy(block, layout) or _by_cell(block, layout)
            )
        except _LineError as error:
            number = _lines_before(path, offset) + error.line + 1
            raise MsError(f"line {number}{error.problem}", error.remedy) from None
        if last and stop is None:
            whole = offset == layout.first.offset and layout.kind == "rows"
            _check_last_row(values, named, whole)
        columns = {name: Text.of(cells) for name, cells in zip(layout.named, named, strict=True)}
        for column in columns.values():
            check_readable(column.names)
        yield values, dict(columns)


def _check_last_row(values: Array, named: list[list[str]], whole: bool) -> None:
    if named and named[0] and SUMMARY.match(named[0][-1]):
        raise MsError(f"its last row, '{named[0][-1]}', is no spectrum", "delete that row")
    if whole and len(values) > 4 and values.shape[1] >= CONVINCING:
        others, last = values[:-1], values[-1]
        # Among near-equal spectra any one is near the mean, so the match must be far closer.
        near = abs(others - others.mean(axis=0)).mean() / 1000
        for name, summary in (("sum", others.sum(axis=0)), ("mean", others.mean(axis=0))):
            if abs(last - summary).mean() < near:
                raise MsError(f"its last row is the {name} of the others", "delete that row")


def _with_last(blocks: Iterator[tuple[int, bytes]]) -> Iterator[tuple[int, bytes, bool]]:
    """Mark the last block. A short one joins the one before, so that a footer is whole."""
    held = next(blocks, None)
    for offset, block in blocks:
        assert held
        if len(block) < len(held[1]) // 4:
            held = held[0], held[1] + block
        else:
            yield *held, False
            held = offset, block
    if held:
        yield *held, True


def _lines_before(path: Path, offset: int) -> int:
    return sum(len(block.splitlines()) for _, block in blocks_of(path, 0, offset))


def _without_footer(block: bytes, layout: Layout) -> bytes:
    """A footer opens with a total or a line without numbers; settings may then follow."""
    end = at = len(block)
    lines = block[-_FOOTER_BYTES:].splitlines(keepends=True)[len(block) > _FOOTER_BYTES :]
    for line in reversed(lines):
        cells = split(decoded(line), layout.dialect.separator)[: layout.width] or [""]
        total = SUMMARY.match(cells[0])
        numbers = sum(map(is_number, cells))
        setting = len(cells) <= 2 and cells[0] and not is_number(cells[0])
        # Under rows of spectra only a remark may go; a lone word could be a row that was cut.
        if layout.kind == "rows" and any(cells) and (any(cells[1:]) or " " not in cells[0]):
            break
        if b"\0" in line or is_damaged(cells, layout.width) or (numbers and not (total or setting)):
            break
        at -= len(line)
        if total or not numbers:
            end = at
    return block[:end]


def _as_json(block: bytes, layout: Layout) -> Parsed | None:
    separator, decimal = layout.dialect.separator, layout.dialect.decimal
    if decimal == separator:
        return None
    try:
        if len(layout.numeric) == layout.width < _WIDE:
            return _in_order(short_lines(block, separator, layout.width, decimal), layout), []
        values, named = _line_by_line(block, layout)
    except UNTIDY:
        return None
    return _in_order(values, layout), named


def _line_by_line(block: bytes, layout: Layout) -> Parsed:
    """Cut the text cells off both ends of each line. The numbers must lie together."""
    separator, count = layout.dialect.separator.encode(), len(layout.numeric)
    before = layout.numeric[0] if layout.kind == "rows" else min(layout.numeric)
    after = layout.width - before - count
    if (layout.numeric[-1] if layout.kind == "rows" else max(layout.numeric)) != before + count - 1:
        raise ValueError
    fronts = [line.split(separator, before) for line in io.BytesIO(block) if not line.isspace()]
    backs = [cells[-1].rsplit(separator, after) for cells in fronts]
    if {*map(len, fronts)} != {before + 1} or {*map(len, backs)} != {after + 1}:
        raise ValueError
    named = []
    for column in layout.named.values():
        cells, at = (fronts, column) if column < before else (backs, column - layout.width)
        named.append([_unquoted(decoded(own[at])) for own in cells])
    texts = (*(cells[:-1] for cells in fronts), *(cells[1:] for cells in backs))
    # A quoted cell may have held the separator, and a bare CR may end a line.
    odd = any(cell.count(b'"') % 2 or b"\r" in cell[:-2] for cells in texts for cell in cells)
    if odd or any('"' in "".join(cells) for cells in named):
        raise ValueError
    runs, dialect = [cells[0] for cells in backs], layout.dialect
    return long_lines(runs, dialect.separator, count, dialect.decimal), named


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _in_order(values: Array, layout: Layout) -> Array:
    """Turn the numeric columns from the file's order to the layout's."""
    if layout.kind == "rows" or layout.numeric == sorted(layout.numeric):
        return values
    return values[:, np.argsort(np.argsort(layout.numeric))]


def _with_numpy(block: bytes, layout: Layout) -> Parsed | None:
    """Read what JSON forbids: padding, quotes, blank lines, +1 and .5."""
    dialect = layout.dialect
    if dialect.decimal != "." or not block.strip():
        return None
    texts = sorted(set(range(layout.width)) - set(layout.numeric))
    fields: list[tuple[str, type, tuple[int, ...]]] = []
    for previous, at in zip([-1, *texts], [*texts, layout.width], strict=True):
        fields += [(f"before{at}", np.float64, (at - previous - 1,)), (f"text{at}", object, ())]
    separator = None if dialect.separator == WHITESPACE else dialect.separator
    lines = [decoded(line).rstrip(separator) for line in block.splitlines()]
    try:
        table = np.loadtxt(
            filter(None, lines), fields[:-1], None, separator, quotechar='"', ndmin=1
        )
    except ValueError:
        return None
    values = np.hstack([table[name] for name, _, _ in fields[::2]])
    if not np.isfinite(values).all():
        return None
    named = [[cell.strip() for cell in table[f"text{at}"]] for at in layout.named.values()]
    return _in_order(values, layout), named


class _LineError(Exception):
    def __init__(self, line: int, problem: str, remedy: str) -> None:
        self.line, self.problem, self.remedy = line, problem, remedy


def _by_cell(block: bytes, layout: Layout) -> Parsed:
    rows, needed = [], max(layout.numeric) + 1
    named: list[list[str]] = [[] for _ in layout.named]
    for number, line in enumerate(block.splitlines()):
        cells = split(decoded(line), layout.dialect.separator)
        remark = cells[:1] and cells[0].startswith("# ")
        if not any(cells) or (remark and (layout.width == 2 or not any(map(is_number, cells[1:])))):
            continue
        if layout.width == 2 and layout.dialect.separator == "\t" and len(cells) > 2:
            cells = [cell for cell in cells if cell]  # tabs were doubled to line the columns up
        if len(cells) < needed:
            remedy = "if the file was cut short, copy it again; otherwise correct that line"
            raise _LineError(number, f" has {len(cells)} of {layout.width} cells", remedy)
        if any(cells[layout.width :]):
            problem = f" has {len(cells)} cells, where others have {layout.width}"
            raise _LineError(number, problem, "correct that line")
        if layout.gaps and not cells[layout.numeric[0]]:
            continue
        row = [layout.dialect.number(cells[at]) for at in layout.numeric]
        if None in row:
            at = layout.numeric[row.index(None)]
            what = f"'{cells[at][:40]}' is not a number" if cells[at] else "the cell is empty"
            raise _LineError(number, f", column {at + 1}: {what}", "correct it or remove the line")
        rows.append(np.array(row))
        cells += [""] * (layout.width - len(cells))
        for column, at in zip(named, layout.named.values(), strict=True):
            column.append(cells[at])
    return np.array(rows, np.float64).reshape(-1, len(layout.numeric)), named
