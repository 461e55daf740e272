"""The three MS-Numpress codecs (Teleman et al., Mol Cell Proteomics 13:1537, 2014).

pynumpress is not used because it aborts the whole process on a damaged array.
"""

import struct

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError

# An integer is a head nibble, then its low nibbles. Heads up to 8 count the leading zero nibbles
# left out, and higher ones count leading 0xF nibbles, plus 8.
_NIBBLES = np.array([8 - head if head <= 8 else 16 - head for head in range(16)])
_MASKS = (1 << 4 * _NIBBLES) - 1
_FILLS = np.where(np.arange(16) > 8, 0xFFFFFFFF & ~_MASKS, 0)
_DOUBLINGS = 3
_DAMAGED = "a numpress array is damaged"


def decode(codec: str, packed: bytes | bytearray | memoryview) -> Array:
    data = np.frombuffer(packed, np.uint8)
    if not len(data):
        return np.zeros(0)
    if codec == "pic":
        return _integers(data).astype(np.float64)
    if len(data) < 8:
        raise DamagedError(_DAMAGED)
    (scale,), data = struct.unpack_from(">d", packed), data[8:]
    # A scale of zero gives values that are not finite, which the caller refuses.
    with np.errstate(all="ignore"):
        values: Array = np.expm1(_slof(data) / scale) if codec == "slof" else _linear(data) / scale
    return values


def _slof(data: Array) -> Array:
    if len(data) % 2:
        raise DamagedError(_DAMAGED)
    return data.view("<u2")


def _linear(data: Array) -> Array:
    """Two values are stored whole, and the rest as departures from a straight line."""
    if len(data) < 8 and len(data) % 4:
        raise DamagedError(_DAMAGED)
    start = data[:8].view("<u4").astype(np.int64)
    if len(start) < 2:
        return start
    steps = np.concatenate([[0, start[1] - start[0]], _integers(data[8:]).view(np.int32)])
    values: Array = start[0] + steps.cumsum().cumsum()
    return values


def _integers(data: Array) -> Array:
    heads = np.empty(2 * len(data), np.uint8)
    heads[0::2], heads[1::2] = data >> 4, data & 15
    starts = _starts(heads)
    if len(starts) and starts[-1] + _NIBBLES[heads[starts[-1]]] >= len(heads):
        # Only a zero nibble that fills the last byte may be left over.
        if starts[-1] != len(heads) - 1 or heads[-1]:
            raise DamagedError(_DAMAGED)
        starts = starts[:-1]
    # With each byte's nibbles swapped, an integer's nibbles are in little-endian order.
    swapped = np.append((data << 4) | (data >> 4), np.zeros(8, np.uint8))
    words: Array = np.ndarray((len(data) + 1,), "<i8", swapped, strides=(1,))
    head, body = heads[starts], starts + 1
    values: Array = (words[body >> 1] >> 4 * (body & 1)) & _MASKS[head] | _FILLS[head]
    return values.astype(np.uint32)


def _starts(heads: Array) -> Array:
    """Follow the chain of heads: in Python by long jumps, then halving them with arrays."""
    end = len(heads)
    jumps = [np.append(np.minimum(np.arange(1, end + 1) + _NIBBLES[heads], end), end)]
    for _ in range(_DOUBLINGS):
        jumps.append(jumps[-1].take(jumps[-1]))
    longest, at, reached = jumps.pop().data, 0, []
    while at < end:
        reached.append(at)
        at = longest[at]
    starts = np.array(reached, np.int64)
    for jump in reversed(jumps):
        starts = np.column_stack([starts, jump[starts]]).ravel()
    return starts[starts < end]
