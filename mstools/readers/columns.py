"""The names and types of the columns that tables and sample sheets carry along."""

from unicodedata import normalize

import numpy as np

from mstools.core.errors import MsError
from mstools.core.formulas import unescaped
from mstools.core.matrix import UNSHOWN
from mstools.core.table import Column, Table, Text

# Matched in any letter case.
KNOWN = ("file", "spectrum", "label", "group", "sample", "x", "y")
NUMERIC = ("spectrum", "x", "y")
# mstools writes these itself, so a user's column of the same name gets a suffix.
RESERVED = ("file", "spectrum", "rt", "fitted_on", "error_ppm", "_index", ".", *UNSHOWN)


def carried(columns: Table, own: tuple[str, ...] = ()) -> Table:
    """Rename and type a user's columns. Those in `own` keep a reserved name."""
    result: Table = {}
    for given, column in columns.items():
        name = given.lower() if given.lower() in KNOWN else given.replace("/", "_")
        if name in RESERVED and name not in own:
            name += "_given"
        if name in result:
            raise MsError(f"two columns are named '{name}'", "rename one")
        result[name] = _numeric(name, column) if name in NUMERIC else _as_typed(name, column)
    return result


def _as_typed(name: str, column: Column) -> Column:
    """Undo the escaping of formulas, and spell accents one way. A path must keep its spelling."""
    if not isinstance(column, Text):
        return column
    cells = [unescaped(cell if name == "file" else normalize("NFC", cell)) for cell in column.names]
    return column if cells == column.names else Text.of([*cells, ""])[column.codes]


def _numeric(name: str, column: Column) -> Column:
    if not isinstance(column, Text):
        return column
    values = []
    for cell in column.names:
        try:
            values.append(float(cell.replace(",", ".")))
        except ValueError:
            raise MsError(f"column '{name}' holds '{cell}'", "it takes only numbers") from None
    numbers = np.array([*values, np.nan])[column.codes]
    whole = (abs(numbers) < 2**31).all() and (numbers == numbers.round()).all()
    return numbers.astype(np.int32) if whole else numbers
