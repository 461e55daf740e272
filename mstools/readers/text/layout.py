"""Works out where a table's positions and intensities are, or says why that cannot be told."""

import re
from dataclasses import field, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.record import record
from mstools.core.spectra import check_points
from mstools.readers.cells import Dialect, check_readable, decimal_mark, is_number, lines_of, split
from mstools.readers.text.head import REMEDY, Head, Line, holds_numbers, read_head

# In order of preference: B&W Tek gives shift, wavenumber and wavelength side by side.
_POSITIONS = [
    re.compile(rf"#?\s*({names})(?![a-z]|[ _.]?\d)", re.I)
    for names in (
        "(raman)?[ _]?shifts?",
        r"m[/._]?z|mass(es)?",
        r"wave[ _]?(number|length)?s?",
        "x",
    )
]
_INTENSITIES = [
    re.compile(rf"#?\s*({names})\s*([(\[][^%]*[)\]])?$", re.I)
    for names in (
        r"dark subtracted #1|intens(\.|ity|ities)?|int\.?|abund(\.|ance)?|absolute intensity",
        r"counts?|height|signal|i|y",
    )
]
_KEY = re.compile(r"#?(sample|name|id|file|spectrum|scan|label|class|group|[xyz]|time|rt)$", re.I)
# R turns the header 100.5 into X100.5, and people write mz_100.5.
_PREFIX = re.compile(r"^(X|m/?z[ _]?)(?=\d)", re.I)
# What a spreadsheet, a script or a slip of the hand leaves where a number belongs.
BROKEN_NUMBER = re.compile(
    r"$|(nan?|n/a|-?inf(inity)?|null|#\S+[!?]|#n/a)$|.*\d[.,]\d|[-+]?\d", re.I
)
# A run this long is not in order by chance.
_CONVINCING = 8


@record
class Layout:
    kind: Literal["pairs", "rows", "columns"]
    dialect: Dialect
    first: Line  # of values
    width: int
    numeric: list[int]  # for pairs: position, intensity, then the numeric keys
    named: dict[str, int] = field(default_factory=dict)  # text columns that ride along
    axis: Array | None = None  # unless it is a column
    keys: tuple[str, ...] = ()
    headers: dict[str, list[str]] = field(default_factory=dict)  # for columns: lines above them
    gaps: bool = False  # lines with no position are passed over


def find_layout(head: Head, axis: Array | None = None) -> Layout:
    width, lines = head.width, head.lines
    if width < 2 and axis is None:
        raise MsError("it has only one column", "add the positions, or give --axis-file")
    at = _first_numbers(head)
    above = lines[at - 1].cells if at else []
    if all(name.startswith("#") for name in above if name):
        above = [name for name in above if name]  # Renishaw puts two tabs between names
    first = [_PREFIX.sub("", cell) for cell in lines[at].cells]
    dialect = Dialect(head.separator, decimal_mark(chain(*head.sample, first), head.separator))
    if len(above) == width - 1 and not is_number(head.sample[-1][0]):
        above = ["", *above]  # R writes no header over the row names
    if len(above) > width and (pair := _named_pair(above)) and max(pair) < width:
        head, width = replace(head, width=len(above)), len(above)  # its last cells are empty
    header = above if len(above) == width and sum(map(bool, above)) >= width - 1 else []
    if axis is not None:
        return _with_axis(head, at, header, dialect, axis)
    if pair := _named_pair(header):
        return _pairs(head, at, header, dialect, pair)
    if width == 2:
        return Layout("pairs", dialect, lines[at], width, [0, 1])
    if not header and (stacked := _unnamed_stack(head, at, dialect)):
        return stacked
    if header or _runs_down(head, at, first, dialect):
        return _columns(head, at, header, dialect)
    return _rows(head, at, first, dialect)


def _first_numbers(head: Head) -> int:
    """Return the first line that is a header of positions or a line of values."""
    enough = max(min(2, head.width), sum(map(is_number, head.sample[-1])) // 2)
    for at, line in enumerate(head.lines):
        cells = [_PREFIX.sub("", cell) for cell in line.cells]
        comment = cells[0].startswith("#") and len(cells) != head.width
        fits = len(cells) == 2 if head.width == 2 else len(cells) >= head.width - 1
        # Lines such as "group,1,1,2,2" describe spectra that are columns.
        described = _KEY.match(cells[0]) and all(is_number(c[0]) for c in head.sample)
        described = described and not _ordered(_numbers(cells[1:], Dialect("")))
        if fits and not comment and not described and holds_numbers(cells, enough):
            # A damaged first line of values must be reported, not taken for a title.
            while at and _belongs(head, at - 1):
                at -= 1
            return at
    raise MsError("no table of numbers was found", REMEDY)


def _belongs(head: Head, at: int) -> bool:
    cells = head.lines[at].cells
    under_header = at and _named_pair(head.lines[at - 1].cells) and any(map(is_number, cells))
    return bool(under_header) or (head.width <= 3 and is_damaged(cells, head.width))


def is_damaged(cells: list[str], width: int) -> bool:
    starts_well = is_number(cells[0]) or (BROKEN_NUMBER.match(cells[0]) and is_number(cells[-1]))
    return bool(len(cells) == width and starts_well)


def _numbers(cells: list[str], dialect: Dialect) -> list[float]:
    return [value for value in map(dialect.number, cells) if value is not None]


def _ordered(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


def _counting(values: list[float]) -> bool:
    return values in (list(range(len(values))), list(range(1, len(values) + 1)))


def _is_position(name: str) -> bool:
    return any(pattern.match(name) for pattern in _POSITIONS)


def _named_pair(header: list[str]) -> list[int] | None:
    """Return the position and intensity columns, if the header names one of each."""
    pair = []
    for patterns in (_POSITIONS, _INTENSITIES):
        matches = ([at for at, name in enumerate(header) if p.match(name)] for p in patterns)
        pair += (found := next(filter(None, matches), []))
        if len(found) != 1:
            return None
    return pair


def _pairs(head: Head, at: int, header: list[str], dialect: Dialect, pair: list[int]) -> Layout:
    """Other columns tell stacked spectra apart if their names say so and their cells repeat."""
    body = [line.cells + [""] * head.width for line in head.lines[at:]]
    keys = {
        name.lstrip("#"): column
        for column, name in enumerate(header)
        if column not in pair
        and (_KEY.match(name) or column < pair[0])
        and len({cells[column] for cells in body}) <= max(len(body) // 2, 1)
        and (_KEY.match(name) or not _is_position(name))
    }
    check_readable(keys)
    numeric = {n: c for n, c in keys.items() if n.lower() in ("x", "y", "z", "time", "rt")}
    named = {name: column for name, column in keys.items() if name not in numeric}
    gaps = header[pair[1]].lower() == "dark subtracted #1"
    columns = [*pair, *numeric.values()]
    return Layout(
        "pairs", dialect, head.lines[at], head.width, columns, named, keys=tuple(numeric), gaps=gaps
    )


def _unnamed_stack(head: Head, at: int, dialect: Dialect) -> Layout | None:
    """Renishaw lists time, or x and y, before each position and intensity."""
    rows = [line.cells for line in head.lines[at : at + _CONVINCING]]
    keys = {3: ("time",), 4: ("x", "y")}.get(head.width)
    if not keys or len(rows) < _CONVINCING or len({tuple(cells[:-2]) for cells in rows}) > 1:
        return None
    positions = _numbers([cells[-2] for cells in rows], dialect)
    if len(positions) < len(rows) or not _ordered(positions) or not all(map(is_number, rows[0])):
        return None
    columns = [len(keys), len(keys) + 1, *range(len(keys))]
    return Layout("pairs", dialect, head.lines[at], head.width, columns, keys=keys)


def _runs_down(head: Head, at: int, first: list[str], dialect: Dialect) -> bool:
    """Say whether the positions are the first column, when the first row also holds numbers."""
    below = [line.cells[0] for line in head.lines[at + 1 :] if len(line.cells) == head.width]
    down, across = _numbers(below, dialect), _numbers(first, dialect)
    if (
        not down
        or len(down) < len(below)
        or not _ordered(down)
        or not all(map(is_number, first[1:]))
    ):
        return False
    if not is_number(first[0]):
        numbered = _counting(across) and not _counting(down)
        return numbered or (
            _is_position(first[0]) and (len(down) >= _CONVINCING or not _ordered(across))
        )
    down = [across[0], *down]
    if not _ordered(down):
        return False
    sure_down = len(down) >= _CONVINCING
    sure_across = len(across) >= _CONVINCING and _ordered(across)
    if head.width == 3 and sure_down:
        raise MsError("its three columns have no header", "name them, as in mz,intensity,charge")
    if _ordered(across) and sure_down == sure_across and len(down) > 2:
        raise MsError(
            "both its first row and its first column could be the positions",
            "add a header, or a first column of sample names",
        )
    return not _ordered(across) or sure_down > sure_across


def _columns(head: Head, at: int, header: list[str], dialect: Dialect) -> Layout:
    if not is_number(head.lines[at].cells[0]) and not header:
        header, at = head.lines[at].cells, at + 1
    named = [column for column, name in enumerate(header) if _is_position(name)]
    if len(named) > 1:
        raise MsError("it has several columns of positions", "save each spectrum in its own file")
    body = [line.cells for line in head.lines[at:] if len(line.cells) == head.width]
    down = _numbers([cells[0] for cells in body], dialect)
    if not named and (len(down) < len(body) or not _ordered(down) or _counting(down)):
        shown = (header or head.lines[at].cells)[-1]
        problem = f"neither its first column nor its headers, such as '{shown}', are positions"
        raise MsError(problem, REMEDY)
    position = named[0] if named else 0
    # A column of remarks is no spectrum, and nor is an unnamed column of row numbers.
    spectra = [
        column
        for column in range(head.width)
        if column != position
        and any(is_number(cells[column]) for cells in body)
        and (column or header[0])
    ]
    if not spectra:
        raise MsError("it has positions but no intensities", REMEDY)
    headers = _headers(head, at, position, spectra)
    columns = [position, *spectra]
    return Layout("columns", dialect, head.lines[at], head.width, columns, headers=headers)


def _headers(head: Head, at: int, title: int | None, spectra: list[int]) -> dict[str, list[str]]:
    """Return the lines above the columns: the samples' names, and labels or groups if titled so."""
    block: list[list[str]] = []
    while at and len(cells := head.lines[at - 1].cells) == head.width:
        block, at = [cells, *block], at - 1
    headers: dict[str, list[str]] = {}
    for cells in block:
        name = "" if title is None else cells[title].lower()
        described = name in ("label", "group") or (name in ("x", "y") and len(block) > 2)
        own = headers.setdefault(name if described else "sample", [cells[n] for n in spectra])
        check_readable(own)
    return headers


def _rows(head: Head, at: int, bare: list[str], dialect: Dialect) -> Layout:
    header, line = head.lines[at].cells, head.lines[at].number
    if at + 1 == len(head.lines):
        raise MsError("it has a header but no spectra", "copy or export it again")
    sample = [cells for cells in head.sample if cells is not header]
    if sample and len(header) == len(sample[0]) - 1:
        if is_number(sample[0][0]) and is_number(bare[0]):
            raise MsError("the header has one cell fewer than the rows", "name the first column")
        header, bare = ["", *header], ["", *bare]
    if header[:2] == ["", ""]:
        header = ["x", "y", *header[2:]]  # a LabSpec map
    numeric = [column for column, cell in enumerate(bare) if is_number(cell)]
    axis = _numbers([bare[column] for column in numeric], dialect)
    if len(axis) < len(numeric):
        raise MsError("the header mixes decimal points and commas", "save it with decimal points")
    named: dict[str, int] = {}
    for column in sorted(set(range(len(header))) - set(numeric)):
        name, cells = header[column], [cells[column] for cells in sample if column < len(cells)]
        if column and not name and not any(cells):
            continue
        beside = column + 1 in numeric or column - 1 in numeric
        if (name or column) and beside and BROKEN_NUMBER.match(name) and all(map(is_number, cells)):
            raise MsError(
                f"line {line}, column {column + 1}: '{name}' is no position", "correct it"
            )
        if name in cells:
            raise MsError(f"line {line} is not a header of positions", f"{REMEDY}, or --axis-file")
        if named.setdefault(name or "row", column) != column:
            raise MsError(f"two columns are named '{name}'", "rename one")
    check_readable(named)
    # Positions out of order are believed only beside a name that could not be a value.
    titled = any(
        _shape(header[n]) not in {_shape(c[n]) for c in sample if n < len(c)}
        for n in named.values()
    )
    if not _ordered(axis) and (not titled or len(set(axis)) < 0.9 * len(axis)):
        raise MsError(f"line {line} is not a header of positions", f"{REMEDY}, or --axis-file")
    return Layout("rows", dialect, head.lines[at + 1], len(header), numeric, named, np.array(axis))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _with_axis(head: Head, at: int, header: list[str], dialect: Dialect, axis: Array) -> Layout:
    numeric = [column for column, cell in enumerate(head.sample[-1]) if is_number(cell)]
    first = head.lines[at]
    if len(numeric) != len(axis):
        columns = list(range(head.width))
        return Layout(
            "columns",
            dialect,
            first,
            head.width,
            columns,
            axis=axis,
            headers=_headers(head, at, None, columns),
        )
    if len(axis) == sum(1 for line in lines_of(head.path) if line.strip()) - at:
        raise MsError(
            "either its rows or its columns could be the spectra of --axis-file",
            "add the positions as its first row or column instead",
        )
    names = header or [f"column{column + 1}" for column in range(head.width)]
    named = {name or "row": column for column, name in enumerate(names) if column not in numeric}
    check_readable(named)
    return Layout("rows", dialect, first, head.width, numeric, named, axis)


def axis_of(path: Path) -> Array:
    """Read positions from one line or one column, under an optional title."""
    head = read_head(path)
    one_column = len(head.sample) > 1
    cells: list[str] = []
    for line in lines_of(path):
        found = [line.strip(' \t\r\n,;"')] if one_column else split(line, head.separator)
        cells += filter(None, found)
        check_points(len(cells))
    while cells and not is_number(cells[0]):
        del cells[0]
    dialect = Dialect(head.separator, decimal_mark(cells, ";"))
    axis = _numbers(cells, dialect)
    if not axis or len(axis) < len(cells):
        raise MsError("it is not a list of positions", "give one line or one column of numbers")
    return np.array(axis)
