"""Savitzky-Golay filters, and the removal of cosmic rays."""

from math import perm

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mstools.core.arrays import Array
from mstools.core.recipe import Params, State, Step
from mstools.steps.interface import Kind
from mstools.steps.rowwise import by_rows
from mstools.steps.statistics import MEDIAN_STEP, medians
from mstools.steps.windows import check_fits, running


def prepare_savgol(positions: Array, params: Params) -> State:
    """`fit` turns a window into a polynomial, and `evaluate` that into its points' results."""
    window, order, derivative = params["window"], params["order"], params.get("derivative", 0)
    check_fits(window, positions, "--savgol")
    points, powers = np.linspace(-1, 1, window)[:, None], np.arange(order + 1)
    factors = np.array([perm(power, derivative) for power in range(order + 1)])
    evaluate = factors * points ** np.maximum(powers - derivative, 0) / (window // 2) ** derivative
    return {"fit": np.linalg.pinv(points**powers), "evaluate": evaluate}


def savgol(values: Array, positions: Array, step: Step) -> Array:
    fit, evaluate = step.state["fit"], step.state["evaluate"]
    window, half = len(evaluate), len(evaluate) // 2
    # Without its offset a constant spectrum leaves no rounding errors for a later step to magnify.
    offsets = values[:, :1].astype(np.float64)
    rows, weights = values - offsets, evaluate[half] @ fit
    result = np.empty_like(rows)
    for row, smooth in zip(rows, result, strict=True):
        smooth[half:-half] = np.correlate(row, weights)
    result[:, :half] = rows[:, :window] @ fit.T @ evaluate[:half].T
    result[:, -half:] = rows[:, -window:] @ fit.T @ evaluate[-half:].T
    if not step.params.get("derivative"):
        result += offsets
    return result


def prepare_despike(positions: Array, params: Params) -> State:
    check_fits(2 * params["width"] + 1, positions, "--despike")
    return {}


def despike(values: Array, positions: Array, step: Step) -> Array:
    width, steps = step.params["width"], np.abs(np.diff(values))
    noise = medians(steps, steps > 0)[:, None] / MEDIAN_STEP
    padded = np.pad(values, ((0, 0), (width, width)), "reflect")
    level = np.sort(sliding_window_view(padded, 2 * width + 1, axis=1))[..., width]
    # The tip of a real band also exceeds the running median, but by less than its flanks fall.
    flank = level - running(np.minimum, values, width + 1)
    spikes = values - level > np.maximum(step.params["threshold"] * noise, 2 * flank)
    return np.where(spikes, level, values)


SAVGOL = Kind(by_rows(savgol), prepare=prepare_savgol, dense=True)
DESPIKE = Kind(by_rows(despike), prepare=prepare_despike, dense=True)
