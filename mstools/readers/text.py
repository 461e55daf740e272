"""Text: one spectrum in two columns, or a wide table with one spectrum per row."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.spectra import Points, Scans, Spectra, Wanted, check_points
from mstools.core.table import Table, Text
from mstools.readers.cells import WHITESPACE, check_readable, lines_of, split
from mstools.readers.columns import carried
from mstools.readers.text_layout import Layout, find_layout

_HEAD_LINES, _HEAD_CHARS, _BATCH_CHARS = 300, 1 << 18, 1 << 21
_STARTS_AS_NUMBER = re.compile(r"""[\s"',;|]*([-+]?[.,]?\d|(nan?|-?inf|#n/a)\b)""", re.I)


def parts(path: Path) -> list[None]:
    return [None]


def read(path: Path, part: None, wanted: Wanted) -> Iterator[Spectra]:
    lines = lines_of(path)
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if len(head) >= _HEAD_LINES or (size > _HEAD_CHARS and len(head) > 20):
            break
    layout = find_layout(head)
    tables = _tables(chain(head[layout.start :], lines), layout)
    if layout.axis is None:
        pairs = np.concatenate([values for values, _ in tables])
        check_points(len(pairs))
        positions, intensities = np.ascontiguousarray(pairs.T)
        yield Spectra(
            Scans.plain(1), np.arange(1), Points(positions, intensities, np.array([0, len(pairs)]))
        )
        return
    axis = np.array(layout.axis)
    for values, columns in tables:
        scans = Scans.plain(len(values), carried(columns))
        pixels = {"x", "y"} <= scans.columns.keys()
        yield Spectra(
            scans, np.arange(len(values)), Points.on_axis(axis, values), independent=not pixels
        )


def _tables(lines: Iterator[str], layout: Layout) -> Iterator[tuple[Array, Table]]:
    """Yield the numeric and the named columns of a few lines at a time."""
    batch: list[str] = []
    number, size = layout.start + 1, 0
    for line in lines:
        # A batch ends before a line of values, so that a footer is whole in the last one.
        if size > _BATCH_CHARS and (layout.axis or _STARTS_AS_NUMBER.match(line)):
            yield _parse(batch, number, layout, last=False)
            number, batch, size = number + len(batch), [], 0
        batch.append(line)
        size += len(line)
    yield _parse(batch, number, layout, last=True)


def _parse(lines: list[str], number: int, layout: Layout, last: bool) -> tuple[Array, Table]:
    if last and not layout.axis:
        while lines and not _STARTS_AS_NUMBER.match(lines[-1]) and layout.numeric[0] == 0:
            lines.pop()
    values, named = _at_once(lines, layout) or _cell_by_cell(lines, number, layout)
    columns: Table = {}
    for name, cells in zip(layout.named, named, strict=True):
        columns[name] = column = Text.of(cells)
        check_readable(column.names)
    return values, columns


def _at_once(lines: list[str], layout: Layout) -> tuple[Array, list[list[str]]] | None:
    """Parse tidy lines quickly; None for anything that needs a closer look."""
    dialect = layout.dialect
    if dialect.decimal != "." or not any(map(str.strip, lines)):
        return None
    texts = sorted(set(range(layout.width)) - set(layout.numeric))
    fields: list[tuple[str, type, tuple[int, ...]]] = []
    for previous, at in zip([-1, *texts], [*texts, layout.width], strict=True):
        fields += [(f"before{at}", np.float64, (at - previous - 1,)), (f"text{at}", object, ())]
    separator = None if dialect.separator == WHITESPACE else dialect.separator
    try:
        table = np.loadtxt(lines, fields[:-1], None, separator, quotechar='"', ndmin=1)
    except ValueError:
        return None
    values = np.hstack([table[name] for name, _, _ in fields[::2]])
    if not np.isfinite(values).all():
        return None
    if layout.numeric != sorted(layout.numeric):
        values = values[:, ::-1]
    return values, [[cell.strip() for cell in table[f"text{at}"]] for at in layout.named.values()]


def _cell_by_cell(lines: list[str], first: int, layout: Layout) -> tuple[Array, list[list[str]]]:
    rows = []
    named: list[list[str]] = [[] for _ in layout.named]
    for number, line in enumerate(lines, first):
        cells = split(line, layout.dialect.separator)
        if not any(cells):
            continue
        if len(cells) <= max(layout.numeric) or any(cells[layout.width :]):
            raise MsError(
                f"line {number} has {len(cells)} of {layout.width} cells",
                "if the file was cut short, copy it again; otherwise correct that line",
            )
        row = [layout.dialect.number(cells[at]) for at in layout.numeric]
        if None in row:
            at = layout.numeric[row.index(None)]
            what = f"'{cells[at][:40]}' is not a number" if cells[at] else "the cell is empty"
            raise MsError(
                f"line {number}, column {at + 1}: {what}", "correct it or remove the line"
            )
        rows.append(row)
        cells += [""] * (layout.width - len(cells))
        for column, at in zip(named, layout.named.values(), strict=True):
            column.append(cells[at])
    return np.array(rows, np.float64).reshape(-1, len(layout.numeric)), named
