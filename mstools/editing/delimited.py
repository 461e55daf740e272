"""Writes rows as CSV or TSV: what describes each, then its values."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import orjson

from mstools.core.arrays import Array
from mstools.core.formulas import escaped
from mstools.core.matrix import UNSHOWN, Matrix
from mstools.core.table import Column, Table, Text, length

_ROWS_AT_ONCE = 1 << 14
_WHOLE_BELOW = 1 << 24  # float32 holds every whole number up to here
# A spreadsheet may split at any of these, whichever the file uses.
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')
# What ms-bin would take for a position.
_POSITION = re.compile(r"(X|m/?z[ _]?)?[-+]?[\d.,]+(e[-+]?\d+)?", re.I)


def lines(
    matrix: Matrix, separator: str, values: bool, shown: Callable[[str], str] = str
) -> Iterator[bytes]:
    """Yield the table in pieces. `shown` has the last word on each text cell."""
    mark = separator.encode()

    def cell(text: str) -> bytes:
        text = shown(escaped(text))
        quoted = '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
        return quoted.encode("utf-8", "surrogateescape")

    obs = {name: column for name, column in matrix.obs.items() if name not in UNSHOWN}
    if values:
        # Next to the positions, ms-bin would take a name such as "5 years" for a damaged one.
        obs |= {name: obs.pop(name) for name in ("label", "group") if name in obs}
    columns = [_formatter(column, cell) for column in obs.values()]

    def described(at: slice) -> Iterator[bytes]:
        return map(mark.join, zip(*(column(at) for column in columns), strict=True))

    if not values:
        yield mark.join(map(cell, obs)) + b"\n"
        for start in range(0, length(obs), _ROWS_AT_ONCE):
            yield b"\n".join(described(slice(start, start + _ROWS_AT_ONCE))) + b"\n"
        return
    if names := matrix.recipe.names(matrix.positions):
        features = mark.join(map(cell, names))
    else:
        (features,) = _numbers(matrix.positions[None], mark)
    yield mark.join([*map(cell, _apart_from_values(obs)), features]) + b"\n"
    for at, block in matrix.rows.densified().located():
        rows = zip(described(at), _numbers(block.values, mark), strict=True)
        yield b"\n".join([*map(mark.join, rows), b""])


def _numbers(values: Array, mark: bytes) -> Iterator[bytes]:
    """Give each row the fewest digits that read back exactly. orjson is far faster than NumPy."""
    whole = values == values.round()
    untidy = (whole | ~np.isfinite(values)).any(axis=1)
    if whole.all() and abs(values).max() < _WHOLE_BELOW:
        values, untidy[:] = values.astype(np.int32), False
    for row, needs_tidying in zip(np.ascontiguousarray(values), untidy.tolist(), strict=True):
        text = orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
        if needs_tidying:
            text = text.replace(b".0,", b",").removesuffix(b".0").replace(b"null", b"")
        yield text if mark == b"," else text.replace(b",", mark)


def _formatter(column: Column, cell: Callable[[str], bytes]) -> Callable[[slice], list[bytes]]:
    if isinstance(column, Text):
        cells, codes = np.array([*map(cell, column.names), b""], object), column.codes
        return lambda at: cells[codes[at]].tolist()
    numbers = column.astype(np.int8) if column.dtype == bool else column
    return lambda at: next(_numbers(numbers[None, at], b",")).split(b",")


def _apart_from_values(obs: Table) -> Iterator[str]:
    """Rename the columns that ms-bin would misread, or would confuse with its own `file_given`."""
    for name in obs:
        clashes = name.endswith("_given") and name.removesuffix("_given") in obs
        if clashes or _POSITION.fullmatch(name):
            while (name := name + "_") in obs:
                pass
        yield name
