"""One line per answer, for raw files or a matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mstools.binning.accumulate import Binned
from mstools.binning.digests import row_digests
from mstools.binning.files import FileRows
from mstools.binning.study import as_matrix, bin_files, spool_folder
from mstools.binning.tasks import Job
from mstools.core.blocks import Block
from mstools.core.bundle import Bundle
from mstools.core.errors import MsError
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.record import record
from mstools.core.table import Table, Text, length, text
from mstools.evaluation.predictions import answer_columns
from mstools.models.answers import probabilities
from mstools.prediction.recipes import starting_point
from mstools.prediction.seen import grouped_as_in_training, seen
from mstools.prediction.tables import STATUSES, blanked
from mstools.readers.inputs import Input
from mstools.steps.chain import apply_steps
from mstools.store.matrix_file import open_matrix
from mstools.store.pipes import seekable

_ROWS_AT_ONCE = 4096


@record
class Predictor:
    bundle: Bundle
    unrelated_groups: bool = False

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
        rows, start = starting_point(matrix, self.bundle.recipe)
        obs, signal = grouped_as_in_training(matrix.obs, self.bundle.validation), []
        grid = self.bundle.recipe.grid
        if start == 0 and matrix.recipe.grid.count != grid.count:
            # A training spectrum binned over a wider range is still a training spectrum.
            digests = [row_digests(Binned(block, grid.first)) for block in rows.blocks()]
            obs = obs | {"digest": np.concatenate(digests)}

        def noting_signal(block: Block) -> Block:
            signal.append(block.reduce_rows(np.logical_or, bool))
            return block

        features = apply_steps(self.bundle.recipe.steps[start:], rows.map(noting_signal))
        answers = answer_columns(
            self.bundle.model.classes, probabilities(self.bundle.model, features)
        )
        # After --shrink a row of zeros only means that the chosen features are absent.
        shrunk = any(step.state for step in self.bundle.recipe.steps[:start])
        empty = ~np.concatenate(signal) & (not shrunk)
        answers["prediction"] = blanked(text(answers, "prediction"), empty)
        reason = Text(empty.astype(np.int32) - 1, ["no signal in the model's range"])
        status: Table = {"status": Text(empty.astype(np.int32), STATUSES), "reason": reason}
        answers["seen"] = seen(obs, self.bundle.validation, self.unrelated_groups)
        return obs | status | answers

    def of_files(
        self, inputs: Sequence[Input], folder: Path, workers: Workers
    ) -> Iterator[Table | MsError]:
        """Yield tables in the order of the inputs, and each failure before its line."""
        recipe = replace(self.bundle.recipe, steps=())
        waiting: list[FileRows] = []
        count = 0
        for result, item in zip(
            bin_files(inputs, Job(recipe, folder), workers), inputs, strict=True
        ):
            readable = isinstance(result, FileRows) and bool(result.blocks)
            if isinstance(result, FileRows) and readable:
                waiting.append(result)
                count += length(result.obs)
            if waiting and (not readable or count >= _ROWS_AT_ONCE or item is inputs[-1]):
                yield self.of_matrix(as_matrix(waiting, recipe))
                waiting, count = [], 0
            if isinstance(result, MsError):
                yield result
                yield self._unanswered(item, "failed", result.reason)
            elif not readable:
                yield self._unanswered(item, "rejected", "no spectrum passes the TIC filter")

    def _unanswered(self, item: Input, status: str, reason: str) -> Table:
        """Return a line for the file or, if the sheet has several for it, one for each."""
        sheet = item.entry.columns if item.entry else {}
        count = length(sheet) or 1
        table: Table = {
            name: Text.repeat(cell, count)
            for name, cell in (("file", item.name), ("status", status), ("reason", reason))
        }
        # A sheet's other columns could pass for answers.
        sheet = grouped_as_in_training(sheet, self.bundle.validation)
        table |= {
            key: sheet[key] for key in sheet.keys() & {"spectrum", "label", "group", "x", "y"}
        }
        return table | {"group": text(table, "group").or_else(text(table, "file"))}
