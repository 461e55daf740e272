"""How far a spectrum's axis lies from the training spectra's, by their clearest peaks."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Landmarks
from mstools.core.rows import Rows
from mstools.steps.statistics import column_medians

_STRETCHES, _PEAKS, _REACH = 24, 12, 3


def windows_in(mean: Array) -> Array | None:
    """Return the columns around the clearest peaks of a mean spectrum, a row for each."""
    halves = [half for half in 2 ** np.arange(8) if half * 8 * _STRETCHES <= len(mean)]
    if not halves:
        return None
    heights = [
        np.pad(mean[h:-h] - np.maximum(mean[: -2 * h], mean[2 * h :]), h).clip(0) for h in halves
    ]
    tops = [sum(part.max() for part in np.array_split(own, _STRETCHES)) for own in heights]
    # The narrowest span that takes in most of the peaks' height.
    best = int(np.argmax(np.array(tops) >= 0.6 * max(tops)))
    reach, height = _REACH * int(halves[best]), heights[best]
    stretches = np.array_split(np.arange(reach, len(mean) - reach), _STRETCHES)
    apexes = np.array([own[height[own].argmax()] for own in stretches])
    apexes = apexes[np.argsort(-height[apexes], kind="stable")[:_PEAKS]]
    apexes = np.sort(apexes[height[apexes] > 0])
    return apexes[:, None] + np.arange(-reach, reach + 1) if len(apexes) else None


def apexes_of(rows: Rows, windows: Array, positions: Array) -> Array:
    """Return the centre of the upper half of the peak in each window; NaN where there is none."""
    columns, places = np.unique(windows, return_inverse=True)
    slope, found = np.linspace(0, 1, windows.shape[1]), []
    for block in rows.columns(columns).densified().blocks():
        values = block.values[:, places.reshape(windows.shape)]
        values = values - values[..., :1] * (1 - slope) - values[..., -1:] * slope
        tops = (values - values.max(axis=2, keepdims=True) / 2).clip(0)
        with np.errstate(invalid="ignore"):
            found.append((tops * positions[windows]).sum(axis=2) / tops.sum(axis=2))
    return np.concatenate(found)


def shifts_of(apexes: Array, landmarks: Landmarks) -> Array:
    offsets = apexes - landmarks.apexes
    return column_medians((offsets * (1e6 / landmarks.apexes) if landmarks.ppm else offsets).T)
