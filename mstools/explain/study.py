"""From a study's rows to its peaks, ranked."""

from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Sparse
from mstools.core.bundle import Fitted
from mstools.core.frame import Frame
from mstools.core.record import record
from mstools.core.rows import Rows, is_bulky
from mstools.core.table import Text
from mstools.evaluation.metrics import ratio
from mstools.explain.contrasts import LOG_P, contrasts, untested
from mstools.explain.interface import Effort, Explainer, Subject
from mstools.explain.methods import STEPWISE, method_for
from mstools.explain.peaks import Peaks
from mstools.explain.routes import Route, Shares

FEWEST_ROWS = 32


@record
class Ranking:
    """Peaks, the most important first."""

    peaks: Array
    columns: Array  # the one that stands for each
    effects: Array  # outputs x peaks: the importance, negative if more speaks against the class
    figures: Array  # see contrasts.py

    def __getitem__(self, which: Array | slice) -> "Ranking":
        return Ranking(*(values[..., which] for values in vars(self).values()))

    def used(self) -> "Ranking":
        return self[np.flatnonzero(self.effects.any(axis=0))]


def is_on_disk(rows: Rows, count: int) -> bool:
    """Say whether a study of `count` such rows is too bulky to be held."""
    if not is_bulky(count, rows.width, 8 * count * rows.width):
        return False
    block = next(iter(rows.blocks()))
    size = block.values.nbytes * (1 + isinstance(block, Sparse)) * count // len(block)
    return is_bulky(count, rows.width, size)


def rows_within(values: int, width: int, most: int) -> int:
    return min(max(values // width, FEWEST_ROWS), most)


def evenly_spaced(labels: Text, count: int) -> Array:
    """Mark about so many evenly spaced rows, with a few of even the rarest class."""
    chosen = np.full(len(labels), len(labels) <= count)
    codes = np.flatnonzero(np.bincount(labels.codes + 1)) - 1
    for code in () if chosen.all() else codes.tolist():
        rows = np.flatnonzero(labels.codes == code)
        own = max(round(count * len(rows) / len(labels)), count // (4 * len(codes)), 1)
        chosen[rows[((np.arange(own) + 0.5) * len(rows) / own).astype(int)]] = True
    return chosen


def subject_of(model: Fitted, x: Array, effort: Effort) -> Subject:
    """Take the mean and the spread from these rows."""
    mean = x.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = x - mean
    variances = np.einsum("ij,ij->j", centred, centred, dtype=np.float64) / len(x)
    return Subject(model, mean, np.sqrt(variances).astype(np.float32), effort)


def shares_of(
    route: Route, subject: Subject, explainer: Explainer, x: Array, inputs: dict[int, Array]
) -> Shares:
    """`x` is as the model reads it. See Route.back."""
    shares = Shares(route.columns, explainer(x), x - subject.mean, subject.spread)
    return route.back(shares, inputs, slack_of(subject))


def of_whole_peaks(shares: Shares, peaks: Peaks, route: Route, effort: Effort) -> Shares:
    """Turn `pattern`'s regressions on each column into one on each peak's area.

    Added up, they would favour wide peaks, and count a peak's noisy foot as much as its top.
    """
    if effort.method != "pattern" or route.projections() or peaks.starts.all():
        return shares
    columns, far = shares.columns, shares.deviations
    used, areas = peaks.summed(columns, far)
    products = peaks.summed(columns, np.einsum("orc,rc->oc", shares.contributions, far))[1]
    slopes = ratio(products, np.einsum("rp,rp->p", areas, areas), 0)
    own = slopes[:, None, used.searchsorted(peaks.of_column[columns])]
    return replace(shares, contributions=own * far)


def slack_of(subject: Subject) -> float:
    """Return within how many spreads of the mean a contribution gives no steady slope."""
    return 0.5 if method_for(subject.model, subject.effort.method) in STEPWISE else 0


def effects_of(contributions: Array, deviations: Array) -> Array:
    """Return mean absolute contributions, with the sign of how they follow the intensity."""
    sizes = abs(contributions).mean(axis=1)
    against = np.einsum("orc,rc->oc", contributions, np.sign(deviations)) < 0
    return np.asarray(np.where(against, -sizes, sizes))


def figures_of(frame: Frame, peaks: Peaks, classes: list[str]) -> Array:
    return contrasts(replace(frame, rows=peaks.areas(frame.rows)), classes)


def central_columns(peaks: Peaks, columns: Array, weights: Array) -> Array:
    """Return each peak's weightiest column or, if it has none of `columns`, its middle."""
    first, last = peaks.bounds
    central: Array = (first + last) // 2
    own = peaks.of_column[columns]
    order = np.lexsort((-weights, own))
    best = order[np.flatnonzero(np.diff(own[order], prepend=-1))]
    central[own[best]] = columns[best]
    return central


def ranked(shares: Shares, peaks: Peaks, figures: Array | None) -> Ranking:
    """Peaks that the model does not use follow in the order of their p; empty ones are left out."""
    used, contributions = peaks.summed(shares.columns, shares.contributions)
    effects = np.zeros((len(contributions), len(peaks.bounds[0])), np.float32)
    effects[:, used] = effects_of(contributions, peaks.summed(shares.columns, shares.deviations)[1])
    weights = np.zeros(len(shares.columns))
    if len(used) < len(shares.columns):
        # Standardising makes a peak's foot count as much as its top, which is what names it.
        weights = np.einsum("rc,rc->c", abs(shares.contributions).sum(0), abs(shares.deviations))
    sizes = abs(effects).max(axis=0)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 0)]
    if figures is not None:
        least_p = np.where(sizes > 0, np.nan, np.fmin.reduce(figures[LOG_P], axis=0))
        order = np.append(order, np.argsort(least_p)[: np.count_nonzero(~np.isnan(least_p))])
    own = untested(len(effects), len(order)) if figures is None else figures[..., order]
    columns = central_columns(peaks, shares.columns, weights)
    return Ranking(order, columns[order], effects[:, order], own)
