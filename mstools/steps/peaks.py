"""Peak picking: one column for each peak that enough training spectra have."""

from functools import partial

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State
from mstools.steps.detection import clusters, peak_heights, usual_half_window
from mstools.steps.interface import Kind, by_block
from mstools.steps.rowwise import streamed
from mstools.steps.windows import check_fits


def _count_peaks(half: int, snr: float, values: Array) -> Array:
    counts: Array = np.count_nonzero(peak_heights(values, half, snr), axis=0)
    return counts


def fit_peaks(frame: Frame, params: Params) -> State:
    rows, snr, share = frame.rows, params["snr"], params["share"]
    half = params.get("half_window") or usual_half_window(rows)
    check_fits(2 * half + 1, frame.positions, "--peaks")
    counts = sum(streamed(partial(_count_peaks, half, snr), rows), np.zeros(rows.width, int))
    columns = np.arange(rows.width)
    starts, stops = np.maximum(columns - half, 0), np.minimum(columns + half + 1, rows.width)
    runs = clusters(counts, starts, stops, max(share * rows.count, min(rows.count, 2)))
    if not runs:
        raise MsError(
            f"no peak is {snr:g} times the noise in {share:.0%} of the training spectra",
            "give --peaks a lower SNR or SHARE, or smooth and remove the baseline first",
        )
    return {
        "positions": np.array([np.average(frame.positions[r], weights=counts[r]) for r in runs]),
        "edges": np.array([(run.start, run.stop) for run in runs]),
    }


def heights(block: Block, state: State) -> Block:
    """Read every peak in every row, so that a weak one is a small number and not a gap."""
    edges = state["edges"].ravel()
    edges = edges[:-1] if edges[-1] == block.width else edges
    return Dense(np.maximum.reduceat(block.values, edges, axis=1)[:, ::2].copy())


PEAKS = Kind(by_block(heights), fit_peaks, dense=True)
