"""Averages values over a pixel's neighbours on its own slide."""

import numpy as np

from mstools.core.arrays import Array
from mstools.imaging.slides import Slide

_REACH = 3  # standard deviations


def smoothed(values: Array, slides: list[Slide], used: Array, sigma: float) -> Array:
    """Take Gaussian means of each column. Rows that are not `used` neither count nor change."""
    from scipy.ndimage import gaussian_filter

    result = values.copy()
    for slide in slides:
        own = used[slide.rows]

        def blurred(column: Array, slide: Slide = slide, own: Array = own) -> Array:
            image = slide.raster(np.where(own, column, 0.0), 0)
            return slide.at_rows(gaussian_filter(image, sigma, mode="constant", truncate=_REACH))[
                own
            ]

        weights = blurred(np.ones(len(own)))
        for number, column in enumerate(values[slide.rows].T):
            result[slide.rows[own], number] = blurred(column) / weights
    return result
