"""DeLong's test of two AUCs on the same rows, with Obuchowski's variance for groups of rows.

DeLong, DeLong and Clarke-Pearson, Biometrics 44:837, 1988; Obuchowski, Biometrics 53:567, 1997.
"""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.record import record
from mstools.evaluation.predictions import Predictions


@record
class Influence:
    """An AUC, and by how much each group's positive and negative rows move it."""

    auc: float
    plain: Array  # 2 x groups
    scaled: Array  # the same, allowing for the number of groups on each side


def influence(rows: Predictions) -> Influence | None:
    """Average over classes and repeats. None unless each class has two groups to vary."""
    count = int(rows.groups.max()) + 1
    present = np.flatnonzero(np.bincount(rows.labels)).tolist()
    scales = {}
    for code in present:
        sides = [rows.groups[(rows.labels == code) == side] for side in (True, False)]
        holders = np.array([np.count_nonzero(np.bincount(side)) for side in sides])
        if holders.min() < 2:
            return None
        scales[code] = np.sqrt(holders / (holders - 1))[:, None]
    total, plain, scaled, repeats = 0.0, np.zeros((2, count)), np.zeros((2, count)), 0
    for repeat, scored in enumerate(rows.scored):
        labels, groups = rows.labels[scored], rows.groups[scored]
        if len(codes := np.flatnonzero(np.bincount(labels)).tolist()) < 2:
            continue
        repeats += 1
        # With two classes, either one against the other is the same curve.
        codes = codes[1:] if len(rows.classes) == 2 else codes
        for code in codes:
            ranks = rows.ranks(repeat, code)[scored]
            area, moves = _placements(labels == code, ranks, groups, count)
            total += area / len(codes)
            plain += moves / len(codes)
            scaled += moves * scales[code] / len(codes)
    return Influence(total / repeats, plain / repeats, scaled / repeats) if repeats else None


def _placements(is_positive: Array, ranks: Array, groups: Array, count: int) -> tuple[float, Array]:
    sides = [np.flatnonzero(own) for own in (is_positive, ~is_positive)]
    sides = [rows[np.argsort(ranks[rows])] for rows in sides]
    positives, negatives = (ranks[rows] for rows in sides)

    def share_below(others: Array, own: Array) -> Array:
        return (others.searchsorted(own) + others.searchsorted(own, "right")) / (2 * len(others))

    won, lost = share_below(negatives, positives), 1 - share_below(positives, negatives)
    area = float(won.mean())
    moves = zip(sides, (won - area, lost - area), strict=True)
    return area, np.array([np.bincount(groups[rows], own, count) / len(own) for rows, own in moves])


def variance_of_difference(first: Influence, second: Influence) -> float:
    (positives, negatives), scaled = first.plain - second.plain, first.scaled - second.scaled
    count = len(positives)
    return max(float((scaled**2).sum() + 2 * count / (count - 1) * positives @ negatives), 0)
