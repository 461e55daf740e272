"""A text file's first lines, cut into cells."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from mstools.core.errors import MsError
from mstools.core.record import record
from mstools.readers.cells import (
    SEPARATORS,
    WHITESPACE,
    Dialect,
    blocks_of,
    decimal_mark,
    decoded,
    is_number,
    split,
)

REMEDY = "give two columns, or a table with the positions in its first row or column"
_LINES, _BYTES, _LEAST_LINES = 400, 1 << 18, 16
_SAMPLE_LINES, _SAMPLE_CHARS, _SAMPLE_CELLS = 10, 4000, 50
_ONLY_NUMBERS = re.compile(r'[-+\d.,;|eE"\s]*$')


@record
class Line:
    number: int
    offset: int  # in bytes
    cells: list[str]


@record
class Head:
    path: Path
    separator: str
    lines: list[Line]  # those that are not empty
    width: int  # the usual number of cells in a line of values
    sample: list[list[str]]  # the last few such lines
    margin: int  # empty columns to the left of the table, which the above leave out

    def body(self, at: int) -> list[list[str]]:
        return [line.cells for line in self.lines[at:] if len(line.cells) == self.width]

    def dialect(self, first: Line, cells: list[str]) -> Dialect:
        """Find the decimal mark; whole numbers at the top say nothing of those further down."""
        seen = [cell for line in (cells, *self.sample) for cell in line[-_SAMPLE_CELLS:]]
        pointed = any("." in cell and is_number(cell) for cell in seen)
        commas = any("," in cell and is_number(cell) for cell in seen)
        later = self._cells_near_commas(first.offset) if commas or not pointed else ()
        return Dialect(self.separator, decimal_mark(chain(seen, later), self.separator))

    def _cells_near_commas(self, start: int) -> Iterator[str]:
        comma = re.compile(rb'"[-+\d.]+,\d' if self.separator == "," else rb",\d")
        for _, block in blocks_of(self.path, start):
            if comma.search(block):
                for line in filter(comma.search, block.splitlines()):
                    yield from split(decoded(line), self.separator)


def read_head(path: Path) -> Head:
    found: list[tuple[int, int, str]] = []
    number = 0
    for offset, block in blocks_of(path, size=_BYTES):
        for raw in block.splitlines(keepends=True)[:_LINES]:
            number += 1
            if (line := decoded(raw)).strip(' \t\r\n,;|"\x1a'):
                found.append((number, offset, line))
            offset += len(raw)
        if len(found) >= _LEAST_LINES or number >= _LINES:
            break
    # The last lines are the likeliest to be values, unless an instrument's settings follow them.
    plain = [at for at, (_, _, line) in enumerate(found) if _ONLY_NUMBERS.match(line[:200])]
    last = (plain if len(plain) >= _SAMPLE_LINES else range(len(found)))[-_SAMPLE_LINES:]
    texts = [found[at][2] for at in last]
    separator = max(SEPARATORS, key=lambda separator: _numeric_share(texts, separator))
    rows = [_trimmed(split(line, separator)) for _, _, line in found]
    indents = [_indent(cells) for cells in rows]
    filled = (n for n, cells in zip(indents, rows, strict=True) if len(cells) > n + 1)
    margin = min(filled, default=0)
    lines = [
        Line(n, offset, cells[margin:] or [""])
        for (n, offset, _), cells in zip(found, rows, strict=True)
    ]
    sample = [lines[at].cells for at in last if holds_numbers(lines[at].cells, 1)]
    if not sample:
        raise MsError("no table of numbers was found", REMEDY)
    widths = Counter(map(len, reversed(sample)))
    width = max(widths, key=lambda width: (width > 1 or len(widths) == 1, widths[width]))
    sample = [cells for cells in sample if len(cells) == width]
    return Head(path, separator, lines, width, sample, margin)


def _indent(cells: list[str]) -> int:
    return next((at for at, cell in enumerate(cells) if cell), len(cells))


def _trimmed(cells: list[str]) -> list[str]:
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells or [""]


def holds_numbers(cells: list[str], count: int) -> bool:
    for cell in cells:
        count -= is_number(cell)
        if count <= 0:
            return True
    return False


def _numeric_share(lines: list[str], separator: str) -> float:
    share = 0.0
    for line in lines:
        cells = [cell for cell in split(line[:_SAMPLE_CHARS], separator) if cell]
        numbers = [cell for cell in cells if is_number(cell) and not cell.endswith(",")]
        if len(numbers) >= max(2, len(cells) / 2 if separator == WHITESPACE else 0):
            # "100,5 200,3" is two numbers rather than three.
            spaced = separator == "," and any(" " in cell for cell in numbers)
            share += (len(numbers) - spaced / 2) / len(cells)
    return share
