"""Layouts with a line for each point: one spectrum, or several stacked."""

from mstools.core.errors import listing
from mstools.readers.cells import Dialect, check_readable, is_number
from mstools.readers.text.head import Head
from mstools.readers.text.layout import CONVINCING, Layout, ordered
from mstools.readers.text.names import KEY, is_detail, is_intensity, is_position


def unnamed(head: Head, at: int, dialect: Dialect) -> Layout:
    # pandas heads unnamed columns 0 and 1.
    if at + 1 < len(head.lines) and head.lines[at].cells == ["0", "1"]:
        at += abs(dialect.number(head.lines[at + 1].cells[0]) or 0) > 10
    return Layout("pairs", dialect, head.lines[at], 2, [0, 1])


def named(head: Head, at: int, header: list[str], dialect: Dialect, pair: list[int]) -> Layout:
    """Other columns tell stacked spectra apart if their names say so and their cells repeat."""
    body = [line.cells + [""] * head.width for line in head.lines[at:]]
    bwtek = header[pair[1]].endswith("#1")
    keys, unknown = {}, []
    for column, name in enumerate(header):
        cells = {cells[column] for cells in body}
        repeats = len(cells) <= max(len(body) // 2, 1)
        known = is_position(name) or is_intensity(name) or is_detail(name)
        # After the m/z, z is the charge.
        key = KEY.match(name) and not (name.lower() == "z" and column > pair[0])
        if column in pair or cells == {""} or (bwtek and name == "Reference"):
            continue
        if repeats and (key or (column < pair[0] and not known)):
            keys[name.lstrip("#") or "row"] = column
        elif not (known or KEY.match(name)) and (name or column):
            unknown.append(f"'{name}'" if name else f"column {column + 1}")
    check_readable(keys)
    numeric = {n: c for n, c in keys.items() if n.lower() in ("x", "y", "z", "time", "rt")}
    passed_over = f"'{header[pair[1]]}' is read, and not {listing(unknown, 3)}"
    return Layout(
        "pairs",
        dialect,
        head.lines[at],
        head.width,
        [*pair, *numeric.values()],
        {name: column for name, column in keys.items() if name not in numeric},
        keys=tuple(numeric),
        gaps=bwtek,
        warnings=(passed_over,) if unknown else (),
    )


def unnamed_stack(head: Head, at: int, dialect: Dialect) -> Layout | None:
    """Renishaw lists time, or x and y, before each position and intensity."""
    rows = head.body(at)[:CONVINCING]
    keys = {3: ("time",), 4: ("x", "y"), 5: ("x", "y", "z")}.get(head.width)
    if not keys or len(rows) < CONVINCING or len({tuple(cells[:-2]) for cells in rows}) > 1:
        return None
    positions = dialect.numbers(cells[-2] for cells in rows)
    if len(positions) < len(rows) or not ordered(positions) or not all(map(is_number, rows[0])):
        return None
    columns = [len(keys), len(keys) + 1, *range(len(keys))]
    return Layout("pairs", dialect, head.lines[at], head.width, columns, keys=keys)
