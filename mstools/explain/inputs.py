"""Reads the rows to be explained, and takes them through the first of a bundle's steps."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from mstools.binning.files import FileRows
from mstools.binning.study import as_matrix, bin_files, report_warnings, spool_folder
from mstools.binning.tasks import Job
from mstools.core.arrays import Array
from mstools.core.bundle import Bundle
from mstools.core.errors import MsError, UsageError, about, counted, listing
from mstools.core.frame import Frame
from mstools.core.held import loaded
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.record import record
from mstools.core.roles import is_control
from mstools.core.rows import Rows
from mstools.core.table import join
from mstools.explain.cases import level_of
from mstools.explain.study import is_on_disk
from mstools.prediction.recipes import starting_point
from mstools.prediction.rejections import Rejections, rejecting_empty
from mstools.prediction.seen import grouped_as_in_training
from mstools.readers.inputs import Input
from mstools.steps import kind_of
from mstools.steps.chain import apply_steps
from mstools.store.matrix_file import open_matrix
from mstools.store.pipes import input_name, seekable

log = logging.getLogger(__name__)


@record
class Reading:
    frame: Frame
    done: int  # the steps that it has had
    failures: list[MsError]


@contextmanager
def reading(
    bundle: Bundle,
    matrices: Sequence[str],
    inputs: Sequence[Input],
    axis_file: str | None,
    workers: Workers,
) -> Iterator[Reading]:
    """Blanks, QCs and rows that a step cannot treat are left out."""
    steps, failures = bundle.recipe.steps, list[MsError]()
    if len(matrices) + bool(inputs) > 1 and any(kind_of(step.name).joint for step in steps):
        raise UsageError(
            "this model treats batches or replicates together, so they must be one input",
            "join the matrices with ms-cat",
        )
    if inputs and bundle.recipe.embedding:
        remedy = "give --network the bundle that made them, or give the embedded matrix"
        raise MsError("the model takes embeddings", remedy, inputs[0].name)
    with ExitStack() as stack:
        opened = [
            (
                input_name(name),
                stack.enter_context(open_matrix(stack.enter_context(seekable(name)))),
            )
            for name in matrices
        ]
        if inputs:
            job = _job(bundle, axis_file, stack.enter_context(spool_folder()))
            files, failures = _binned(inputs, job, workers)
            if files:
                opened.append((listing((i.name for i in inputs), 1), as_matrix(files, job.recipe)))
        if not opened:
            raise failures[0]
        done = max(level_of(bundle), *(matrix.restart().step for _, matrix in opened))
        frames = [_prepared(name, matrix, bundle, done) for name, matrix in opened]
        yield Reading(frames[0] if len(frames) == 1 else _stacked(frames), done, failures)


def _job(bundle: Bundle, axis_file: str | None, folder: Path) -> Job:
    binning = replace(bundle.recipe.binning, axis_file=axis_file)
    return Job(replace(bundle.recipe, binning=binning, steps=()), folder)


def _binned(
    inputs: Sequence[Input], job: Job, workers: Workers
) -> tuple[list[FileRows], list[MsError]]:
    results = [result for _, result in bin_files(inputs, job, workers)]
    files = [result for result in results if isinstance(result, FileRows)]
    report_warnings(files)
    return files, [result for result in results if isinstance(result, MsError)]


def _prepared(name: str, matrix: Matrix, bundle: Bundle, done: int) -> Frame:
    recipe = bundle.recipe
    with about(name):
        rows, obs, start = starting_point(matrix, bundle)
        obs = grouped_as_in_training(obs, bundle.validation)
        frame = Frame(rows, obs, recipe.positions(start), recipe.gaps, new=True)
        pools = [n + 1 for n in range(start, done) if kind_of(recipe.steps[n].name).pools]
        merged = max(pools, default=start)
        frame = apply_steps(recipe.steps[start:merged], replace(frame, on_reject=_unheard))
        rejections = Rejections(frame.rows.count)
        frame = replace(frame, on_reject=rejections.note)
        # After a selection a row of zeros only means that the chosen features are absent.
        if not any("columns" in step.state for step in recipe.steps[:start]):
            frame = rejecting_empty(frame)
        frame = apply_steps(recipe.steps[merged:done], frame)
        if not is_on_disk(frame.rows, frame.rows.count):
            frame = replace(frame, rows=loaded(frame.rows))
        else:
            sum(map(len, frame.rows.blocks()))  # rejections are known once the rows have been read
        reasons, samples = rejections.reasons(), ~is_control(frame.obs)
        rejected = reasons[reasons.filled & samples]
        if not (usable := samples & ~reasons.filled).any():
            reason = (
                rejected[:1].tolist()[0] if len(rejected) else "give samples, not blanks or QCs"
            )
            raise MsError("no spectrum can be explained", reason)
    if len(rejected):
        log.warning(f"{name}: left out {counted(len(rejected), 'row')}: {rejected[:1].tolist()[0]}")
    return replace(frame.subset(usable), on_reject=_unheard)


def _unheard(rows: Array, error: MsError) -> None:
    """Stands in where a rejection can no longer, or not yet, be tied to a row."""


def _stacked(frames: list[Frame]) -> Frame:
    parts = [frame.rows.densified() for frame in frames]
    count, width = sum(part.count for part in parts), parts[0].width
    rows = Rows(count, width, lambda: chain.from_iterable(part.blocks() for part in parts))
    return replace(frames[0], rows=rows, obs=join([frame.obs for frame in frames]))
