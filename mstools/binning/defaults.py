"""Chooses the bins when the user gives no width."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from mstools.binning.accuracy import least_width, rounded_up
from mstools.binning.crashes import looked_at
from mstools.binning.features import feature_grid
from mstools.binning.resample import OtherAxisError, is_profile, onto_kept_axis, within
from mstools.binning.tensors import tensor_grid, windows_in
from mstools.core.errors import MsError, UsageError
from mstools.core.grid import Grid
from mstools.core.parallel import Workers
from mstools.core.recipe import Binning, Recipe
from mstools.core.record import record
from mstools.core.spectra import Spectra
from mstools.readers.inputs import Input

CENTROID_WIDTH, TENSOR_WIDTH = 0.1, 1.0
# Bins that hold fewer points than this would record the calibration, not the sample.
POINTS_PER_BIN = 5
FEW = 8


@record
class Request:
    """What the user asked for. With no grid or method, the data decide."""

    binning: Binning
    grid: Grid | None = None
    method: str | None = None


def request_for(
    *, width: float | None = None, ppm: float | None = None, method: str | None = None, **given: Any
) -> Request:
    """Take the options of ms-bin by their names. One that is None has its default."""
    dia, window = given.get("dia"), given.get("window")
    per = "window" if window else "file" if dia else "spectrum"
    defaults: dict[str, Any] = {"per": per, "ms_level": 2 if dia else 1}
    binning = Binning(**defaults | {name: own for name, own in given.items() if own is not None})
    faults = {
        "--dia makes a row per file from MS2 scans, in bins of one width": (
            dia and (ppm or binning.per != "file" or binning.ms_level == 1)
        ),
        "--dia needs the fragments' --range, such as 400:1500": dia and not binning.range,
        "give --width or --ppm, not both": width and ppm,
        "--per window and --window SECONDS go together": (binning.per == "window") != bool(window),
        "--ppm needs a --range above zero": ppm and binning.range and binning.range[0] <= 0,
    }
    for problem in filter(faults.get, faults):
        raise UsageError(problem, "see ms-bin --help")
    grid = Grid("width", width) if width else Grid("ppm", ppm) if ppm else None
    return Request(binning, grid, method)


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
    # np.unique and np.median import numpy.ma, which takes as long as binning a small file.
    kept = np.sort(axis[within(axis, binning.range)])
    kept = kept[np.diff(kept, prepend=-np.inf) > 0]
    steps = np.sort(np.diff(kept))
    middle = steps[(len(steps) - 1) // 2 : len(steps) // 2 + 1]
    spacing = float(f"{middle.mean():.3g}") if len(steps) else 0.0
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
    keeping = Recipe(binning, Grid("kept", count=len(kept), points=kept, profile=profile))
    if _off_axis(spectra, keeping):
        return [binned]
    # A trial that fails late has read everything for nothing, and calibrations drift with time.
    ending = _first_spectra(inputs[-1:], binning, True, workers) if len(inputs) > FEW else None
    return [binned] if _off_axis(ending, keeping) else [keeping, binned]


def _off_axis(spectra: Spectra | None, recipe: Recipe) -> bool:
    """Say whether these spectra rule a kept axis out. Under a TIC filter they may not count."""
    if spectra and not spectra.features and recipe.binning.min_tic is None:
        some = spectra.points.take(np.arange(min(len(spectra.points), FEW)))
        try:
            onto_kept_axis(some, "unknown", recipe.grid, recipe.binning.range, "max", strict=True)
        except OtherAxisError:
            return True
    return False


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
