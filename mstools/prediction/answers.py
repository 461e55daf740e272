"""One line per answer, for raw files or a matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mstools.binning.accumulate import Binned
from mstools.binning.annotate import annotated
from mstools.binning.digests import row_digests
from mstools.binning.files import FileRows
from mstools.binning.study import as_matrix, bin_files, report_warnings, spool_folder
from mstools.binning.tasks import Job
from mstools.core.bundle import Bundle
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.record import record
from mstools.core.table import Table, Text, length, text
from mstools.evaluation.predictions import answer_columns
from mstools.models.answers import probabilities
from mstools.prediction.recipes import starting_point
from mstools.prediction.rejections import Rejections, rejecting_empty, rejecting_gaps
from mstools.prediction.seen import grouped_as_in_training, seen
from mstools.prediction.tables import STATUSES, blanked
from mstools.readers.columns import KNOWN
from mstools.readers.inputs import Input
from mstools.steps import kind_of
from mstools.steps.chain import apply_steps
from mstools.store.matrix_file import open_matrix
from mstools.store.pipes import seekable

_ROWS_AT_ONCE = 4096


@record
class Predictor:
    bundle: Bundle
    unrelated_groups: bool = False
    axis_file: str | None = None

    def of_sources(
        self, matrices: Sequence[str], inputs: Sequence[Input], workers: Workers
    ) -> Iterator[Table | MsError]:
        for name in matrices:
            with seekable(name) as path, open_matrix(path) as matrix:
                answers = self.of_matrix(matrix)
            yield answers
        if inputs:
            with spool_folder() as folder:
                yield from self.of_files(inputs, folder, workers)

    def of_matrix(self, matrix: Matrix) -> Table:
        recipe, model = self.bundle.recipe, self.bundle.model
        rows, start = starting_point(matrix, recipe)
        obs = grouped_as_in_training(matrix.obs, self.bundle.validation)
        if start == 0 and matrix.recipe.grid.count != recipe.grid.count:
            # A training spectrum binned over a wider range is still a training spectrum.
            digests = [row_digests(Binned(block, recipe.grid.first)) for block in rows.blocks()]
            obs = obs | {"digest": np.concatenate(digests)}
        rejections = Rejections(rows.count)
        frame = Frame(rows, obs, recipe.positions(start), on_reject=rejections.note)
        # After --shrink a row of zeros only means that the chosen features are absent.
        if not any(kind_of(step.name).fit for step in recipe.steps[:start]):
            frame = rejecting_empty(frame)
        for step in recipe.steps[start:]:
            if recipe.gaps and not kind_of(step.name).gaps:
                frame = rejecting_gaps(frame)
            frame = apply_steps([step], frame)
        frame = rejecting_gaps(frame) if recipe.gaps else frame
        answers = answer_columns(model.classes, probabilities(model, frame.rows))
        reasons = rejections.reasons()
        answers["prediction"] = blanked(text(answers, "prediction"), reasons.filled)
        status = Text(reasons.filled.astype(np.int32), STATUSES)
        answers["seen"] = seen(obs, self.bundle.validation, self.unrelated_groups)
        return obs | {"status": status, "reason": reasons} | answers

    def of_files(
        self, inputs: Sequence[Input], folder: Path, workers: Workers
    ) -> Iterator[Table | MsError]:
        """Yield tables in the order of the inputs, and each failure before its line."""
        binning = replace(self.bundle.recipe.binning, axis_file=self.axis_file)
        recipe = replace(self.bundle.recipe, binning=binning, steps=())
        waiting: list[FileRows] = []
        count, joint = 0, any(kind_of(step.name).joint for step in self.bundle.recipe.steps)
        for items, result in bin_files(inputs, Job(recipe, folder), workers):
            item = items[-1]
            readable = isinstance(result, FileRows) and bool(result.blocks)
            if isinstance(result, FileRows) and readable:
                waiting.append(result)
                count += length(result.obs)
            enough = not joint and (not readable or count >= _ROWS_AT_ONCE)
            if waiting and (enough or item is inputs[-1]):
                report_warnings(waiting)
                yield self.of_matrix(as_matrix(waiting, recipe))
                waiting, count = [], 0
            if isinstance(result, MsError):
                yield result
                yield self._unanswered(item, "failed", result.reason)
            elif not readable:
                yield self._unanswered(item, "rejected", "no spectrum passes the TIC filter")

    def _unanswered(self, item: Input, status: str, reason: str) -> Table:
        """Return a line for the file or, if the sheet has several for it, one for each."""
        count = len(item.entry.lines) if item.entry else 1
        obs = annotated([item], np.zeros(count, int), np.arange(count), {})
        if item.entry and "spectrum" in item.entry.keys:
            obs["spectrum"] = item.entry.columns["spectrum"]
        obs = grouped_as_in_training(obs, self.bundle.validation)
        # A sheet's other columns could pass for answers.
        table = {key: obs[key] for key in KNOWN if key in obs}
        return table | {"status": Text.repeat(status, count), "reason": Text.repeat(reason, count)}
