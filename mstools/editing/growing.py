"""Adds new and changed files to a study that was binned before."""

import hashlib
import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mstools.binning.annotate import check_spelling
from mstools.binning.defaults import Request
from mstools.binning.study import (
    Study,
    as_matrix,
    attempted,
    report_warnings,
    with_polarity,
)
from mstools.binning.tasks import Job
from mstools.core.arrays import Array, among
from mstools.core.errors import MsError, counted
from mstools.core.matrix import STAMPS, Matrix
from mstools.core.parallel import Workers
from mstools.core.table import numbers, take, text
from mstools.editing.joining import stacked
from mstools.editing.overlap import with_files
from mstools.readers.inputs import Input
from mstools.readers.places import real_path
from mstools.readers.stamps import Stamp, contexts_of
from mstools.steps.compare import binning_difference

log = logging.getLogger(__name__)
_ANEW = "leave out --update to bin everything anew"


class Mark(NamedTuple):
    place: int  # stands for a file's real path, and fits a float
    version: int | None  # changes with it; 0 if that cannot be relied on, None if it is not there
    path: str


Marks = dict[str, Mark]  # by name


def marks_of(inputs: Sequence[Input], stamps: Sequence[Stamp]) -> Marks:
    def number(words: str) -> int:
        return 1 + int.from_bytes(hashlib.sha256(os.fsencode(words)).digest()[:6], "big")

    marks = {}
    for item, stamp, context in zip(inputs, stamps, contexts_of(inputs), strict=True):
        version = number(stamp.text + context) * (not stamp.fresh) if stamp.text else None
        marks[item.name] = Mark(number(path := real_path(item.path)), version, path)
    return marks


def marked(matrix: Matrix, marks: Marks) -> Matrix:
    files = text(matrix.obs, "file")
    own = np.array([(marks[name].place, marks[name].version or 0) for name in files.names])
    return replace(matrix, obs=matrix.obs | dict(zip(STAMPS, own[files.codes].T, strict=True)))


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
    known = dict(zip(*(numbers(study.obs, name).tolist() for name in STAMPS), strict=True))

    def held(mark: Mark) -> bool:
        return mark.place in known and (
            mark.version is None or mark.version == known[mark.place] != 0
        )

    return [item for item in inputs if not held(marks[item.name])]


def grown(
    study: Matrix,
    inputs: Sequence[Input],
    marks: Marks,
    axis_file: str | None,
    folder: Path,
    workers: Workers,
    keep_going: bool,
) -> Study | None:
    """Return None if the study's axis no longer suits, and all its files can be binned anew."""
    recipe = replace(study.recipe, binning=replace(study.recipe.binning, axis_file=axis_file))
    if recipe.grid.points is None and not recipe.binning.range:
        recipe = replace(recipe, grid=replace(recipe.grid, first=0, count=0))
    present = _rows_of(study, [mark for mark in marks.values() if mark.version is not None])
    trial = recipe.grid.kind == "kept" and bool(present.all())
    if not (attempt := attempted(inputs, Job(recipe, folder, trial), workers, keep_going)):
        return None
    files, failures = attempt.files, attempt.failures
    report_warnings(files)
    staying, parts = ~_rows_of(study, [marks[n] for file in files for n in file.names]), []
    if any(file.blocks for file in files) or not staying.any():
        new = marked(as_matrix(files, with_polarity(recipe, files)), marks)
        staying &= present | ~_turn_up(study, new)
        taken = set(text(study.obs, "file")[staying].present()) & set(text(new.obs, "file").names)
        parts = [replace(new, obs=with_files(new.obs, {name: marks[name].path for name in taken}))]
        log.info(f"adding {counted(new.rows.count, 'row')} to {staying.sum():,}")
    elif staying.all():
        return Study(study, failures)
    old = replace(study, rows=study.rows.subset(staying), obs=take(study.obs, staying))
    whole = stacked([old, *parts] if staying.any() else parts)
    check_spelling(whole.obs)
    return Study(replace(whole, history=study.history), failures)


def _rows_of(study: Matrix, marks: list[Mark]) -> Array:
    return np.isin(numbers(study.obs, STAMPS[0]), [mark.place for mark in marks])


def _turn_up(old: Matrix, new: Matrix) -> Array:
    """Mark the rows of the files whose spectra were all read again, under whatever name."""
    files, digests = text(old.obs, "file").codes, numbers(old.obs, "digest")
    again = np.isin(digests, numbers(new.obs, "digest")) | (digests == 0)
    found: Array = among(files, digests != 0) & ~among(files, ~again)
    return found
