"""Turns the packed arrays of mzML and imzML into numbers."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import deflate
import numpy as np

from mstools.core.arrays import Array, offsets_of
from mstools.core.errors import DamagedError
from mstools.core.spectra import MAX_POINTS, Points, check_points, widened
from mstools.readers import numpress

Buffer = bytes | bytearray | memoryview


class Codec(NamedTuple):
    dtype: str
    deflated: bool = False
    numpress: str = ""

    def decode(self, packed: Buffer, count: int) -> Array:
        """Return the values, of which the file promised `count`."""
        if self.deflated and packed:
            packed = _inflated(packed, 8 * count + 16)
        if self.numpress:
            values = numpress.decode(self.numpress, packed)
        else:
            try:
                values = np.frombuffer(packed, self.dtype)
            except ValueError:
                raise DamagedError("an array is not a whole number of values") from None
        if len(values) < count:
            raise DamagedError(f"an array holds {len(values):,} of its {count:,} values")
        return values


def _inflated(packed: Buffer, expected_bytes: int) -> Buffer:
    try:
        inflated: bytearray = deflate.zlib_decompress(packed, expected_bytes)
        return inflated
    except deflate.DeflateError:
        pass
    # libdeflate also fails when the file understates the length, as some writers do.
    stream = zlib.decompressobj()
    try:
        longer = stream.decompress(packed, 8 * MAX_POINTS)
    except zlib.error:
        raise DamagedError("a compressed array is damaged") from None
    if not stream.eof:
        raise DamagedError(f"a compressed array is cut short, or over {MAX_POINTS:,} values")
    return longer


def paired(mz: Array, intensity: Array, promised: int) -> tuple[Array, Array]:
    """Check a spectrum whose arrays are longer than promised. MZmine 2 pads them with zeros."""
    if not mz[promised:].any() and not intensity[promised:].any():
        return mz[:promised], intensity[:promised]
    if len(mz) != len(intensity):
        raise DamagedError(
            f"a spectrum has {len(mz):,} m/z values and {len(intensity):,} intensities"
        )
    check_points(len(mz))
    return mz, intensity


def joined(mz: Sequence[Array], intensities: Sequence[Array], filled: Array) -> Points:
    """Lay spectra end to end. Where `filled` is false, a spectrum has no arrays."""
    lengths = np.zeros(len(filled), np.int64)
    lengths[filled] = list(map(len, intensities))
    if not mz:
        return Points(np.zeros(0), np.zeros(0), offsets_of(lengths))
    shared = len(mz) == len(filled) > 1 and all(axis is mz[0] for axis in mz)
    positions = widened(mz[0] if shared or len(mz) == 1 else np.concatenate(mz))
    values = intensities[0] if len(mz) == 1 else np.concatenate(intensities)
    return Points(positions, values, offsets_of(lengths), shared)
