"""Rows that depend on a whole run: its scans are binned one by one, then trimmed and pooled."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mstools.binning.accumulate import Binned, Total
from mstools.binning.spool import spool
from mstools.binning.tasks import TOTAL, Job, Piece, kept_rows, text_columns, windows_of
from mstools.binning.tensors import slots_of
from mstools.core.arrays import Array
from mstools.core.blocks import Dense
from mstools.core.errors import MsError
from mstools.core.recipe import Binning
from mstools.core.table import Table, join, length, numbers, take


def finished_run(job: Job, scans: list[Piece]) -> list[Piece]:
    """Return what a file's pieces would be, had only the scans between its ends been read."""
    if not scans:
        return scans
    binning, obs = job.recipe.binning, join([piece.columns for piece in scans])
    kept = between_ends(obs, binning)
    pieces = kept_rows(job, scans, kept)
    if binning.dia:
        return [_tensor(job, pieces, take(obs, kept))]
    if binning.per == "spectrum":
        return [Piece(piece.rows, _without_total(piece.columns)) for piece in pieces]
    return [sums for piece in pieces for sums in _sums(job, piece.rows.load(), piece.columns)]


def between_ends(obs: Table, binning: Binning) -> Array:
    """Mark the scans that trimming leaves."""
    start, stop = 0, length(obs)
    if binning.trim:
        # 0.29 * 100 is 28.999999999999996.
        first, last = (int(share * stop + 1e-9) for share in binning.trim)
        start, stop = first, stop - last
    if binning.trim_below:
        totals = numbers(obs, TOTAL)[start:stop]
        if not len(strong := start + np.flatnonzero(totals >= binning.trim_below)):
            raise MsError(
                f"no scan reaches --trim-below; the highest total is {totals.max(initial=0):.3g}",
                "lower it, or trim by share with --trim",
            )
        start, stop = strong[0], strong[-1] + 1
    kept = np.zeros(length(obs), bool)
    kept[start:stop] = True
    return kept


def _without_total(columns: Table) -> Table:
    return {name: cells for name, cells in columns.items() if name != TOTAL}


def _sums(job: Job, rows: Binned, columns: Table) -> Iterator[Piece]:
    windows = windows_of(columns, job.recipe.binning)
    for window in dict.fromkeys(windows.tolist()):
        total, own = Total(job.recipe.grid), windows == window
        total.add_rows(replace(rows, block=rows.block.rows(own)))
        described = text_columns(take(columns, own))
        yield Piece(spool(job.folder, total.row()), described, window, int(own.sum()))


def _tensor(job: Job, pieces: list[Piece], obs: Table) -> Piece:
    grid, cycles = job.recipe.grid, job.recipe.binning.dia
    assert cycles and grid.windows is not None
    slots, start = slots_of(obs, grid.windows, cycles), 0
    sums = np.zeros((len(grid.windows) * cycles, job.recipe.shape[2]))
    for rows in (piece.rows.load() for piece in pieces):
        block = rows.block.sparse().placed(rows.first - grid.first, sums.shape[1])
        places = block.per_value(slots[start : start + len(block)] * sums.shape[1]) + block.indices
        np.add.at(sums.reshape(-1), places, block.values.astype(np.float64))
        start += len(block)
    means = Dense((sums / np.bincount(slots)[:, None]).reshape(1, -1))
    return Piece(spool(job.folder, Binned(means, grid.first)), text_columns(obs))
