"""Averages the rows that a column marks as replicates."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense, Sparse
from mstools.core.columns import cells_of, column_named
from mstools.core.errors import MsError, counted
from mstools.core.frame import Frame
from mstools.core.matrix import named_groups
from mstools.core.recipe import Params, Step
from mstools.core.roles import is_control
from mstools.core.rows import BLOCK_VALUES, Rows
from mstools.core.table import Table, Text, distinct, numbers, text
from mstools.steps.interface import Kind

log = logging.getLogger(__name__)


def replicate_sets(obs: Table, name: str, *keys: Array) -> Array:
    """Number the rows alike in the column and the keys. Controls and empty cells stand alone."""
    cells = cells_of(obs, name)
    alone = np.where(cells.filled & ~is_control(obs), -1, np.arange(len(cells)))
    return distinct(cells.codes, alone, *keys)[0]


def check_average(obs: Table, earlier: Sequence[Step], params: Params) -> None:
    name, labels = column_named(obs, params["column"]), text(obs, "label").codes
    groups = text(obs, "group").codes
    sets = replicate_sets(obs, name, groups).max() + 1
    # Averaged by label, the rarer label's means are noisier, and a model would learn that.
    if name == "label" or replicate_sets(obs, name, groups, labels).max() + 1 > sets:
        raise MsError(
            "averaging by label, or over rows whose labels differ, would give the labels away",
            "average by a column that marks one sample's replicates, or pool with ms-predict --per",
        )
    if (wider := replicate_sets(obs, name).max() + 1) == sets:
        return
    problem = f"rows with the same '{name}' lie in different groups"
    remedy = f"if '{name}' names the patient, run ms-label --group {name} first"
    if sets == len(labels):
        raise MsError(f"{problem}, which are never averaged", remedy)
    log.warning(f"{problem}, which makes {counted(int(sets), 'row')}, not {wider:,}; {remedy}")


def pools_of(frame: Frame, params: Params) -> Array:
    """Number the pools in the order in which a stream completes them."""
    groups = text(frame.obs, "group").codes
    if frame.new:
        # Nothing is split here, so groups that are only file names need not stay apart.
        groups = np.where(named_groups(frame.obs), groups, -1)
    sets = replicate_sets(frame.obs, params["column"], groups)
    backwards: Array = distinct(sets[::-1])[0][::-1]
    pools: Array = backwards.max(initial=0) - backwards
    return pools


def average(frame: Frame, step: Step) -> Frame:
    name, pools = step.params["column"], pools_of(frame, step.params)
    unnamed = np.flatnonzero(~cells_of(frame.obs, name).filled)
    frame.reject(unnamed, f"it has no '{name}' to be averaged by", "give it in the sample sheet")
    if frame.new and name.lower() == "group" and not named_groups(frame.obs).all():
        log.warning("the model averages each group, but some rows have none and stand alone")
    obs = _pooled_obs(frame.obs, pools)
    if step.state:
        digests = as_remembered(numbers(frame.obs, "digest"), step)
        known = np.isin(digests, step.state["pooled"]) & (digests != 0)
        numbers(obs, "digest")[pools[known]] = digests[known]
    rows = Rows(len(obs["replicates"]), frame.rows.width, lambda: _means(frame.rows, pools))
    return replace(frame, rows=rows, obs=obs)


def as_remembered(digests: Array, step: Step) -> Array:
    """Give each spectrum that the step averaged when it first ran the digest of that average."""
    if not step.state:
        return digests
    members, order = step.state["members"], np.argsort(step.state["members"])
    nearest = order[members.searchsorted(digests, sorter=order) % len(members)]
    known = (members[nearest] == digests) & (digests != 0)
    return np.where(known, step.state["pooled"][nearest], digests)


def _means(rows: Rows, pools: Array) -> Iterator[Block]:
    sparse, means = isinstance(next(iter(rows.blocks())), Sparse), _each_mean(rows, pools)
    while some := list(islice(means, max(BLOCK_VALUES // rows.width, 1))):
        block = Dense(np.array(some, np.float32))
        yield block.sparse() if sparse else block


def _each_mean(rows: Rows, pools: Array) -> Iterator[Array]:
    """Hold only the pools that have begun and not ended. Missing values do not count."""
    sizes = np.bincount(pools)
    left, sums = sizes.copy(), defaultdict[int, Array](lambda: np.zeros(rows.width))
    gaps = defaultdict[int, Array](lambda: np.zeros(rows.width))
    for at, block in rows.located():
        order = np.argsort(pools[at], kind="stable")
        present, starts = np.unique(pools[at][order], return_index=True)
        for pool, members in zip(present.tolist(), np.split(order, starts[1:]), strict=True):
            part = block.rows(members)
            if np.isnan(part.values).any():
                part.map(np.isnan).add_columns_to(gaps[pool])
                part = part.map(np.nan_to_num)
            part.add_columns_to(sums[pool])
            left[pool] -= len(members)
            if not left[pool]:
                counts = sizes[pool] - gaps.pop(pool, 0)
                yield sums.pop(pool) / np.where(counts, counts, np.nan)


def _pooled_obs(obs: Table, pools: Array) -> Table:
    """Keep the text that a pool agrees on, average its numbers, and name it by its first row."""
    _, first, sizes = np.unique(pools, return_index=True, return_counts=True)
    pooled: Table = {}
    for name, column in obs.items():
        if name in ("file", "spectrum", "group"):
            pooled[name] = column[first]
        elif isinstance(column, Text):
            mixed = np.bincount(pools, column.codes != column.codes[first][pools]) > 0
            pooled[name] = Text(np.where(mixed, -1, column.codes[first]), column.names)
        elif name == "digest":
            pooled[name] = _digests(column, pools)
        elif np.array_equal(column, column[first][pools], equal_nan=True):
            pooled[name] = column[first]
        else:
            pooled[name] = np.bincount(pools, column) / sizes
    if "x" in obs and not all(
        np.array_equal(numbers(pooled, n)[pools], numbers(obs, n), equal_nan=True) for n in "xy"
    ):
        pooled = {name: column for name, column in pooled.items() if name not in ("x", "y")}
    return pooled | {"replicates": sizes.astype(np.int32)}


def _digests(digests: Array, pools: Array) -> Array:
    """Give a pool its least digest, and the same one to pools that share a spectrum."""
    none, known = np.iinfo(np.int64).max, digests != 0
    least = np.full(pools.max() + 1, none)
    values, spectra = np.unique(digests[known], return_inverse=True)
    pools = pools[known]
    while (least[pools] != values[spectra]).any():
        np.minimum.at(least, pools, values[spectra])
        np.minimum.at(values, spectra, least[pools])
    return np.where(least == none, 0, least)


AVERAGE = Kind(average, gaps=True, joint=True, pools=pools_of, check=check_average)
