"""What several figures call the same things."""

from collections.abc import Sequence

from mstools.core.errors import counted
from mstools.evaluation.predictions import Predictions

Models = Sequence[tuple[str, Predictions]]
_METRICS = {"auc": "AUC", "pr_auc": "PR-AUC", "brier": "Brier score"}
_METRICS |= {name: name.upper() for name in ("f1", "mcc", "ppv", "npv")}


def metric_name(metric: str) -> str:
    return _METRICS.get(metric, metric.replace("_", " ").capitalize())


def set_name(name: str) -> str:
    return {"cv": "Cross-validation", "test": "Test set"}.get(name, name)


def axis_name(axis: str | None) -> str:
    return {"raman": "Raman shift (cm⁻¹)", "mz": "m/z"}.get(axis or "", "Position (m/z or cm⁻¹)")


def position_name(position: float) -> str:
    return f"{position:.6g}"


def held_out(models: Models, level: str) -> str:
    """Say which rows a figure shows."""
    said: dict[str, None] = {}
    for _, rows in models:
        groups = counted(int(rows.groups.max()) + 1, "group")
        spectra = f"{counted(len(rows.labels), 'spectrum')} from "
        repeats = f", mean of {len(rows.values)} repeats" * (len(rows.values) > 1)
        said[f"{set_name(rows.set)}: {spectra * (level != 'group')}{groups}{repeats}."] = None
    return " ".join(said)
