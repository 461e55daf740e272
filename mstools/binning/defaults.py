"""Chooses the bins when the user gives no width."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import accumulate

import numpy as np

from mstools.binning.accuracy import least_width, rounded_up
from mstools.binning.crashes import looked_at
from mstools.binning.features import feature_grid
from mstools.binning.resample import is_profile, within
from mstools.binning.tensors import tensor_grid, windows_in
from mstools.core.errors import MsError
from mstools.core.grid import Grid
from mstools.core.parallel import Workers
from mstools.core.recipe import Binning, Recipe
from mstools.core.record import record
from mstools.core.spectra import Spectra
from mstools.readers.inputs import Input

CENTROID_WIDTH, TENSOR_WIDTH = 0.1, 1.0
# Bins that hold fewer points than this would record the calibration, not the sample.
POINTS_PER_BIN = 5


@record
class Request:
    """What the user asked for. With no grid or method, the data decide."""

    binning: Binning
    grid: Grid | None = None
    method: str | None = None


@np.errstate(all="ignore")  # damaged values are refused when they are binned
def candidates(
    request: Request, inputs: Sequence[Input], keep_going: bool, workers: Workers
) -> list[Recipe]:
    """Return the recipes to try in turn: a kept axis holds only if every spectrum is on it."""
    binning = replace(request.binning, method=request.method or "sum")
    if binning.dia:
        grid = request.grid or Grid("width", TENSOR_WIDTH)
        return [_tensor_recipe(binning, grid, inputs, keep_going, workers)]
    spectra = None if request.grid else _first_spectra(inputs, binning, keep_going, workers)
    if spectra is None:
        return [_recipe(binning, request.grid or Grid("width", CENTROID_WIDTH))]
    if spectra.features:
        return [Recipe(binning, feature_grid(spectra.features, binning))]
    points = spectra.points
    axis = points.longest()
    smooth = is_profile(axis, spectra.mode)
    profile = smooth or binning.axis == "raman"
    kept = np.unique(axis[within(axis, binning.range)])
    spacing = float(f"{np.median(np.diff(kept)):.3g}") if len(kept) > 1 else 0.0
    fine = binning.axis == "mz" and spacing * POINTS_PER_BIN <= CENTROID_WIDTH
    if not profile or fine or not spacing:
        binned = _recipe(binning, Grid("width", CENTROID_WIDTH))
    elif request.method in ("sum", "max"):
        binned = _recipe(binning, Grid("width", float(f"{spacing * POINTS_PER_BIN:.2g}")))
    else:
        binned = _recipe(replace(binning, method="interp"), Grid("width", spacing, profile=smooth))
    if (least := least_width(spectra, binning)) > binned.grid.step:
        binned = _recipe(binned.binning, replace(binned.grid, step=rounded_up(least)))
    lone = len(inputs) == 1 == len(points) and not (profile or points.shared)
    if (lone and not _several(inputs[0], binning, workers)) or not len(kept):
        return [binned]
    return [Recipe(binning, Grid("kept", count=len(kept), points=kept, profile=profile)), binned]


def _recipe(binning: Binning, grid: Grid) -> Recipe:
    return Recipe(binning, grid.covering(*binning.range) if binning.range else grid)


def _tensor_recipe(
    binning: Binning, grid: Grid, inputs: Sequence[Input], keep_going: bool, workers: Workers
) -> Recipe:
    """Take the windows from the first run that has any."""
    assert binning.dia
    for item in inputs:
        with suppress(MsError) if keep_going else nullcontext():
            windows = looked_at(workers, item, windows_in, binning.wanted)
            break
    else:
        return _tensor_recipe(binning, grid, inputs, False, workers)
    return Recipe(binning, tensor_grid(_recipe(binning, grid).grid, windows, binning.dia))


def _several(item: Input, binning: Binning, workers: Workers) -> bool:
    """Say whether a file has a second spectrum, which may lie in a later batch."""
    try:
        return looked_at(workers, item, _more_than_one, binning.wanted)
    except MsError:
        return False


def _more_than_one(batches: Iterator[Spectra]) -> bool:
    return any(count > 1 for count in accumulate(len(batch.points) for batch in batches))


def _first_spectra(
    inputs: Sequence[Input], binning: Binning, keep_going: bool, workers: Workers
) -> Spectra | None:
    for item in inputs:
        # When going on, binning meets a failure again and reports it.
        with suppress(MsError) if keep_going else nullcontext():
            if spectra := looked_at(workers, item, _first_usable, binning.wanted):
                return spectra
    return None


def _first_usable(batches: Iterator[Spectra]) -> Spectra | None:
    for spectra in batches:
        points = spectra.points
        if spectra.features or (len(points.positions) and points.first_invalid() is None):
            return spectra
    return None
