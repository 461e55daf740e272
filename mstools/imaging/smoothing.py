"""Averages values over a pixel's neighbours on its own slide."""

import numpy as np

from mstools.core.arrays import Array
from mstools.imaging.slides import Slide

_REACH = 3  # standard deviations


def smoothed(values: Array, slides: list[Slide], used: Array, sigma: float) -> Array:
    """Take Gaussian means of each column. Rows that are not `used` neither count nor change."""
    result, reach = values.copy(), int(_REACH * sigma + 0.5)
    bell = np.exp(-0.5 * (np.arange(1, reach + 1) / sigma) ** 2)
    for slide in slides:
        own = used[slide.rows]
        weights = _blurred(slide, own.astype(float), bell)[own]
        for number, column in enumerate(values[slide.rows].T):
            sums = _blurred(slide, np.where(own, column, 0), bell)
            result[slide.rows[own], number] = sums[own] / weights
    return result


def _blurred(slide: Slide, values: Array, bell: Array) -> Array:
    """Importing SciPy's filter would take longer than this takes."""
    image = slide.raster(values, 0)
    for _ in "yx":
        total = image.copy(order="K")
        for shift, weight in enumerate(bell[: len(image) - 1], 1):
            total[shift:] += weight * image[:-shift]
            total[:-shift] += weight * image[shift:]
        image = total.T
    return slide.at_rows(image)
