"""Ion images: the intensity at a few positions, over each slide."""

import logging
from collections.abc import Sequence

import numpy as np

from mstools.binning.defaults import Request
from mstools.binning.study import bin_study, spool_folder
from mstools.core.arrays import Array
from mstools.core.errors import MsError, listing
from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.recipe import Binning
from mstools.imaging.slides import slides_of
from mstools.readers.inputs import Input
from mstools.reports.colours import shades
from mstools.reports.maps.panels import Sheet, check_count
from mstools.reports.maps.views import View, picture_panels, slide_panel

log = logging.getLogger(__name__)
# A few hot pixels would leave all others dark.
_BRIGHTEST = 99.5
RAW_TOLERANCE = 0.25
_BINS_PER_TOLERANCE, _MOST_BINS = 25, 10_000_000


def of_files(
    inputs: Sequence[Input],
    ions: Sequence[float],
    tolerance: float | None,
    view: View,
    workers: Workers,
) -> Sheet:
    """Bin finely, and only the range that the ions span."""
    tolerance = tolerance or RAW_TOLERANCE
    limits = min(ions) - 2 * tolerance, max(ions) + 2 * tolerance
    width = max(tolerance / _BINS_PER_TOLERANCE, (limits[1] - limits[0]) / _MOST_BINS)
    request = Request(Binning(range=limits), Grid("width", width))
    with spool_folder() as folder:
        try:
            matrix = bin_study(inputs, request, folder, workers, keep_going=False).matrix
        except MsError as error:
            if "--range" not in error.remedy:
                raise
            problem = (
                f"there is no signal within {tolerance:g} of {listing(f'{at:.8g}' for at in ions)}"
            )
            raise MsError(problem, "check --mz, or give a wider --tolerance", error.file) from None
        return of_matrix(matrix, ions, tolerance, view)


def of_matrix(matrix: Matrix, ions: Sequence[float], tolerance: float | None, view: View) -> Sheet:
    """All slides share each ion's scale."""
    slides = slides_of(matrix.obs, view.slide)
    check_count(len(slides) * (len(ions) + bool(view.image)))
    chosen = [columns_near(matrix.positions, at, tolerance) for at in ions]
    sums = np.zeros((len(ions), matrix.rows.count))
    for span, block in matrix.rows.located():
        for own, columns in zip(sums, chosen, strict=True):
            own[span] = block.columns(columns).map(np.nan_to_num).reduce_rows(np.add)
    shown = view.shown(matrix.obs, slides)
    lows = sums[:, shown].min(axis=1).clip(max=0)
    highs = np.percentile(sums[:, shown], _BRIGHTEST, axis=1)
    highs = np.where(highs > lows, highs, sums[:, shown].max(axis=1))
    ranges = np.where(highs > lows, highs - lows, 1)
    if empty := [f"{at:.8g}" for at, own in zip(ions, sums, strict=True) if not own[shown].any()]:
        log.warning(f"there is no signal at {listing(empty)}")
    unit = "m/z {}" if matrix.recipe.binning.axis == "mz" else "{} cm⁻¹"
    rows, shares = [], (sums - lows[:, None]) / ranges[:, None]
    for slide in slides:
        row = []
        for at, columns, own, high in zip(ions, chosen, shares, highs, strict=True):
            where = (
                f"{at:.8g} ± {tolerance:g}" if tolerance else f"{matrix.positions[columns[0]]:.8g}"
            )
            title = f"{slide.name}: {unit.format(where)}" + f", up to {high:.3g}" * (len(ions) > 1)
            colours = shades(own[slide.rows]) * shown[slide.rows, None]
            row.append(slide_panel(title, slide, colours, slide.corners))
        rows.append(row)
    pictures = picture_panels(view, slides, [slide.corners for slide in slides])
    for row, picture in zip(rows, pictures, strict=False):
        row.append(picture)
    if len(ions) > 1:
        return Sheet(rows, scale=("relative intensity", 0, 1))
    return Sheet(rows, scale=("intensity", lows[0], lows[0] + ranges[0]))


def columns_near(positions: Array, at: float, tolerance: float | None) -> Array:
    """Return the columns within the tolerance or, without one, the nearest."""
    distances = np.nan_to_num(abs(positions - at), nan=np.inf)
    nearest = int(distances.argmin())
    if np.isinf(distances[nearest]):
        raise MsError("its columns have no positions", "give the matrix from before PCA")
    # Among picked peaks the nearest may be another ion altogether.
    gaps = np.diff(np.sort(positions[np.isfinite(distances)]))
    if distances[nearest] > (tolerance or (max(0.51 * gaps.min(), 0.5) if len(gaps) else 0.5)):
        raise MsError(
            f"it has no column at {at:g}; the nearest is {positions[nearest]:.8g}",
            "give that, or a wider --tolerance",
        )
    return np.flatnonzero(distances <= tolerance) if tolerance else np.array([nearest])
