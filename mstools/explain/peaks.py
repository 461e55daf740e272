"""Which neighbouring columns are one peak. Neither the model nor class differences decide."""

from functools import cached_property

import numpy as np

from mstools.core.arrays import Array
from mstools.core.frame import Frame
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.evaluation.metrics import ratio
from mstools.steps.detection import usual_half_window
from mstools.steps.merging import merge
from mstools.steps.windows import running

# In bins as fine as this, neighbours are one ion even where it falls now in one, now in the other.
_FINE = 0.25
_FEWEST_ROWS, _PAIRS = 6, 1000
# A tail falls by this share of its peak's height, and bulges by at most this share of its depth.
_LEAST_FALL, _MOST_BULGE = 0.03, 0.1


@record
class Peaks:
    """Runs of columns that cover them all."""

    starts: Array  # marks each run's first column

    @cached_property
    def of_column(self) -> Array:
        return np.asarray(self.starts.cumsum() - 1)

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """Return each peak's first and last column."""
        first = np.flatnonzero(self.starts)
        return first, np.append(first[1:], len(self.starts)) - 1

    def areas(self, rows: Rows) -> Rows:
        if self.starts.all():
            return rows
        state = {"into": self.of_column, "positions": self.bounds[0]}
        return rows.map(lambda block: merge(block, state), len(state["positions"]))

    def summed(self, columns: Array, values: Array) -> tuple[Array, Array]:
        """Return the peaks that some ascending columns lie in, and the sums along the last axis."""
        peaks, starts = np.unique(self.of_column[columns], return_index=True)
        return peaks, values if len(peaks) == len(columns) else np.add.reduceat(values, starts, -1)


def peaks_of(frame: Frame, real: bool = True) -> Peaks:
    """Join columns from valley to valley of the mean spectrum, if they are points of a curve.

    The columns of a table are not, however evenly they are spaced. Rows that are not `real` say
    nothing of how columns vary together.
    """
    gaps, starts = np.diff(frame.positions), np.ones(frame.rows.width, bool)
    if frame.gaps or len(gaps) < 8 or not np.isfinite(gaps).all():
        return Peaks(starts)
    even = (gaps > 0) & (gaps < 2.2 * running(np.minimum, abs(gaps)[None], 1)[0])
    if even.mean() < 0.9:
        return Peaks(starts)
    x = frame.rows.array()
    mean, fine = x.mean(axis=0).astype(float), (spacing := np.median(gaps)) <= _FINE
    joinable = even & (mean[1:] != 0) & (mean[:-1] != 0)
    pairs, alone = np.flatnonzero(joinable), not real or len(x) < _FEWEST_ROWS
    pairs = pairs[:: len(pairs) // _PAIRS + 1]
    if _is_smooth(mean, pairs) and (fine or alone or _vary_together(x, frame.labels.codes, pairs)):
        half = usual_half_window(Rows.of(mean[None]))
        # In bins of one mass unit, neighbours go together as isotopes do, but are other ions.
        if half > 1 or not _FINE < spacing < 1.1:
            starts[1:] = ~joinable | _without_tails(mean, _valleys(mean, half))
    elif fine:
        padded = np.pad(mean, 1)
        split = np.minimum(mean[1:], mean[:-1]) > 10 * np.maximum(padded[:-3], padded[3:]).clip(0)
        starts[1:] = ~(joinable & split)
    return Peaks(starts)


def _correlations(one: Array, other: Array) -> Array:
    one, other = one - one.mean(axis=0), other - other.mean(axis=0)
    return ratio(
        (one * other).sum(axis=0), np.sqrt((one**2).sum(axis=0) * (other**2).sum(axis=0)), 0
    )


def _is_smooth(mean: Array, pairs: Array) -> bool:
    """Say whether neighbours are alike in rank, by more than chance allows."""
    if len(pairs) < 8:
        return False
    ranks = np.sort(mean[pairs]).searchsorted([mean[pairs], mean[pairs + 1]]).astype(float)
    return bool(_correlations(*ranks) > max(0.4, 4 / np.sqrt(len(pairs) + 16)))


def _vary_together(x: Array, labels: Array, pairs: Array) -> bool:
    """Say whether, within classes, most neighbours are far more alike than distant columns."""
    values = x[:, [pairs, pairs + 1, np.roll(pairs, len(pairs) // 3)]].astype(float)
    for code in set(labels.tolist()):
        values[labels == code] -= values[labels == code].mean(axis=0)
    near, far = (np.median(_correlations(values[:, 0], values[:, n])) for n in (1, 2))
    return bool(1 - near < 0.6 * (1 - max(far, 0)))


def blurred(values: Array, half: int) -> Array:
    sums = np.pad(values, (half + 1, half), "edge").cumsum()
    return np.asarray((sums[2 * half + 1 :] - sums[: -2 * half - 1]) / (2 * half + 1))


def _valleys(mean: Array, half: int) -> Array:
    """Mark the gaps between columns at which one peak ends and the next begins."""
    # Less its surroundings, a shoulder or a peak on a slope has a top of its own.
    relief = blurred(mean, half // 2) - blurred(mean, 4 * half)
    tops = np.flatnonzero(relief == running(np.maximum, relief[None], half)[0])
    between = tops.searchsorted(np.arange(len(mean)), "right")
    order = np.lexsort((relief, between))
    lowest = order[np.flatnonzero(np.diff(between[order])) + 1][:-1].clip(1, len(mean) - 2)
    cuts = np.zeros(len(mean) - 1, bool)
    # The lowest column goes with the higher of its neighbours.
    cuts[lowest - (mean[lowest + 1] > mean[lowest - 1])] = True
    return cuts


def _without_tails(mean: Array, cuts: Array) -> Array:
    """Join to a peak the hollow beside it, as far as its bottom. A shoulder stays apart."""
    runs = Peaks(np.append(True, cuts))
    first, last = runs.bounds
    chords = np.interp(np.arange(len(mean)), ends := np.union1d(first, last), mean[ends])
    tops, bulges = np.maximum.reduceat([mean, mean - chords], first, axis=1)
    bottoms = np.lexsort((mean, runs.of_column))[first]
    floors = mean[bottoms]
    hollow = bulges <= _MOST_BULGE * (tops - floors)

    def falls_from(step: int, edges: Array) -> Array:
        peaks = np.pad(tops, 1, constant_values=-np.inf)[1 + step :][: len(tops)]
        steep = mean[edges] - floors > _LEAST_FALL * (peaks - floors)
        return np.asarray(hollow & steep & (peaks > mean[edges]))

    left, right = falls_from(-1, first), falls_from(1, last)
    kept = cuts.copy()
    kept[first[left] - 1] = kept[last[right]] = False
    kept[bottoms[left & right]] = True
    return kept
