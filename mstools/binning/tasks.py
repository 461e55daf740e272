"""The work of one process: a part of a file, read, binned and spooled."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mstools import readers
from mstools.binning.accumulate import Binned, Total, bin_rows
from mstools.binning.digests import row_digests
from mstools.binning.resample import interpolate, onto_kept_axis
from mstools.binning.spool import Spooled, spool
from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.grid import EDGE_NUDGE
from mstools.core.recipe import Recipe
from mstools.core.record import record
from mstools.core.rows import BLOCK_VALUES
from mstools.core.spectra import Mode, Points, Spectra
from mstools.core.table import Table, Text, join, numbers, take
from mstools.readers.formats import Format
from mstools.readers.inputs import Input
from mstools.store.scratch import WriteError


@record
class Job:
    recipe: Recipe
    folder: Path
    trial: bool = False  # the kept axis is only a guess, so nothing is interpolated onto it


@record
class Task:
    input: int
    item: Input
    format: Format | None = None  # None: detect it, and read every part
    part: Any = None


@record
class Piece:
    """Spooled rows. Those of a window or a file are still the sum of `scans` scans."""

    rows: Spooled
    columns: Table
    window: int = 0
    scans: int = 1


@dataclass
class Outcome:
    input: int
    pieces: list[Piece] = field(default_factory=list)
    scanned: int = 0
    kinds: Counter[tuple[int, int]] = field(default_factory=Counter)  # by level and polarity
    weak: list[Table] = field(default_factory=list)  # scans under the TIC filter
    independent: bool = False
    warnings: set[str] = field(default_factory=set)
    error: MsError | None = None
    invalid: int | None = None  # the first scan that holds NaN


@contextmanager
def refusing_overflow() -> Iterator[None]:
    try:
        with np.errstate(over="raise", invalid="ignore"):
            yield
    except FloatingPointError:
        raise MsError("it holds values too large for float32", "check the export") from None


def run_tasks(job: Job, tasks: list[Task]) -> list[Outcome]:
    outcomes = []
    for task in tasks:
        outcomes.append(outcome := Outcome(task.input))
        try:
            with refusing_overflow():
                _bin_part(job, _read(job, task), outcome)
        except WriteError:
            raise
        except MsError as error:
            outcome.error = error.with_traceback(None)
    return outcomes


def _read(job: Job, task: Task) -> Iterator[Spectra]:
    wanted = job.recipe.binning.wanted
    if task.format:
        return readers.read(task.format, task.item.path, task.part, wanted)
    task.item.check_exists()
    return readers.read_whole(task.item.path, wanted)


def _bin_part(job: Job, batches: Iterator[Spectra], outcome: Outcome) -> None:
    binning = job.recipe.binning
    means = _Sums(job, outcome.pieces)
    for spectra in batches:
        scans, points = spectra.scans, spectra.points
        index = (outcome.scanned + spectra.chosen).astype(np.int32)
        outcome.scanned += len(scans)
        outcome.kinds.update(zip(scans.levels.tolist(), scans.polarities.tolist(), strict=True))
        outcome.independent = spectra.independent
        outcome.warnings.update(spectra.warnings)
        if (invalid := points.first_invalid()) is not None:
            outcome.invalid = int(index[invalid])
            return
        columns: Table = {"spectrum": index} | take(scans.columns, spectra.chosen)
        if binning.min_tic is not None:
            strong = points.totals() >= binning.min_tic
            outcome.weak.append(take(columns, ~strong))
            points, columns = points.take(np.flatnonzero(strong)), take(columns, strong)
        if binning.per != "spectrum":
            means.add(points, spectra.mode, columns)
            continue
        for which, rows in _binned(job, points, spectra.mode):
            described = take(columns, which) | {"digest": row_digests(rows)}
            outcome.pieces.append(Piece(spool(job.folder, rows), described))
    means.flush()


def _binned(job: Job, points: Points, mode: Mode) -> Iterator[tuple[Array, Binned]]:
    binning, grid = job.recipe.binning, job.recipe.grid
    if not len(points):
        return
    step = len(points)
    if grid.kind == "kept" or binning.method == "interp":
        # These rows are dense, and may be far longer than the spectra.
        span = (
            np.ptp(points.positions) / grid.step
            if grid.kind == "width" and len(points.positions)
            else 0
        )
        step = max(int(4 * BLOCK_VALUES // (grid.count or span or BLOCK_VALUES)), 1)
    for start in range(0, len(points), step):
        which = np.arange(start, min(start + step, len(points)))
        some = points.take(which)
        if grid.kind == "kept":
            yield which, onto_kept_axis(some, mode, grid, binning.range, binning.method, job.trial)
        elif binning.method == "interp":
            yield which, interpolate(some, mode, grid)
        else:
            yield which, bin_rows(some, grid, binning.range, binning.method)


class _Sums:
    """Sums consecutive scans of one window, or of the file."""

    def __init__(self, job: Job, pieces: list[Piece]) -> None:
        self.job, self.pieces = job, pieces
        self.total, self.window, self.scans = Total(job.recipe.grid), 0, 0
        self.described: list[Table] = []

    def add(self, points: Points, mode: Mode, columns: Table) -> None:
        binning, windows = self.job.recipe.binning, np.zeros(len(points), np.int64)
        if binning.window and len(points):
            times = numbers(columns, "rt")
            if not (abs(times) < binning.window * 2**31).all():
                raise MsError("a scan has no retention time", "use --per file or --per spectrum")
            windows = np.floor((times + EDGE_NUDGE) / binning.window).astype(np.int64)
        for window in dict.fromkeys(windows.tolist()):
            if window != self.window:
                self.flush()
            which = np.flatnonzero(windows == window)
            self.window, self.scans = window, self.scans + len(which)
            self.described.append(_text_columns(take(columns, which)))
            if binning.method == "sum" and self.job.recipe.grid.kind != "kept":
                self.total.add_points(points.take(which), binning.range)
            else:
                for _, rows in _binned(self.job, points.take(which), mode):
                    self.total.add_rows(rows)

    def flush(self) -> None:
        if self.scans:
            rows = spool(self.job.folder, self.total.row())
            self.pieces.append(Piece(rows, join(self.described), self.window, self.scans))
            self.total, self.scans, self.described = Total(self.job.recipe.grid), 0, []


def _text_columns(columns: Table) -> Table:
    """Keep the text columns, which a mean row inherits where its scans agree."""
    return {name: column for name, column in columns.items() if isinstance(column, Text)}
