"""Metrics of weighted groups. Each row of `weights` is one resample and gives one value."""

import numpy as np

from mstools.core.arrays import Array


def confusions(labels: Array, calls: Array, groups: Array, weights: Array, classes: int) -> Array:
    """Return resamples x true class x predicted class."""
    cells, places = np.unique(labels * classes + calls, return_inverse=True)
    counts = np.zeros((weights.shape[1], len(cells)))
    np.add.at(counts, (groups, places), 1)
    result = np.zeros((len(weights), classes * classes))
    result[:, cells] = weights @ counts
    return result.reshape(-1, classes, classes)


def _ratio(top: Array, bottom: Array, otherwise: float) -> Array:
    ratio: Array = np.divide(
        top, bottom, out=np.full(top.shape, float(otherwise)), where=bottom > 0
    )
    return ratio


def from_confusions(counts: Array, positive: int | None) -> dict[str, Array]:
    """Macro means run over the classes that rows truly have; one never called has precision 0."""
    right = np.diagonal(counts, axis1=1, axis2=2)
    true, called = counts.sum(axis=2), counts.sum(axis=1)

    def macro(values: Array) -> Array:
        return _ratio((values * (true > 0)).sum(axis=1), (true > 0).sum(axis=1), np.nan)

    recall = macro(_ratio(right, true, 0))
    metrics = {
        "balanced_accuracy": recall,
        "accuracy": right.sum(axis=1) / true.sum(axis=1),
        "precision": macro(_ratio(right, called, 0)),
        "recall": recall,
        "f1": macro(_ratio(2 * right, true + called, 0)),
    }
    if positive is not None:
        negatives = true.sum(axis=1) - true[:, positive]
        false_alarms = called[:, positive] - right[:, positive]
        metrics["sensitivity"] = _ratio(right[:, positive], true[:, positive], np.nan)
        metrics["specificity"] = 1 - _ratio(false_alarms, negatives, np.nan)
    return metrics


def auc(is_positive: Array, scores: Array, groups: Array, weights: Array) -> Array:
    """Return the chance that a positive outranks a negative, with ties counting half."""
    order = np.argsort(scores[~is_positive])
    negatives, negative_groups = scores[~is_positive][order], groups[~is_positive][order]
    below = np.searchsorted(negatives, scores[is_positive], "left")
    up_to = np.searchsorted(negatives, scores[is_positive], "right")
    positive_groups, count = groups[is_positive], weights.shape[1]

    def wins(group_weights: Array) -> Array:
        """Sum, for each group's positives, the weight of the negatives that they beat."""
        ahead = np.zeros(len(negatives) + 1)
        np.cumsum(group_weights.take(negative_groups), out=ahead[1:])
        return np.bincount(positive_groups, ahead.take(below) + ahead.take(up_to), count) / 2

    if count < len(weights):
        # Wins are linear in the weights, so one pass per group serves every resample.
        won = weights @ np.array([wins(unit) for unit in np.eye(count)])
        total = np.einsum("ij,ij->i", won, weights)
    else:
        total = np.array([wins(row) @ row for row in weights])
    sizes = [
        weights @ np.bincount(own, minlength=count) for own in (positive_groups, negative_groups)
    ]
    return _ratio(total, sizes[0] * sizes[1], np.nan)


def macro_auc(labels: Array, probabilities: Array, groups: Array, weights: Array) -> Array:
    """Average each present class against the rest."""
    present = np.flatnonzero(np.bincount(labels)).tolist()
    if probabilities.shape[1] == 2:
        # The difference keeps apart answers whose larger probability has rounded to 1.
        with np.errstate(divide="ignore"):
            odds = np.log(probabilities[:, 1]) - np.log(probabilities[:, 0])
        return auc(labels == 1, odds, groups, weights)
    areas = np.array(
        [auc(labels == code, probabilities[:, code], groups, weights) for code in present]
    )
    return _ratio(np.nansum(areas, axis=0), (~np.isnan(areas)).sum(axis=0), np.nan)
