"""Feature tables: their lines become the columns as they are, and their gaps stay NaN."""

import numpy as np

from mstools.binning.accumulate import Binned
from mstools.binning.resample import within
from mstools.core.blocks import Dense
from mstools.core.errors import MsError, UnlikeError
from mstools.core.grid import SAME_POSITION, Grid
from mstools.core.recipe import Binning, Recipe
from mstools.core.spectra import Spectra
from mstools.core.table import Table, length, numbers, take, text


def feature_grid(features: Table, binning: Binning) -> Grid:
    features = _in_range(features, binning)
    count, names = length(features), text(features, "name").tolist()
    if "mz" not in features:
        return Grid("features", count=count, points=np.arange(count, dtype=float), names=names)
    mz, times = numbers(features, "mz"), numbers(features, "rt")
    return Grid("features", count=count, points=mz, names=names, times=times)


def _in_range(features: Table, binning: Binning) -> Table:
    if not binning.range:
        return features
    return take(features, within(numbers(features, "mz"), binning.range))


def onto_features(spectra: Spectra, recipe: Recipe, strict: bool) -> Binned:
    """Match the columns by name. Unless `strict`, features that a table lacks are gaps."""
    grid, binning, features = recipe.grid, recipe.binning, spectra.features
    if not features:
        raise UnlikeError("it holds spectra, but a feature table is needed", "do not mix the two")
    if not grid.names and not strict:
        raise UnlikeError(
            "it is a feature table, but the model takes spectra", "give the raw files"
        )
    as_it_is = (binning.per, binning.method, binning.min_tic) == ("spectrum", "sum", None)
    if not (grid.names and as_it_is):
        raise MsError(
            "a feature table is taken as it is, a row per sample",
            "give it alone, with no option for binning but a --range that holds some of its m/z",
        )
    place = {name: at for at, name in enumerate(text(features, "name").tolist())}
    columns = np.array([place.get(name, -1) for name in grid.names])
    if grid.times is not None:
        # Such names are only row numbers, which another analysis gives to other features.
        for name, wanted in (("mz", grid.centres()), ("rt", grid.times)):
            own = numbers(features, name)[columns]
            columns[~np.isclose(own, wanted, 100 * SAME_POSITION, 0, equal_nan=True)] = -1
    shared = int((columns >= 0).sum())
    same = shared == grid.count == length(_in_range(features, binning))
    if (strict and not same) or 2 * shared < grid.count:
        raise UnlikeError(
            f"its features differ: {shared:,} of its {len(place):,} are among the "
            f"{grid.count:,} expected",
            "process all samples together, into one table",
        )
    values = spectra.points.grid()[:, columns].astype(np.float32, order="C")
    values[:, columns < 0] = np.nan
    return Binned(Dense(values))
