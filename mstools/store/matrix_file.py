"""The matrix file: HDF5 that is also AnnData."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block
from mstools.core.matrix import Kept, Matrix
from mstools.core.rows import Rows
from mstools.core.table import Table, Text, numbers
from mstools.store import container, elements

KEPT = f"{container.HOME}/kept"


def write_matrix(path: Path, matrix: Matrix) -> None:
    records = {
        "recipe": matrix.recipe,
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
    if not grid.names:
        return dict(var), matrix.positions
    columns = matrix.recipe.columns()
    names = [grid.names[column] for column in columns.tolist()]
    measured = {} if grid.times is None else {"mz": matrix.positions, "rt": grid.times[columns]}
    return {**var, "name": Text.of(names), **measured}, names


@contextmanager
def open_matrix(path: Path) -> Iterator[Matrix]:
    """Yield a matrix whose rows are read on demand, until the block ends."""
    with container.open_as(path, "matrix") as (file, obs, records):
        with container.reading():
            step = records["kept_step"]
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


def _rows(element: h5py.HLObject) -> Rows:
    def blocks() -> Iterator[Block]:
        with container.reading():
            yield from elements.read_blocks(element)

    return Rows(*elements.shape_of(element), blocks)
