"""95% intervals from resampling whole groups."""

from collections.abc import Iterator

import numpy as np

from mstools.core.arrays import Array
from mstools.splitting.groups import Strata

RESAMPLES = 1000
_WEIGHTS_AT_ONCE = 1 << 22
_Z = 1.959963984540054


def resamples(strata: Strata, seed: int) -> Iterator[Array]:
    """Yield rows of group weights; the very first row is the sample itself.

    Groups are drawn within their class. Drawing one fewer and scaling up (Rao and Wu, JASA
    83:231, 1988) keeps the variance from shrinking when a class has few groups.
    """
    random, count = np.random.default_rng(seed), len(strata.counts)
    step = max(_WEIGHTS_AT_ONCE // count, 2)
    for start in range(0, RESAMPLES + 1, step):
        weights = np.ones((min(step, RESAMPLES + 1 - start), count))
        for members in (members for members in strata.members if len(members) > 1):
            size = len(members)
            drawn = random.integers(size, size=(len(weights), size - 1))
            drawn += size * np.arange(len(weights))[:, None]
            times = np.bincount(drawn.ravel(), minlength=len(weights) * size).reshape(-1, size)
            weights[:, members] = times * (size / (size - 1))
        if start == 0:
            weights[0] = 1
        yield weights


def effective_size(metric: str, sizes: Array, positive: int | None) -> float:
    """Return how many cases a metric rests on, given each class's count.

    A mean over classes is as uncertain as its small classes make it.
    """
    if metric == "accuracy":
        return float(sizes.sum())
    if metric == "sensitivity":
        return float(sizes[positive])
    if metric == "specificity":
        return float(sizes.sum() - sizes[positive])
    present = sizes[sizes > 0]
    return float(len(present) ** 2 / (1 / present).sum())


def interval(value: float, variance: float, groups: float, rows: float) -> tuple[float, float]:
    """Return Wilson's interval for the sample size that the resampled variance implies.

    Percentiles would give eight patients, all called right, the interval from 1 to 1. As in Korn
    and Graubard (Survey Methodology 24:193, 1998), that size is at most the number of rows.
    """
    size = groups
    if variance > 1e-12 and 0 < value < 1:
        size = min(value * (1 - value) / variance, rows)
    # The first term of Student's t, since the variance comes from few groups.
    z = _Z + (_Z**3 + _Z) / (4 * max(groups - 1, 1))
    centre = (value + z**2 / (2 * size)) / (1 + z**2 / size)
    half = z * (value * (1 - value) / size + z**2 / (4 * size**2)) ** 0.5 / (1 + z**2 / size)
    return min(max(centre - half, 0), value), max(min(centre + half, 1), value)
