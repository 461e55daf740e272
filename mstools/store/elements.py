"""AnnData's encodings of arrays, text and tables, written and read with h5py alone."""

from collections.abc import Iterable, Iterator
from itertools import chain

import h5py
import numpy as np
import orjson

from mstools.core.arrays import Array, batches
from mstools.core.blocks import Block, Dense, Sparse
from mstools.core.rows import BLOCK_VALUES, Rows
from mstools.core.table import Table, Text
from mstools.store.hdf5 import check_written

CHUNK_VALUES = 1 << 17
NAMES_AT_ONCE = 1 << 15
VERSIONS = {"anndata": "0.1.0", "dict": "0.1.0", "csr_matrix": "0.1.0"}


def tagged(element: h5py.HLObject, encoding: str) -> h5py.HLObject:
    element.attrs["encoding-type"] = encoding
    element.attrs["encoding-version"] = VERSIONS.get(encoding, "0.2.0")
    return element


def write_group(parent: h5py.Group, name: str, encoding: str = "dict") -> h5py.Group:
    return tagged(parent.create_group(name), encoding)


def _checked(shape: tuple[int, ...]) -> dict[str, object]:
    """Return the layout that makes HDF5 store a checksum with every chunk."""
    if not shape or 0 in shape:
        return {}
    chunks, room = [], CHUNK_VALUES
    for size in reversed(shape):
        # Equal pieces, because the last chunk takes its full size on disk.
        chunks.append(-(-size // -(-size // room)))
        room = max(room // chunks[-1], 1)
    return {"chunks": tuple(reversed(chunks)), "fletcher32": True}


def write_array(parent: h5py.Group, name: str, values: Array) -> None:
    tagged(parent.create_dataset(name, data=values, **_checked(values.shape)), "array")


def write_string(parent: h5py.Group, name: str, value: str) -> None:
    tagged(parent.create_dataset(name, data=value, dtype=h5py.string_dtype()), "string")


def write_strings(parent: h5py.Group, name: str, values: Array | list[str] | range) -> None:
    dataset = parent.create_dataset(name, (len(values),), h5py.string_dtype())
    for start in range(0, len(values), NAMES_AT_ONCE):
        at = slice(start, start + NAMES_AT_ONCE)
        dataset[at] = np.array(_spelled(values[at]), object)
        check_written()
    tagged(dataset, "string-array")


def _spelled(values: Array | list[str] | range) -> list[str] | list[bytes]:
    if isinstance(values, list):
        return values
    # Ten times as fast as NumPy, which matters for an axis of 40,000 points.
    text = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[1:-1].split(b",")


def write_table(
    parent: h5py.Group, name: str, table: Table, index: Array | list[str] | range
) -> None:
    group = write_group(parent, name, "dataframe")
    group.attrs["_index"] = "_index"
    group.attrs["column-order"] = np.array(list(table), h5py.string_dtype())
    write_strings(group, "_index", index)
    for key, column in table.items():
        if isinstance(column, Text):
            categorical = write_group(group, key, "categorical")
            categorical.attrs["ordered"] = False
            write_array(categorical, "codes", column.codes)
            write_strings(categorical, "categories", column.names)
        else:
            write_array(group, key, column)


def read_table(group: h5py.Group) -> Table:
    table: Table = {}
    for key in group.attrs["column-order"]:
        column = group[key]
        if isinstance(column, h5py.Group):
            table[key] = Text(column["codes"][:], column["categories"].asstr()[:].tolist())
        else:
            table[key] = column[:]
    return table


class _Appender:
    """Appends to a dataset in whole chunks, since a partial one is checksummed at each touch."""

    def __init__(self, dataset: h5py.Dataset) -> None:
        self.dataset, self.written = dataset, 0
        self.buffer = np.empty((4 * dataset.chunks[0], *dataset.shape[1:]), dataset.dtype)
        self.held = 0

    def append(self, values: Array) -> None:
        while len(values):
            count = min(len(values), len(self.buffer) - self.held)
            self.buffer[self.held : self.held + count] = values[:count]
            self.held, values = self.held + count, values[count:]
            if self.held == len(self.buffer):
                self.flush()

    def flush(self) -> None:
        end = self.written + self.held
        if end > len(self.dataset):
            self.dataset.resize(end, axis=0)
        if self.held:
            self.dataset[self.written : end] = self.buffer[: self.held]
        self.written, self.held = end, 0
        check_written()


def write_rows(parent: h5py.Group, name: str, rows: Rows) -> None:
    """Stream rows to a dense array or a CSR group, as their blocks are."""
    blocks = iter(rows.blocks())
    first = next(blocks)
    if isinstance(first, Sparse):
        expected = len(first.values) * rows.count // len(first)
        group = write_group(parent, name, "csr_matrix")
        _write_sparse(group, rows, chain([first], blocks), expected)
        return
    shape = rows.count, rows.width
    out = _Appender(tagged(parent.create_dataset(name, shape, "f4", **_checked(shape)), "array"))
    for block in chain([first], blocks):
        out.append(block.values)
    out.flush()


def _write_sparse(group: h5py.Group, rows: Rows, blocks: Iterable[Block], expected: int) -> None:
    group.attrs["shape"] = rows.count, rows.width
    layout = _checked((max(expected, rows.count, 4096),))
    data = _Appender(group.create_dataset("data", (0,), "f4", maxshape=(None,), **layout))
    indices = _Appender(group.create_dataset("indices", (0,), "i4", maxshape=(None,), **layout))
    offsets, row = np.zeros(rows.count + 1, np.int64), 0
    for block in blocks:
        sparse = block.sparse()
        data.append(sparse.values)
        indices.append(sparse.indices)
        offsets[row + 1 : row + len(block) + 1] = offsets[row] + sparse.offsets[1:]
        row += len(block)
    data.flush()
    indices.flush()
    group.create_dataset("indptr", data=offsets, **_checked(offsets.shape))


def shape_of(element: h5py.HLObject) -> tuple[int, int]:
    count, width = element.attrs["shape"] if isinstance(element, h5py.Group) else element.shape
    return int(count), int(width)


def read_blocks(element: h5py.HLObject) -> Iterator[Block]:
    count, width = shape_of(element)
    if isinstance(element, h5py.Dataset):
        chunk_rows = element.chunks[0] if element.chunks else 1
        step = max(BLOCK_VALUES // (chunk_rows * width), 1) * chunk_rows
        for start in range(0, count, step):
            yield Dense(element[start : start + step])
        return
    offsets, data, indices = element["indptr"][:], element["data"], element["indices"]
    for at in batches(offsets, 2 * BLOCK_VALUES):
        low, high = offsets[at.start], offsets[at.stop]
        starts = offsets[at.start : at.stop + 1] - low
        yield Sparse(data[low:high], indices[low:high], starts, width)
