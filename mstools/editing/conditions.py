"""Conditions on rows, such as site=A,B or rt>=60. Their text is only ever matched, never run."""

import logging
import operator
import re

import numpy as np

from mstools.core.arrays import Array
from mstools.core.columns import column_named
from mstools.core.errors import MsError, UsageError, listing
from mstools.core.record import record
from mstools.core.roles import CONTROLS, is_control
from mstools.core.table import Column, Table, Text, text
from mstools.readers.cells import Dialect, decimal_mark

log = logging.getLogger(__name__)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# A sign with no number after it belongs to the column's name, as in "length <25=yes".
_CONDITION = re.compile(
    r"(\S.*?)\s*([<>]=?(?=\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$)|(?<![<>])[!=]?=)\s*(.*)",
    re.S | re.ASCII,
)
_TYPED = Dialect("")


def values_meant(typed: str, name: str, column: Text) -> list[str]:
    """Cut a list at its commas, unless some cell holds it whole. Absent values are reported."""
    present = set(column.present())
    values = [typed] if typed in present else [value.strip() for value in typed.split(",")]
    if absent := [value for value in values if value and value not in present]:
        folded = {cell.casefold(): cell for cell in sorted(present)}
        for value in absent:
            if near := folded.get(value.casefold()):
                raise MsError(f"no row has the {name} '{value}'", f"write '{near}'")
        log.warning(f"no row has the {name} {listing(f'{value!r}' for value in absent)}")
    return values


@record
class Condition:
    column: str
    sign: str
    value: str

    @staticmethod
    def of(typed: str) -> "Condition":
        if not (parts := _CONDITION.fullmatch(typed.strip())):
            raise UsageError(f"'{typed}' is no condition", "write one like site=A,B or 'rt>=60'")
        return Condition(*parts.groups())

    def met(self, obs: Table) -> Array:
        name = column_named(obs, self.column)
        if self.sign in _ORDERS:
            ordered: Array = _ORDERS[self.sign](_as_numbers(name, obs[name]), float(self.value))
            return ordered
        if name in ("label", "role") and is_control(obs).any():
            equal = self._equal_with_roles(name, obs)
        else:
            equal = self._equal(name, obs[name])
        return ~equal if self.sign == "!=" else equal

    def _equal_with_roles(self, name: str, obs: Table) -> Array:
        """Find blanks and QCs as the sheet marked them: by label or role, in any case."""
        words = self.value.split(",")
        typed = ",".join(w.lower() if w.strip().lower() in CONTROLS else w for w in words)
        roles = text(obs, "role")
        roles = Text(np.where(is_control(obs), roles.codes, -1), roles.names)
        return Condition(name, "=", typed)._equal(name, roles.or_else(text(obs, name)))

    def _equal(self, name: str, column: Column) -> Array:
        if isinstance(column, Text):
            values = values_meant(self.value, name, column)
            equal: Array = (column.coded_by(values) >= 0) | (~column.filled & ("" in values))
            return equal
        typed = [value.strip() for value in self.value.split(",")]
        wanted = [_TYPED.number(value) for value in typed if value]
        if None in wanted:
            raise MsError(f"'{name}' holds numbers, unlike '{self.value}'", "give a number")
        return np.where(np.isnan(column), "" in typed, np.isin(column, np.array(wanted, float)))


def _as_numbers(name: str, column: Column) -> Array:
    if not isinstance(column, Text):
        return column
    cells = column.present()
    dialect = Dialect("", decimal_mark(cells, ""))
    values = [dialect.number(cell) for cell in cells]
    if None in values:
        word = cells[values.index(None)]
        raise MsError(
            f"'{name}' holds '{word}', which is not a number", f"put --drop '{name}={word}' first"
        )
    numbers: Array = np.array([*values, np.nan])[column.coded_by(cells)]
    return numbers
