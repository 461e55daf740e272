"""Finds peaks in spectra, and the peaks that many spectra share."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.rows import Rows
from mstools.steps.windows import running

# The background is judged in about this many stretches, each of at least so many points.
STRETCHES, STRETCH_POINTS = 40, 200
# Noise alone hardly ever reaches this, and a peak that is fit to calibrate by does.
CLEAR_SNR = 4.5


def above_background(values: Array) -> tuple[Array, Array]:
    """Return each point's height above the local median, and the local noise.

    Peaks only rise, so the noise is the distance from the median down to the 16th percentile.
    """
    width = values.shape[1]
    count = min(max(width // STRETCH_POINTS, 1), STRETCHES)
    size = width // count
    starts = np.linspace(0, width - size, count).astype(int)
    stretches, centres = starts[:, None] + np.arange(size), starts + (size - 1) / 2

    def joined(levels: Array) -> Array:
        return np.array([np.interp(np.arange(width), centres, row) for row in levels], np.float32)

    heights = values - joined(np.sort(values[:, stretches])[..., size // 2])
    ordered = np.sort(heights[:, stretches])
    return heights, joined(ordered[..., size // 2] - ordered[..., int(0.16 * size)])


def peak_heights(values: Array, half: int, snr: float) -> Array:
    """Return the height of each clear peak that tops all within `half` points; zero elsewhere."""
    heights, noise = above_background(values)
    peaks = (values == running(np.maximum, values, half)) & (heights > snr * noise)
    peaks[:, 1:] &= values[:, 1:] > values[:, :-1]  # a flat top counts once
    peaks[:, :half] = peaks[:, -half:] = False
    return np.where(peaks, heights, 0)


def upper_half(row: Array, top: int, height: float) -> slice:
    """Return the points around `top` that are above half of its height."""
    low = row <= row[top] - height / 2
    before, after = low[top::-1], low[top:]
    start = top + 1 - int(before.argmax()) if before.any() else 0
    return slice(start, top + int(after.argmax()) if after.any() else len(row))


def centre(row: Array, positions: Array, top: int, height: float) -> float:
    """Return the centre of mass of a peak's top third, which is finer than the columns."""
    tip = upper_half(row, top, height * 2 / 3)
    if tip.stop - tip.start < 4 and 0 < top < len(row) - 1:
        # Too few points for that; take the vertex of a parabola.
        left, middle, right = row[top - 1 : top + 2].tolist()
        offset = (right - left) / (2 * (2 * middle - left - right) or 1)
        return float(np.interp(offset, [-1, 0, 1], positions[top - 1 : top + 2]))
    weights = row[tip].astype(np.float64) - row[top] + height / 3
    return float(weights @ positions[tip] / weights.sum())


def usual_half_window(rows: Rows) -> int:
    """Return half the usual width, at half height, of the mean spectrum's tallest peaks."""
    mean = rows.moments(np.zeros(rows.count, int), 1)[:1] / rows.count
    left = peak_heights(mean, 1, CLEAR_SNR)[0]
    widths: list[int] = []
    while len(widths) < 25 and left[top := int(left.argmax())] > 0:
        peak = upper_half(mean[0], top, left[top])
        widths.append(width := max(peak.stop - peak.start, 1))
        left[max(top - width, 0) : top + width + 1] = 0
    return max(int(np.median(widths)) // 2, 1) if widths else 1


def clusters(counts: Array, starts: Array, stops: Array, least: float) -> list[slice]:
    """Return, in order, the runs of columns that hold `least` peaks or more, densest first served.

    `counts` are the peaks in each column, and the other arrays each column's neighbourhood.
    """

    def nearby(values: Array) -> Array:
        sums = np.concatenate([[0], np.cumsum(values)])
        near: Array = sums[stops] - sums[starts]
        return near

    totals = nearby(counts)
    candidates = np.flatnonzero((counts > 0) & (totals >= least))
    # Summing twice weighs close peaks more, so a cluster is entered at its middle.
    candidates = candidates[np.argsort(-nearby(totals)[candidates], kind="stable")]
    free, found = np.ones(len(counts), bool), []
    for column in candidates.tolist():
        if free[column]:
            own = starts[column] + np.flatnonzero(free[starts[column] : stops[column]])
            if counts[own].sum() >= least:
                found.append(slice(int(own[0]), int(own[-1]) + 1))
                free[found[-1]] = False
    return sorted(found, key=lambda run: run.start)
