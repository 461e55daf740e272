"""Tables with named columns: sample sheets and tables of predictions."""

import csv
import io
from pathlib import Path

from mstools.core.errors import MsError
from mstools.readers.cells import blocks_of, check_readable, split
from mstools.readers.streams import read_errors

SEPARATORS = "\t,;|"
TITLE_LINES = 50
_LONG = 1000


def find_header(lines: list[str], key: str) -> tuple[int, str] | None:
    """Return the first line with a cell named `key`, and its separator."""
    for number, line in enumerate(lines[:TITLE_LINES]):
        if key in line.lower():
            fits = [s for s in SEPARATORS if key in split(line.lower(), s)]
            if fits:
                return number, max(fits, key=lambda s: (line.count(s), s == ","))
    return None


def read_records(path: Path, key: str, remedy: str) -> tuple[dict[str, list[str]], list[int]]:
    """Return the columns under the header that holds `key`, and each row's line number."""
    import webencodings  # type: ignore[import-untyped]

    with read_errors():
        content = b"".join(block for _, block in blocks_of(path))
    # As browsers decode: UTF-8, unless a byte-order mark says UTF-16.
    lines = io.StringIO(webencodings.decode(content, "utf-8")[0], newline="").readlines()
    if lines and lines[0].startswith("PK\x03\x04"):
        raise MsError("this is a spreadsheet file", "save it as .xlsx or as 'CSV UTF-8'")
    if not lines:
        raise MsError("the file is empty", remedy)
    check_readable(line for line in lines[:1] if "\0" in line)
    if not (found := find_header(lines, key)):
        raise MsError(f"no column is named '{key}'", remedy)
    start, separator = found
    if plain := _plain_columns(lines[start:], separator):
        return plain, list(range(start + 2, len(lines) + 1))
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    rows, done = [], start
    try:
        for row in reader:
            own = lines[done : start + reader.line_num]
            # A stray quote would swallow the lines after it without a word.
            if len(own) > 1 or (row and row[-1].endswith(("\n", "\r"))):
                list(csv.reader(own, delimiter=separator, skipinitialspace=True, strict=True))
            rows.append((done + 1, [cell.strip() for cell in row]))
            done += len(own)
    except csv.Error:
        raise MsError(
            f"line {done + 1} has a quote that is never closed", "check its quotes"
        ) from None
    (_, header), *rows = (row for row in rows if "".join(row[1]).strip("\x1a"))
    rows = [row for row in rows if not (row[1][0].startswith("#") and not any(row[1][1:]))]
    if not rows:
        raise MsError("it has a header but no rows", remedy)
    # A spreadsheet makes all lines equally long, so only then is an unnamed last column a column.
    ragged = any(len(cells) != len(header) for _, cells in rows)
    while ragged and not header[-1]:
        header.pop()
    for number, cells in rows:
        check_readable(cells)
        if any(cells[len(header) :]):
            raise MsError(
                f"line {number} has more cells than the header",
                f"put quotes around a cell that holds {separator!r}",
            )
        cells += [""] * (len(header) - len(cells))
    check_readable(header)
    columns: dict[str, list[str]] = {}
    for at, name in enumerate(header):
        if name in columns:
            raise MsError(f"two columns are named '{name}'", "rename one")
        if name:
            columns[name] = [cells[at] for _, cells in rows]
    return columns, [number for number, _ in rows]


def _plain_columns(lines: list[str], separator: str) -> dict[str, list[str]] | None:
    """Split a long table all at once, if nothing in it needs a closer look."""
    count = lines[0].count(separator)
    if len(lines) < _LONG or {line.count(separator) for line in lines} != {count}:
        return None
    content = "".join(lines).replace("\r\n", "\n").removesuffix("\n")
    if any(odd in content for odd in ('"', "\n#", "\r", "\0", "\x1a", "\ufffd")):
        return None
    cells = content.replace("\n", separator).split(separator)
    columns = ([*map(str.strip, cells[at :: count + 1])] for at in range(count + 1))
    found = {column.pop(0): column for column in columns}
    whole = len(found) > count and all(found) and all(next(iter(found.values())))
    return found if whole else None
