"""Windows along a spectrum: sliding ones, and those around a position."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted
from mstools.core.recipe import Params


def running(extreme: np.ufunc, values: Array, half: int) -> Array:
    """Return the minimum or maximum of the points up to `half` away from each, along the rows."""
    result, span = np.pad(values, ((0, 0), (half, half)), "edge"), 1
    while span < 2 * half + 1:
        shift = min(span, 2 * half + 1 - span)
        result, span = extreme(result[:, :-shift], result[:, shift:]), span + shift
    return result


def check_fits(window: int, positions: Array, name: str) -> None:
    if window > len(positions):
        raise MsError(
            f"{name} needs {window:,} points, and the spectra have "
            f"{counted(len(positions), 'column')}",
            "choose a smaller window, narrower bins or a wider range",
        )


def tolerance_at(places: Array, params: Params) -> Array:
    """Return a step's tolerance in the axis' units."""
    scale: Array = np.abs(places) / 1e6 if params.get("ppm") else np.ones(len(places))
    return scale * float(params["tolerance"])


def columns_within(positions: Array, places: Array, reach: Array) -> tuple[Array, Array]:
    """Return where the columns within reach of each place start and stop."""
    starts = np.searchsorted(positions, places - reach)
    return starts, np.searchsorted(positions, places + reach, "right")
