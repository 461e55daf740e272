"""Layouts with a row or a column for each spectrum."""

import re

import numpy as np

from mstools.core.errors import MsError
from mstools.readers.cells import Dialect, check_readable, is_number
from mstools.readers.text.head import REMEDY, Head
from mstools.readers.text.layout import CONVINCING, Layout, counting, ordered
from mstools.readers.text.names import BROKEN_NUMBER, SUMMARY, is_detail, is_position


def has_row_names(head: Head, at: int, dialect: Dialect) -> bool:
    """R writes no header over its rows' names or numbers."""
    cells = [cells[0] for cells in head.body(at)]
    return not is_number(head.sample[-1][0]) or counting(dialect.numbers(cells))


def columns(head: Head, at: int, header: list[str], dialect: Dialect) -> Layout:
    if not is_number(head.lines[at].cells[0]) and not header:
        header, at = head.lines[at].cells, at + 1
    header = header + [""] * (head.width - len(header))
    body = head.body(at)
    named = [column for column, name in enumerate(header[: head.width]) if is_position(name)]
    position = named[0] if named else 0
    down = dialect.numbers(cells[position] for cells in body)
    if not named and (len(down) < len(body) or not ordered(down) or counting(down)):
        shown = header[-1] or head.lines[at].cells[-1]
        problem = f"neither its first column nor its headers, such as '{shown}', are positions"
        raise MsError(problem, REMEDY)
    spectra = []
    for column, name in enumerate(header[: head.width]):
        # A column of remarks is no spectrum, and nor are row numbers or the positions again.
        if not any(is_number(cells[column]) for cells in body) or all(
            cells[column] == cells[position] for cells in body
        ):
            continue
        if column in named or _shadows(body, column, down, dialect):
            raise MsError(
                "it has several columns of positions", "save each spectrum in its own file"
            )
        if column < position and (not name or counting(dialect.numbers(c[column] for c in body))):
            continue
        if is_detail(name) or SUMMARY.match(name):
            raise MsError(
                f"its column '{name}' is no spectrum",
                "delete it or, in a single spectrum, name the column of values 'intensity'",
            )
        spectra.append(column)
    if not spectra:
        raise MsError("it has positions but no intensities", REMEDY)
    above = headers(head, at, position, spectra)
    return Layout(
        "columns", dialect, head.lines[at], head.width, [position, *spectra], headers=above
    )


def _shadows(body: list[list[str]], column: int, down: list[float], dialect: Dialect) -> bool:
    """Say whether a column stays so near the positions that it must be another calibration."""
    values = (dialect.number(cells[column]) for cells in body)
    return len(down) >= CONVINCING and all(
        value is not None and abs(value - position) <= 2 + abs(position) / 200
        for value, position in zip(values, down, strict=False)
    )


def headers(head: Head, at: int, title: int | None, spectra: list[int]) -> dict[str, list[str]]:
    """Return the lines above the columns: the samples' names, and labels or groups if titled so."""
    block: list[list[str]] = []
    while at and len(cells := head.lines[at - 1].cells) == head.width:
        block, at = [cells, *block], at - 1
    found: dict[str, list[str]] = {}
    for cells in block:
        name = "" if title is None else cells[title].lower()
        described = name in ("label", "group") or (name in ("x", "y") and len(block) > 2)
        own = found.setdefault(name if described else "sample", [cells[n] for n in spectra])
        check_readable(own)
    return found


def rows(head: Head, at: int, bare: list[str], dialect: Dialect) -> Layout:
    """`bare` is the header with its positions as plain numbers."""
    header, line = head.lines[at].cells, head.lines[at].number
    if at + 1 == len(head.lines):
        raise MsError("it has a header but no spectra", "copy or export it again")
    sample = [cells for cells in head.sample if cells is not header]
    if sample and len(header) == len(sample[0]) - 1:
        # Otherwise the unnamed column could as well be the last, such as a total.
        from_r = is_number(bare[0]) or bare != header or not is_number(sample[0][1])
        if not (from_r and (has_row_names(head, at + 1, dialect) or not is_number(bare[0]))):
            raise MsError("the header has one cell fewer than the rows", "name every column")
        header, bare = ["", *header], ["", *bare]
    if header[:2] == ["", ""]:  # a LabSpec map
        stage = ["x", "y", "z"][: 2 if any(header[2:3]) else 3]
        header = [*stage, *header[len(stage) :]][: len(header)]
    numeric = [column for column, cell in enumerate(bare) if is_number(cell)]
    axis = dialect.numbers(bare[column] for column in numeric)
    if len(axis) < len(numeric):
        raise MsError("the header mixes decimal points and commas", "save it with decimal points")
    no_header = MsError(f"line {line} is not a header of positions", f"{REMEDY}, or --axis-file")
    if not axis:
        raise no_header
    named: dict[str, int] = {}
    for column in sorted(set(range(len(header))) - set(numeric)):
        name, cells = header[column], [cells[column] for cells in sample if column < len(cells)]
        if column and not name and not any(cells):
            continue
        beside = column + 1 in numeric or column - 1 in numeric
        if (name or column) and beside and BROKEN_NUMBER.match(name) and all(map(is_number, cells)):
            where = f"line {line}, column {head.margin + column + 1}"
            raise MsError(f"{where}: '{name}' is no position", "correct it")
        if name and name in cells:
            raise no_header
        if named.setdefault(name or "row", column) != column:
            raise MsError(f"two columns are named '{name or 'row'}'", "rename one")
    check_readable(named)
    if any(name.count('"') % 2 for name in named):
        raise MsError(f"a name in the header, line {line}, holds a line break", "remove the break")
    # Positions out of order are believed only beside a name that could not be a value.
    titled = any(
        _shape(header[n]) not in {_shape(c[n]) for c in sample if n < len(c)}
        for n in named.values()
    )
    down = dialect.numbers(cells[numeric[0]] for cells in sample if len(cells) > numeric[0])
    runs_down = len(down) >= CONVINCING and ordered(down)
    doubtful = not titled or len(set(axis)) < 0.9 * len(axis) or (runs_down and not numeric[0])
    if not ordered(axis) and doubtful:
        raise no_header
    if counting(axis) and runs_down and {"label", "group"}.isdisjoint(map(str.lower, named)):
        raise MsError(f"line {line} only numbers the columns", "name them, as in mz,intensity")
    return Layout("rows", dialect, head.lines[at + 1], len(header), numeric, named, np.array(axis))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)
