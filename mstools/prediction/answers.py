"""One line per answer, for raw files or a matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mstools.binning.files import FileRows
from mstools.binning.study import as_matrix, bin_files, spool_folder
from mstools.binning.tasks import Job
from mstools.core.arrays import Array
from mstools.core.blocks import Block
from mstools.core.bundle import Bundle
from mstools.core.errors import MsError
from mstools.core.matrix import Matrix, named_groups
from mstools.core.parallel import Workers
from mstools.core.record import record
from mstools.core.table import Table, Text, distinct, join, length, numbers, take, text
from mstools.evaluation.predictions import answer_columns, pooled
from mstools.models.answers import probabilities
from mstools.prediction.recipes import starting_point
from mstools.readers.inputs import Input
from mstools.steps.chain import apply_steps
from mstools.store.matrix_file import open_matrix
from mstools.store.pipes import seekable

SEEN = ["no", "group", "spectrum"]
STATUSES = ["ok", "rejected", "failed"]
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
        signal = []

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
        answers["prediction"] = _blanked(text(answers, "prediction"), empty)
        reason = Text(empty.astype(np.int32) - 1, ["no signal in the model's range"])
        status: Table = {"status": Text(empty.astype(np.int32), STATUSES), "reason": reason}
        return matrix.obs | status | answers | {"seen": Text(self._seen(matrix.obs), SEEN)}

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
                yield _unanswered(item, "failed", result.reason)
            elif not readable:
                yield _unanswered(item, "rejected", "no spectrum passes the TIC filter")

    def _seen(self, obs: Table) -> Array:
        """Say of each row whether the model learned from it, or from its group."""
        validation = self.bundle.validation
        trained = take(validation.obs, validation.trained_on)
        digests = numbers(obs, "digest")
        known = np.sort(numbers(trained, "digest"))
        same = (known[np.searchsorted(known, digests) % len(known)] == digests) & (digests != 0)
        groups = text(obs, "group")
        related = np.bincount(groups.codes, same, len(groups.names))[groups.codes] > 0
        if not self.unrelated_groups:
            # Groups that are only file names or row numbers say nothing across studies.
            names = text(trained, "group")[named_groups(trained)].present()
            related |= (groups.coded_by(names) >= 0) & named_groups(obs)
        return np.where(same, 2, related).astype(np.int32)


def _blanked(column: Text, where: Array) -> Text:
    return Text(np.where(where, -1, column.codes), column.names)


def _unanswered(item: Input, status: str, reason: str) -> Table:
    """Return a line for the file or, if the sheet has several for it, one for each."""
    table = dict(item.entry.columns) if item.entry else {}
    count = length(table) or 1
    table |= {
        name: Text.repeat(cell, count)
        for name, cell in (("file", item.name), ("status", status), ("reason", reason))
    }
    return table | {"group": text(table, "group").or_else(text(table, "file"))}


def pool(table: Table, per: str, classes: list[str]) -> Table:
    """Average the probabilities of each file or group, apart for each label.

    Rejected rows count only where there are no others, and a failure keeps its own line.
    """
    status = text(table, "status").coded_by(STATUSES)
    values = np.column_stack([numbers(table, f"p_{name}") for name in classes])
    unanswered = np.where(np.isnan(values[:, 0]), text(table, "file").codes, -1)
    pools, first = distinct(text(table, per).codes, text(table, "label").codes, unanswered)
    best = np.full(len(first), len(STATUSES))
    np.minimum.at(best, pools, status)
    used = status == best[pools]
    result: Table = {}
    for name in ("file", "group", "label", "status", "reason"):
        if name in table:
            result[name] = _agreed(text(table, name)[used], pools[used], len(first))
    result |= answer_columns(classes, pooled(values[used], pools[used]))
    result["prediction"] = _blanked(text(result, "prediction"), best > 0)
    seen = np.full(len(first), -1)
    np.maximum.at(seen, pools, text(table, "seen").coded_by(SEEN))
    return result | {"seen": Text(seen, SEEN)}


def _agreed(column: Text, pools: Array, count: int) -> Text:
    """Return each pool's cell, empty where its rows differ."""
    codes = np.full(count, -1)
    codes[pools] = column.codes
    codes[pools[codes[pools] != column.codes]] = -1
    return Text(codes, column.names)


def arranged(tables: list[Table], per: str, classes: list[str]) -> Table:
    """Join the answers and put the columns in their documented order."""
    table = join(tables)
    if per != "spectrum":
        table = pool(table, per, classes)
    always = ["file", "spectrum", "group", "status", "reason", "prediction"]
    always += [f"p_{name}" for name in classes]
    known = [name for name in ("label", "x", "y", "rt") if name in table]
    return {
        name: table[name] if name in table else text(table, name)
        for name in (*always, *known, "seen")
    }
