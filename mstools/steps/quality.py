"""Figures of each spectrum's quality, as row columns to filter on. No label is read."""

import numpy as np

from mstools.core.arrays import Array, batches, offsets_of
from mstools.core.columns import column_named
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params
from mstools.core.rows import Rows
from mstools.core.table import Table, text
from mstools.steps.replicates import replicate_sets
from mstools.steps.statistics import HELD_VALUES, MEDIAN_STEP, medians, present_counts, side_by_side

# Of two replicates that disagree, either could be the bad one.
FEWEST_REPLICATES = 3
_MOST_IN_MEDIAN = 51


def snr(frame: Frame, params: Params) -> Table:
    ratios = np.zeros(frame.rows.count)
    for at, block in frame.rows.located():
        filled = block.sparse()
        ratios[at] = _ratios(side_by_side(filled.only(abs(filled.values) > 0)))
    return {"snr": ratios}


def _ratios(values: Array) -> Array:
    """Noise is judged from the steps between neighbours, which a baseline hardly changes."""
    steps = abs(np.diff(values))
    known = ~np.isnan(steps)
    noise = medians(steps, known)
    means = steps.sum(axis=1, where=known) / np.maximum(known.sum(axis=1), 1)
    noise = np.where(noise > 0, noise, means) / MEDIAN_STEP
    heights = np.fmax.reduce(values, axis=1) - medians(values, ~np.isnan(values))
    ratios: Array = np.divide(heights, noise, out=np.zeros(len(values)), where=noise > 0)
    return ratios


def outliers(frame: Frame, params: Params) -> Table:
    """Give each row's distance from its replicates' median, in units of the usual distance."""
    name = column_named(frame.obs, params["column"])
    sets = replicate_sets(frame.obs, name, text(frame.obs, "group").codes)
    sizes = np.bincount(sets)
    members = np.split(np.argsort(sets, kind="stable"), sizes.cumsum()[:-1])
    if not (judged := [rows for rows in members if len(rows) >= FEWEST_REPLICATES]):
        raise MsError(
            f"no {FEWEST_REPLICATES} rows of one group share their '{name}'",
            "name the column that marks replicates, and give them one group",
        )
    distances = np.full(len(sets), np.nan)
    held = offsets_of(np.array([min(len(rows), _MOST_IN_MEDIAN) for rows in judged]))
    rows = frame.rows.columns(np.flatnonzero(present_counts(frame.rows)))
    for at in batches(held, HELD_VALUES // max(rows.width, 1)):
        _measure(rows, judged[at], distances)
    return {"outlier": distances / max(np.nanmedian(distances), 1e-6)}


def _measure(rows: Rows, sets: list[Array], distances: Array) -> None:
    samples = [own[:: -(-len(own) // _MOST_IN_MEDIAN)] for own in sets]
    sampled, homes = np.sort(np.concatenate(samples)), np.full(rows.count, -1)
    values = _unit(rows.subset(np.isin(np.arange(rows.count), sampled)).array())
    middles = np.array([_middle(values[sampled.searchsorted(own)]) for own in samples])
    for number, own in enumerate(sets):
        homes[own] = number
    wanted = np.flatnonzero(homes >= 0)
    for at, block in rows.subset(homes >= 0).densified().located():
        away = _unit(block.values) - middles[homes[wanted[at]]]
        distances[wanted[at]] = np.linalg.norm(away, axis=1)


def _middle(values: Array) -> Array:
    """Return the columns' medians, several times as fast as np.median."""
    values.sort(axis=0)
    middle: Array = (values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2
    return middle


def _unit(values: Array) -> Array:
    values = np.where(np.isnan(values), 0, values)
    lengths = np.sqrt(np.einsum("ij,ij->i", values, values, dtype=np.float64))
    values /= np.where(lengths > 0, lengths, 1)[:, None]
    return values
