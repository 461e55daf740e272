"""Excel workbooks, as the text that saving their first filled sheet would give."""

import re
import zipfile
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from mstools.core.errors import DamagedError, MsError

MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 20_000_000


def as_tsv(path: Path) -> bytes:
    status = path.stat()
    return _converted(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=1)
def _converted(path: Path, size: int, modified: int) -> bytes:
    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            sheets = (book.get_sheet_by_name(n, load_merged_cells=True) for n in book.sheet_names)
            rows = next(filter(None, map(_rows, sheets)), [])
    except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError, ValueError):
        raise DamagedError("the workbook is cut short, damaged or encrypted") from None
    return "".join("\t".join(map(_cell, row)) + "\n" for row in rows).encode()


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    rows = sheet.to_python(skip_empty_area=False)
    # A patient merged over several rows is the patient of them all.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _check_size(path: Path) -> None:
    """Refuse before reading: the library lays out every cell up to the farthest filled one."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            limit = f"{MAX_UNPACKED_BYTES >> 20:,} MB"
            raise MsError(f"the workbook unpacks to more than {limit}", "save it as CSV")
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                sheet = archive.read(name)
                rows = max(map(int, set(re.findall(rb'<row r="(\d{1,9})"', sheet))), default=0)
                letters = set(re.findall(rb'<c r="([A-Z]{1,3})\d+"[^>]*[^/]>', sheet))
                if rows * max(map(_column_number, letters), default=0) > MAX_CELLS:
                    raise MsError(f"a sheet spans more than {MAX_CELLS:,} cells", "save it as CSV")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
    text = " ".join(str(value).replace("\t", " ").splitlines())
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
