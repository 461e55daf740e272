"""The rows, classes and columns of a matrix that options pick."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.columns import column_named
from mstools.core.errors import MsError, counted, listing
from mstools.core.matrix import Matrix
from mstools.core.table import Table, Text, take, text
from mstools.reports.colours import in_order
from mstools.reports.inputs.asked import Asked

_MOST_FILES = 12


def gaps_as_zeros(values: Array) -> Array:
    """Most matrices have no missing value, and are then not copied."""
    gaps = np.isnan(values)
    return np.where(gaps, 0, values) if gaps.any() else values


def rows_of(matrix: Matrix, marked: Array) -> Matrix:
    return replace(matrix, rows=matrix.rows.subset(marked), obs=take(matrix.obs, marked))


def row_mark(row: int, count: int) -> Array:
    if row >= count:
        raise MsError(f"it has only {counted(count, 'row')}", "give a --row counted from 0")
    marked: Array = np.arange(count) == row
    return marked


def one_row(matrix: Matrix, row: int) -> Matrix:
    return rows_of(matrix, row_mark(row, matrix.rows.count))


def classes_of(obs: Table, column: str | None) -> tuple[list[str], Array]:
    """Sort rows by a column: by default their label or, if there are few, their file."""
    cells = text(obs, column_named(obs, column) if column else "label")
    if not column and not cells.filled.any():
        files = text(obs, "file")
        cells = files if 0 < len(files.present()) <= _MOST_FILES else Text.repeat("all", len(files))
    names = in_order(cells.present())
    if (codes := cells.coded_by(names)).min() < 0:
        return [*names, f"(no {column or 'label'})"], np.where(codes < 0, len(names), codes)
    return names, codes


def in_range(positions: Array, limits: tuple[float, float] | None) -> Array:
    """Return the columns to draw, from left to right."""
    _check_known(positions)
    low, high = limits or (-np.inf, np.inf)
    if not len(columns := np.flatnonzero((positions >= low) & (positions <= high))):
        ends = f"{np.nanmin(positions):g} to {np.nanmax(positions):g}"
        raise MsError("it has no column in that --range", f"give one within {ends}")
    return columns[np.argsort(positions[columns], kind="stable")]


def columns_near(positions: Array, at: float, tolerance: float = 0) -> Array:
    """Return the columns within the tolerance or, without one, the nearest."""
    _check_known(positions)
    distances = abs(positions - at)
    nearest = np.nanargmin(distances)
    # Among picked peaks the nearest may be another ion altogether.
    gaps = np.diff(np.sort(positions[np.isfinite(positions)]))
    if distances[nearest] > (tolerance or (max(0.51 * gaps.min(), 0.5) if len(gaps) else 0.5)):
        raise MsError(
            f"it has no column at {at:g}; the nearest is {positions[nearest]:.8g}",
            "give that, or a wider --tolerance",
        )
    return np.flatnonzero(distances <= tolerance) if tolerance else np.array([nearest])


def _check_known(positions: Array) -> None:
    if not np.isfinite(positions).any():
        raise MsError("its columns have no positions", "give the matrix from before PCA")


def sums_over(matrix: Matrix, ions: Sequence[Array]) -> Array:
    """Return ions x rows. An ion is some columns."""
    sums = np.zeros((len(ions), matrix.rows.count))
    for at, block in matrix.rows.located():
        for own, columns in zip(sums, ions, strict=True):
            own[at] = block.columns(columns).map(gaps_as_zeros).reduce_rows(np.add)
    return sums


def no_signal(asked: Asked, file: str | None = None) -> MsError:
    problem = f"there is no signal at {listing(f'{at:.8g}' for at in asked.mz)}{asked.margin}"
    return MsError(problem, "give a wider --tolerance, or find its peaks by ms-plot spectra", file)
