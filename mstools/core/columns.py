"""The columns of annotations that an option names, in any letter case."""

from mstools.core.errors import MsError, listing
from mstools.core.matrix import UNSHOWN
from mstools.core.table import Table, Text, text


def spelled_as_in(table: Table, name: str) -> str:
    """Return the table's own spelling of a column's name, if it has the column."""
    alike = (key for key in table if key.lower() == name.lower())
    return name if name in table else next(alike, name)


def column_named(table: Table, name: str) -> str:
    if (own := spelled_as_in(table, name)) not in table:
        known = listing((key for key in table if key not in UNSHOWN), 20)
        raise MsError(f"there is no column '{name}'", f"choose from {known}")
    return own


def cells_of(table: Table, name: str) -> Text:
    """New rows may lack the column, which is then empty."""
    return text(table, spelled_as_in(table, name))
