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
    # Platt's targets: however well some groups were called, the next one may be missed.
    targets = np.full(values.shape, 1 / (count + 2) / (classes - 1))
    targets[np.arange(len(labels)), labels] = (count + 1) / (count + 2)
    fits = []
    for floor in [_NO_FLOOR] if values.all() else _FLOORS:
        logs = np.log(values + floor)
        power = _best_power(logs, targets, weights)
        scaled = np.log(np.maximum(softmax(power * logs), _NO_FLOOR))
        fits.append((-weights @ (targets * scaled).sum(axis=1), power, floor))
    _, power, floor = min(fits)
    return Calibration(power, floor, count)


def _best_power(logs: Array, targets: Array, weights: Array) -> float:
    """The loss is convex in the power, so bisect its slope."""
    low, high = _POWERS
    for _ in range(24):
        power = (low * high) ** 0.5
        slope = weights @ ((softmax(power * logs) - targets) * logs).sum(axis=1)
        low, high = (low, power) if slope > 0 else (power, high)
    return float(power)
