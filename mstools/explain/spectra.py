"""What the peaks add to the answer for each spectrum."""

import math

import numpy as np

from mstools.core.arrays import Array
from mstools.core.table import Table, Text, join, take
from mstools.evaluation.metrics import ratio
from mstools.explain.cases import Batch, Case
from mstools.explain.routes import Shares
from mstools.explain.stored import steadiness_columns
from mstools.explain.study import central_columns

_ROW_COLUMNS = ("file", "spectrum", "group", "label", "x", "y")
_ROWS_AT_ONCE = {"surrogate": 1, "gradients": 4, "lime": 64, "treeshap": 128}


def _by_peak(case: Case, shares: Shares) -> tuple[Array, Array, Array]:
    """Return the peaks that the model reads, their contributions, and their standard scores."""
    peaks = case.layout.peaks
    used, contributions = peaks.summed(shares.columns, shares.contributions)
    _, deviations = peaks.summed(shares.columns, shares.deviations)
    _, spreads = peaks.summed(shares.columns, shares.spreads)
    return used, contributions, ratio(deviations, spreads, 0)


def _row_columns(batch: Batch, predictions: Text) -> Table:
    named = {key: batch.obs[key] for key in _ROW_COLUMNS if key in batch.obs}
    return named | {"prediction": predictions}


def contributions_in(case: Case, top: int | None, most: int | None) -> Table:
    """Return a line for each of the study's markers and each spectrum of its sample."""
    ranking, batch, shares = case.studied(most)
    ranking, layout = ranking.used()[:top], case.layout
    used, contributions, z = _by_peak(case, shares)
    markers, rows = np.divmod(np.arange(len(ranking.peaks) * len(z)), len(z))
    places = used.searchsorted(ranking.peaks)[markers]
    own = contributions[layout.outputs(ranking)[markers], rows, places]
    return (
        take(_row_columns(batch, case.predictions(batch)), rows)
        | take(layout.heading(ranking), markers)
        | {
            "contribution": -own if layout.mirrored else own,
            "intensity": batch.areas[rows, used[places]],
            "z": z[rows, places],
            "method": Text.repeat(case.method, len(rows)),
        }
    )


def rankings_in(case: Case, top: int | None) -> Table:
    """Rank each spectrum's peaks by what they add to its predicted class, or the positive one."""
    size, count = case.rows_at_once(_ROWS_AT_ONCE.get(case.method, 4096)), case.frame.rows.count
    explainer, steadiness = case.explainer(None), _steadiness(case)
    batches = case.batches(np.ones(count, bool), size)
    tables = (_ranked(case, own, case.shares(explainer, own), top, steadiness) for own in batches)
    return join([*case.effort.workers.progress(tables, math.ceil(count / size), "explaining")])


def _steadiness(case: Case) -> Table:
    """Return, for all peaks, that of the study's marker."""
    known = np.full((2, int(case.layout.peaks.starts.sum())), np.nan)
    if stored := case.stored:
        table = case.layout.steadiness(stored.ranking, stored)
        found = np.array([table["in_folds"], table["stability"]])
        known[~np.isnan(found).all(axis=1)] = 0
        known[:, stored.ranking.peaks] = found
    return steadiness_columns(*known)


def _ranked(case: Case, batch: Batch, shares: Shares, top: int | None, steadiness: Table) -> Table:
    layout, predictions = case.layout, case.predictions(batch)
    used, contributions, z = _by_peak(case, shares)
    meant = Text.repeat(case.positive, len(z)) if case.positive else predictions
    classes = meant.coded_by(case.classes)
    if len(contributions) == 1:
        own = contributions[0] * (2 * classes[:, None] - 1).astype(np.float32)
    else:
        own = contributions[classes, np.arange(len(z))]
    count = min(top or len(used), len(used))
    best = np.sort(np.argpartition(-abs(own), count - 1, axis=1)[:, :count])
    order = np.argsort(-abs(np.take_along_axis(own, best, 1)), axis=1, kind="stable")
    rows, ranks = np.divmod(np.arange(best.size), count)
    places = np.take_along_axis(best, order, 1).ravel()
    columns = central_columns(layout.peaks, shares.columns, shares.spreads)
    if case.stored:
        columns[case.stored.ranking.peaks] = case.stored.ranking.columns
    own, z, peaks = own[rows, places], z[rows, places], used[places]
    return (
        take(_row_columns(batch, predictions), rows)
        | layout.described(ranks + 1, columns[peaks], np.where(z < 0, -own, own), classes[rows])
        | {"contribution": own + 0, "intensity": batch.areas[rows, peaks], "z": z}
        | take(steadiness, peaks)
        | {"method": Text.repeat(case.method, len(rows))}
    )
