"""Creates HDF5 files in a way that survives a full disk.

HDF5 can crash the process after a failed write, so it is never told of one.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py


class _Sink(io.FileIO):
    """Once a write has failed, holds what follows in memory, where HDF5 can read it back."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self.failure: OSError | None = None
        self.unwritten: list[tuple[int, bytes]] = []

    def write(self, data: Any, /) -> int:
        start, whole = self.tell(), memoryview(data).cast("B")
        try:
            left = whole
            while left and not self.failure:
                left = left[super().write(left) :]
        except OSError as error:
            self.failure = error
        if self.failure:
            self.unwritten.append((start, bytes(whole)))
        return len(whole)

    def readinto(self, buffer: Any, /) -> int:
        start, view = self.tell(), memoryview(buffer).cast("B")
        count = super().readinto(view) or 0
        view[count:] = bytes(len(view) - count)
        for at, data in self.unwritten:
            low, high = max(at, start), min(at + len(data), start + len(view))
            if low < high:
                view[low - start : high - start] = data[low - at : high - at]
        return len(view)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return size or 0


_open: list[_Sink] = []


def check_written() -> None:
    """Raise a failure that was held back. Call it between the pieces of anything large."""
    for sink in _open:
        if sink.failure:
            raise sink.failure


@contextmanager
def new_hdf5(path: Path) -> Iterator[h5py.File]:
    with _Sink(path) as sink:
        _open.append(sink)
        try:
            # From v110 on, HDF5 checksums its own structures. Whole chunks need no cache.
            with h5py.File(sink, "w", libver=("v110", "v110"), rdcc_nbytes=0) as file:
                yield file
            check_written()
        finally:
            _open.remove(sink)
