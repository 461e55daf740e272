"""Matrix files, to and from arrays."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mstools.api.plain import AXES, Columns, PathLike, check_choice, columns_of
from mstools.binning.annotate import annotated, check_spelling, report_copies
from mstools.binning.resample import is_profile
from mstools.binning.vitals import identified_anew
from mstools.core.arrays import Array
from mstools.core.blocks import Dense
from mstools.core.errors import MsError, about
from mstools.core.grid import Grid
from mstools.core.matrix import UNSHOWN, Matrix
from mstools.core.recipe import Binning, Recipe
from mstools.core.rows import BLOCK_VALUES, Rows, mostly_zeros
from mstools.core.table import Table, Text, cell_text
from mstools.editing.export import exported
from mstools.readers.columns import carried
from mstools.readers.inputs import Input
from mstools.store import matrix_file, pipes

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Arrays(NamedTuple):
    """What a matrix holds."""

    values: Any
    positions: Array
    annotations: Columns
    names: list[str] | None


def read_matrix(path: PathLike, *, fitted: bool = False, sparse: bool = False) -> Arrays:
    """Read a matrix file into memory: the values that ms-export would write.

    Parameters
    ----------
    path : str or os.PathLike
        A matrix from ms-bin, a later command of the pipe, `bin_files` or `write_matrix`.
    fitted : bool, default False
        By default the values are those from before the first learned step, such as a selection,
        so that they can be cross-validated. If true they are those after all steps, and the
        annotation `fitted_on` marks the rows that shaped them. A score on those is too high.
    sparse : bool, default False
        Give the values as a scipy.sparse.csr_array.

    Returns
    -------
    values : ndarray of float32, shape (rows, columns)
        NaN marks the gaps of a feature table.
    positions : ndarray of float64, shape (columns,)
        Each column's m/z or shift; NaN for a derived one, such as a principal component.
    annotations : dict of str to ndarray, each of shape (rows,)
        `file`, `spectrum`, `group`, and whatever else is known, such as `label`.
    names : list of str, or None
        The columns' names, where their positions are not name enough.

    Raises
    ------
    MsError
        If the file is no matrix or is damaged or, unless `fitted`, if it holds only values that
        were shaped by labels, as after ``ms-select --shrink``.
    """
    with pipes.seekable(os.fspath(path)) as file, matrix_file.open_matrix(file) as stored:
        matrix = exported(stored, fitted)
        values = _as_csr(matrix.rows) if sparse else matrix.rows.array()
    obs = {name: column for name, column in matrix.obs.items() if name not in UNSHOWN}
    return Arrays(values, matrix.positions, columns_of(obs), matrix.recipe.names(matrix.positions))


def _as_csr(rows: Rows) -> Any:
    from scipy.sparse import csr_array, vstack

    blocks = (block.sparse() for block in rows.blocks())
    parts = [csr_array((b.values, b.indices, b.offsets), (len(b), rows.width)) for b in blocks]
    return vstack(parts, "csr")


def write_matrix(
    path: PathLike,
    values: "ArrayLike",
    positions: "ArrayLike",
    annotations: Mapping[str, "ArrayLike"] | None = None,
    *,
    axis: str = "mz",
) -> None:
    """Write spectra that share an axis as a matrix file, as ms-bin would from a table of them.

    The values count as raw data. If they were selected or scaled with the help of all rows,
    mstools cannot know, and scores will be too high.

    Parameters
    ----------
    path : str or os.PathLike
        The matrix to write. It appears whole or not at all, and replaces any older one.
    values : array_like, shape (rows, columns)
        Finite intensities, a spectrum in each row. They are stored as float32.
    positions : array_like, shape (columns,)
        Distinct m/z values or shifts. The columns are stored in ascending order of them.
    annotations : mapping of str to array_like, or pandas.DataFrame, optional
        Columns as in a sample sheet, with a cell for each row: `label`, `group` (the patient),
        `x` and `y`, and any others. None and NaN are empty cells. A row with no group is a
        group of its own.
    axis : {"mz", "raman"}, default "mz"
        What the positions are.

    Raises
    ------
    MsError
        If the shapes disagree, a number is not finite, or the annotations hold `fitted_on`.
    """
    check_choice("axis", axis, AXES)
    pipes.check_target(name := os.fspath(path), [])
    with about(name):
        rows, points = _in_order(values, positions)
        obs = _described(name, {} if annotations is None else annotations, rows.count)
        obs |= identified_anew(rows, 0)
        check_spelling(obs)
    report_copies(obs)
    profile = axis == "raman" or is_profile(points, "unknown")
    recipe = Recipe(Binning(axis), Grid("kept", count=rows.width, points=points, profile=profile))
    with pipes.output(name) as file:
        matrix_file.write_matrix(file, Matrix(rows, obs, points, recipe))


@np.errstate(over="ignore")
def _in_order(values: "ArrayLike", positions: "ArrayLike") -> tuple[Rows, Array]:
    try:
        x, given = np.asarray(values, np.float32), np.asarray(positions, np.float64)
    except (TypeError, ValueError):
        raise MsError("the values or positions are not numbers", "give dense arrays") from None
    if x.ndim != 2 or x.shape[1:] != given.shape or not x.size:
        problem = f"the values have the shape {x.shape}, and the positions {given.shape}"
        raise MsError(problem, "give a row for each spectrum, and a position for each column")
    if not (np.isfinite(x).all() and np.isfinite(given).all()):
        raise MsError("a value or position is NaN, infinite or too large", "fill or remove it")
    points, order = np.unique(given, return_index=True)
    if len(points) < len(given):
        raise MsError("two columns have the same position", "merge them")
    count, width = x.shape
    pieces = np.split(x, range(0, count, BLOCK_VALUES // width + 1)[1:])
    rows = Rows(count, width, lambda: (Dense(piece.take(order, axis=1)) for piece in pieces))
    sparse = mostly_zeros(int(np.count_nonzero(x)), count, width)
    return rows.map(lambda block: block.sparse()) if sparse else rows, points


def _described(name: str, annotations: Mapping[str, "ArrayLike"], count: int) -> Table:
    if "fitted_on" in annotations:
        raise MsError("these values were shaped by learned steps", "read them with fitted=False")
    given: Table = {}
    for key, column in annotations.items():
        if (cells := np.asarray(column, object)).shape != (count,):
            raise MsError(f"'{key}' has the shape {cells.shape}", f"give it {count:,} cells")
        given[str(key)] = Text.of(map(_typed, cells.tolist()))
    first = np.zeros(count, int)
    obs = {"spectrum": np.arange(count, dtype=np.int32)} | carried(given)
    return annotated([Input(name, name)], first, first, obs, independent=True)


def _typed(cell: object) -> str:
    """pandas has missing values of its own, which print so."""
    return "" if cell is None or repr(cell) in ("<NA>", "NaT") else cell_text(cell).strip()
