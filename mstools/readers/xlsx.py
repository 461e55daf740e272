"""Excel workbooks, as the text that saving their first filled sheet would give."""

import re
import zipfile
import zlib
from datetime import datetime, time
from functools import lru_cache
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mstools.core.errors import DamagedError, MsError, listing

MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 20_000_000
# zipfile raises RuntimeError for a password or an unknown method.
_DAMAGE = CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError
_FILLED_CELL = rb"""[<:]c\s(?:[^<>]*\s)?r=["']%b["'][^<>]*(?<!/)>"""


def as_tsv(path: Path) -> bytes:
    return _converted(path, *_version(path))[0]


def warnings_of(path: Path) -> tuple[str, ...]:
    first, *others = _converted(path, *_version(path))[1] or [""]
    return (f"only its sheet '{first}' is read, and not {listing(others, 3)}",) if others else ()


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@lru_cache(maxsize=1)
def _converted(path: Path, size: int, modified: int) -> tuple[bytes, list[str]]:
    """Return the text, and the names of the sheets that are filled and not hidden."""
    rows: list[list[Any]] = []
    names = []
    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            for about in book.sheets_metadata:
                if (about.visible, about.typ) != (
                    SheetVisibleEnum.Visible,
                    SheetTypeEnum.WorkSheet,
                ):
                    continue
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
                if sheet.start is not None:
                    rows = rows or _rows(sheet)
                    names.append(about.name)
    except _DAMAGE:
        raise DamagedError("the workbook is cut short, damaged or encrypted") from None
    return "".join("\t".join(map(_cell, row)) + "\n" for row in rows).encode(), names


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
            if name.endswith(".xml"):
                sheet = archive.read(name)
                rows = max(map(int, _captured(rb"[A-Za-z]+(\d{1,12})", sheet)), default=0)
                letters = _captured(rb"([A-Za-z]{1,9})\d+", sheet)
                if rows * max(map(_column_number, letters), default=0) > MAX_CELLS:
                    raise MsError(f"a sheet spans more than {MAX_CELLS:,} cells", "save it as CSV")


def _captured(reference: bytes, sheet: bytes) -> set[bytes]:
    return {match[1] for match in re.finditer(_FILLED_CELL % reference, sheet)}


def _column_number(letters: bytes) -> int:
    return sum((letter & 31) * 26**place for place, letter in enumerate(reversed(letters)))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    text = " ".join(str(value).replace("\t", " ").splitlines())
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
