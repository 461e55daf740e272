"""Turns the packed arrays of the XML formats into numbers."""

import binascii
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import deflate
import numpy as np
import pybase64

from mstools.core.arrays import Array, offsets_of
from mstools.core.errors import DamagedError
from mstools.core.spectra import Points, widened
from mstools.readers import numpress

Buffer = bytes | bytearray | memoryview
# Some writers understate lengths. This bounds what a batch may hold beyond them.
MAX_UNSTATED_POINTS = 1 << 22
_MAX_DEFLATE_RATIO = 1032
_UNDERSTATED = f"its arrays pass their stated length by over the limit of {MAX_UNSTATED_POINTS:,}"


class Codec(NamedTuple):
    dtype: str
    deflated: bool = False
    numpress: str = ""

    def decode(self, packed: Buffer, count: int) -> Array:
        """Return the values, of which the file promised `count`."""
        if self.deflated and packed:
            packed = inflated(packed, 8 * count + 16)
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


def unbase64(text: Buffer) -> bytes:
    try:
        return pybase64.b64decode(text, validate=True)
    except binascii.Error:
        unwrapped = bytes(text).replace(b"&#13;", b"").translate(None, b" \t\r\n")
        if len(unwrapped) < len(text) and b"&" not in unwrapped:
            return unbase64(unwrapped)
        raise DamagedError("an array is not valid base64") from None


def inflated(packed: Buffer, expected_bytes: int) -> Buffer:
    try:
        room = min(expected_bytes, _MAX_DEFLATE_RATIO * len(packed))
        exact: bytearray = deflate.zlib_decompress(packed, room)
        return exact
    except deflate.DeflateError:
        pass
    # libdeflate also fails when the file understates the length.
    stream, most = zlib.decompressobj(), 8 * MAX_UNSTATED_POINTS
    try:
        longer = stream.decompress(packed, most)
    except zlib.error:
        raise DamagedError("a compressed array is damaged") from None
    if not stream.eof:
        raise DamagedError(
            "a compressed array is cut short"
            if len(longer) < most
            else f"a compressed array is damaged, or unpacks past its stated length and the limit "
            f"of {most >> 20} MB"
        )
    return longer


def _paired(mz: Array, intensity: Array, promised: int) -> tuple[Array, Array]:
    """Check a spectrum whose arrays are longer than promised. MZmine 2 pads them with zeros."""
    if not mz[promised:].any() and not intensity[promised:].any():
        return mz[:promised].copy(), intensity[:promised].copy()
    if len(mz) != len(intensity):
        raise DamagedError(
            f"a spectrum has {len(mz):,} m/z values and {len(intensity):,} intensities"
        )
    return mz, intensity


def joined(spectra: Iterable[tuple[Array, Array, int]], filled: Array) -> Points:
    """Lay spectra end to end, given the m/z values, intensities and stated length of each.

    Where `filled` is false, a spectrum has no arrays and is not among them.
    """
    axes, intensities, unstated = [], [], 0
    for mz, intensity, count in spectra:
        if len(mz) != count or len(intensity) != count:
            mz, intensity = _paired(mz, intensity, count)
            if (unstated := unstated + len(mz) - count) > MAX_UNSTATED_POINTS:
                raise DamagedError(_UNDERSTATED)
        axes.append(mz)
        intensities.append(intensity)
    lengths = np.zeros(len(filled), np.int64)
    lengths[filled] = list(map(len, intensities))
    if not axes:
        return Points(np.zeros(0), np.zeros(0), offsets_of(lengths))
    shared = len(axes) == len(filled) > 1 and all(axis is axes[0] for axis in axes)
    positions = widened(_end_to_end(axes[:1] if shared else axes))
    return Points(positions, _end_to_end(intensities), offsets_of(lengths), shared)


def _end_to_end(arrays: list[Array]) -> Array:
    """Return one array in this machine's byte order."""
    return arrays[0] if len(arrays) == 1 and arrays[0].dtype.isnative else np.concatenate(arrays)
