"""The classic netCDF container, CDF-1 and CDF-2. SciPy reads it too, but takes long to import."""

import io
import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError
from mstools.core.record import record
from mstools.readers.expansion import check_expansion
from mstools.readers.streams import CUT_SHORT

MAX_HEADER_BYTES = 1 << 20
_STEP_BYTES = 1 << 22
_DIMENSIONS, _VARIABLES, _ATTRIBUTES = 10, 11, 12
_TYPES = {1: "i1", 2: "S1", 3: ">i2", 4: ">i4", 5: ">f4", 6: ">f8"}
_MAX_RANK = 1024
_DAMAGED = "its netCDF header is damaged"

Attributes = dict[str, Array]
Item = TypeVar("Item")


@record
class Variable:
    dtype: np.dtype
    shape: tuple[int, ...]
    attributes: Attributes
    start: int
    stride: int  # in bytes, along the first dimension

    def read(self, file: io.BufferedReader, start: int, stop: int) -> Array:
        """Return a stretch of a variable of one dimension, in this machine's byte order."""
        values = np.empty(stop - start, self.dtype.newbyteorder("="))
        step = max(_STEP_BYTES // self.stride, 1)
        for at in range(0, len(values), step):
            piece = values[at : at + step]
            file.seek(self.start + (start + at) * self.stride)
            size = (len(piece) - 1) * self.stride + self.dtype.itemsize
            # Unless other variables lie in between, the bytes are swapped in place.
            data = piece if size == piece.nbytes else np.empty(size, np.uint8)
            if file.readinto(data.data) < size:
                raise DamagedError(CUT_SHORT)
            piece[:] = np.ndarray(len(piece), self.dtype, data, strides=(self.stride,))
        return values


class _Fields:
    """Reads the header's fields in turn."""

    def __init__(self, file: io.BufferedReader) -> None:
        self.file, self.at = file, 0

    def take(self, size: int) -> bytes:
        self.at += (padded := size + -size % 4)
        if self.at > MAX_HEADER_BYTES:
            raise DamagedError(f"{_DAMAGED}, or over the limit of {MAX_HEADER_BYTES >> 20} MB")
        if len(data := self.file.read(padded)) < padded:
            raise DamagedError(CUT_SHORT)
        return data[:size]

    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size))

    def dtype(self) -> np.dtype:
        if (code := self.number()) not in _TYPES:
            raise DamagedError(_DAMAGED)
        return np.dtype(_TYPES[code])

    def named(self, tag: int, item: Callable[[], Item]) -> list[tuple[str, Item]]:
        found, count = self.number(), self.number()
        if count and found != tag:
            raise DamagedError(_DAMAGED)
        return [(self.take(self.number()).decode("latin-1"), item()) for _ in range(count)]

    def attributes(self) -> Attributes:
        def values() -> Array:
            dtype = self.dtype()
            return np.frombuffer(self.take(self.number() * dtype.itemsize), dtype)

        return dict(self.named(_ATTRIBUTES, values))


def read_header(file: io.BufferedReader) -> tuple[Attributes, dict[str, Variable]]:
    """Return the global attributes and the variables, once the file is known to hold them all."""
    fields = _Fields(file)
    offset_bytes, records = 4 if fields.take(4) == b"CDF\x01" else 8, fields.number()
    lengths = [length for _, length in fields.named(_DIMENSIONS, fields.number)]
    attributes = fields.attributes()

    def described() -> Variable:
        dimensions = [fields.number() for _ in range(fields.number())]
        own, dtype, _ = fields.attributes(), fields.dtype(), fields.number()
        if len(dimensions) > _MAX_RANK or any(number >= len(lengths) for number in dimensions):
            raise DamagedError(_DAMAGED)
        shape = tuple(lengths[number] for number in dimensions)
        stride = dtype.itemsize * math.prod(shape[1:])
        return Variable(dtype, shape, own, fields.number(offset_bytes), stride)

    variables = dict(fields.named(_VARIABLES, described))
    # A first dimension of length zero is the unlimited one, along which variables are interleaved.
    slabs = {name: each.stride for name, each in variables.items() if each.shape[:1] == (0,)}
    stride = sum(size + -size % 4 * (len(slabs) > 1) for size in slabs.values())
    end = 0
    for name, each in variables.items():
        rows = records if name in slabs else math.prod(each.shape[:1])
        step = stride if name in slabs else each.stride
        variables[name] = Variable(
            each.dtype, (rows, *each.shape[1:]), each.attributes, each.start, step
        )
        if rows:
            if each.start < fields.at:
                raise DamagedError(_DAMAGED)
            end = max(end, each.start + (rows - 1) * step + each.stride)
    if _size(file) < end:
        raise DamagedError(CUT_SHORT)
    return attributes, variables


def _size(file: io.BufferedReader) -> int:
    if isinstance(file, io.BufferedReader):
        return file.seek(0, io.SEEK_END)
    while file.read(_STEP_BYTES):
        check_expansion(file)
    return file.tell()
