"""Metrics of weighted groups. Each row of `weights` is one resample and gives one value."""

import math

import numpy as np

from mstools.core.arrays import Array
from mstools.evaluation.predictions import CALLS, PROBABILITIES, Predictions

ALL = -1  # in place of a class: the figure for all of them
Figures = dict[tuple[int, str], Array]  # by class and metric
OF_POSITIVE = ("sensitivity", "specificity", "ppv", "npv", "pr_auc")
# Resamples see a class's scores, and the others', in at most this many steps each.
_STEPS = 64


def measured(
    rows: Predictions, groups: Array, weights: Array, positive: int | None, curves: bool = True
) -> Figures:
    """Pool each repeat's predictions, then average the repeats. `weights[0]` must be all ones."""
    totals = counts = np.zeros(())
    for repeat in np.flatnonzero(rows.scored.any(axis=1)).tolist():
        figures = _repeat(rows, repeat, groups, weights, positive, curves)
        values = np.reshape([*figures.values()], (-1, len(weights)))
        known = ~np.isnan(values)
        totals, counts = totals + np.where(known, values, 0), counts + known
    means = zip(figures, ratio(totals, counts), strict=True)
    return {key: values for key, values in means if not np.isnan(values[0])}


def observed(rows: Predictions, positive: int | None) -> dict[str, float]:
    """Return the figures for all classes together, with nothing resampled."""
    figures = measured(rows, np.zeros(len(rows.labels), int), np.ones((1, 1)), positive)
    return {name: float(values[0]) for (code, name), values in figures.items() if code == ALL}


def confusion_counts(rows: Predictions) -> Array:
    """Return true class x called class, as the mean over the repeats. Blanks were not called."""
    count, called = len(rows.classes), rows.scored
    if rows.blank is not None:
        called = called & ~rows.blank
    cells = np.bincount((rows.labels * count + rows.calls)[called], minlength=count**2)
    return cells.reshape(count, count) / len(rows.calls)


@np.errstate(all="ignore")
def ratio(top: Array, bottom: Array, otherwise: float = np.nan) -> Array:
    """Divide where `bottom` is positive."""
    return np.where(bottom > 0, top / bottom, otherwise)


def _tally(groups: Array, codes: Array, count: int, weights: Array) -> Array:
    """Return resamples x codes: the weight of the rows that have each code."""
    cells = np.bincount(groups * count + codes, minlength=weights.shape[1] * count)
    tally: Array = weights @ cells.reshape(-1, count).astype(float)
    return tally


def _mean(values: Array, among: Array) -> Array:
    return ratio(np.where(among, values, 0).sum(axis=1), among.sum(axis=1))


def _repeat(
    rows: Predictions,
    repeat: int,
    groups: Array,
    weights: Array,
    positive: int | None,
    curves: bool,
) -> Figures:
    scored = slice(None) if rows.scored[repeat].all() else rows.scored[repeat]
    labels, calls, groups = rows.labels[scored], rows.calls[repeat, scored], groups[scored]
    count = len(rows.classes)
    true = _tally(groups, labels, count, weights)
    overall: dict[str, Array] = {}
    each: dict[str, Array] = {}
    if rows.called:
        right = _tally(groups[hit := labels == calls], labels[hit], count, weights)
        overall, each = _of_calls(true, _tally(groups, calls, count, weights), right)
    if curves and rows.kind != CALLS:
        areas = np.full((2, len(weights), count), np.nan)
        for code in np.flatnonzero((true[0] > 0) & (true[0] < len(labels))).tolist():
            ranks = rows.ranks(repeat, code)[scored]
            areas[..., code] = _areas(labels == code, ranks, groups, weights)
        for name, values in zip(("auc", "pr_auc"), areas, strict=True):
            each[name], overall[name] = values, _mean(values, ~np.isnan(values))
    if rows.kind == PROBABILITIES:
        answers = rows.values[repeat, scored].T
        squares = sum(np.square(own - (labels == code)) for code, own in enumerate(answers))
        total = weights @ np.bincount(groups, squares, weights.shape[1])
        overall["brier"] = ratio(total, true.sum(axis=1)) / (2 if count == 2 else 1)
    if positive is not None:
        overall |= {name: own[:, positive] for name, own in each.items() if name in OF_POSITIVE}
    figures = {(ALL, name): values for name, values in overall.items()}
    for code in range(count):
        figures |= {(code, name): values[:, code] for name, values in each.items()}
    return figures


def _of_calls(
    true: Array, called: Array, right: Array
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Means run over the classes that rows truly have; one never called has precision 0."""
    total, present = true.sum(axis=1), true > 0
    spared = total[:, None] - true - called + right
    each = {
        "sensitivity": ratio(right, true),
        "specificity": ratio(spared, _others(true)),
        "ppv": ratio(right, called),
        "npv": ratio(spared, _others(called)),
        "f1": ratio(2 * right, true + called),
    }
    recall = _mean(each["sensitivity"], present)
    covariance = right.sum(axis=1) * total - (true * called).sum(axis=1)
    spreads = [(counts * _others(counts)).sum(axis=1) for counts in (true, called)]
    mcc = ratio(covariance, np.sqrt(spreads[0] * spreads[1]), 0)
    overall = {
        "balanced_accuracy": recall,
        "accuracy": ratio(right.sum(axis=1), total),
        "precision": _mean(ratio(right, called, 0), present),
        "recall": recall,
        "f1": _mean(each["f1"], present),
        "mcc": np.where(spreads[0] > 0, mcc, np.nan),
    }
    return overall, each


def _others(counts: Array) -> Array:
    others: Array = counts.sum(axis=1, keepdims=True) - counts
    return others


def _areas(is_positive: Array, ranks: Array, groups: Array, weights: Array) -> Array:
    """Return the areas under the ROC and precision-recall curves, for each resample.

    The sample's own are exact. Resamples only show the spread, for which coarse curves will do:
    they then cost the same for a million pixels as for a hundred.
    """
    positives, negatives = np.sort(ranks[is_positive]), np.sort(ranks[~is_positive])
    beaten, reached = (negatives.searchsorted(positives, side) for side in ("left", "right"))
    found = len(positives) - positives.searchsorted(positives)
    roc = (beaten + reached).mean() / (2 * len(negatives))
    exact = np.array([[roc], [np.mean(found / (found + len(negatives) - beaten))]])
    if len(weights) == 1:
        return exact
    picks = [side[:: math.ceil(len(side) / _STEPS)] for side in (positives, negatives)]
    edges = np.unique(np.concatenate(picks))
    steps = edges.searchsorted(ranks, "right") - 1 + len(edges) * is_positive
    coarse = _under_curves(*np.hsplit(_tally(groups, steps, 2 * len(edges), weights)[:, ::-1], 2))
    shifted: Array = coarse - coarse[:, :1] + exact
    return shifted


def _under_curves(positives: Array, negatives: Array) -> Array:
    """Take the weights at each score, from the highest down. Ties count half in the ROC's area."""
    found, alarms = positives.cumsum(axis=1), negatives.cumsum(axis=1)
    wins = np.einsum("ij,ij->i", negatives, found - positives / 2)
    precisions = np.einsum("ij,ij->i", positives, ratio(found, found + alarms, 0))
    both = found[:, -1] * alarms[:, -1]
    return np.array([ratio(wins, both), ratio(precisions, found[:, -1] * (both > 0))])
