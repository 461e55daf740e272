"""Works out which way a table's spectra lie, or says why that cannot be told."""

import re
from dataclasses import replace

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.readers.cells import WHITESPACE, Dialect, is_number
from mstools.readers.text import pairs, wide
from mstools.readers.text.axis import with_axis
from mstools.readers.text.head import REMEDY, Head, holds_numbers
from mstools.readers.text.layout import CONVINCING, Layout, counting, ordered
from mstools.readers.text.names import BROKEN_NUMBER, KEY, bare, is_damaged, is_position, named_pair

# With a fraction, so that counts and dates in a title do not match.
_STARTS_AS_VALUES = re.compile(r"(?=.*\d\.\d)-?\d+(\.\d+)?[\s,;|]+-?\d+(\.\d+)?([\s,;|]|$)")
_EITHER_WAY = "both its first row and its first column could be the positions"


def find_layout(head: Head, axis: Array | None = None) -> Layout:
    layout = _without_margin(head, axis)
    if not (margin := head.margin):
        return layout
    numeric = [column + margin for column in layout.numeric]
    named = {name: column + margin for name, column in layout.named.items()}
    return replace(layout, width=layout.width + margin, numeric=numeric, named=named)


def _without_margin(head: Head, axis: Array | None) -> Layout:
    if head.width < 2 and axis is None:
        raise MsError("it has only one column", "add the positions, or give --axis-file")
    labelled = None if axis is not None else _labelled_header(head)
    at = _first_numbers(head) if labelled is None else labelled
    first = bare(head.lines[at].cells)
    dialect = head.dialect(head.lines[at], first)
    if labelled is not None:
        return wide.rows(head, at, first, dialect)
    header = _header(head, at, dialect)
    if axis is not None:
        return with_axis(head, at, header[: head.width], dialect, axis)
    if pair := named_pair(header):
        return pairs.named(replace(head, width=len(header)), at, header, dialect, pair)
    if head.width == 2:
        return pairs.unnamed(head, at, dialect)
    if not header and (stacked := pairs.unnamed_stack(head, at, dialect)):
        return stacked
    if _numbered(head) and not BROKEN_NUMBER.match(first[0]):
        header = []  # the first numbers are a header themselves
    if header or _runs_down(head, at, first, dialect):
        return wide.columns(head, at, header, dialect)
    return wide.rows(head, at, first, dialect)


def _labelled_header(head: Head) -> int | None:
    """Return a line of positions beside `label` or `group`, however few the positions are."""
    for at, line in enumerate(head.lines):
        names = [cell.lower() for cell in line.cells]
        # In the first cell alone, the name may head a line that describes columns.
        keyed = not {"label", "group"}.isdisjoint(names[_numbered(head) :])
        if keyed and len(names) == head.width and not named_pair(line.cells):
            positions = Dialect("").numbers(bare(line.cells))
            return at if positions and ordered(positions) and not is_position(names[0]) else None
    return None


def _first_numbers(head: Head) -> int:
    """Return the first line that is a header of positions or a line of values."""
    enough = max(min(2, head.width), sum(map(is_number, head.sample[-1])) // 2)
    words = sum(not is_number(cell) for cell in head.sample[-1])
    for at, line in enumerate(head.lines):
        cells = bare(line.cells)
        comment = cells[0].startswith("#") and len(cells) != head.width
        if head.separator == WHITESPACE:  # then a title has cells too
            own = sum(not is_number(cell) for cell in cells)
            comment |= cells[0] == "#" or own > max(words + 1, len(cells) / 2)
        fits = len(cells) == 2 if head.width == 2 else len(cells) >= head.width - 1
        # Lines such as "group,1,1,2,2" describe spectra that are columns.
        described = (
            _numbered(head) and KEY.match(cells[0]) and not ordered(Dialect("").numbers(cells[1:]))
        )
        if fits and not comment and not described and holds_numbers(cells, enough):
            # A damaged first line of values must be reported, not taken for a title.
            while at and _belongs(head, at - 1):
                at -= 1
            if at and _STARTS_AS_VALUES.match(" ".join(head.lines[at - 1].cells)):
                problem = f"line {head.lines[at - 1].number} starts with numbers, but is laid out"
                raise MsError(f"{problem} unlike the lines below", "correct it or remove the line")
            return at
    raise MsError("no table of numbers was found", REMEDY)


def _numbered(head: Head) -> bool:
    return all(is_number(cells[0]) for cells in head.sample)


def _belongs(head: Head, at: int) -> bool:
    cells, above = head.lines[at].cells, head.lines[at - 1].cells if at else []
    if named_pair(above) and any(map(is_number, cells)):
        return True
    if head.width <= 3 and is_damaged(cells, head.width):
        return True
    gappy = is_number(cells[0]) and all(map(BROKEN_NUMBER.match, cells))
    return gappy and head.width > 2 and head.width in (len(cells), len(above))


def _header(head: Head, at: int, dialect: Dialect) -> list[str]:
    """Return the names over the first numbers, if there is one for each column."""
    above = [_names(line.cells) for line in head.lines[max(at - 2, 0) : at]] or [[]]
    # Units may stand between the names and the values.
    units = len(above[-1]) <= len(above[0]) and not any(map(is_number, above[-1]))
    names = above[0] if units and named_pair(above[0]) else above[-1]
    if len(names) == head.width - 1 and wide.has_row_names(head, at, dialect):
        names = ["", *names]
    pair = named_pair(names)
    two = pair or (len(names) == 2 and is_position(names[0]))
    if two and len(names) < head.width and head.separator == ",":
        raise MsError(
            f"line {head.lines[at].number} has more cells than the header",
            "name every column, and write numbers with decimal points and no commas",
        )
    if pair and len(names) > head.width > max(pair) and head.separator != WHITESPACE:
        return names  # its last columns are empty
    if pair and len(names) < head.width:
        return names + [""] * (head.width - len(names))
    return names if len(names) == head.width and names.count("") <= 1 + bool(pair) else []


def _names(cells: list[str]) -> list[str]:
    if all(name.startswith("#") for name in cells if name):
        return [name for name in cells if name.strip("#")]  # Renishaw puts two tabs between them
    return cells


def _runs_down(head: Head, at: int, first: list[str], dialect: Dialect) -> bool:
    """Say whether the positions are the first column, when the first row also holds numbers."""
    below = [cells[0] for cells in head.body(at + 1)]
    down, across = dialect.numbers(below), dialect.numbers(first)
    if not down or len(down) < len(below) or not ordered(down):
        return False
    if not is_number(first[0]):
        names = [cell for cell in first[1:] if not is_number(cell)]
        if names and (not is_position(first[0]) or any(map(KEY.match, names))):
            return False
        return _corner_heads_positions(first[0], down, across)
    down = [*across[:1], *down]
    if len(across) < len(first) or not ordered(down):
        return False
    sure_down = len(down) >= CONVINCING
    sure_across = len(across) >= CONVINCING and ordered(across)
    if head.width == 3 and sure_down:
        raise MsError("its three columns have no header", "name them, as in mz,intensity,charge")
    if ordered(across) and sure_down == sure_across and len(down) > 2:
        raise MsError(_EITHER_WAY, "add a header, or a first column of sample names")
    return not ordered(across) or sure_down > sure_across


def _corner_heads_positions(corner: str, down: list[float], across: list[float]) -> bool:
    """Samples may be numbered too, but their numbers look less like positions."""
    lead = _likeness(down) - _likeness(across)
    could_be_down = len(down) >= CONVINCING
    could_be_across = len(across) >= CONVINCING and ordered(across)
    if could_be_across and lead < 0:
        return False
    if is_position(corner):
        if could_be_down and could_be_across and not lead:
            raise MsError(_EITHER_WAY, "put a letter before the samples' numbers")
        return could_be_down or counting(across) or not ordered(across)
    if KEY.match(corner) or counting(down):
        return False
    if counting(across):
        return True
    if not could_be_down or lead < 0 or (could_be_across and not lead):
        return False
    if could_be_across or not lead:
        raise MsError(_EITHER_WAY, "name the first column, as 'mz', 'shift', 'sample' or 'time'")
    return True


def _likeness(run: list[float]) -> int:
    """Rank as positions: 1, 2, 3, then 101, 102, 103, then other whole numbers, then fractions."""
    if not all(number.is_integer() for number in run):
        return 3
    return 0 if counting(run) else 1 if counting([number - run[0] for number in run]) else 2
