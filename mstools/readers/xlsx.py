"""Excel workbooks, as the text that saving their first filled sheet would give."""

import re
import zipfile
import zlib
from collections.abc import Iterator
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
from mstools.readers.streams import version_of

MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 20_000_000
# zipfile raises RuntimeError for a password or an unknown method.
_DAMAGE = CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError
_SHOWN = SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet
_ANY_CELL = rb"""r=["']%b"""
_FILLED_CELL = rb"""[<:]c\s(?:[^<>]*\s)?r=["']%b["'][^<>]*(?<!/)>"""


def as_tsv(path: Path) -> bytes:
    return _converted(path, version_of(path))[0]


def warnings_of(path: Path) -> tuple[str, ...]:
    first, *others = _converted(path, version_of(path))[1] or [""]
    return (f"only its sheet '{first}' is read, and not {listing(others, 3)}",) if others else ()


@lru_cache(maxsize=1)
def _converted(path: Path, version: object) -> tuple[bytes, list[str]]:
    """Return the text, and the names of the sheets that are filled and not hidden."""
    rows: list[list[Any]] = []
    names = []
    try:
        # Looking for merged cells takes the library as long as reading the values.
        merged = sum(b"mergeCell" in member for member in _checked_members(path)) > 0
        with CalamineWorkbook.from_path(path) as book:
            for about in book.sheets_metadata:
                if (about.visible, about.typ) != _SHOWN:
                    continue
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=merged)
                if sheet.start is not None:
                    rows = rows or _rows(sheet, merged)
                    names.append(about.name)
    except _DAMAGE:
        raise DamagedError("the workbook is cut short, damaged or encrypted") from None
    return "".join("\t".join(map(_cell, row)) + "\n" for row in rows).encode(), names


def _rows(sheet: CalamineSheet, merged: bool) -> list[list[Any]]:
    rows = sheet.to_python(skip_empty_area=False)
    # A patient merged over several rows is the patient of them all.
    for (top, left), (bottom, _) in (merged and sheet.merged_cell_ranges) or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _checked_members(path: Path) -> Iterator[bytes]:
    """Refuse before reading: the library lays out every cell up to the farthest filled one."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            limit = f"{MAX_UNPACKED_BYTES >> 20:,} MB"
            raise MsError(f"the workbook unpacks to more than {limit}", "save it as CSV")
        for sheet in (archive.read(name) for name in archive.namelist() if name.endswith(".xml")):
            # Empty cells take no room, but are slow to tell from filled ones.
            if _span(_ANY_CELL, sheet) > MAX_CELLS and _span(_FILLED_CELL, sheet) > MAX_CELLS:
                raise MsError(f"a sheet spans more than {MAX_CELLS:,} cells", "save it as CSV")
            yield sheet


def _span(cell: bytes, sheet: bytes) -> int:
    rows = {match[1] for match in re.finditer(cell % rb"[A-Za-z]+(\d{1,12})", sheet)}
    columns = {match[1] for match in re.finditer(cell % rb"([A-Za-z]{1,9})\d+", sheet)}
    return max(map(int, rows), default=0) * max(map(_column_number, columns), default=0)


def _column_number(letters: bytes) -> int:
    return sum((letter & 31) * 26**place for place, letter in enumerate(reversed(letters)))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    text = " ".join(str(value).replace("\t", " ").splitlines())
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
