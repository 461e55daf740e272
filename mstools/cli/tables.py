"""Writes results: tab-separated to a pipe or file, drawn on a terminal."""

import csv
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from mstools.cli.shell import STDIO, Run
from mstools.core.formulas import defused
from mstools.core.table import Column, Table, Text, length
from mstools.store.pipes import output
from mstools.store.scratch import writing

_ROWS_AT_ONCE = 1 << 14
# Drawing takes a millisecond a row, and nobody reads more than this on a screen.
_ROWS_DRAWN = 2000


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


def _defused(column: Column) -> Column:
    return Text(column.codes, [*map(defused, column.names)]) if isinstance(column, Text) else column


def write_table(run: Run, table: Table) -> None:
    if on_terminal(run) and length(table) <= _ROWS_DRAWN:
        from mstools.cli.terminal import draw

        filled = {name: cells for name, column in table.items() if any(cells := _cells(column))}
        draw(list(filled), list(zip(*filled.values(), strict=True)))
        return
    table = {name: _defused(column) for name, column in table.items()}
    with text_output(run) as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(table)
        for start in range(0, length(table), _ROWS_AT_ONCE):
            columns = (_cells(column[start : start + _ROWS_AT_ONCE]) for column in table.values())
            writer.writerows(zip(*columns, strict=True))


def write_json(run: Run, value: object) -> None:
    import json

    with text_output(run) as file:
        file.write(json.dumps(value, indent=2, ensure_ascii=False) + "\n")
