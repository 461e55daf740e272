"""Galactic SPC: a header, perhaps an axis, then a subfile for each spectrum."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array, batches, offsets_of
from mstools.core.errors import DamagedError, MsError
from mstools.core.record import record
from mstools.core.spectra import (
    BATCH_POINTS,
    Mode,
    Points,
    Scans,
    Spectra,
    Wanted,
    check_points,
    widened,
)
from mstools.core.table import Table
from mstools.readers.packed import Packed
from mstools.readers.streams import CUT_SHORT, opened

_SHORT, _MULTI, _OWN_TIMES, _OWN_AXES, _LISTED_AXIS = 0x01, 0x04, 0x18, 0x40, 0x80
_BIG_ENDIAN, _OLD = 0x4C, 0x4D
_FLOATS = -128  # in place of an exponent
_SUBHEADER, _LOG_HEADER = 32, 64
_SECONDS = {4: 1, 5: 60}  # by the code of a unit


@record
class Header:
    order: str
    flags: int
    exponent: int
    length: int  # points in a spectrum or, if each has its own axis, where the directory is
    ends: tuple[float, float]
    count: int
    start: int  # of what follows the header
    x_unit: int
    z_unit: int = 0
    z_step: float = 0
    old: bool = False

    @property
    def multi(self) -> bool:
        return bool(self.flags & _MULTI) or self.count > 1

    def value_size(self, own_exponent: int) -> int:
        floats = _FLOATS in (self.exponent, own_exponent if self.multi else 0)
        return 2 if self.flags & _SHORT and not floats else 4


# Points, and each spectrum's z value as its subfile states it.
Batch = tuple[Points, Array]


def parts(path: Path) -> list[None]:
    return [None]


def read(path: Path, part: None, wanted: Wanted) -> Iterator[Spectra]:
    with opened(path) as stream:
        file = Packed(stream)
        header = _old_header(file) if file.fields("xB", 0) == (_OLD,) else _new_header(file)
        own_axes = header.flags & _OWN_AXES
        if not header.count or not (header.length or own_axes):
            raise MsError("it holds no spectra", "copy or export it again")
        mode: Mode = "unknown" if header.flags & (_OWN_AXES | _LISTED_AXIS) else "profile"
        warnings = ("its positions are times, as in a chromatogram",) * (header.x_unit in _SECONDS)
        for points, z in (_own_axes if own_axes else _shared_axis)(file, header):
            timed = header.multi and header.z_unit in _SECONDS
            columns: Table = {"rt": z * _SECONDS[header.z_unit]} if timed else {}
            scans = Scans.plain(len(points), columns)
            chosen = wanted.among(scans)
            yield Spectra(scans, chosen, points.take(chosen), mode, warnings=warnings)


def _new_header(file: Packed) -> Header:
    order = ">" if file.fields("xB", 0) == (_BIG_ENDIAN,) else "<"
    flags, exponent, length, first, last, count, x_unit, z_unit, log, z_step = file.fields(
        order + "BxxbIddIBxB217xI60xf196x", 0
    )
    if log:
        size, text = file.fields(order + "I4xI", log)
        # Some writers miss the log's place by a few bytes, and then its size means nothing.
        file.require(log + (size if _LOG_HEADER <= text <= size else _LOG_HEADER))
    count = count if flags & _MULTI else max(count, 1)
    return Header(order, flags, exponent, length, (first, last), count, 512, x_unit, z_unit, z_step)


def _old_header(file: Packed) -> Header:
    """The old format does not count its subfiles, so the file's size must."""
    flags, exponent, length, first, last, x_unit = file.fields("<BxbxfffB", 0)
    check_points(length)
    start, count = 256 - _SUBHEADER, 1
    if flags & _MULTI:
        count, rest = divmod(
            file.size - start, _SUBHEADER + int(length) * (2 if flags & _SHORT else 4)
        )
        if rest or count < 1:
            raise DamagedError(CUT_SHORT)
    flags &= ~(_OWN_AXES | _LISTED_AXIS)
    return Header("<", flags, exponent, int(length), (first, last), count, start, x_unit, old=True)


def _shared_axis(file: Packed, header: Header) -> Iterator[Batch]:
    order, length = header.order, header.length
    check_points(length)
    start = header.start + (4 * length if header.flags & _LISTED_AXIS else 0)
    exponent, first_z, next_z = file.fields(order + "xbxxff", start)
    size = header.value_size(exponent)
    stride = _SUBHEADER + size * length
    file.require(start + stride * header.count)
    if header.flags & _LISTED_AXIS:
        axis = widened(file.array(order + "f4", header.start, length))
    else:
        axis = _evenly(*header.ends, length)
    subfile = [("", "u1"), ("exponent", "i1"), ("", "u2"), ("z", order + "f4"), ("", "V24")]
    layout = np.dtype([*subfile, ("values", f"{order}i{size}", (length,))])
    step = max(BATCH_POINTS // length, 1)
    for done in range(0, header.count, step):
        rows = file.array(layout, start + stride * done, min(step, header.count - done))
        if {header.value_size(own) for own in set(rows["exponent"].tolist())} != {size}:
            raise DamagedError("its subfiles mix 16-bit and floating-point values")
        if header.flags & _OWN_TIMES:
            z = widened(rows["z"])
        else:
            z_step = header.z_step or next_z - first_z
            z = _evenly(
                first_z + z_step * done, first_z + z_step * (done + len(rows) - 1), len(rows)
            )
        yield Points.on_axis(axis, _scaled(rows["values"], rows["exponent"], header)), z


@np.errstate(all="ignore")  # damaged values are refused later, in one line
def _evenly(first: float, last: float, count: int) -> Array:
    return np.linspace(first, last, count)


def _own_axes(file: Packed, header: Header) -> Iterator[Batch]:
    order, at = header.order, header.start
    file.require(at + _SUBHEADER * header.count)
    # An edited subfile moves to the end, and only the directory knows.
    directory = file.array(order + "u4", header.length, 3 * header.count if header.length else 0)
    subfiles, total = [], 0
    for number in range(header.count):
        at = int(directory[3 * number]) if header.length else at
        exponent, z, length = file.fields(order + "xbxxf8xI", at)
        check_points(length)
        subfiles.append((at + _SUBHEADER, length, exponent, z))
        size = _SUBHEADER + length * (4 + header.value_size(exponent))
        if at < header.start or (total := total + size) > file.size:
            raise DamagedError("its subfiles are cut short or overlap")
        file.require(at := at + size)
    offsets = offsets_of(np.array([length for _, length, _, _ in subfiles]))
    for batch in batches(offsets, BATCH_POINTS):
        positions, values = [], []
        for at, length, exponent, _ in subfiles[batch]:
            positions.append(file.array(order + "f4", at, length))
            raw = file.array(f"{order}i{header.value_size(exponent)}", at + 4 * length, length)
            values.append(_scaled(raw[None], np.array([exponent]), header)[0])
        bounds = offsets[batch.start : batch.stop + 1] - offsets[batch.start]
        points = Points(widened(np.concatenate(positions)), np.concatenate(values), bounds)
        yield points, widened(np.array([z for *_, z in subfiles[batch]], np.float32))


@np.errstate(all="ignore")  # damaged values are refused later, in one line
def _scaled(raw: Array, exponents: Array, header: Header) -> Array:
    """Decode rows of integers: binary fractions, or floats in disguise."""
    if not header.multi or header.exponent == _FLOATS:
        exponents = np.full(len(raw), header.exponent)  # writers leave the subfile's at zero
    floats = exponents == _FLOATS
    if floats.all():
        return raw.view(header.order + "f4").astype(np.float32)
    whole = raw
    if header.old and raw.itemsize == 4:
        whole = (raw << 16) | ((raw >> 16) & 0xFFFF)  # the high word comes first
    values: Array = whole * np.exp2(exponents[:, None] - 8.0 * raw.itemsize, dtype=np.float64)
    if floats.any():
        values[floats] = raw[floats].view(header.order + "f4")
    return values
