"""Works out from a text file's first lines where its positions and intensities are."""

import re
from collections import Counter
from itertools import chain, pairwise

from mstools.core.errors import MsError
from mstools.core.record import record
from mstools.readers.cells import (
    SEPARATORS,
    Dialect,
    check_readable,
    decimal_mark,
    is_number,
    split,
)

_POSITION = re.compile(r"#?\s*(m/?z|m\.z|mass|(raman)?[ _]?shift|wave|x\b)", re.I)
_INTENSITY = re.compile(r"#?\s*(inten|abundance|counts?\b|height|signal|y\b|i\b)", re.I)
# R turns the header 100.5 into X100.5, and people write mz_100.5.
_HEADER_PREFIX = re.compile(r"^(X|m/?z[ _]?)(?=\d)", re.I)
_SAMPLE_LINES = 8
_SAMPLE_CHARS = 4000
_REMEDY = "give two columns, or one row per spectrum under numeric headers"


@record
class Layout:
    dialect: Dialect
    start: int  # index of the first line of values
    width: int  # cells per line
    numeric: list[int]  # the columns of intensities or, with no axis, position and intensity
    named: dict[str, int]  # columns that ride along
    axis: list[float] | None = None  # given when each line is a spectrum


def find_layout(lines: list[str]) -> Layout:
    filled = [n for n, line in enumerate(lines) if line.strip(' \t\n,;|"')]
    sample = [lines[n] for n in filled[-_SAMPLE_LINES:]]
    separator = max(SEPARATORS, key=lambda separator: _numeric_share(sample, separator))
    if not _numeric_share(sample, separator):
        raise MsError("no table of numbers was found", _REMEDY)
    last = [_trimmed(split(line, separator)) for line in sample]
    width = Counter(len(cells) for cells in last if _holds_numbers(cells, 2)).most_common(1)[0][0]
    last = [cells for cells in last if len(cells) == width and _holds_numbers(cells, 2)]
    enough = max(2, sum(map(is_number, last[-1])) // 2)

    above: list[str] = []
    for start in filled:
        first = _trimmed(split(lines[start], separator))
        bare = [_HEADER_PREFIX.sub("", cell) for cell in first]
        comment = first[0].startswith("#") and len(first) != width
        if len(first) >= width - 1 and not comment and _holds_numbers(bare, enough):
            break
        above = first
    dialect = Dialect(separator, decimal_mark(chain(*last, bare), separator))

    if columns := _named_pair(above, width):
        return Layout(dialect, start, width, columns, {})
    if width == 2 == len(first):
        return Layout(dialect, start, width, [0, 1], {})
    if len(above) == len(first) == width and sum(map(bool, above)) >= width - 1:
        raise MsError(f"the column headers, such as '{above[-1]}', are not positions", _REMEDY)
    return _wide(dialect, start, first, bare, last)


def _trimmed(cells: list[str]) -> list[str]:
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _holds_numbers(cells: list[str], count: int) -> bool:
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


def _named_pair(header: list[str], width: int) -> list[int] | None:
    """Return the position and intensity columns, if the header names one of each."""
    found = [
        [at for at, name in enumerate(header) if pattern.match(name)]
        for pattern in (_POSITION, _INTENSITY)
    ]
    if len(header) == width and all(len(columns) == 1 for columns in found):
        return [columns[0] for columns in found]
    return None


def _wide(
    dialect: Dialect, start: int, header: list[str], bare: list[str], last: list[list[str]]
) -> Layout:
    last = [cells for cells in last if cells != header]
    if last and len(header) == len(last[0]) - 1:
        if is_number(last[0][0]) and is_number(bare[0]):
            raise MsError("the header has one cell fewer than the rows", "name the first column")
        # R writes no header over the row names.
        header, bare = ["", *header], ["", *bare]
    numeric = [at for at, cell in enumerate(bare) if is_number(cell)]
    axis = [dialect.number(bare[at]) for at in numeric]
    if None in axis:
        raise MsError("the header mixes decimal points and commas", "save it with decimal points")
    positions = [position for position in axis if position is not None]
    named = {cell or "row": at for at, cell in enumerate(header) if not is_number(bare[at])}
    check_readable(named)
    if len(named) + len(numeric) != len(header):
        raise MsError("two columns have the same name, or none", "rename one")
    repeats_below = any(cells[at] == name for cells in last for name, at in named.items())
    unordered = not _ordered(positions) and (
        not named or len(set(positions)) < 0.9 * len(positions)
    )
    if repeats_below or unordered:
        raise MsError(f"line {start + 1} is not a header of positions", _REMEDY)
    if not named and len(last) >= _SAMPLE_LINES - 1:
        column = [dialect.number(cells[0]) or 0.0 for cells in last]
        if _ordered(column):
            raise MsError("both its first row and its first column look like positions", _REMEDY)
    return Layout(dialect, start + 1, len(header), numeric, named, positions)


def _ordered(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))
