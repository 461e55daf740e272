"""Which rows each fit may use, and which it is scored on."""

from collections.abc import Iterator

import numpy as np

from mstools.core.arrays import Array
from mstools.core.record import record

NOT_SCORED = -1
TRAIN, VALIDATION, UNUSED = 0, 1, 2


@record
class Plan:
    description: str
    units: Array  # each row's group, after joining groups that hold the same spectrum
    test: Array  # rows that no learned step and no model may see
    folds: Array  # repeats x rows: the fold that scores each row, or NOT_SCORED
    fold_names: list[str]
    grouped_by: str = "group"  # the column that the groups came from
    dealt: bool = True  # the folds were drawn to balance the classes, not given by a column
    roles: Array | None = None  # (repeats + 1) x rows, the final fit last; None if all may train
    left_out: str | None = None  # the column whose values are the folds

    def apart_from(self, scored: Array) -> Array:
        """Mark the rows that share no group with the scored rows or the test rows."""
        barred = np.zeros(self.units.max() + 1, bool)
        barred[self.units[scored | self.test]] = True
        allowed: Array = ~barred[self.units]
        return allowed

    def scored(self, fold: tuple[int, int] | None) -> Array:
        """Mark the rows that a repeat's fold scores or, for None, the final fit."""
        return self.test if fold is None else self.folds[fold[0]] == fold[1]

    def given(self, fold: tuple[int, int] | None, role: int = TRAIN) -> Array:
        """Mark the rows that a fit is given in a role, whether or not they have a label."""
        own = TRAIN if self.roles is None else self.roles[-1 if fold is None else fold[0]]
        rows: Array = self.apart_from(self.scored(fold)) & (own == role)
        return rows

    def each_fold(self) -> Iterator[tuple[int, int]]:
        """Yield (repeat, fold)."""
        for repeat, folds in enumerate(self.folds):
            for fold in np.unique(folds[folds != NOT_SCORED]).tolist():
                yield repeat, fold
