"""Turns a caller's arguments into the library's, and the library's tables into plain ones."""

import math
import os
from collections.abc import Iterable

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import UsageError, listing
from mstools.core.table import Table, Text

PathLike = str | os.PathLike[str]
Columns = dict[str, Array]
AXES = "mz", "raman"


def _names_of(paths: PathLike | Iterable[PathLike]) -> list[str]:
    if isinstance(paths, str | os.PathLike):
        return [os.fspath(paths)]
    return [os.fspath(path) for path in paths]


def sources_of(
    paths: PathLike | Iterable[PathLike], samples: PathLike | None
) -> tuple[list[str], str | None]:
    names, sheet = _names_of(paths), os.fspath(samples) if samples else None
    if not (names or sheet):
        raise UsageError("no input is named", "give paths or samples")
    return names, sheet


def columns_of(table: Table) -> Columns:
    return {
        name: np.array(column.tolist(), object) if isinstance(column, Text) else column.copy()
        for name, column in table.items()
    }


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in (None, *choices):
        raise UsageError(f"{name} cannot be {value!r}", f"give one of {listing(choices)}")


def check_positive(below: float = math.inf, **values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not 0 < value < below:
            limit = f" and below {below:g}" * (below < math.inf)
            raise UsageError(f"{name} cannot be {value}", f"give a number above 0{limit}")


def span(name: str, ends: tuple[float, float] | None) -> tuple[float, float] | None:
    if ends is None:
        return None
    if len(ends) != 2 or not -math.inf < ends[0] < ends[1] < math.inf:
        raise UsageError(f"{name} cannot be {ends}", "give two numbers, the lower first")
    return float(ends[0]), float(ends[1])
