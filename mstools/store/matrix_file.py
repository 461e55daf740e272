"""The matrix file: HDF5 that is also AnnData."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block
from mstools.core.errors import MsError
from mstools.core.matrix import Kept, Matrix
from mstools.core.recipe import Recipe
from mstools.core.record import record
from mstools.core.rows import BULKY_BYTES, Rows
from mstools.core.table import Table, Text, numbers
from mstools.store import compact, container, elements
from mstools.store.scratch import temporary

KEPT = f"{container.HOME}/kept"
# Beyond this, the values take nearly all of a file's size.
MOST_VALUES_REPACKED = 1 << 22


def write_matrix(path: Path, matrix: Matrix) -> None:
    shrunk = "fitted_on" in matrix.obs and not matrix.kept
    if not shrunk or matrix.rows.count * matrix.rows.width > MOST_VALUES_REPACKED:
        return _write(path, matrix)
    grid = matrix.recipe.grid
    if grid.points is not None:
        grid = replace(grid, points=compact.packed_axis(grid.points))  # type: ignore[arg-type]
    with temporary(path.parent) as folder:
        _write(folder / "plain", matrix, replace(matrix.recipe, grid=grid))
        return compact.repack(folder / "plain", path)


def _write(path: Path, matrix: Matrix, recipe: Recipe | None = None) -> None:
    records = {
        "recipe": recipe or matrix.recipe,
        "history": matrix.history,
        "plan": matrix.plan,
        "kept_step": matrix.kept and matrix.kept.step,
    }
    with container.create(path, "matrix", matrix.obs, records) as file:
        elements.tagged(file, "anndata")
        elements.write_rows(file, "X", matrix.rows)
        elements.write_table(file, "var", *_columns(matrix))
        if "x" in matrix.obs and "y" in matrix.obs:
            spatial = np.column_stack([numbers(matrix.obs, "x"), numbers(matrix.obs, "y")])
            elements.write_array(elements.write_group(file, "obsm"), "spatial", spatial)
        if matrix.kept:
            elements.write_rows(file, KEPT, matrix.kept.rows)


def _columns(matrix: Matrix) -> tuple[Table, Array | list[str]]:
    """Return `var` and its index."""
    grid, var = matrix.recipe.grid, {"position": matrix.positions}
    if not (names := matrix.recipe.names(matrix.positions)):
        return dict(var), matrix.positions
    measured = {}
    if grid.times is not None:
        times = np.append(grid.times, np.nan)[matrix.recipe.columns()]
        measured = {"mz": matrix.positions, "rt": times}
    return {**var, "name": Text.of(names), **measured}, names


@contextmanager
def open_matrix(path: Path) -> Iterator[Matrix]:
    """Yield a matrix whose rows are read on demand, until the block ends."""
    with container.open_as(path, "matrix") as (file, obs, records):
        with container.reading():
            step, grid = records["kept_step"], records["recipe"]["grid"]
            if isinstance(grid["points"], dict):
                grid["points"] = compact.unpacked_axis(grid["points"])
            matrix = Matrix(
                _rows(file["X"]),
                obs,
                file["var/position"][:],
                container.recipe_from(records["recipe"]),
                tuple(records["history"]),
                None if step is None else Kept(_rows(file[KEPT]), step),
                container.plan_from(records["plan"]),
            )
        yield matrix


def restart_blocks(path: Path, matrix: Matrix) -> Iterator[Block]:
    """Yield the blocks of `matrix.restart()` from a file that has been closed since."""
    return _blocks_in(path, KEPT if matrix.kept else "X")


def _rows(element: h5py.HLObject) -> Rows:
    return Rows(*elements.shape_of(element), _Stored(element))


@record
class _Stored:
    element: h5py.HLObject

    def __call__(self) -> Iterator[Block]:
        with container.reading():
            yield from elements.read_blocks(self.element)

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel to another machine: as values or, if they are too many, as the file's path."""
        path = Path(self.element.file.filename).absolute()
        if _stored_bytes(self.element) <= BULKY_BYTES:
            return partial, (iter, list(self()))
        return partial, (_read_elsewhere, path, _stamp(path), self.element.name)


def _stored_bytes(element: h5py.HLObject) -> int:
    parts = element.values() if isinstance(element, h5py.Group) else [element]
    return sum(part.nbytes for part in parts)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, int(status.st_mtime)


def _read_elsewhere(path: Path, stamp: tuple[int, int], name: str) -> Iterator[Block]:
    if not (os.access(path, os.R_OK) and _stamp(path) == stamp):
        raise MsError(
            "it is too large to send, and a worker of the cluster cannot see it",
            "write it to a file on the shared file system, and name that file",
        )
    return _blocks_in(path, name)


def _blocks_in(path: Path, name: str) -> Iterator[Block]:
    with container.reading(), h5py.File(path, locking=False) as file:
        yield from elements.read_blocks(file[name])
