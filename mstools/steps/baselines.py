"""Steps that subtract a baseline.

pybaselines takes longer to import than SNIP and the top hat take to run, so those two are here.
"""

import warnings
from functools import partial
from importlib import import_module

import numpy as np

from mstools.core.arrays import Array
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State, Step
from mstools.steps.interface import Kind
from mstools.steps.rowwise import by_rows
from mstools.steps.windows import check_fits, running

# pybaselines' defaults, which suit spectra of up to SHORT points. Longer ones have wider peaks.
STIFFNESS = {"airpls": 1e6, "arpls": 1e5}
SHORT = 2000


def prepare_window(positions: Array, params: Params) -> State:
    half = params.get("half_window", min(max(len(positions) // 20, 1), 100))
    check_fits(2 * half + 1, positions, "--baseline")
    return {"half_window": np.array([half])}


def snip(values: Array, positions: Array, step: Step) -> Array:
    """Clip each point to the mean of two neighbours, from the farthest pair to the nearest."""
    half = int(step.state["half_window"][0])
    before, after = _continued(values[:, half - 1 :: -1])[:, ::-1], _continued(values[:, -half:])
    padded = np.concatenate([before, values, after], axis=1, dtype=np.float32)
    # One long row is several times as fast as many short ones.
    flat, means = padded.reshape(-1), np.empty_like(padded)
    for reach in range(half, 0, -1):
        inner = means.reshape(-1)[reach:-reach]
        np.add(flat[: -2 * reach], flat[2 * reach :], out=inner)
        inner *= 0.5
        means[:, :reach] = means[:, -reach:] = np.inf  # these would mix two spectra
        np.minimum(padded, means, out=padded)
    corrected: Array = values - padded[:, half:-half]
    return corrected


def _continued(ends: Array) -> Array:
    """Extend each row's least-squares line by as many points as it has."""
    count = ends.shape[1]
    points, mean = np.arange(count) - (count - 1) / 2, ends.mean(axis=1, dtype=np.float64)[:, None]
    slopes = ((ends - mean) * points).sum(axis=1, keepdims=True) / (points @ points or 1)
    line: Array = mean + slopes * (points + count)
    return line


def tophat(values: Array, positions: Array, step: Step) -> Array:
    half = int(step.state["half_window"][0])
    corrected: Array = values - running(np.maximum, running(np.minimum, values, half), half)
    return corrected


def prepare_stiffness(name: str, positions: Array, params: Params) -> State:
    check_fits(3, positions, "--baseline")
    default = min(STIFFNESS[name] * max(len(positions) / SHORT, 1) ** 3, 1e12)
    return {"lam": np.array([params.get("lam", default)], float)}


def penalised(values: Array, positions: Array, step: Step) -> Array:
    from pybaselines import Baseline

    method = getattr(Baseline(), step.name)
    corrected: Array = np.zeros(values.shape)
    for row, result in zip(values.astype(np.float64), corrected, strict=True):
        if row.min() == row.max():
            continue
        try:
            # It warns when it stops early, for want of points below the baseline.
            with warnings.catch_warnings(action="ignore"):
                result[:] = row - method(row, lam=step.state["lam"][0])[0]
        except (np.linalg.LinAlgError, ValueError):
            result[:] = np.nan
    return corrected


def _unsolved(step: Step) -> tuple[str, str]:
    lam = step.state["lam"][0]
    return f"{step.name} finds no baseline as stiff as {lam:g}", "give a lower one, or use snip"


def apply_penalised(frame: Frame, step: Step) -> Frame:
    import_module("pybaselines")  # once, before any worker is forked
    return by_rows(penalised, _unsolved)(frame, step)


SNIP, TOPHAT = (Kind(by_rows(how), prepare=prepare_window, dense=True) for how in (snip, tophat))
AIRPLS, ARPLS = (
    Kind(apply_penalised, prepare=partial(prepare_stiffness, name), dense=True)
    for name in STIFFNESS
)
