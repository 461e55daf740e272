"""95% intervals from resampling whole groups."""

import math
from functools import cached_property

import numpy as np

from mstools.core.arrays import Array
from mstools.evaluation.metrics import ALL, confusion_counts, ratio
from mstools.evaluation.predictions import Predictions
from mstools.splitting.groups import Strata

RESAMPLES, FEWEST_RESAMPLES = 1000, 250
_MANY_REPEATS, _MANY_CLASSES = 4, 40  # beyond which there are fewer resamples
# A class's groups are resampled in at most this many random lots, which have the same spread.
_MOST_LOTS = 400
Z = 1.959963984540054
# Folds train on each other's rows, so their errors go together in a way that resampling fixed
# predictions cannot see. On random labels, whatever patient A tells of B, B tells of A: each pair
# counts twice, and the variance of a linear score doubles. Ranks and calls stay a little below.
FOLD_DEPENDENCE = 1.8


class Sample:
    """The groups and rows that some figures rest on. `widening` is a factor on every variance."""

    def __init__(self, rows: Predictions, widening: float) -> None:
        self.rows, self.widening = rows, widening
        self.strata = Strata.of(rows.groups, rows.labels)
        counts = self.strata.counts
        lacking = 0, len(rows.classes) - counts.shape[1]
        self.count = len(counts)
        # Of each class.
        self.groups = np.pad(np.count_nonzero(counts, axis=0), lacking)
        self.sizes = np.pad(counts.sum(axis=0), lacking)

    def resamples(self, seed: int) -> tuple[Array, Array]:
        """Return each row's lot, and resamples x lots of weights, the first being all ones.

        Groups are drawn within their class. Drawing one fewer and scaling up (Rao and Wu, JASA
        83:231, 1988) keeps the variance from shrinking when a class has few groups.
        """
        random = np.random.default_rng(seed)
        share = min(1, _MANY_REPEATS / len(self.rows.calls), _MANY_CLASSES / len(self.sizes))
        count = max(int(share * RESAMPLES), FEWEST_RESAMPLES)
        lots, parts, start = np.zeros(self.count, int), [], 0
        # A table may list the classes in another order than its bundle, which must not matter.
        for members in sorted(filter(len, self.strata.members), key=np.min):
            size = min(len(members), _MOST_LOTS)
            lots[members] = start + random.permutation(len(members)) % size
            start += size
            drawn = random.integers(size, size=(count, max(size - 1, 1)))
            cells = (drawn + size * np.arange(count)[:, None]).ravel()
            times = np.bincount(cells, minlength=count * size).reshape(count, size)
            parts.append(np.vstack([np.ones(size), times * (size / drawn.shape[1])]))
        return lots[self.rows.groups], np.hstack(parts)

    @cached_property
    def _confusion(self) -> Array:
        return confusion_counts(self.rows)

    def effective_sizes(self, metric: str, code: int = ALL) -> tuple[float, float]:
        """Return on how many groups, and how many rows, a metric of one class or of all rests."""
        confusion = self._confusion
        called = ratio(confusion[:, code], confusion.sum(axis=1), 0)
        groups, rows = (_effective(metric, code, own, called) for own in (self.groups, self.sizes))
        return min(groups, self.count), rows

    def limits(self, metric: str, code: int, values: Array) -> tuple[float, ...]:
        """Return the interval of a figure with these resamples. One group gives none."""
        if self.count == 1:
            return ()
        value, (groups, rows) = float(values[0]), self.effective_sizes(metric, code)
        # With the classes' sizes fixed, these vary less than a share of as many rows does.
        rows = np.inf if metric in ("brier", "pr_auc", "ppv", "npv") else rows / self.widening
        # Wilson's interval is for values from 0 to 1.
        start = -1 if metric == "mcc" else 0
        width = 2 if metric == "mcc" or (metric == "brier" and len(self.sizes) > 2) else 1
        variance = _spread(values) * self.widening / width**2
        low, high = _wilson((value - start) / width, variance, groups, rows)
        if metric == "pr_auc":
            low = max(low - _precision_bias(value, float(self._confusion.sum())), 0)
        return min(start + width * low, value), max(start + width * high, value)

    def limits_of_difference(self, metric: str, values: Array) -> tuple[float, ...]:
        if self.count == 1:
            return ()
        groups, rows = self.effective_sizes("balanced_accuracy")
        # One more row might have told two models apart, even if none of these did.
        variance = _spread(values) * self.widening + (metric != "brier") / rows**2
        half = _quantile(groups) * math.sqrt(variance)
        return float(values[0] - half), float(values[0] + half)


def _spread(values: Array) -> float:
    """Return the variance of the resamples that have a value."""
    known = values[1:][~np.isnan(values[1:])]
    return float(known.var()) if len(known) else 0.0


def dependence(rows: Predictions) -> float:
    """Return by how much the variance exceeds that of independent groups."""
    if rows.set != "cv":
        return 1
    share = float(rows.scored.mean())
    if share == 1 or rows.folds.max() > 0:
        return FOLD_DEPENDENCE
    # Of random splits, only some have A tell of B and others the reverse.
    mutual = (len(rows.folds) - 1) * share * (1 - share)
    return 1 + (FOLD_DEPENDENCE - 1) * mutual / (1 + mutual)


def _effective(metric: str, code: int, sizes: Array, called: Array) -> float:
    """`sizes` counts each class, and `called` is the share of each that was called this one.

    A mean over classes is as uncertain as its small classes make it.
    """
    total = sizes.sum()
    if code == ALL:
        present = sizes[sizes > 0]
        even = metric in ("accuracy", "brier")
        return float(total if even else len(present) ** 2 / (1 / present).sum())
    own, calls = sizes[code], sizes @ called
    cases = {"sensitivity": own, "specificity": total - own, "ppv": calls, "npv": total - calls}
    others = {"f1": own + calls, "auc": 4 * own * (total - own) / total, "pr_auc": 2 * own}
    return float(np.clip((cases | others)[metric], 1, total))


def _precision_bias(value: float, count: float) -> float:
    """Return by how much average precision runs high on so few rows, as it does by chance alone."""
    count = max(count, 2)
    return (1 - value) * (math.log(count) + np.euler_gamma - 1) / (count - 1)


def _quantile(groups: float) -> float:
    """Widen the normal 97.5% quantile by the first term of Student's t."""
    return Z + (Z**3 + Z) / (4 * max(groups - 1, 1))


def _wilson(value: float, variance: float, groups: float, rows: float) -> tuple[float, float]:
    """Return Wilson's interval for the sample size that the resampled variance implies.

    Percentiles would give eight patients, all called right, the interval from 1 to 1. As in Korn
    and Graubard (Survey Methodology 24:193, 1998), that size is at most the number of rows.
    """
    value, size = min(max(value, 0), 1), groups
    if variance > 1e-12 and 0 < value < 1:
        size = min(value * (1 - value) / variance, rows)
    z = _quantile(groups)
    centre = (value + z**2 / (2 * size)) / (1 + z**2 / size)
    half = z * (value * (1 - value) / size + z**2 / (4 * size**2)) ** 0.5 / (1 + z**2 / size)
    return min(max(centre - half, 0), value), max(min(centre + half, 1), value)
