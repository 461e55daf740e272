"""What several figures call the same things."""

import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from mstools.core.errors import counted, printable
from mstools.core.recipe import Recipe

if TYPE_CHECKING:
    from mstools.reports.inputs.predictions import Models

_LINE, _LONGEST = 60, 240
_METRICS = {"auc": "AUC", "pr_auc": "PR-AUC", "brier": "Brier score"}
_METRICS |= {name: name.upper() for name in ("f1", "mcc", "ppv", "npv")}


def shown(text: str) -> str:
    """Spell out control characters, and break a very long name into lines."""
    text = printable(text)
    text = text if len(text) <= _LONGEST else "…" + text[-_LONGEST:]
    return text if len(text) <= _LINE else textwrap.fill(text, _LINE)


def metric_name(metric: str) -> str:
    return _METRICS.get(metric, metric.replace("_", " ").capitalize())


def set_name(name: str) -> str:
    return {"cv": "Cross-validation", "test": "Test set"}.get(name, name)


def axis_name(axis: str | None) -> str:
    return {"raman": "Raman shift (cm⁻¹)", "mz": "m/z"}.get(axis or "", "Position (m/z or cm⁻¹)")


def position_name(position: float) -> str:
    return f"{position:.6g}"


def positions_name(recipe: Recipe) -> str:
    numbered = recipe.grid.kind == "features" and recipe.grid.times is None
    whole = numbered and not np.any(recipe.grid.centres() % 1)
    return "Feature number" if whole else axis_name(recipe.binning.axis)


def intensity_name(recipe: Recipe) -> str:
    return "Intensity after processing (a.u.)" if recipe.steps else "Intensity (a.u.)"


def rows_shown(models: "Models", level: str) -> Iterable[str]:
    said = []
    for _, rows in models:
        what = counted(int(rows.groups.max()) + 1, "group")
        if level != "group":
            what = f"{counted(len(rows.labels), 'spectrum')} from {what}"
        if len(rows.values) > 1:
            what += f", mean of {len(rows.values)} repeats"
        said.append(f"{set_name(rows.set)}: {what}.")
    return dict.fromkeys(said)
