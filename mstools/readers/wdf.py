"""Renishaw WDF: a chain of named blocks, one of which holds all spectra as float32."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mstools.core.errors import DamagedError, MsError, counted
from mstools.core.spectra import BATCH_POINTS, Points, Scans, Spectra, Wanted, check_points, widened
from mstools.core.table import Table, take
from mstools.readers.packed import Packed
from mstools.readers.streams import is_gzipped, opened

PART_BYTES = 1 << 25
_BLOCK_HEADER, _LIST_HEADER = 16, 24
_SEVERAL_AXES = 0b1001  # the flags XYXY and multitrack
_STAGE = {3: "x", 4: "y", 5: "z"}
_TIME, _FLAGS, _FILETIME = 11, 17, 24
_FAULTS = {1: "saturated", 2: "collected with an error"}

Block = tuple[int, int]  # where its content starts, and its size


def parts(path: Path) -> list[tuple[int, int]]:
    count = os.stat(path).st_size // PART_BYTES + 1
    count = 1 if count > 1 and is_gzipped(path) else count
    return [(number, count) for number in range(count)]


def read(path: Path, part: tuple[int, int], wanted: Wanted) -> Iterator[Spectra]:
    with opened(path) as stream:
        file = Packed(stream)
        flags, length, planned, count, positions, lists = file.fields("<16xQ36xIQQ8xII", 0)
        blocks = _blocks(file)
        check_points(length)
        if flags & _SEVERAL_AXES or positions != length:
            raise MsError(
                "it holds detector images or several tracks, not plain spectra",
                "export the spectra as text from WiRE",
            )
        if not count or not length:
            raise MsError("it holds no spectra", "check that the acquisition ran")
        if count > planned:
            raise DamagedError("it counts more spectra than it has room for")
        data = _content(blocks, "DATA", 4 * length * count)
        axis = widened(file.array("<f4", _content(blocks, "XLST", 8 + 4 * length) + 8, length))
        origins = _content(blocks, "ORGN", 4 + lists * (_LIST_HEADER + 8 * planned)) if lists else 0
        columns, warnings = _described(file, origins + 4, lists, planned, count)
        if count < planned:
            warnings.append(f"the acquisition stopped after {count:,} of {planned:,} spectra")
        first, last = (count * (part[0] + side) // part[1] for side in (0, 1))
        step = max(BATCH_POINTS // length, 1)
        for start in range(first, last, step):
            rows = min(step, last - start)
            values = file.array("<f4", data + 4 * length * start, length * rows)
            points = Points.on_axis(axis, values.reshape(rows, length))
            scans = Scans.plain(rows, take(columns, slice(start, start + rows)))
            chosen = wanted.among(scans)
            yield Spectra(scans, chosen, points.take(chosen), "profile", warnings=tuple(warnings))


def _blocks(file: Packed) -> dict[bytes, Block]:
    """Walk the whole chain, so that a cut is noticed wherever it is."""
    blocks: dict[bytes, Block] = {}
    at = 0
    while at < file.size:
        name, size = file.fields("<4s4xQ", at)
        if size < _BLOCK_HEADER:
            raise DamagedError(f"the block at byte {at:,} is damaged")
        blocks.setdefault(name, (at + _BLOCK_HEADER, size - _BLOCK_HEADER))
        at += size
    file.require(at)
    return blocks


def _content(blocks: dict[bytes, Block], name: str, needed: int) -> int:
    start, size = blocks.get(name.encode(), (0, 0))
    if size < needed:
        raise DamagedError(f"its {name} block is missing or cut short")
    return start


@np.errstate(all="ignore")
def _described(
    file: Packed, start: int, lists: int, planned: int, count: int
) -> tuple[Table, list[str]]:
    """Read the lists that hold a value for each spectrum: stage position, time and faults."""
    columns: Table = {}
    warnings = []
    for number in range(lists):
        at = start + number * (_LIST_HEADER + 8 * planned)
        kind, unit = file.fields("<HxxI", at)
        values = file.array("<i8", at + _LIST_HEADER, count)
        if kind in _STAGE:
            # To six decimals, as WiRE's text export gives them.
            columns[_STAGE[kind]] = stage = values.view("<f8").round(6)
            if not np.isfinite(stage).all():
                raise DamagedError("its stage positions are not numbers")
        elif kind == _TIME and unit == _FILETIME and count > 1:
            columns["rt"] = (values - values[0]) / 1e7
        elif kind == _FLAGS:
            for bit, fault in _FAULTS.items():
                if marked := int(np.count_nonzero(values & bit)):
                    warnings.append(f"WiRE marked {counted(marked, 'spectrum')} as {fault}")
    return columns, warnings
