"""The pixels of a table of answers, a matrix or a bundle, for maps and regions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, listing
from mstools.core.formulas import unescaped
from mstools.core.table import Table, Text, distinct, numbers, take, text
from mstools.readers.cells import Dialect, decimal_mark
from mstools.readers.printed import printed_columns
from mstools.readers.records import read_records
from mstools.steps.columns import column_named
from mstools.store.pipes import is_hdf5

_NUMERIC = ("x", "y", "z")
_TEXT = ("file", "slide", "status", "prediction", "label", "segment")


def read_pixels(path: Path, column: str | None = None, of_class: str | None = None) -> Table:
    """A table keeps only the usual columns, `column`, and one class's probability."""
    table = _of_hdf5(path) if is_hdf5(path) else _of_text(path, column, of_class)
    if of_class is not None and f"p_{of_class}" not in table:
        raise _no_class(of_class, list(table))
    return table


def shown_column(table: Table, column: str | None) -> str:
    if column is None and not table.keys() & {"prediction", "label", "segment"}:
        raise MsError("it has no predictions, labels or segments", "name a --column")
    usual = (name for name in ("prediction", "segment", "label") if name in table)
    return column_named(table, column or next(usual))


def _no_class(name: str, columns: list[str]) -> MsError:
    classes = [column[2:] for column in columns if column.startswith("p_")]
    remedy = f"choose from {listing(classes)}" if classes else "give the output of ms-predict"
    return MsError(f"it has no probabilities of a class '{name}'", remedy)


def _of_hdf5(path: Path) -> Table:
    from mstools.evaluation.held_out import held_out_table
    from mstools.store.bundle_file import read_bundle
    from mstools.store.container import kind_of
    from mstools.store.matrix_file import open_matrix

    if kind_of(path) != "bundle":
        with open_matrix(path) as matrix:
            return matrix.obs
    lines = held_out_table(read_bundle(path))
    # Of a pixel that was held out several times, the first answer is shown.
    return take(lines, distinct(text(lines, "file").codes, numbers(lines, "spectrum"))[1])


def _of_text(path: Path, column: str | None, of_class: str | None) -> Table:
    def wanted(name: str) -> bool:
        return (
            name.lower() in (*_NUMERIC, *_TEXT, (column or "x").lower()) or name == f"p_{of_class}"
        )

    cells, lines = printed_columns(path, wanted), None
    if cells is None or "x" not in cells:
        read, lines = read_records(path, "x", "give the output of ms-predict for an image")
        cells = {name: Text.of(own) if wanted(name) else None for name, own in read.items()}
    if of_class is not None and f"p_{of_class}" not in cells:
        raise _no_class(of_class, list(cells))
    if column:
        column_named(dict.fromkeys(cells, np.zeros(0)), column)
    table: Table = {}
    for name, own in cells.items():
        known = name.lower() if name.lower() in (*_NUMERIC, *_TEXT) else name
        if own is not None and (known in _NUMERIC or name == f"p_{of_class}"):
            table[known] = parsed_numbers(name, own, lines or range(2, len(own) + 2))
        elif own is not None:
            table[known] = Text.of([*map(unescaped, own.names), ""])[own.codes]
    return table


def parsed_numbers(name: str, column: Text, lines: Sequence[int]) -> Array:
    try:
        values = [*map(float, column.names)]
    except ValueError:
        dialect = Dialect("", decimal_mark(column.names, ";"))
        found = [np.nan if cell == "NA" else dialect.number(cell) for cell in column.names]
        if None in found:
            line = lines[int((column.codes == (odd := found.index(None))).argmax())]
            problem = f"line {line} has '{column.names[odd]}' in column {name}"
            raise MsError(problem, "it takes only numbers") from None
        values = [value for value in found if value is not None]
    parsed: Array = np.array([*values, np.nan])[column.codes]
    return parsed
