"""Rows that get a reason instead of a class."""

from collections.abc import Callable, Iterator

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.table import Text


class Rejections:
    """Keeps the first reason given for each row."""

    def __init__(self, count: int) -> None:
        self._codes = np.full(count, -1, np.int32)
        self._known: dict[str, int] = {}
        self._before: tuple[Rejections, Array] | None = None

    def merged(self, pools: Array) -> "Rejections":
        """Go on for rows merged into these pools, each of which takes on its rows' reasons."""
        after = Rejections(int(pools.max()) + 1)
        after._before = self, pools
        return after

    def note(self, rows: Array, error: MsError) -> None:
        code = self._known.setdefault(error.reason, len(self._known))
        self._codes[rows[self._codes[rows] < 0]] = code

    def reasons(self) -> Text:
        own = Text(self._codes, list(self._known))
        if not self._before:
            return own
        earlier, codes = self._before[0].reasons(), np.full(len(own), -1, np.int32)
        np.maximum.at(codes, self._before[1], earlier.codes)
        return Text(codes, earlier.names).or_else(own)


def rejecting_empty(frame: Frame) -> Frame:
    def empty(block: Block) -> Array:
        return ~block.map(lambda values: abs(values) > 0).reduce_rows(np.logical_or, bool)

    return _rejecting(frame, empty, "no signal in the model's range", "check the acquisition")


def rejecting_gaps(frame: Frame) -> Frame:
    def missing(block: Block) -> Array:
        return block.map(np.isnan).reduce_rows(np.logical_or, bool)

    frame = _rejecting(frame, missing, "values are missing", "train with ms-norm --impute")
    return frame.map(lambda block: block.map(np.nan_to_num))


def _rejecting(frame: Frame, faulty: Callable[[Block], Array], problem: str, remedy: str) -> Frame:
    def blocks() -> Iterator[Block]:
        for at, block in frame.rows.located():
            frame.reject(at.start + np.flatnonzero(faulty(block)), problem, remedy)
            yield block

    return frame.of_blocks(blocks)
