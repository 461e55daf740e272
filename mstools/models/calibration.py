"""Temperature scaling, which makes probabilities honest and changes no call."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Calibration
from mstools.models.interface import softmax

# For models that give a class no chance at all, as a forest may.
_FLOORS = (1e-30, 1e-6, 1e-3, 1e-2, 1e-1)
_NO_FLOOR = 1e-300
_POWERS = 1e-4, 1e2
_MOST_ROWS = 20_000


def calibrated(values: Array, calibration: Calibration | None) -> Array:
    if calibration is None:
        return values
    return softmax(calibration.power * np.log(values + calibration.floor))


def fit_calibration(values: Array, labels: Array, groups: Array, balanced: bool) -> Calibration:
    """Minimise the log loss of held-out probabilities. `balanced` weighs the classes alike."""
    count, classes = len(np.unique(groups)), values.shape[1]
    weights = 1 / np.bincount(labels)[labels] if balanced else np.ones(len(labels))
    if len(values) > _MOST_ROWS:
        drawn = np.random.default_rng(0).choice(len(values), _MOST_ROWS, p=weights / weights.sum())
        values, labels, weights = values[drawn], labels[drawn], np.ones(_MOST_ROWS)
    fits = []
    for floor in [_NO_FLOOR] if values.all() else _FLOORS:
        logs = np.log(values + floor)
        power = best_power(logs, labels, weights, count)
        scaled = np.log(np.maximum(softmax(power * logs), _NO_FLOOR))
        losses = -(_targets(labels, classes, count) * scaled).sum(axis=1)
        fits.append((weights @ losses, power, floor))
    _, power, floor = min(fits)
    return Calibration(power, floor, count)


def unchanged(groups: int) -> Calibration:
    """For a model that has calibrated itself on so many groups."""
    return Calibration(1.0, _NO_FLOOR, groups)


def best_power(scores: Array, labels: Array, weights: Array, groups: int) -> float:
    """Return the factor that makes scores log odds. The loss is convex in it: bisect its slope."""
    (low, high), targets = _POWERS, _targets(labels, scores.shape[1], groups)
    for _ in range(24):
        power = (low * high) ** 0.5
        slope = weights @ ((softmax(power * scores) - targets) * scores).sum(axis=1)
        low, high = (low, power) if slope > 0 else (power, high)
    return float(power)


def _targets(labels: Array, classes: int, groups: int) -> Array:
    """Platt's: however well some groups were called, the next one may be missed."""
    targets = np.full((len(labels), classes), 1 / (groups + 2) / (classes - 1))
    targets[np.arange(len(labels)), labels] = (groups + 1) / (groups + 2)
    return targets
