"""Ion images: the intensity at a few positions, over each slide."""

import logging
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.matrix import Matrix
from mstools.imaging.slides import slides_of
from mstools.reports.colours import shades
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.markers import with_ions
from mstools.reports.inputs.matrices import matrix_of
from mstools.reports.inputs.picking import columns_near, no_signal, sums_over
from mstools.reports.maps.layers import add_pictures, slide_panel, unmasked
from mstools.reports.maps.panels import Panel, Sheet, check_count

log = logging.getLogger(__name__)
# A few hot pixels would leave all others dark.
_BRIGHTEST = 99.5
_BINS_PER_TOLERANCE, _MOST_BINS = 25, 10_000_000


def ion_images(asked: Asked) -> Sheet:
    asked = with_ions(asked)
    if not asked.has("matrix"):
        # Raw files are binned finely, and only in the range that the ions span.
        reaches = [*map(asked.reach, asked.mz)]
        low, high = min(asked.mz) - 2 * max(reaches), max(asked.mz) + 2 * max(reaches)
        width = max(min(reaches) / _BINS_PER_TOLERANCE, (high - low) / _MOST_BINS)
        asked = replace(asked, range=(low, high), width=width)
    try:
        with matrix_of(asked) as matrix:
            return _sheet(matrix, asked)
    except MsError as error:
        if "--range" in error.remedy:
            raise no_signal(asked, error.file) from None
        raise


def _sheet(matrix: Matrix, asked: Asked) -> Sheet:
    """All slides share each ion's scale."""
    slides, several = slides_of(matrix.obs, asked.slide), len(asked.mz) > 1
    check_count(len(slides) * (len(asked.mz) + bool(asked.image)))
    shown = unmasked(matrix.obs, slides, asked)
    ions = [columns_near(matrix.positions, at, asked.reach(at)) for at in asked.mz]
    unit = "m/z {}" if matrix.recipe.binning.axis == "mz" else "{} cm⁻¹"
    rows: list[list[Panel]] = [[] for _ in slides]
    for at, columns, sums in zip(asked.mz, ions, sums_over(matrix, ions), strict=True):
        if not sums[shown].any():
            log.warning(f"there is no signal at {at:.8g}")
        low, high = _ends(sums[shown])
        colours = shades((sums - low) / (high - low)) * shown[:, None]
        middle = at if asked.tolerance else matrix.positions[columns[0]]
        name = unit.format(f"{middle:.8g}{asked.margin}")
        if several and sums[shown].any():
            name += f", up to {high:.3g}"
        for row, own in zip(rows, slides, strict=True):
            row.append(slide_panel(f"{own.name}: {name}", own, colours[own.rows], own.corners))
    add_pictures(rows, slides, asked)
    return Sheet(rows, scale=("relative intensity", 0, 1) if several else ("intensity", low, high))


def _ends(values: Array) -> tuple[float, float]:
    """Return the ends of a colour scale, which are never the same."""
    low = min(values.min(), 0)
    highs = np.percentile(values, _BRIGHTEST), values.max(), low + 1
    return low, next(high for high in highs if high > low)
