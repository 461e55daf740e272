"""The pixels of a table of answers, a matrix or a bundle, for maps and regions."""

from pathlib import Path

from mstools.core.columns import column_named
from mstools.core.errors import MsError, listing
from mstools.core.table import Table, distinct, numbers, take, text
from mstools.readers.printed import read_columns
from mstools.store.pipes import is_hdf5

_NUMERIC = ("x", "y", "z")
_TEXT = ("file", "slide", "status", "prediction", "label", "segment")


def read_pixels(path: Path, column: str | None = None, of_class: str | None = None) -> Table:
    table = _of_hdf5(path) if is_hdf5(path) else _of_text(path, column, of_class)
    if of_class is not None and f"p_{of_class}" not in table:
        classes = [name[2:] for name in table if name.startswith("p_")]
        remedy = f"choose from {listing(classes)}" if classes else "give the output of ms-predict"
        raise MsError(f"it has no probabilities of a class '{of_class}'", remedy)
    return table


def shown_column(table: Table, column: str | None) -> str:
    if column is None and not table.keys() & {"prediction", "label", "segment"}:
        raise MsError("it has no predictions, labels or segments", "name a --column")
    usual = (name for name in ("prediction", "segment", "label") if name in table)
    return column_named(table, column or next(usual))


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
    def numeric(name: str) -> bool:
        return name.lower() in _NUMERIC or name == f"p_{of_class}"

    def wanted(name: str) -> bool:
        return numeric(name) or name.lower() in (*_TEXT, (column or "").lower())

    table = read_columns(path, "x", "give the output of ms-predict for an image", numeric, wanted)
    known = (*_NUMERIC, *_TEXT)
    return {name.lower() if name.lower() in known else name: own for name, own in table.items()}
