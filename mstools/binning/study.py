"""Bins a list of files into one matrix whose rows wait in a spool."""

import logging
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from mstools.binning.annotate import check_spelling, report_copies
from mstools.binning.crashes import ChangedError, change_in, crash_error, each_alone
from mstools.binning.defaults import Request, candidates
from mstools.binning.files import FileRows, finish_file
from mstools.binning.resample import OtherAxisError
from mstools.binning.shares import Task, shared_out
from mstools.binning.spool import Spooled, landed
from mstools.binning.tasks import Job, Outcome, run_tasks
from mstools.core.blocks import Block
from mstools.core.errors import MsError, about, counted, listing
from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.parallel.processes import Crash, end_stand_in
from mstools.core.recipe import Recipe
from mstools.core.record import record
from mstools.core.rows import Rows, mostly_zeros
from mstools.core.table import join
from mstools.readers.inputs import Input
from mstools.store.scratch import WriteError, temporary, writing

log = logging.getLogger(__name__)
FIRST_COLUMNS = ("file", "spectrum", "label", "group")

Result = tuple[Sequence[Input], FileRows | MsError]


@contextmanager
def spool_folder() -> Iterator[Path]:
    with ExitStack() as stack:
        with writing(None):
            folder = stack.enter_context(temporary())
        yield folder


@record
class Study:
    matrix: Matrix
    failures: list[MsError]


@record
class Attempt:
    binned: list[Input]
    files: list[FileRows]
    failures: list[MsError]


def bin_study(
    inputs: Sequence[Input], request: Request, folder: Path, workers: Workers, keep_going: bool
) -> Study:
    if not keep_going:
        for item in (item for item in inputs if item.entry or item.error):
            item.size()  # a wrong path or pattern is reported before any work
    for recipe in candidates(request, inputs, keep_going, workers):
        if attempt := attempted(inputs, Job(recipe, folder, trial=True), workers, keep_going):
            break
    assert attempt, "the last candidate takes any axis"
    if attempt.failures and attempt.files and recipe.grid.points is None:
        # A file that failed must have no say in the grid.
        for other in candidates(request, attempt.binned, keep_going, workers):
            if _alike(other, recipe):
                break
            if again := attempted(attempt.binned, Job(other, folder, trial=True), workers, True):
                recipe, attempt = other, replace(again, failures=attempt.failures + again.failures)
                break
    files, failures = attempt.files, attempt.failures
    if not files:
        if len(failures) == 1:
            raise failures[0]
        raise MsError(
            f"all {len(failures):,} inputs failed, the first being {failures[0]}",
            "no output was written",
        )
    matrix = as_matrix(files, with_polarity(recipe, files))
    sheets = [item.entry.sheet for item in inputs if item.entry]
    with about(sheets[0] if sheets else listing((item.name for item in inputs), 1)):
        check_spelling(matrix.obs)
    _report(matrix, files)
    return Study(matrix, failures)


def attempted(
    inputs: Sequence[Input], job: Job, workers: Workers, keep_going: bool
) -> Attempt | None:
    """Return None as soon as a spectrum is off a kept axis that is on trial."""
    attempt = Attempt([], [], [])
    with closing(bin_files(inputs, job, workers)) as results:
        for items, result in results:
            if job.trial and isinstance(result, OtherAxisError):
                return None
            if isinstance(result, FileRows):
                attempt.binned.extend(items)
                attempt.files.append(result)
            elif keep_going:
                attempt.failures.append(result)
            else:
                raise result
    return attempt


def _alike(one: Recipe, other: Recipe) -> bool:
    """Compare two recipes for one request, of which at most one keeps an axis."""
    first, second = (
        (recipe.grid.kind, recipe.grid.step, recipe.grid.profile, recipe.binning.method)
        for recipe in (one, other)
    )
    return first == second


def bin_files(inputs: Sequence[Input], job: Job, workers: Workers) -> Generator[Result, None, None]:
    """Yield inputs in order with their rows, or one input with why it has none."""
    tasks = shared_out(inputs, workers)
    theirs = replace(job, folder=None) if workers.cluster else job
    with closing(each_alone(workers, run_tasks, theirs, tasks, _crashed)) as done:
        arrived = _brought_home(job, inputs, tasks, done) if workers.cluster else done
        for number, own in groupby(arrived, key=lambda outcome: outcome.input):
            outcomes = list(own)
            items = inputs[number : number + (outcomes[0].lone or 1)]
            yield items, _finished(job, items, outcomes)
    end_stand_in()


def _crashed(task: Task, crash: Crash) -> Outcome:
    return Outcome(task.input, error=crash_error(task.path, task.size, crash))


def _brought_home(
    job: Job, inputs: Sequence[Input], tasks: list[list[Task]], outcomes: Iterator[Outcome]
) -> Iterator[Outcome]:
    """Spool what a cluster's workers send."""
    assert job.folder
    sizes = {task.input: task.size for batch in tasks for task in batch}
    for outcome in outcomes:
        item, size = inputs[outcome.input], sizes[outcome.input]
        if isinstance(outcome.error, ChangedError) and not change_in(item.path, size):
            remedy = "keep the inputs where every machine has them under the same path"
            raise MsError("a worker of the cluster cannot see it", remedy, item.name)
        pieces = [replace(piece, rows=landed(job.folder, piece.rows)) for piece in outcome.pieces]
        yield replace(outcome, pieces=pieces)


def _finished(job: Job, items: Sequence[Input], outcomes: list[Outcome]) -> FileRows | MsError:
    try:
        with about(items[0].name):
            return finish_file(job, items, outcomes)
    except WriteError:
        raise
    except MsError as error:
        return error


def with_polarity(recipe: Recipe, files: list[FileRows]) -> Recipe:
    """Record the one polarity that was met, so that new files are read alike."""
    signs = set().union(*(file.polarities for file in files))
    if recipe.binning.polarity or not signs:
        return recipe
    if len(signs) > 1:
        positive, negative = (next(f.names[0] for f in files if s in f.polarities) for s in (1, -1))
        problem = f"it has negative scans, but {positive} has positive ones"
        raise MsError(problem, "bin them separately, or give --polarity both", negative)
    return replace(recipe, binning=replace(recipe.binning, polarity="+" if 1 in signs else "-"))


def as_matrix(files: Sequence[FileRows], recipe: Recipe) -> Matrix:
    blocks = [block for file in files for block in file.blocks]
    names = listing(_names(files), 1)
    if not blocks:
        raise MsError("no spectrum passes the TIC filter", "lower --min-tic", names)
    grid = recipe.grid
    if not grid.count:
        spanned = [block for block in blocks if block.width]
        if not spanned:
            raise MsError("every spectrum is empty", "check the export", names)
        last = max(block.first + block.width - 1 for block in spanned)
        with about(names):
            grid = grid.spanning(min(block.first for block in spanned), last)
    obs = join([file.obs for file in files if file.blocks])
    obs = {name: obs[name] for name in (*FIRST_COLUMNS, *obs) if name in obs}
    return Matrix(_rows(blocks, grid), obs, grid.centres(), replace(recipe, grid=grid))


def _names(files: Iterable[FileRows]) -> list[str]:
    return [name for file in files for name in file.names]


def _rows(blocks: list[Spooled], grid: Grid) -> Rows:
    count = sum(block.count for block in blocks)
    sparse = mostly_zeros(sum(block.nonzero for block in blocks), count, grid.count)

    def placed() -> Iterator[Block]:
        for binned in map(Spooled.load, blocks):
            block = binned.block.sparse() if sparse else binned.block
            yield block.placed(binned.first - grid.first, grid.count)

    rows = Rows(count, grid.count, placed)
    return rows if sparse else rows.densified()


def _report(matrix: Matrix, files: list[FileRows]) -> None:
    if not any(block.nonzero for file in files for block in file.blocks):
        names = listing(_names(files), 1)
        raise MsError(
            "no spectrum has any signal in the range", "check --range and the files", names
        )
    if weak := sum(file.weak for file in files):
        emptied = _names(file for file in files if not file.blocks)
        whole = f", among them all of {listing(emptied, 3)}" if emptied else ""
        log.warning(f"--min-tic removed {counted(weak, 'spectrum')}{whole}")
    report_warnings(files)
    report_copies(matrix.obs)
    if not_ms := sum(file.not_ms for file in files):
        log.info(f"skipped {counted(not_ms, 'spectrum')} of light (UV and the like)")
    recipe, rows = matrix.recipe, matrix.rows
    size = f"{counted(rows.count, 'row')} by {counted(rows.width, 'bin')}"
    log.info(f"{size} ({recipe.grid}, {recipe.binning.method})")


def report_warnings(files: Iterable[FileRows]) -> None:
    warned: dict[str, list[str]] = defaultdict(list)
    for file in files:
        for warning in file.warnings:
            warned[warning] += file.names
    for warning, concerned in warned.items():
        log.warning(f"{listing(concerned, 3)}: {warning}")
