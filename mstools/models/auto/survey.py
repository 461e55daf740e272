"""Tells profiles from tables, and measures what their views need."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import State
from mstools.models.auto.views import levelled, outline, pooled, root, unit_power

PROFILE, TABLE, SIGNED = "profile", "table", "signed"
# What is known of the columns: neighbours on an axis of m/z that is sampled finely, or on any of
# m/z, or on one of Raman shifts; or nothing.
CURVES, MASSES, SHIFTS, UNORDERED = "curves", "masses", "shifts", "unordered"
MOST_COLUMNS = 20_000
_FEWEST_POINTS = 200


def survey(x: Array, axis: str) -> tuple[str, State]:
    """Return the kind of some training rows, and the arrays for `viewed`."""
    sizes = abs(x[x != 0])
    level = np.array([np.median(sizes[:: len(sizes) // 100_000 + 1]) if len(sizes) else 1], "f4")
    x, state = levelled(x, level), {"level": level}
    if axis != UNORDERED and x.shape[1] >= _FEWEST_POINTS and (axis != MASSES or _is_smooth(x)):
        size = max(_peak_width(x) // 3, -(-x.shape[1] // MOST_COLUMNS))
        shape = outline(pooled(x, size)).mean(axis=0, keepdims=True)
        # Flight times drift, but a Raman band's place is chemistry. Noise shares no shape.
        if axis != SHIFTS and (shape**2).mean() > 0.05:
            state["reference"] = unit_power(shape)[0]
        return PROFILE, state | {"pool": np.array([size])}
    if x.shape[1] > MOST_COLUMNS:
        strongest = np.argsort(-np.sqrt(abs(x)).sum(axis=0), kind="stable")
        state["columns"] = np.sort(strongest[:MOST_COLUMNS])
    return SIGNED if (x < 0).sum() > 0.05 * len(sizes) else TABLE, state


def _is_smooth(x: Array) -> bool:
    x = root(x)
    x = unit_power(x - x.mean(axis=1, keepdims=True))
    return bool(np.median((x[:, 1:] * x[:, :-1]).mean(axis=1)) > 0.9)


def _peak_width(x: Array) -> int:
    """Return the first lag at which the mean spectrum's curvature, per lag, is greatest."""
    mean = unit_power(x - x.mean(axis=1, keepdims=True)).mean(axis=0)
    lags = np.unique(np.round(2 ** np.arange(0, np.log2(len(mean) / 50), 0.25)).astype(int))
    bends = np.array(
        [((2 * mean[h:-h] - mean[2 * h :] - mean[: -2 * h]) ** 2).sum() / h for h in lags]
    )
    tops = lags[1:-1][(bends[1:-1] > bends[:-2]) & (bends[1:-1] >= bends[2:])]
    return int(tops[0]) if len(tops) else 1
