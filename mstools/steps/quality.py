"""Figures of each spectrum's quality, as row columns to filter on. No label is read."""

import numpy as np

from mstools.core.arrays import Array, batches, offsets_of
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params
from mstools.core.rows import Rows
from mstools.core.table import Table, text
from mstools.steps.columns import column_named
from mstools.steps.gaps import HELD_VALUES
from mstools.steps.replicates import replicate_sets

# The median size of the difference between two draws of standard normal noise.
_MEDIAN_STEP = 0.6744897501960817 * 2**0.5
# Of two replicates that disagree, either could be the bad one.
FEWEST_REPLICATES = 3
_MOST_IN_MEDIAN = 51


def snr(frame: Frame, params: Params) -> Table:
    ratios = np.zeros(frame.rows.count)
    for at, block in frame.rows.located():
        filled = block.sparse()
        filled = filled.only(abs(filled.values) > 0)
        ratios[at] = [_ratio(values) for values in np.split(filled.values, filled.offsets[1:-1])]
    return {"snr": ratios}


def _ratio(values: Array) -> float:
    """Noise is judged from the steps between neighbours, which a baseline hardly changes."""
    steps = abs(np.diff(values))
    if not steps.any():
        return 0.0
    noise = (np.median(steps) or steps.mean()) / _MEDIAN_STEP
    return float((values.max() - np.median(values)) / noise)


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
    for at in batches(held, HELD_VALUES // frame.rows.width):
        _measure(frame.rows, judged[at], distances)
    return {"outlier": distances / max(np.nanmedian(distances), 1e-6)}


def _measure(rows: Rows, sets: list[Array], distances: Array) -> None:
    samples = [own[:: -(-len(own) // _MOST_IN_MEDIAN)] for own in sets]
    sampled, homes = np.sort(np.concatenate(samples)), np.full(rows.count, -1)
    values = _unit(rows.subset(np.isin(np.arange(rows.count), sampled)).array())
    medians = np.array([np.median(values[sampled.searchsorted(own)], axis=0) for own in samples])
    for number, own in enumerate(sets):
        homes[own] = number
    wanted = np.flatnonzero(homes >= 0)
    for at, block in rows.subset(homes >= 0).densified().located():
        away = _unit(block.values) - medians[homes[wanted[at]]]
        distances[wanted[at]] = np.linalg.norm(away, axis=1)


def _unit(values: Array) -> Array:
    values = np.nan_to_num(values)
    lengths = np.sqrt(np.einsum("ij,ij->i", values, values, dtype=np.float64))
    values /= np.where(lengths > 0, lengths, 1)[:, None]
    return values
