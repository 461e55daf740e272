"""Simulated profile spectra, and ms-norm's options run on them without a process."""

import shlex
from dataclasses import replace

import numpy as np

from mstools.cli.norm import command
from mstools.core.grid import Grid
from mstools.core.recipe import Binning, Recipe, Step
from mstools.steps.chain import extended
from mstools.steps.curves import suited
from tests.studies import Study

AXIS = np.linspace(2000, 4000, 2001)
PEAKS = np.array([2150.3, 2400, 2710.6, 3000.2, 3333, 3600.8, 3850])


def curves(count=12, errors=0.0, heights=100.0, noise=1.0, background=50, seed=0):
    """Gaussian peaks on a falling background. They lie `errors` above PEAKS."""
    shape = count, len(PEAKS)
    places = np.broadcast_to(PEAKS + errors, shape)[..., None]
    peaks = np.broadcast_to(heights, shape)[..., None] * np.exp(-((AXIS - places) ** 2) / 32)
    x = peaks.sum(axis=1) + background * np.exp((2000 - AXIS) / 1500)
    return (x + np.random.default_rng(seed).normal(0, noise, x.shape)).astype(np.float32)


def as_study(x):
    numbers = np.arange(len(x))
    return Study(x, np.array(["a", "b"])[numbers % 2], np.char.add("p", numbers.astype(str)))


def matrix_of(x, positions=None, sparse=False, kind="kept", profile=True, **binning):
    positions = AXIS[: x.shape[1]] if positions is None else np.asarray(positions, float)
    grid = Grid(kind, count=len(positions), points=positions, profile=profile)
    matrix = as_study(x).matrix(sparse)
    return replace(matrix, positions=positions, recipe=Recipe(Binning(**binning), grid))


def steps_of(typed):
    options = command.make_context("ms-norm", shlex.split(typed)).params["typed"]
    return [Step(*option.step(value)) for option, value in options]


def normed(matrix, typed):
    return extended(matrix, suited(matrix.recipe, steps_of(typed)))


def treated(x, typed, **how):
    return normed(matrix_of(x, **how), typed).rows.array()


def write(path, x):
    """Write a wide table in which every row is a patient."""
    data, lines = as_study(x), [["label", "group", *(f"{p:g}" for p in AXIS)]]
    for label, group, row in zip(data.labels, data.groups, x.tolist(), strict=True):
        lines.append([label, group, *(f"{value:.9g}" for value in row)])
    path.write_text("".join(",".join(line) + "\n" for line in lines))
