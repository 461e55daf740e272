"""One line per answer, for raw files or a matrix."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mstools.binning.annotate import annotated
from mstools.binning.files import FileRows
from mstools.binning.study import as_matrix, bin_files, report_warnings, spool_folder
from mstools.binning.tasks import Job
from mstools.core.bundle import Bundle, Gate, Seen
from mstools.core.compute import Compute, usable_cores
from mstools.core.errors import DeferredError, MsError, UnlikeError, UsageError
from mstools.core.frame import Frame
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.recipe import Recipe
from mstools.core.record import record
from mstools.core.roles import is_control
from mstools.core.rows import Rows
from mstools.core.table import Table, Text, join, length, take, text
from mstools.evaluation.predictions import answer_columns
from mstools.models.answers import probabilities
from mstools.models.calibration import calibrated
from mstools.models.shifts import apexes_of, shifts_of
from mstools.prediction.gating import DISTANCE, through_gate
from mstools.prediction.recipes import EMBED_FIRST, starting_point
from mstools.prediction.rejections import Rejections, rejecting_empty, rejecting_gaps
from mstools.prediction.seen import grouped_as_in_training, memory_of, seen
from mstools.prediction.tables import STATUSES, blanked
from mstools.readers.inputs import Input
from mstools.steps import kind_of
from mstools.steps.chain import apply_steps
from mstools.store.matrix_file import open_matrix
from mstools.store.pipes import seekable

log = logging.getLogger(__name__)
SHIFT = "\0shift"  # no sample sheet can have this column
_ROWS_AT_ONCE = 4096


@record
class Predictor:
    bundle: Bundle
    unrelated_groups: bool = False
    axis_file: str | None = None
    compute: Compute = field(default_factory=Compute)
    gated: bool = True  # reject what the bundle's gate does
    alone: bool = False  # for a state: no file has a say in another's lines; shifts are measured

    @cached_property
    def memory(self) -> Seen:
        return memory_of(self.bundle.validation)

    @property
    def _joint(self) -> bool:
        return any(kind_of(step.name).joint for step in self.bundle.recipe.steps)

    def of_sources(
        self, matrices: Sequence[str], inputs: Sequence[Input], workers: Workers
    ) -> Iterator[Table | MsError]:
        if self._joint and len(matrices) + bool(inputs) > 1:
            raise UsageError(
                "this model treats batches or replicates together, so they must be one input",
                "join the matrices with ms-cat, or run ms-predict on each",
            )
        if inputs and self.bundle.recipe.embedding:
            raise MsError("the model takes embeddings", EMBED_FIRST, inputs[0].name)
        for name in matrices:
            with seekable(name) as path, open_matrix(path) as matrix:
                answers = self.of_matrix(matrix)
            yield answers
        if inputs:
            with spool_folder() as folder:
                yield from self.of_files(inputs, folder, workers)

    def of_matrix(self, matrix: Matrix, lacking: Table | None = None) -> Table:
        recipe = self.bundle.recipe
        rows, obs, start = starting_point(matrix, self.bundle)
        obs = grouped_as_in_training(obs, self.bundle.validation)
        if recipe.embedding:
            obs = obs | {"fitted_on": replace(matrix, obs=obs).fitted_on()}
        gate, marks = self.bundle.gate, self.bundle.gate and self.bundle.gate.landmarks
        if self.alone and marks:
            obs = obs | {SHIFT: shifts_of(apexes_of(rows, marks.bins, recipe.positions(0)), marks)}
        if gate and gate.step < start and self.gated:
            log.warning("--shrink dropped the values that the gate judges, so all of these pass")
        frame = Frame(rows, obs, recipe.positions(start), new=True, lacking=lacking)
        frame, rejections = _through_steps(frame, recipe, start, gate, self.gated)
        answers = self.of_features(frame.rows)
        reasons = rejections.reasons()
        if answers:
            answers["prediction"] = blanked(text(answers, "prediction"), reasons.filled)
        status = Text(reasons.filled.astype(np.int32), STATUSES)
        answers["seen"] = seen(frame.obs, self.memory, self.unrelated_groups, self.alone)
        return frame.obs | {"status": status, "reason": reasons} | answers

    def of_features(self, features: Rows) -> Table:
        model, jobs = self.bundle.model, self.compute.threads or usable_cores()
        values = probabilities(model, features, self.compute, jobs)
        return answer_columns(model.classes, calibrated(values, self.bundle.calibration))

    def of_files(
        self, inputs: Sequence[Input], folder: Path, workers: Workers
    ) -> Iterator[Table | MsError]:
        """Yield tables in the order of the inputs, and each failure before its line."""
        binning = replace(self.bundle.recipe.binning, axis_file=self.axis_file)
        recipe = replace(self.bundle.recipe, binning=binning, steps=())
        waiting: list[FileRows] = []
        failed: list[Input] = []
        count, joint = 0, self._joint
        for items, result in bin_files(inputs, Job(recipe, folder), workers):
            item = items[-1]
            readable = isinstance(result, FileRows) and bool(result.blocks)
            if isinstance(result, FileRows) and readable:
                waiting.append(result)
                count += length(result.obs)
            failed += items if isinstance(result, MsError) else ()
            enough = not joint and (not readable or count >= _ROWS_AT_ONCE)
            if waiting and (enough or item is inputs[-1]):
                report_warnings(waiting)
                lacking = _lacking(inputs, failed) if joint else None
                yield self.of_matrix(as_matrix(waiting, recipe), lacking)
                waiting, count = [], 0
            if isinstance(result, MsError):
                yield from self.unanswered(item, result)
            elif not readable:
                yield self._line(item, "rejected", "no spectrum passes the TIC filter")

    def unanswered(self, item: Input, error: MsError) -> Iterator[Table | MsError]:
        """Only a file that is at fault is a failure."""
        if isinstance(error, UnlikeError):
            yield self._line(item, "rejected", f"unlike the training spectra: {error.problem}")
        elif isinstance(error, DeferredError):
            yield self._line(item, "deferred", error.reason)
        else:
            yield from (error, self._line(item, "failed", error.reason))

    def _line(self, item: Input, status: str, reason: str) -> Table:
        """Return a line for the file or, if the sheet has several for it, one for each."""
        count = len(item.entry.lines) if item.entry else 1
        obs = annotated([item], np.zeros(count, int), np.arange(count), {})
        if item.entry and "spectrum" in item.entry.keys:
            obs["spectrum"] = item.entry.columns["spectrum"]
        obs = grouped_as_in_training(obs, self.bundle.validation)
        # A sheet's columns must not pass for answers.
        table = {k: v for k, v in obs.items() if k not in ("prediction", "seen") and k[:2] != "p_"}
        table |= {DISTANCE: np.full(count, np.nan)} if self.bundle.gate else {}
        return table | {"status": Text.repeat(status, count), "reason": Text.repeat(reason, count)}


def _through_steps(
    frame: Frame, recipe: Recipe, start: int, gate: Gate | None, gated: bool
) -> tuple[Frame, Rejections]:
    """Run the steps from `start` on. The rejections are complete once the rows have been read."""
    rejections, steps = Rejections(frame.rows.count), recipe.steps
    frame = replace(frame, on_reject=rejections.note)
    controls = np.flatnonzero(is_control(frame.obs))
    frame.reject(controls, "it is a blank or a QC", "only samples are classified")
    # After a selection a row of zeros only means that the chosen features are absent.
    selected = any(kind_of(step.name).fit or step.name == "list" for step in steps[:start])
    # One empty replicate does not spoil an average.
    merges = [n + 1 for n in range(start, len(steps)) if kind_of(steps[n].name).pools]
    if not selected and not merges:
        frame = rejecting_empty(frame)
    for number, step in enumerate(steps[start:], start + 1):
        kind = kind_of(step.name)
        frame = through_gate(frame, gate, gated) if gate and gate.step == number - 1 else frame
        if recipe.gaps and not kind.gaps:
            frame = rejecting_gaps(frame)
        pools = kind.pools(frame, step.params) if kind.pools else None
        frame = apply_steps([step], frame)
        if pools is not None:
            rejections = rejections.merged(pools)
            frame = replace(frame, on_reject=rejections.note)
            frame = rejecting_empty(frame) if number == merges[-1] else frame
    frame = through_gate(frame, gate, gated) if gate and gate.step == len(steps) else frame
    return rejecting_gaps(frame) if recipe.gaps else frame, rejections


def _lacking(inputs: Sequence[Input], failed: Sequence[Input]) -> Table | None:
    """Describe the files that failed, and those that the sheet lists but that were not given."""
    tables = [annotated([i], np.zeros(1, int), np.zeros(1, int), {}) for i in failed if not i.entry]
    if entry := inputs[0].entry:
        absent, lost = np.ones(length(entry.table), bool), set(map(id, failed))
        for item in inputs:
            if item.entry and id(item) not in lost and len(absent):
                absent[item.entry.rows] = False
        tables.append(take(entry.table, absent))
    return join(tables) if tables else None
