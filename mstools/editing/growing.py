"""Adds new and changed files to a study that was binned before."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mstools.binning.annotate import check_spelling
from mstools.binning.defaults import Request
from mstools.binning.files import FileRows
from mstools.binning.study import (
    Study,
    as_matrix,
    bin_files,
    report_warnings,
    with_polarity,
)
from mstools.binning.tasks import Job
from mstools.core.arrays import Array, among
from mstools.core.errors import MsError, counted
from mstools.core.matrix import STAMP, Matrix
from mstools.core.parallel import Workers
from mstools.core.table import numbers, take, text
from mstools.editing.joining import stacked
from mstools.readers.inputs import Input
from mstools.readers.stamps import Stamp, contexts_of
from mstools.steps.compare import binning_difference

log = logging.getLogger(__name__)
_ANEW = "leave out --update to bin everything anew"
Marks = dict[str, int]  # by file: a number that changes with it; 0 if that cannot be relied on


def marks_of(inputs: Sequence[Input], stamps: Sequence[Stamp]) -> Marks:
    """Those that are not there have none."""
    return {
        item.name: 0 if stamp.fresh else 1 + zlib.crc32((stamp.text + context).encode())
        for item, stamp, context in zip(inputs, stamps, contexts_of(inputs), strict=True)
        if stamp.text
    }


def marked(matrix: Matrix, marks: Marks) -> Matrix:
    files = text(matrix.obs, "file")
    column = np.array([marks.get(name, 0) for name in files.names], np.int64)[files.codes]
    return replace(matrix, obs=matrix.obs | {STAMP: column})


def check_extensible(study: Matrix, request: Request) -> None:
    own, grid = study.recipe.binning, study.recipe.grid
    if others := [line for line in study.history if not line.startswith("ms-bin ")]:
        raise MsError(
            f"it has been through {others[0].split()[0]}",
            "keep the output of ms-bin --update in a file of its own",
        )
    asked = replace(request.binning, method=request.method or own.method)
    if difference := binning_difference(own, asked):
        raise MsError("its {} is {}, not {}".format(*difference), _ANEW)
    if request.grid and (request.grid.kind, request.grid.step) != (grid.kind, grid.step):
        raise MsError(f"it was binned with {grid}, not {request.grid}", _ANEW)


def lacking(study: Matrix, inputs: Sequence[Input], marks: Marks) -> list[Input]:
    """A file that has been cleared away keeps its rows, and is no failure."""
    stored = np.nan_to_num(numbers(study.obs, STAMP)).tolist()
    known = dict(zip(text(study.obs, "file").tolist(), stored, strict=True))
    unchanged = {
        name for name, mark in known.items() if name not in marks or marks[name] == mark != 0
    }
    return [item for item in inputs if item.name not in unchanged]


def grown(
    study: Matrix,
    inputs: Sequence[Input],
    marks: Marks,
    job: tuple[Path, str | None, bool],
    workers: Workers,
) -> Study:
    """`job` is the spool's folder, the axis file, and whether to keep going."""
    (folder, axis_file, keep_going), recipe, files, failures = job, study.recipe, [], []
    recipe = replace(recipe, binning=replace(recipe.binning, axis_file=axis_file))
    if recipe.grid.points is None and not recipe.binning.range:
        recipe = replace(recipe, grid=replace(recipe.grid, first=0, count=0))
    for _, result in bin_files(inputs, Job(recipe, folder), workers):
        if isinstance(result, FileRows):
            files.append(result)
        elif keep_going:
            failures.append(result)
        else:
            raise result
    if not any(file.blocks for file in files):
        return Study(study, failures)
    report_warnings(files)
    new = marked(as_matrix(files, with_polarity(recipe, files)), marks)
    staying = ~_superseded(study, new, marks)
    old = replace(study, rows=study.rows.subset(staying), obs=take(study.obs, staying))
    log.info(f"adding {counted(new.rows.count, 'row')} to {old.rows.count:,}")
    whole = stacked([old, new]) if staying.any() else new
    check_spelling(whole.obs)
    return Study(replace(whole, history=study.history), failures)


def _superseded(old: Matrix, new: Matrix, marks: Marks) -> Array:
    """Mark the rows of the files that were read again, also under another name."""
    files, digests = text(old.obs, "file"), numbers(old.obs, "digest")
    again = np.isin(digests, numbers(new.obs, "digest")) | (digests == 0)
    absent = files.coded_by(list(marks)) < 0
    moved = absent & among(files.codes, digests != 0) & ~among(files.codes, ~again)
    found: Array = (files.coded_by(text(new.obs, "file").names) >= 0) | moved
    return found
