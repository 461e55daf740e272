"""Binary files read by offset, never past their end."""

import os
import struct
from io import BufferedReader
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError
from mstools.readers.streams import CUT_SHORT


class Packed:
    def __init__(self, file: BufferedReader) -> None:
        self._file = file
        self.size = file.seek(0, os.SEEK_END)

    def require(self, end: int) -> None:
        if end > self.size:
            raise DamagedError(CUT_SHORT)

    def fields(self, layout: str, at: int) -> tuple[Any, ...]:
        return struct.unpack(layout, self._read(at, struct.calcsize(layout)))

    def array(self, dtype: DTypeLike, at: int, count: int) -> Array:
        return np.frombuffer(self._read(at, count * np.dtype(dtype).itemsize), dtype)

    def _read(self, at: int, size: int) -> bytearray:
        self.require(at + size)
        self._file.seek(at)
        if self._file.readinto(data := bytearray(size)) < size:
            raise DamagedError(CUT_SHORT)
        return data
