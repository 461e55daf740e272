"""From each row's answer to the lines that ms-predict prints."""

import numpy as np

from mstools.core.record import record
from mstools.core.table import Table, numbers, text
from mstools.prediction.maps import with_smoothing, without_background
from mstools.prediction.tables import pool, rejected, shown


@record
class Finish:
    classes: list[str]
    per: str = "spectrum"
    tissue: float | str | None = None
    smooth: float | None = None
    min_confidence: float | None = None

    @property
    def by_slide(self) -> bool:
        return bool(self.tissue or self.smooth)

    def __call__(self, table: Table) -> Table:
        if "prediction" in table:
            table = without_background(table, self.tissue) if self.tissue else table
            table = with_smoothing(table, self.smooth, self.classes) if self.smooth else table
        if self.per != "spectrum":
            table = pool(table, self.per, self.classes)
        if least := self.min_confidence:
            best = np.max([numbers(table, f"p_{name}") for name in self.classes], axis=0)
            unsure = (best < least) & (text(table, "status").coded_by(["ok"]) == 0)
            table = rejected(table, unsure, f"no class has a probability of {least:g}")
        return shown(table, self.classes)
