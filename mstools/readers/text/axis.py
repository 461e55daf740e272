"""Tables whose positions are in a file of their own."""

from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.spectra import check_points
from mstools.readers.cells import Dialect, check_readable, decimal_mark, is_number, lines_of, split
from mstools.readers.text.head import Head, read_head
from mstools.readers.text.layout import Layout, counting
from mstools.readers.text.wide import headers


def axis_of(path: Path) -> Array:
    """Read positions from one line or one column, under an optional title."""
    head = read_head(path)
    one_column = len(head.sample) > 1
    cells: list[str] = []
    for line in lines_of(path):
        found = [line.strip(' \t\r\n,;"')] if one_column else split(line, head.separator)
        cells += filter(None, found)
        check_points(len(cells))
    cells = cells[next((at for at, cell in enumerate(cells) if is_number(cell)), len(cells)) :]
    axis = Dialect(head.separator, decimal_mark(cells, ";")).numbers(cells)
    if not axis or len(axis) < len(cells):
        raise MsError("it is not a list of positions", "give one line or one column of numbers")
    return np.array(axis)


def with_axis(head: Head, at: int, header: list[str], dialect: Dialect, axis: Array) -> Layout:
    numeric = [column for column, cell in enumerate(head.sample[-1]) if is_number(cell)]
    top, width = head.lines[at].cells, head.width
    numbers = dialect.numbers(top)
    if not header and len(numbers) > 3 and counting(numbers) and at + 1 < len(head.lines):
        header, at = top, at + 1  # pandas numbers the columns, and leaves its index unnamed
    if header and not header[0] and numeric[:1] == [0]:
        del numeric[0]
    first = head.lines[at]
    if len(numeric) != len(axis):
        whole = all(cell.lstrip("-").isdigit() for cells in head.sample for cell in cells)
        if width == 2 and head.separator == "," and whole and not header:
            raise MsError(
                "its commas may mark decimals or part two spectra",
                "save it with decimal points, or name both columns",
            )
        columns = list(range(bool(header) and not header[0], width))
        above = headers(head, at, None, columns)
        return Layout("columns", dialect, first, width, columns, axis=axis, headers=above)
    if len(axis) == sum(1 for line in lines_of(head.path) if line.strip(" \t\r\n,;")) - at:
        raise MsError(
            "either its rows or its columns could be the spectra of --axis-file",
            "add the positions as its first row or column instead",
        )
    if dialect.numbers(first.cells) == axis.tolist() and at + 1 < len(head.lines):
        header, first = first.cells, head.lines[at + 1]  # the table repeats the positions
    names = header or [f"column{column + 1}" for column in range(width)]
    named = {n or "row": column for column, n in enumerate(names[:width]) if column not in numeric}
    check_readable(named)
    return Layout("rows", dialect, first, width, numeric, named, axis)
