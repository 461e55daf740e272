"""Binned rows wait on disk until the last file has fixed the grid."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from mstools.binning.accumulate import Binned
from mstools.core.arrays import Array
from mstools.core.blocks import Dense, Sparse
from mstools.core.record import record
from mstools.store.scratch import writing


@record
class Spooled:
    """Where a block is kept. Small enough to send between processes."""

    path: str
    offset: int
    dtype: str
    count: int
    first: int
    width: int
    nonzero: int
    sparse: bool
    content: bytes = b""  # on its way from another machine, it has this and no path

    def load(self) -> Binned:
        with open(self.path, "rb") as file:
            file.seek(self.offset)

            def read(size: int, dtype: str) -> Array:
                values = np.empty(size, dtype)
                file.readinto(values.data)
                return values

            if not self.sparse:
                values = read(self.count * self.width, self.dtype)
                return Binned(Dense(values.reshape(self.count, self.width)), self.first)
            values = read(self.nonzero, self.dtype)
            indices = read(self.nonzero, _index_type(self.width)).astype(np.int32, copy=False)
            offsets = read(self.count + 1, "i8")
            return Binned(Sparse(values, indices, offsets, self.width), self.first)


def _index_type(width: int) -> str:
    return "u2" if width <= 1 << 16 else "i4"


def spool(folder: Path | None, rows: Binned) -> Spooled:
    """With no folder, the block is kept in the result until that is `landed`."""
    block = rows.block
    arrays = [np.ascontiguousarray(block.values).data]
    if isinstance(block, Sparse):
        arrays.append(block.indices.astype(_index_type(block.width), copy=False).data)
        arrays.append(block.offsets.astype(np.int64, copy=False).data)
    place, content = (_appended(folder, arrays), b"") if folder else (("", 0), b"".join(arrays))
    sparse = isinstance(block, Sparse)
    nonzero = block.values.size if sparse else int(np.count_nonzero(block.values != 0))
    dtype = block.values.dtype.str
    return Spooled(*place, dtype, len(block), rows.first, block.width, nonzero, sparse, content)


def landed(folder: Path, rows: Spooled) -> Spooled:
    path, offset = _appended(folder, [rows.content])
    return replace(rows, path=path, offset=offset, content=b"")


def _appended(folder: Path, arrays: Iterable[bytes | memoryview]) -> tuple[str, int]:
    path = os.path.join(folder, str(os.getpid()))
    with writing(None), open(path, "ab") as file:
        offset = file.tell()
        file.writelines(arrays)
    return path, offset
