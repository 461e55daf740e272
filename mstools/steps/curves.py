"""Keeps the steps that take neighbouring columns for a curve away from what is none."""

from dataclasses import replace

import numpy as np

from mstools.core.errors import MsError
from mstools.core.recipe import Recipe, Step
from mstools.steps import kind_of

BASELINES = ("airpls", "arpls", "snip", "tophat")
ON_CURVES = {"savgol", "despike", "peaks", "lock-mass", "align", *BASELINES}


def _no_curve(recipe: Recipe) -> tuple[str, str] | None:
    """Say what the recipe's last columns are, and what to do, unless they are a curve."""
    grid = recipe.grid
    if grid.kind == "features":
        return "a feature table", "leave the step out"
    if grid.kind == "tensor":
        return "a tensor", "leave the step out"
    if grid.kind == "kept" and not grid.profile and not _even(recipe, 0):
        return "a list of peaks", "leave the step out, or give ms-bin profile spectra or a --width"
    for number, step in enumerate(recipe.steps):
        changed = step.state.keys() & {"columns", "positions"} and step.name != "crop"
        # A learned step may choose other columns in another fit.
        uneven = changed and (kind_of(step.name).fit or not _smooth(recipe, number))
        if uneven or step.name == "peaks":
            return f"the result of the step '{step.name}'", "put it before that step"
    return None


def _even(recipe: Recipe, steps: int) -> bool:
    spacing = np.diff(recipe.positions(steps))
    return bool(np.allclose(spacing[1:], spacing[:-1], 0.1, 0))


def _smooth(recipe: Recipe, number: int) -> bool:
    """Say whether a step leaves every so many points of its curve, as merging bins does."""
    before, after = recipe.positions(number), recipe.positions(number + 1)
    strides = np.diff(np.interp(after, before, np.arange(len(before))))[:-1]
    return bool(len(strides) and np.ptp(strides) < 0.9)


def check_curves(recipe: Recipe) -> None:
    """Steps that are not yet fitted are judged by their names alone."""
    for number, step in enumerate(recipe.steps):
        if step.name not in ON_CURVES:
            continue
        option = f"--baseline {step.name}" if step.name in BASELINES else f"--{step.name}"
        if found := _no_curve(replace(recipe, steps=recipe.steps[:number])):
            raise MsError(f"{option} needs a curve, but the columns are {found[0]}", found[1])
        if step.name == "despike" and recipe.binning.axis == "mz" and not recipe.grid.profile:
            raise MsError(
                "--despike would take binned mass peaks for cosmic rays",
                "leave it out or, for Raman spectra, give ms-bin --axis raman",
            )


def suited(recipe: Recipe, new: list[Step]) -> list[Step]:
    """Check new steps, and tell them what they need to know of the axis."""
    for step in new:
        if step.name in ON_CURVES - {"peaks"} and recipe.binning.method == "interp":
            step = replace(step, params=step.params | {"padded": True})
        if step.name in ("lock-mass", "internal-standard") and recipe.binning.axis == "raman":
            step = replace(step, params=step.params | {"raman": True})
        if step.name == "internal-standard" and _no_curve(recipe):
            step = replace(step, params=step.params | {"curve": False})
        recipe = replace(recipe, steps=(*recipe.steps, step))
    check_curves(recipe)
    return list(recipe.steps[len(recipe.steps) - len(new) :])
