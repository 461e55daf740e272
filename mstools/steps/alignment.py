"""Aligns spectra to the peaks that the training spectra share."""

from functools import partial

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State, Step
from mstools.steps.detection import CLEAR_SNR, centres, clusters, peak_heights, usual_half_window
from mstools.steps.interface import Kind
from mstools.steps.rowwise import by_rows, streamed
from mstools.steps.windows import columns_within, tolerance_at

LANDMARKS = 50  # of each spectrum
SHARE = 0.2  # of the training spectra have a reference peak; low, so that each class has its own
FOR_A_LINE = 5  # matches; fewer give only a median


def moved(row: Array, positions: Array, drift: Array) -> Array:
    """Resample a spectrum whose peaks lie `drift` above their places. Its ends are continued."""
    resampled: Array = np.interp(positions + drift, positions, row)
    return resampled


def _landmarks(values: Array, positions: Array, half: int, params: Params) -> list[Array]:
    """Return the centres of each row's tallest peaks that have no taller one within tolerance."""
    heights, chosen = peak_heights(values, half, CLEAR_SNR), []
    for row in heights:
        tops = np.flatnonzero(row > 0)
        tops = tops[np.argsort(-row[tops], kind="stable")[:LANDMARKS]]
        places = positions[tops]
        close = np.abs(places - places[:, None]) <= tolerance_at(places, params)
        chosen.append(tops[close.argmax(axis=1) == np.arange(len(tops))] if len(tops) else tops)
    counts, tops = np.array([len(own) for own in chosen]), np.concatenate(chosen)
    rows = np.arange(len(values)).repeat(counts)
    found = centres(values, positions, rows, tops, heights[rows, tops])
    return np.split(found, counts.cumsum()[:-1])


def _all_landmarks(positions: Array, half: int, params: Params, values: Array) -> Array:
    return np.concatenate(_landmarks(values, positions, half, params))


def fit_align(frame: Frame, params: Params) -> State:
    rows, positions = frame.rows, frame.positions
    half = usual_half_window(rows)
    places = np.concatenate(list(streamed(partial(_all_landmarks, positions, half, params), rows)))
    columns = np.searchsorted((positions[1:] + positions[:-1]) / 2, places)
    counts, sums = (np.bincount(columns, weights, rows.width) for weights in (None, places))
    neighbours = columns_within(positions, positions, tolerance_at(positions, params))
    runs = clusters(counts, *neighbours, max(SHARE * rows.count, min(rows.count, 2)))
    if not runs:
        raise MsError(
            "the training spectra share no clear peak to align them by",
            "give --align a wider tolerance, or smooth and remove the baseline first",
        )
    reference = np.array([sums[run].sum() / counts[run].sum() for run in runs])
    return {"reference": reference, "half_window": np.array([half])}


def align(values: Array, positions: Array, step: Step) -> Array:
    reference, result = step.state["reference"], values.copy()
    reach, limit = tolerance_at(reference, step.params), tolerance_at(positions, step.params)
    half = int(step.state["half_window"][0])
    for row, places in zip(result, _landmarks(values, positions, half, step.params), strict=True):
        nearest = np.searchsorted((reference[1:] + reference[:-1]) / 2, places)
        errors = places - reference[nearest]
        if (matched := np.abs(errors) <= reach[nearest]).any():
            known, errors = reference[nearest[matched]], errors[matched]
            if len(set(known.tolist())) >= FOR_A_LINE:
                slope, intercept = _robust_line(known, errors)
                drift = np.maximum(np.minimum(slope * positions + intercept, limit), -limit)
            else:
                drift = np.median(errors / reach[nearest[matched]]) * limit
            row[:] = moved(row, positions, drift)
    return result


def _robust_line(x: Array, y: Array) -> tuple[float, float]:
    """Return Theil and Sen's slope and intercept, which a few false matches do not move."""
    runs, rises = x - x[:, None], y - y[:, None]
    slope = float(np.median(rises[runs > 0] / runs[runs > 0]))
    return slope, float(np.median(y - slope * x))


ALIGN = Kind(by_rows(align), fit_align)
