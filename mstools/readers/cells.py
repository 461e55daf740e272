"""Lines, separators and numbers in text as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from mstools.core.errors import MsError
from mstools.core.record import record
from mstools.readers.expansion import check_expansion
from mstools.readers.streams import opened

MAX_LINE_BYTES = 1 << 26
MAX_LINE_CELLS = 2_000_000
_MOST_VOTERS, _DECISIVE_LEAD = 20_000, 12
WHITESPACE = " "
SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)
# Spaces and apostrophes only ever group thousands; a point or a comma may do either job.
_GROUPING = " \u00a0\u202f'\u2019"
_PATTERNS = {
    mark: re.compile(
        rf"[-+\u2212]?((\d+|[1-9]\d{{0,2}}([{other}{_GROUPING}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"([eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {
    mark: str.maketrans({mark: ".", "\u2212": "-"} | dict.fromkeys(other + _GROUPING))
    for mark, other in (".,", ",.")
}
# MaxQuant lists a protein's every scan in one cell.
csv.field_size_limit(MAX_LINE_BYTES)


def blocks_of(
    path: Path,
    start: int = 0,
    stop: int | None = None,
    seek_line: bool = False,
    size: int = 1 << 20,
) -> Iterator[tuple[int, bytes]]:
    """Yield the lines that start in a byte range, many at once, each block with its offset.

    Unless `seek_line`, a line must start at `start`.
    """
    with _as_text(path) as file:
        if start:
            file.seek(start - seek_line)
            start += len(_rest_of_line(file)) - 1 if seek_line else 0
        while block := file.read(size if stop is None else max(min(size, stop - start), 0)):
            if not block.endswith(b"\n"):
                block += _rest_of_line(file)
            check_expansion(file)
            yield start, block
            start += len(block)


def _rest_of_line(file: BinaryIO) -> bytes:
    rest = file.readline(MAX_LINE_BYTES)
    if len(rest) == MAX_LINE_BYTES:
        raise MsError(
            f"a line is over the limit of {MAX_LINE_BYTES >> 20} MB",
            "check that it is the right file",
        )
    if len(rest) > MAX_LINE_CELLS:
        for line in (line for line in rest.splitlines() if len(line) > MAX_LINE_CELLS):
            cells = max(*map(line.count, b"\t;,|"), len(line.split(None, MAX_LINE_CELLS)))
            if cells > MAX_LINE_CELLS:
                raise MsError(
                    f"a line is over the limit of {MAX_LINE_CELLS:,} cells",
                    "save the table with the positions in its first column",
                )
    return rest


def _as_text(path: Path) -> BinaryIO:
    if not path.name.lower().endswith(".xlsx"):
        return opened(path)
    from mstools.readers.xlsx import as_tsv

    return io.BytesIO(as_tsv(path))


def decoded(text: bytes | bytearray) -> str:
    """Bytes that are not UTF-8 become U+FFFD, which matters only in names: see check_readable."""
    return text.decode("utf-8", "replace").removeprefix("\ufeff")


def lines_of(path: Path) -> Iterator[str]:
    for _, block in blocks_of(path, size=1 << 14):
        yield from map(decoded, block.splitlines(keepends=True))


def check_readable(cells: Iterable[str]) -> None:
    """Refuse names and labels whose letters were lost in decoding."""
    for cell in cells:
        if "\ufffd" in cell or "\0" in cell:
            raise MsError("the text is not UTF-8", "save it as UTF-8 (in Excel, 'CSV UTF-8')")


def split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() if separator == WHITESPACE else [*map(str.strip, line.split(separator))]
    try:
        line = line.strip() if separator == WHITESPACE else line.rstrip("\r\n")
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise MsError(f"a quoted cell cannot be read ({error})", "check its quotes") from None
    return [cell.strip() for cell in cells]


def is_number(cell: str) -> bool:
    return bool(_PATTERNS["."].fullmatch(cell) or _PATTERNS[","].fullmatch(cell))


@record
class Dialect:
    separator: str
    decimal: str = "."

    def number(self, cell: str) -> float | None:
        if not _PATTERNS[self.decimal].fullmatch(cell):
            return None
        return float(cell.translate(_TO_PYTHON[self.decimal]))

    def numbers(self, cells: Iterable[str]) -> list[float]:
        """Return the values of those cells that are numbers."""
        return [value for value in map(self.number, cells) if value is not None]


def decimal_mark(numbers: Iterable[str], separator: str) -> str:
    """Tell from cells that only one convention can read; 1,234 alone does not settle it.

    They vote, because a name such as 1.1 may stand among decimal commas.
    """
    doubtful, votes = "", dict.fromkeys(_PATTERNS, 0)
    for cell in islice((cell for cell in numbers if "," in cell or "." in cell), _MOST_VOTERS):
        readable = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(cell)]
        if len(readable) == 1:
            votes[readable[0]] += 1
            if abs(votes["."] - votes[","]) >= _DECISIVE_LEAD:
                break
        elif readable and "," in cell:
            doubtful = cell
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if doubtful and separator != ";":
        raise MsError(
            f"the comma in '{doubtful}' may mark decimals or thousands",
            "save it with decimal points and no thousands separators",
        )
    return "," if doubtful else "."
