"""Steps that subtract a baseline.

They give what pybaselines gives, which takes longer to import than they take on a usual study.
"""

from collections.abc import Callable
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
MOST_FITS, SETTLED = 51, 1e-3
_MOST_EXPONENT = 100  # a weight is nothing long before, and must not overflow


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
    """Fit a stiff curve again and again, each time with less weight on the points above it."""
    # The lower bands of D'D, where D takes second differences.
    shapes, inner = ([1, 4, 1], [-2, -2, 0], [1, 0, 0]), np.ones(values.shape[1] - 2)
    bands = step.state["lam"][0] * np.array([np.convolve(inner, s) for s in shapes], order="F")
    rows, reweigh = values.astype(np.float64), _airpls if step.name == "airpls" else _arpls
    return np.array([_residuals(row, bands, reweigh) for row in rows])


def _residuals(row: Array, bands: Array, reweigh: Callable[..., tuple[Array, float]]) -> Array:
    from scipy.linalg.lapack import dpbsv

    if row.min() == row.max():
        return np.zeros(len(row))
    weights = np.ones(len(row))
    for turn in range(1, MOST_FITS + 1):
        system = bands.copy("F")
        system[0] += weights
        _, baseline, failed = dpbsv(system, weights * row, lower=1, overwrite_ab=1, overwrite_b=1)
        residuals: Array = row - baseline
        if failed or not np.isfinite(residuals).all():
            return np.full(len(row), np.nan)
        if len(below := residuals.compress(residuals < 0)) < 2:
            break
        weights, change = reweigh(row, residuals, below, weights, turn)
        if change < SETTLED:
            break
    return residuals


def _airpls(row: Array, residuals: Array, below: Array, _: Array, turn: int) -> tuple[Array, float]:
    """Return the new weights, and how far the fit is from settled (Zhang and others, 2010)."""
    weights = np.exp(turn / below.sum() * residuals) * (residuals < 0)
    return weights, -below.sum() / abs(row).sum()


def _arpls(_: Array, residuals: Array, below: Array, old: Array, turn: int) -> tuple[Array, float]:
    """Likewise (Baek and others, 2015)."""
    noise = below.std(ddof=1) or np.finfo(float).eps
    heights = 2 / noise * (residuals - (2 * noise - below.mean()))
    weights = 1 / (1 + np.exp(np.minimum(heights, _MOST_EXPONENT)))
    return weights, float(np.linalg.norm(weights - old) / np.linalg.norm(old))


def _unsolved(step: Step) -> tuple[str, str]:
    lam = step.state["lam"][0]
    return f"{step.name} finds no baseline as stiff as {lam:g}", "give a lower one, or use snip"


def apply_penalised(frame: Frame, step: Step) -> Frame:
    import_module("scipy.linalg")  # once, before any worker is forked
    return by_rows(penalised, _unsolved)(frame, step)


SNIP, TOPHAT = (Kind(by_rows(how), prepare=prepare_window, dense=True) for how in (snip, tophat))
AIRPLS, ARPLS = (
    Kind(apply_penalised, prepare=partial(prepare_stiffness, name), dense=True)
    for name in STIFFNESS
)
