"""Writes results: tab-separated to a pipe or file, drawn on a terminal."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, TextIO

from mstools.cli.shared.shell import STDIO, Run
from mstools.core.formulas import defused
from mstools.core.table import Column, Table, Text, length
from mstools.store.pipes import output
from mstools.store.scratch import writing

_ROWS_AT_ONCE = 1 << 14
# Drawing takes a millisecond a row, and nobody reads more than this on a screen.
_ROWS_DRAWN = 2000
_QUOTED = re.compile(r'[\t\n\r"]')


def on_terminal(run: Run) -> bool:
    return run.output == STDIO and sys.stdout.isatty()


@contextmanager
def text_output(run: Run) -> Iterator[TextIO]:
    """Yield UTF-8 text, whatever the locale."""
    settings: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape", "newline": ""}
    if run.output == STDIO:
        with writing("standard output"), open(1, "w", closefd=False, **settings) as file:
            yield file
    else:
        with output(run.output) as path, open(path, "w", **settings) as file:
            yield file


def cell(value: object) -> str:
    """Six significant digits, but whole numbers whole."""
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if value != value:
        return ""
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.6g}"


def _cells(column: Column) -> list[str]:
    return column.tolist() if isinstance(column, Text) else list(map(cell, column.tolist()))


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _QUOTED.search(cell) else cell


def _as_written(column: Column) -> Column:
    if not isinstance(column, Text):
        return column
    return Text(column.codes, [_quoted(defused(name)) for name in column.names])


def _lines(columns: list[Column]) -> str:
    """Fill in one pattern for many lines, which is several times as fast as a call per cell."""
    patterns, values = [], []
    for column in columns:
        if isinstance(column, Text) or column.dtype.kind in "iu":
            pattern, cells = "%s", column.tolist()
        elif column.dtype.kind == "f" and (abs(column) < 1e6).all():
            pattern, cells = "%.6g", column.tolist()
        else:
            pattern, cells = "%s", [*map(_quoted, _cells(column))]
        patterns.append(pattern)
        values.append(cells)
    line = "\t".join(patterns) + "\n"
    return line * len(values[0]) % tuple(chain.from_iterable(zip(*values, strict=True)))


def write_table(run: Run, table: Table) -> None:
    if on_terminal(run) and length(table) <= _ROWS_DRAWN:
        from mstools.cli.shared.terminal import draw

        filled = {name: cells for name, column in table.items() if any(cells := _cells(column))}
        draw(list(filled), list(zip(*filled.values(), strict=True)))
        return
    run.warn_if_named((".html", ".htm"), "a table; ms-eval --report writes a page")
    run.warn_if_named((".h5", ".json", ".pdf", ".png", ".svg", ".xlsx"), "tab-separated text")
    columns = [*map(_as_written, table.values())]
    with text_output(run) as file:
        file.write("\t".join(map(_quoted, table)) + "\n")
        for start in range(0, length(table), _ROWS_AT_ONCE):
            file.write(_lines([column[start : start + _ROWS_AT_ONCE] for column in columns]))


def write_json(run: Run, value: object) -> None:
    import json

    with text_output(run) as file:
        file.write(json.dumps(value, indent=2, ensure_ascii=False) + "\n")
