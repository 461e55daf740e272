"""Where a table's positions and intensities are."""

from dataclasses import field
from itertools import pairwise
from typing import Literal

from mstools.core.arrays import Array
from mstools.core.record import record
from mstools.readers.cells import Dialect
from mstools.readers.text.head import Line

# A run this long is not in order by chance.
CONVINCING = 8


@record
class Layout:
    kind: Literal["pairs", "rows", "columns"]
    dialect: Dialect
    first: Line  # of values
    width: int
    numeric: list[int]  # for pairs: position, intensity, then the numeric keys
    named: dict[str, int] = field(default_factory=dict)  # text columns that ride along
    axis: Array | None = None  # unless it is a column
    keys: tuple[str, ...] = ()
    headers: dict[str, list[str]] = field(default_factory=dict)  # for columns: lines above them
    gaps: bool = False  # lines with no position are passed over
    warnings: tuple[str, ...] = ()


def ordered(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


def counting(values: list[float]) -> bool:
    return values in (list(range(len(values))), list(range(1, len(values) + 1)))
