"""Wilcoxon's and Friedman's tests, and Holm's correction."""

import math
from typing import NamedTuple

import numpy as np

from mstools.core.arrays import Array

_MOST_EXACT = 50
# Figures that differ only by rounding are ties.
_DECIMALS = 12


class Wilcoxon(NamedTuple):
    greater: float
    less: float
    pairs: int  # those that differ

    @property
    def two_sided(self) -> float:
        return min(2 * min(self.greater, self.less), 1)

    @property
    def smallest(self) -> float:
        """The two-sided p if all pairs went the same way."""
        return min(math.ldexp(2, -self.pairs), 1)


def upper_tail(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


def wilcoxon(differences: Array, widening: float = 1) -> Wilcoxon:
    """Test signed ranks without the zeros: exactly, ties and all, for up to 50 pairs.

    `widening` is a factor on the variance, for pairs that depend on each other.
    """
    differences = differences.round(_DECIMALS)
    differences = differences[differences != 0]
    if not len(differences):
        return Wilcoxon(1, 1, 0)
    _, places, tied = np.unique(abs(differences), return_inverse=True, return_counts=True)
    doubled = (2 * tied.cumsum() - tied + 1)[places]  # twice the mean rank, which is whole
    z = (np.sign(differences) @ doubled) / np.sqrt(widening * np.square(doubled, dtype=float).sum())
    greater, less = upper_tail(z), upper_tail(-z)
    if len(doubled) <= _MOST_EXACT:
        chances = np.zeros(doubled.sum() + 1)
        chances[0] = 1
        for rank in doubled.tolist():
            chances = (chances + np.roll(chances, rank)) / 2
        won = doubled[differences > 0].sum()
        exact = min(float(chances[won:].sum()), 1), min(float(chances[: won + 1].sum()), 1)
        greater, less = exact if widening == 1 else np.maximum(exact, (greater, less)).tolist()
    return Wilcoxon(greater, less, len(doubled))


def friedman(values: Array, widening: float = 1) -> tuple[float, float, float]:
    """Test blocks x models. Return chi-square, its p, and the smallest p that could have come."""
    from scipy.special import chdtrc

    values, models = values.round(_DECIMALS), values.shape[1]
    # Each model's rank in its block, less the mean rank.
    ranks = np.column_stack([np.sign(own[:, None] - values).sum(axis=1) / 2 for own in values.T])
    if not ranks.any():
        return 0, 1, 1
    statistic = (models - 1) * (ranks.sum(axis=0) ** 2).sum() / (ranks**2).sum() / widening
    largest = (models - 1) * ranks.any(axis=1).sum() / widening
    p, smallest = chdtrc(models - 1, [statistic, largest]).tolist()
    return float(statistic), p, smallest


def holm(values: list[float]) -> list[float]:
    order, corrected = np.argsort(values), np.empty(len(values))
    corrected[order] = np.maximum.accumulate(
        np.array(values)[order] * np.arange(len(values), 0, -1)
    )
    return [min(value, 1) for value in corrected.tolist()]
