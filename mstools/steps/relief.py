"""ReliefF (Kononenko 1994), which favours features that tell near neighbours' classes apart."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State
from mstools.core.rows import BLOCK_VALUES
from mstools.core.table import text
from mstools.steps.interface import Kind
from mstools.steps.selection import best, compared_classes, select, variances

NEIGHBOURS = 10
# Beyond this many rows, only so many, evenly spaced, look for their neighbours among all.
MOST_TARGETS = 1200
_COLUMNS_IN_CACHE = 256


def relief_weights(frame: Frame, neighbours: int | None) -> Array:
    """Return each column's weight, or -1 if it is constant."""
    names, classes = compared_classes(frame, "ReliefF")
    sizes = np.bincount(classes)
    if (neighbours or 1) >= sizes.min():
        raise MsError(
            f"ReliefF needs {counted(neighbours or 1, 'neighbour')} for each row, but the class "
            f"'{names[sizes.argmin()]}' has {counted(int(sizes.min()), 'training row')}",
            f"use --neighbours {sizes.min() - 1} or fewer" if sizes.min() > 1 else "add rows",
        )
    count = neighbours or min(NEIGHBOURS, int(sizes.min()) - 1)
    weights, varying = np.full(frame.rows.width, -1.0), np.flatnonzero(variances(frame.rows))
    if not len(varying):
        return weights
    x = frame.rows.columns(varying).array()
    x -= x.min(axis=0)
    x /= x.max(axis=0)
    targets = np.linspace(0, len(x) - 1, min(len(x), MOST_TARGETS)).round().astype(int)
    groups, totals = text(frame.obs, "group").codes, np.zeros(len(varying))
    step = max(8 * BLOCK_VALUES // len(x), 1)
    for rows in np.split(targets, range(step, len(targets), step)):
        distances = _distances(x, rows)
        # A row's replicates would be its nearest hits, and make every feature look good.
        distances += 2 * x.shape[1] * ((groups[rows, None] == groups) & (groups >= 0))
        distances[np.arange(len(rows)), rows] = np.inf
        for code, size in enumerate(sizes):
            members = np.flatnonzero(classes == code)
            nearest = members[distances[:, members].argsort(kind="stable")[:, :count]]
            shares = np.where(classes[rows] == code, -1, size / (len(x) - sizes[classes[rows]]))
            for row, near, share in zip(rows, nearest, shares, strict=True):
                totals += share * abs(x[near] - x[row]).sum(axis=0)
    weights[varying] = totals / (len(targets) * count)
    return weights


def _distances(x: Array, rows: Array) -> Array:
    from scipy.spatial.distance import cdist, pdist, squareform

    parts = np.split(x, range(_COLUMNS_IN_CACHE, x.shape[1], _COLUMNS_IN_CACHE), axis=1)
    wide = (part.astype(np.float64) for part in parts)
    if len(rows) == len(x):
        return np.asarray(squareform(sum(pdist(part, "cityblock") for part in wide)))
    return np.asarray(sum(cdist(part[rows], part, "cityblock") for part in wide))


def fit_relieff(frame: Frame, params: Params) -> State:
    return best(relief_weights(frame, params.get("neighbours")), params)


RELIEFF = Kind(select, fit_relieff)
