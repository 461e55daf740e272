"""Says where two recipes differ."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from mstools.core.recipe import Binning, Step
from mstools.steps import kind_of


def binning_difference(
    one: Binning, other: Binning, but: Sequence[str] = ()
) -> tuple[str, str, str] | None:
    """Return the first option that differs, and its two values. Fields in `but` may differ."""
    for field in fields(Binning):
        pair = getattr(one, field.name), getattr(other, field.name)
        unstated = field.name == "polarity" and None in pair and "both" not in pair
        if pair[0] != pair[1] and field.name not in ("axis_file", *but) and not unstated:
            return "--" + field.name.replace("_", "-"), _as_typed(pair[0]), _as_typed(pair[1])
    return None


def _as_typed(value: object) -> str:
    if isinstance(value, tuple):
        return ":".join(map(_as_typed, value))
    return "not set" if value is None else f"{value:.15g}" if type(value) is float else str(value)


def fitted_alike(one: Step, other: Step) -> bool:
    return one.state.keys() == other.state.keys() and all(
        np.array_equal(values, other.state[name], equal_nan=True)
        for name, values in one.state.items()
    )


def ignore_empty_bins(steps: Sequence[Step]) -> bool:
    """Say whether empty bins may be added after these steps as well as before them."""
    return all(kind_of(step.name).ignores_empty_bins for step in steps)
