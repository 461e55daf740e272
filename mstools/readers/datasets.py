"""Lists of numbers in someone else's HDF5 file, which may be damaged or point to other files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError, MsError
from mstools.readers.codecs import inflated
from mstools.readers.streams import CUT_SHORT, is_gzipped

MAX_CHUNK_BYTES = 1 << 26
_STEP = 1 << 17
_DEFLATE, _SHUFFLE, _FLETCHER, _BLOSC = 1, 2, 3, 32001


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    if is_gzipped(path):
        raise MsError("HDF5 cannot be read while gzipped", "unpack it first")
    try:
        with h5py.File(path, locking=False) as file:
            yield file
    except (OSError, KeyError, ValueError, RuntimeError, TypeError, OverflowError) as error:
        cut = "truncated" in str(error)
        raise DamagedError(CUT_SHORT if cut else "the file is cut short or damaged") from None


class Dataset:
    """A list of numbers or bytes that lies in this very file."""

    def __init__(self, file: h5py.File, name: str) -> None:
        data = _own_dataset(file, name)
        self.name, self.id, self.packed = name, data.id, data.dtype.itemsize == 1
        self.dtype = np.dtype(np.uint8) if self.packed else data.dtype
        if data.ndim != 1 or not (self.packed or data.dtype.kind in "iuf"):
            raise DamagedError(f"its dataset {name!r} is not a list of numbers")
        self.filters = _filters(data)
        # HDF5 reads what was never written as zeros.
        written = data.id.get_storage_size() // data.dtype.itemsize
        if data.chunks:
            if data.chunks[0] * data.dtype.itemsize > MAX_CHUNK_BYTES:
                raise DamagedError(f"its chunks are over the limit of {MAX_CHUNK_BYTES >> 20} MB")
            written = data.id.get_num_chunks() * data.chunks[0]
        self.size: int = min(data.shape[0], written)
        self.step: int = data.chunks[0] if data.chunks else _STEP
        self.held: tuple[int, Array] = -1, np.zeros(0)

    def read(self, start: int, count: int) -> Array:
        if not 0 <= start <= start + count <= self.size:
            raise DamagedError(f"its dataset {self.name!r} is cut short")
        values = np.empty(count, self.dtype.newbyteorder("="))
        for first in range(start - start % self.step, start + count if count else 0, self.step):
            if first != self.held[0]:
                self.held = first, self._chunk(first)
            piece = self.held[1][max(start - first, 0) : start + count - first]
            values[max(first - start, 0) :][: len(piece)] = piece
        return values

    def _chunk(self, first: int) -> Array:
        if _DEFLATE in self.filters and {*self.filters} <= {_DEFLATE, _SHUFFLE, _FLETCHER}:
            return self._inflated_chunk(first)
        if _BLOSC in self.filters:
            self._check_blosc(first)
        values = np.empty(count := min(self.step, self.size - first), self.dtype)
        (space := self.id.get_space()).select_hyperslab((first,), (count,))
        # Bytes may be signed or opaque, and must not be converted.
        stored = self.id.get_type() if self.packed else None
        self.id.read(h5py.h5s.create_simple((count,)), space, values, stored)
        return values

    def _check_blosc(self, first: int) -> None:
        """The filter unpacks to whatever size a chunk's header claims, up to 2 GB."""
        skipped, data = self.id.read_direct_chunk((first,))
        packed = not skipped >> self.filters.index(_BLOSC) & 1
        if packed and int.from_bytes(data[4:8], "little") != self.step * self.dtype.itemsize:
            raise DamagedError(f"its dataset {self.name!r} is damaged")

    def _inflated_chunk(self, first: int) -> Array:
        """HDF5 would inflate a chunk to any size, and takes twice as long."""
        skipped, data = self.id.read_direct_chunk((first,))
        width = self.dtype.itemsize
        for place, code in reversed(list(enumerate(self.filters))):
            if skipped >> place & 1:
                continue
            if code == _DEFLATE:
                data = inflated(data, self.step * width + 4)
            elif code == _FLETCHER:
                data = data[:-4]  # zlib has a checksum of its own
            else:
                whole = len(data) - len(data) % width
                planes = np.frombuffer(data, np.uint8, whole).reshape(width, -1)
                data = planes.T.tobytes() + data[whole:]
        if len(data) != self.step * width:
            raise DamagedError(f"its dataset {self.name!r} is damaged")
        return np.frombuffer(data, self.dtype)


def _own_dataset(file: h5py.File, name: str) -> h5py.Dataset:
    elsewhere = f"its dataset {name!r} is a link, which is never followed", "convert it again"
    data = file
    for step in name.strip("/").split("/"):
        link = data.get(step, getlink=True) if isinstance(data, h5py.Group) else None
        if link is not None and not isinstance(link, h5py.HardLink):
            raise MsError(*elsewhere)
        data = None if link is None else data[step]
    if not isinstance(data, h5py.Dataset):
        raise DamagedError(f"it has no dataset {name!r}")
    if data.external or data.is_virtual:
        raise MsError(*elsewhere)
    return data


def _filters(data: h5py.Dataset) -> list[int]:
    plan = data.id.get_create_plist()
    codes = [plan.get_filter(place)[0] for place in range(plan.get_nfilters())]
    for code in codes:
        if not h5py.h5z.filter_avail(code):
            import_module("hdf5plugin")  # registers Blosc, Zstandard and others
        if not h5py.h5z.filter_avail(code):
            problem = f"it is compressed by the unknown HDF5 filter {code}"
            raise MsError(problem, "convert it again with zlib compression")
    return codes


class Stream(io.RawIOBase):
    """A dataset of bytes as a file."""

    def __init__(self, dataset: Dataset) -> None:
        if not dataset.packed:
            raise DamagedError(f"its dataset {dataset.name!r} is not text")
        self.dataset, self.at = dataset, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self.at = offset + (0, self.at, self.dataset.size)[whence]
        return self.at

    def readinto(self, buffer: Any, /) -> int:
        count = min(len(buffer), self.dataset.size - self.at)
        buffer[:count] = self.dataset.read(self.at, count).data
        self.at += count
        return count
