"""Makes a shrunk matrix as small as its values, which its annotations would otherwise outweigh."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mstools.core.arrays import Array
from mstools.store.hdf5 import new_hdf5

# Below this, a chunk's index costs more than compression saves.
_SMALL_BYTES = 512
_MOST_DECIMALS = 10
_ORDERS = (1, 2, 3)


def repack(source: Path, target: Path) -> None:
    """Copy a file, compressed, and with text of fixed length, which can be compressed."""
    with h5py.File(source, locking=False) as old, new_hdf5(target) as new:
        _copy(old, new)


def _copy(old: h5py.Group, new: h5py.Group) -> None:
    new.attrs.update(old.attrs)
    for name, member in old.items():
        if isinstance(member, h5py.Group):
            _copy(member, new.create_group(name))
            continue
        values = member[()]
        if member.shape and member.size and h5py.check_string_dtype(member.dtype):
            values = values.astype(h5py.string_dtype("utf-8", max(map(len, values)) or 1))
        layout: dict[str, Any] = {}
        if member.shape and member.size:
            layout = {"chunks": member.shape, "fletcher32": True}
            if values.nbytes > _SMALL_BYTES:
                layout |= {"compression": "gzip", "shuffle": True}
        dtype = values.dtype if member.shape else member.dtype
        new.create_dataset(name, data=values, dtype=dtype, **layout).attrs.update(member.attrs)


def packed_axis(points: Array) -> dict[str, Any]:
    """Return an axis as repeated differences of integers, which are small. Nothing is lost."""
    decimals, whole = None, points.astype(np.float64).view(np.int64)
    for digits in range(_MOST_DECIMALS + 1):
        scaled = (points * 10.0**digits).round()
        if abs(scaled).max() < 2**53 and np.array_equal(scaled / 10.0**digits, points):
            decimals, whole = digits, scaled.astype(np.int64)
            break
    steps = {order: np.diff(whole, order, prepend=np.zeros(order, np.int64)) for order in _ORDERS}
    order = min(steps, key=lambda order: np.log1p(abs(steps[order].astype(float))).sum())
    # The sign goes to the lowest bit, so that the high bytes are zero.
    return {"decimals": decimals, "order": order, "steps": steps[order] << 1 ^ steps[order] >> 63}


def unpacked_axis(packed: dict[str, Any]) -> Array:
    steps = packed["steps"]
    whole: Array = (steps.view(np.uint64) >> 1).view(np.int64) ^ -(steps & 1)
    for _ in range(packed["order"]):
        whole = whole.cumsum()
    decimals = packed["decimals"]
    return whole.view(np.float64) if decimals is None else whole / 10.0**decimals
