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
        columns = (np.ones(len(own)), *values[slide.rows].T)
        sums = (
            slide.at_rows(_blurred(slide.raster(np.where(own, c, 0.0), 0), bell)) for c in columns
        )
        weights = next(sums)[own]
        for number, column in enumerate(sums):
            result[slide.rows[own], number] = column[own] / weights
    return result


def _blurred(image: Array, bell: Array) -> Array:
    """Importing SciPy's filter would take longer than this takes."""
    for _ in "yx":
        total = image.copy(order="K")
        for shift, weight in enumerate(bell[: len(image) - 1], 1):
            total[shift:] += weight * image[:-shift]
            total[:-shift] += weight * image[shift:]
        image = total.T
    return image
