"""Reads a few columns of a long table that a program printed, without making a string per cell."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mstools.core.arrays import Array
from mstools.core.table import Text, join_text

_TAB, _NEWLINE = 9, 10
_LONGEST_CELL = 255
_BYTES_AT_ONCE = 1 << 22


def printed_columns(path: Path, wanted: Callable[[str], bool]) -> dict[str, Text | None] | None:
    """Return each column, or None for one not `wanted`. Leave all but plain TSV to read_records."""
    try:
        with open(path, "rb") as file:
            header = file.readline(1 << 16)
            names = [name.strip() for name in header.decode("utf-8-sig").split("\t")]
            if _odd(header) or len(set(names) - {""}) < max(len(names), 2):
                return None
            parts: dict[int, list[Text]] = {n: [] for n, name in enumerate(names) if wanted(name)}
            while block := file.read(_BYTES_AT_ONCE) + file.readline(1 << 16):
                if not _add(block, len(names), parts):
                    return None
    except (OSError, UnicodeDecodeError):
        return None
    if not any(parts.values()):
        return None
    return {name: join_text(parts[n]) if n in parts else None for n, name in enumerate(names)}


def _odd(lines: bytes) -> bool:
    """Quotes, comments and blank lines need a closer look."""
    plain = lines.endswith(b"\n") and not lines.startswith((b"#", b"\t"))
    return not plain or any(odd in lines for odd in (b'"', b"\r", b"\0"))


def _add(block: bytes, count: int, parts: dict[int, list[Text]]) -> bool:
    letters = np.frombuffer(block + b" " * _LONGEST_CELL, np.uint8)
    ends = np.flatnonzero(letters <= _NEWLINE)
    marks = letters[ends]
    if _odd(block) or len(ends) % count:
        return False
    starts = np.r_[0, ends[:-1] + 1].reshape(-1, count)
    lengths = ends.reshape(-1, count) - starts
    even = (marks.reshape(-1, count) == [_TAB] * (count - 1) + [_NEWLINE]).all()
    if not even or lengths.max() > _LONGEST_CELL or np.isin(letters[starts[:, 0]], [*b"#\t"]).any():
        return False
    for number, found in parts.items():
        found.append(_column(letters, starts[:, number], lengths[:, number]))
    return True


def _column(letters: Array, starts: Array, lengths: Array) -> Text:
    width = max(int(lengths.max()), 8)
    kept = np.arange(width, dtype=np.uint8) < lengths.astype(np.uint8)[:, None]
    # Cells of up to eight bytes sort faster as numbers, and a run of equal cells is sorted once.
    cells = (sliding_window_view(letters, width)[starts] * kept).view(
        np.uint64 if width == 8 else f"S{width}"
    )[:, 0]
    new = np.r_[True, cells[1:] != cells[:-1]]
    levels, codes = np.unique(cells[new], return_inverse=True)
    names = Text.of(cell.decode().strip() for cell in levels.view(f"S{width}").tolist())
    return names[codes[new.cumsum() - 1]]
