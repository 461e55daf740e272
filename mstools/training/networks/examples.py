"""A fit's rows in a temporary file, from which batches are drawn in any order."""

import zlib
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array, offsets_of
from mstools.core.blocks import Block, Dense, Sparse
from mstools.core.errors import MsError
from mstools.core.rows import Rows
from mstools.store.scratch import writing

_POINT = np.dtype([("value", np.float32), ("index", np.int32)])


class Examples:
    def __init__(self, path: Path, rows: Rows, labels: Array) -> None:
        self.path, self.width, self.labels = path, rows.width, labels
        self.checksum, squares, lengths = zlib.crc32(labels.tobytes()), 0.0, []
        ends: list[float] = [0.0]
        with writing(None), open(path, "wb") as file:
            for block in rows.blocks():
                self.sparse, records = isinstance(block, Sparse), _records(block)
                file.write(records.data)
                self.checksum = zlib.crc32(records.data, self.checksum)
                squares += float(np.square(block.values, dtype=np.float64).sum())
                ends += [block.values.min(initial=0), block.values.max(initial=0)]
                lengths.append(_lengths(block) * records.itemsize)
        if not np.isfinite(squares):
            raise MsError("the matrix holds NaN or infinity", "make it again with ms-bin")
        self.offsets = offsets_of(np.concatenate(lengths))
        self.limits = float(min(ends)), float(max(ends))
        self.root_mean_square = (squares / rows.count / rows.width) ** 0.5

    def __len__(self) -> int:
        return len(self.labels)

    def values(self, which: Array) -> Array:
        values = np.zeros((len(which), self.width), np.float32)
        starts, stops = self.offsets[which], self.offsets[which + 1]
        with open(self.path, "rb") as file:
            for row, start, stop in zip(values, starts, stops, strict=True):
                file.seek(start)
                if self.sparse:
                    points = np.frombuffer(file.read(stop - start), _POINT)
                    row[points["index"]] = points["value"]
                else:
                    file.readinto(row.data)
        return values


def _records(block: Block) -> Array:
    if isinstance(block, Dense):
        return np.ascontiguousarray(block.values, np.float32)
    points = np.empty(len(block.values), _POINT)
    points["value"], points["index"] = block.values, block.indices
    return points


def _lengths(block: Block) -> Array:
    return np.diff(block.offsets) if isinstance(block, Sparse) else np.full(len(block), block.width)


def batches_of(rows: Array, most: int) -> list[Array]:
    """Cut rows into batches of nearly one size, so that none is too small to normalise."""
    return np.array_split(rows, max(min(-(-len(rows) // most), len(rows) // 2), 1))


def class_weights(labels: Array, classes: int) -> Array:
    """Return weights that give each class the same total, and average 1 over the rows."""
    sizes = np.bincount(labels, minlength=classes)
    weights: Array = len(labels) / (np.count_nonzero(sizes) * np.maximum(sizes, 1))
    return weights
