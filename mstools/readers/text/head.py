"""A text file's first lines, cut into cells."""

from collections import Counter
from pathlib import Path

from mstools.core.errors import MsError
from mstools.core.record import record
from mstools.readers.cells import SEPARATORS, blocks_of, decoded, is_number, split

REMEDY = "give two columns, or a table with the positions in its first row or column"
_LINES, _BYTES, _LEAST_LINES = 400, 1 << 18, 16
_SAMPLE_LINES, _SAMPLE_CHARS = 10, 4000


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


def read_head(path: Path) -> Head:
    found: list[tuple[int, int, str]] = []
    number = 0
    for offset, block in blocks_of(path, size=_BYTES):
        for raw in block.splitlines(keepends=True)[:_LINES]:
            number += 1
            if (line := decoded(raw)).strip(' \t\r\n,;|"'):
                found.append((number, offset, line))
            offset += len(raw)
        if len(found) >= _LEAST_LINES or number >= _LINES:
            break
    last = [line for _, _, line in found[-_SAMPLE_LINES:]]
    separator = max(SEPARATORS, key=lambda separator: _numeric_share(last, separator))
    lines = [Line(n, offset, _trimmed(split(line, separator))) for n, offset, line in found]
    sample = [line.cells for line in lines[-_SAMPLE_LINES:] if holds_numbers(line.cells, 1)]
    if not sample:
        raise MsError("no table of numbers was found", REMEDY)
    widths = Counter(map(len, reversed(sample)))
    width = max(widths, key=lambda width: (width > 1 or len(widths) == 1, widths[width]))
    return Head(path, separator, lines, width, [cells for cells in sample if len(cells) == width])


def _trimmed(cells: list[str]) -> list[str]:
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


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
        if (count := sum(map(is_number, cells))) >= 2:
            share += count / len(cells)
    return share
