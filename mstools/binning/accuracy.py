"""Keeps bins wider than the error of a reader that lacks the vendor's calibration."""

import math

from mstools.core.errors import MsError
from mstools.core.recipe import Binning, Recipe
from mstools.core.spectra import Spectra


def least_width(spectra: Spectra, binning: Binning) -> float:
    """Return the error at the highest position."""
    if not spectra.error_ppm:
        return 0
    highest = min(spectra.points.positions.max(), binning.range[1] if binning.range else math.inf)
    return float(highest * spectra.error_ppm / 1e6)


def rounded_up(width: float) -> float:
    """Return the next of 1, 2, 5, 10, ..., in any decade."""
    decade = math.floor(math.log10(width))
    return next(w for first in (1, 2, 5, 10) if (w := float(f"{first}e{decade}")) >= width)


def check_accuracy(spectra: Spectra, recipe: Recipe) -> None:
    grid = recipe.grid
    least = spectra.error_ppm if grid.kind == "ppm" else least_width(spectra, recipe.binning)
    if grid.points is None and grid.step < least:
        raise MsError(
            f"without the vendor's library its m/z may be off by {spectra.error_ppm:g} ppm, "
            f"which is more than {grid}",
            f"give --{grid.kind} {rounded_up(least):g} or more, or convert it with msconvert",
        )
