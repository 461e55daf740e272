"""The work of one process: a part of a file, read, binned and spooled."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from mstools.binning.accumulate import Binned, Total, bin_rows
from mstools.binning.accuracy import check_accuracy
from mstools.binning.features import onto_features
from mstools.binning.kinds import Kinds
from mstools.binning.lone import in_batches, lone_kind
from mstools.binning.resample import interpolate, onto_kept_axis
from mstools.binning.shares import Task
from mstools.binning.spool import Spooled, spool
from mstools.binning.vitals import identified
from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.grid import EDGE_NUDGE
from mstools.core.recipe import Binning, Recipe
from mstools.core.record import record
from mstools.core.rows import BLOCK_VALUES
from mstools.core.spectra import Mode, Points, Spectra
from mstools.core.table import Table, Text, join, length, numbers, take
from mstools.store.scratch import WriteError

TOTAL = ".total"  # a column that lasts only until its run is trimmed


@record
class Job:
    recipe: Recipe
    folder: Path | None  # of the spool, which a cluster's workers cannot reach
    trial: bool = False  # the kept axis is only a guess, so nothing is interpolated onto it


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
    lone: int = 0  # how many files of one spectrum it covers, from that input on
    pieces: list[Piece] = field(default_factory=list)
    scanned: int = 0
    kinds: Kinds = field(default_factory=Kinds)
    weak: list[Table] = field(default_factory=list)  # scans under the TIC filter
    independent: bool = False
    error_ppm: float = 0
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


@np.errstate(all="ignore")  # values that a reader spoils are refused when they are binned
def run_tasks(job: Job, tasks: list[Task]) -> list[Outcome]:
    binning = job.recipe.binning
    if binning.by_run:
        job = replace(job, recipe=job.recipe.of_scans())
        return [_outcome(job, task.read(binning.wanted), Outcome(task.input)) for task in tasks]
    outcomes: list[Outcome] = []
    held: dict[int, Spectra] = {}
    held_kind: Hashable = None
    points, wanted = 0, binning.wanted
    for task in tasks:
        batches, kind = task.read(wanted), None
        try:
            first = list(islice(batches, 2 if task.company else 1))
        except MsError as error:
            outcomes.append(Outcome(task.input, error=error.with_traceback(None)))
            first = None
        if first and len(first) == 1 and task.company:
            kind = lone_kind(first[0], binning, task.company)
        if held and (kind != held_kind or points > BLOCK_VALUES):
            outcomes += _lone_outcomes(job, held)
            held, points = {}, 0
        if first and kind:
            held[task.input], held_kind = first[0], kind
            points += len(first[0].points.intensities)
        elif first is not None:
            outcomes.append(_outcome(job, chain(first, batches), Outcome(task.input)))
    outcomes += _lone_outcomes(job, held) if held else []
    return sorted(outcomes, key=lambda outcome: outcome.input)


def _lone_outcomes(job: Job, files: dict[int, Spectra]) -> list[Outcome]:
    singly = replace(job.recipe.binning, per="spectrum")
    job = replace(job, recipe=replace(job.recipe, binning=singly))
    outcome = _outcome(job, in_batches(list(files.values())), Outcome(min(files), len(files)))
    troubled = outcome.error or outcome.invalid is not None or any(map(length, outcome.weak))
    if troubled and len(files) > 1:
        return [_lone_outcomes(job, {number: file})[0] for number, file in files.items()]
    return [outcome]


def _outcome(job: Job, batches: Iterable[Spectra], outcome: Outcome) -> Outcome:
    try:
        with refusing_overflow():
            _bin_part(job, batches, outcome)
    except WriteError:
        raise
    except MsError as error:
        outcome.error = error.with_traceback(None)
    return outcome


def _bin_part(job: Job, batches: Iterable[Spectra], outcome: Outcome) -> None:
    binning = job.recipe.binning
    means = _Sums(job, outcome.pieces)
    for spectra in batches:
        scans, points = spectra.scans, spectra.points
        index = (outcome.scanned + spectra.chosen).astype(np.int32)
        outcome.scanned += len(scans)
        outcome.kinds.add(spectra)
        outcome.independent = spectra.independent
        outcome.warnings.update(spectra.warnings)
        columns: Table = {"spectrum": index} | take(scans.columns, spectra.chosen)
        if spectra.features or job.recipe.grid.kind == "features":
            if binning.by_run:
                raise MsError("a feature table has no scans", "leave out trimming and --scan-max")
            rows = onto_features(spectra, job.recipe, job.trial)
            outcome.pieces.append(_piece(job, rows, columns))
            continue
        if (invalid := points.first_invalid()) is not None:
            outcome.invalid = int(index[invalid])
            return
        if spectra.error_ppm and len(points.positions):
            check_accuracy(spectra, job.recipe)
            outcome.error_ppm = max(outcome.error_ppm, spectra.error_ppm)
        if binning.min_tic is not None:
            strong = points.totals() >= binning.min_tic
            outcome.weak.append(take(columns, ~strong))
            points, columns = points.take(np.flatnonzero(strong)), take(columns, strong)
        if binning.trim_below:
            columns[TOTAL] = points.totals()
        if binning.per != "spectrum":
            means.add(points, spectra.mode, columns)
            continue
        for which, rows in _binned(job, points, spectra.mode):
            rows = _at_unit_height(rows) if binning.scan_max else rows
            outcome.pieces.append(_piece(job, rows, take(columns, which)))
    means.flush()


def _at_unit_height(rows: Binned) -> Binned:
    heights = rows.block.map(np.abs).reduce_rows(np.maximum, np.float32)
    divisors = rows.block.per_value(np.where(heights > 0, heights, np.float32(1)))
    return replace(rows, block=rows.block.map(lambda values: values / divisors))


def _piece(job: Job, rows: Binned, columns: Table) -> Piece:
    return Piece(spool(job.folder, rows), columns | identified(rows))


def kept_rows(job: Job, pieces: list[Piece], mask: Array) -> list[Piece]:
    """Keep the marked rows. Only a piece that loses some is spooled again."""
    kept, start = [], 0
    for piece in pieces:
        own, start = mask[start : start + piece.rows.count], start + piece.rows.count
        if own.all():
            kept.append(piece)
        elif own.any():
            rows = piece.rows.load()
            fewer = spool(job.folder, Binned(rows.block.rows(own), rows.first))
            kept.append(Piece(fewer, take(piece.columns, own)))
    return kept


def _binned(job: Job, points: Points, mode: Mode) -> Iterator[tuple[Array, Binned]]:
    binning, grid = job.recipe.binning, job.recipe.grid
    if not len(points):
        return
    step = len(points)
    if grid.kind == "kept" or binning.method == "interp":
        # These rows are dense, and may be far longer than the spectra.
        even = grid.kind == "width" and len(points.positions)
        span = np.ptp(points.positions) / grid.step if even else 0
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
        binning = self.job.recipe.binning
        windows = windows_of(columns, binning)
        for window in dict.fromkeys(windows.tolist()):
            if window != self.window:
                self.flush()
            which = np.flatnonzero(windows == window)
            self.window, self.scans = window, self.scans + len(which)
            self.described.append(text_columns(take(columns, which)))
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


def windows_of(columns: Table, binning: Binning) -> Array:
    """Return each scan's window of time, or zeros if a file is one row."""
    if not binning.window:
        return np.zeros(length(columns), np.int64)
    times = numbers(columns, "rt")
    if not (abs(times) < binning.window * 2**31).all():
        raise MsError("a scan has no retention time", "use --per file or --per spectrum")
    windows: Array = np.floor((times + EDGE_NUDGE) / binning.window).astype(np.int64)
    return windows


def text_columns(columns: Table) -> Table:
    """Keep the text columns, which a mean row inherits where its scans agree."""
    return {name: column for name, column in columns.items() if isinstance(column, Text)}
