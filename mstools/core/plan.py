"""Which rows each fit may use, and which it is scored on."""

from collections.abc import Iterator

import numpy as np

from mstools.core.arrays import Array
from mstools.core.record import record

NOT_SCORED = -1


@record
class Plan:
    description: str
    units: Array  # each row's group, after joining groups that hold the same spectrum
    test: Array  # rows that no learned step and no model may see
    folds: Array  # repeats x rows: the fold that scores each row, or NOT_SCORED
    fold_names: list[str]
    grouped_by: str = "group"  # the column that the groups came from

    def apart_from(self, scored: Array) -> Array:
        """Mark the rows that share no group with the scored rows or the test rows."""
        barred = np.zeros(self.units.max() + 1, bool)
        barred[self.units[scored | self.test]] = True
        allowed: Array = ~barred[self.units]
        return allowed

    def each_fold(self) -> Iterator[tuple[int, int]]:
        """Yield (repeat, fold)."""
        for repeat, folds in enumerate(self.folds):
            for fold in np.unique(folds[folds != NOT_SCORED]).tolist():
                yield repeat, fold
