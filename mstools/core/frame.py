"""Rows on their way through the steps, with all that a step may know of them."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from mstools.core.arrays import Array
from mstools.core.blocks import Block
from mstools.core.errors import MsError
from mstools.core.record import record
from mstools.core.roles import is_control
from mstools.core.rows import Rows
from mstools.core.table import Table, Text, take, text


@record
class Frame:
    rows: Rows
    obs: Table
    positions: Array  # NaN for a derived column, such as a principal component
    gaps: bool = False  # values may be missing, as in a feature table
    controls: "Frame | None" = None  # blanks and pooled QCs, for a step to learn from
    on_reject: Callable[[Array, MsError], None] | None = None
    new: bool = False  # the rows were given to a finished model
    lacking: Table | None = None  # rows that should have come with these, and did not

    @property
    def labels(self) -> Text:
        return text(self.obs, "label")

    def subset(self, mask: Array) -> "Frame":
        return replace(self, rows=self.rows.subset(mask), obs=take(self.obs, mask))

    def map(self, function: Callable[[Block], Block], width: int | None = None) -> "Frame":
        return replace(self, rows=self.rows.map(function, width))

    def of_blocks(self, blocks: Callable[[], Iterable[Block]]) -> "Frame":
        """Return the same rows and columns with other values."""
        return replace(self, rows=Rows(self.rows.count, self.rows.width, blocks))

    def reject(self, rows: Array, problem: str, remedy: str) -> None:
        """Say that a step cannot treat these rows. Only ms-predict goes on, rejecting them.

        A blank or a QC stops nothing, and is left as it is.
        """
        if len(rows) and not self.on_reject:
            rows = rows[~is_control(take(self.obs, rows))]
        if not len(rows):
            return None
        if self.on_reject:
            return self.on_reject(rows, MsError(problem, remedy))
        first = take(self.obs, rows[:1])
        file, spectrum = (text(first, name).tolist()[0] for name in ("file", "spectrum"))
        raise MsError(f"{file}, spectrum {spectrum}: {problem}", remedy)
