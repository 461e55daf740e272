"""Finds peaks in spectra, and the peaks that many spectra share."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.rows import Rows
from mstools.steps.statistics import column_moments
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
    stretches, middles = starts[:, None] + np.arange(size), starts + (size - 1) / 2
    ordered = np.sort(values.take(stretches, axis=1))
    heights = values - _joined(ordered[..., size // 2], middles, width)
    ordered = np.sort(heights.take(stretches, axis=1))
    noise = ordered[..., size // 2] - ordered[..., int(0.16 * size)]
    return heights, _joined(noise, middles, width)


def _joined(levels: Array, middles: Array, width: int) -> Array:
    """Join each row's levels by lines, and hold the outer ones. np.interp is five times as slow."""
    lengths = np.diff([0, *np.ceil(middles[1:]).astype(int), width])
    slopes = np.diff(levels, append=levels[:, -1:]) / np.diff(middles, append=width)
    lines: Array = slopes.astype(np.float32).repeat(lengths, axis=1)
    lines *= np.maximum(np.arange(width) - middles.repeat(lengths), 0).astype(np.float32)
    lines += levels.repeat(lengths, axis=1)
    return lines


def peak_heights(values: Array, half: int, snr: float) -> Array:
    """Return the height of each clear peak that tops all within `half` points; zero elsewhere."""
    heights, noise = above_background(values)
    peaks = (values == running(np.maximum, values, half)) & (heights > snr * noise)
    peaks[:, 1:] &= values[:, 1:] > values[:, :-1]  # a flat top counts once
    peaks[:, :half] = peaks[:, -half:] = False
    return np.where(peaks, heights, 0)


def _width(row: Array, top: int, height: float) -> int:
    """Count the points around `top` that are above half of its height."""
    low = np.concatenate([[True], row <= row[top] - height / 2, [True]])
    return max(int(low[top + 1 :: -1].argmax() + low[top + 1 :].argmax()) - 1, 1)


def centres(values: Array, positions: Array, rows: Array, tops: Array, heights: Array) -> Array:
    """Return the centre of mass of each peak's top third, which is finer than the columns.

    No peak may lie at a row's end.
    """
    floors = values[rows, tops] - heights / 3
    points, masses, moments = np.zeros((3, len(tops)))
    for side, columns in ((1, tops), (-1, tops - 1)):
        # All peaks walk down this flank together, and each stops at its floor.
        peaks = np.arange(len(tops))
        while len(peaks):
            weights = values[rows[peaks], columns % len(positions)] - floors[peaks]
            going = (weights > 0) & (columns >= 0) & (columns < len(positions))
            peaks, columns, weights = peaks[going], columns[going], weights[going]
            points[peaks] += 1
            masses[peaks] += weights
            moments[peaks] += weights * positions[columns]
            columns = columns + side
    # With too few points for that, take the vertex of a parabola.
    left, middle, right = (values[rows, tops + side].astype(np.float64) for side in (-1, 0, 1))
    offsets = (right - left) / (2 * (2 * middle - left - right))
    vertices = np.interp(tops + offsets, np.arange(len(positions)), positions)
    places: Array = np.divide(moments, masses, out=vertices, where=points >= 4)
    return places


def usual_half_window(rows: Rows) -> int:
    """Return half the usual width, at half height, of the mean spectrum's tallest peaks."""
    mean = column_moments(rows)[:1] / rows.count
    left = peak_heights(mean, 1, CLEAR_SNR)[0]
    widths: list[int] = []
    while len(widths) < 25 and left[top := int(left.argmax())] > 0:
        widths.append(width := _width(mean[0], top, left[top]))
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
