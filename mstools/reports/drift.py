"""A state by day, to show an instrument going out of tune."""

import math
from collections import defaultdict
from datetime import date
from statistics import median
from typing import Any

import numpy as np

from mstools.core.table import Table, Text
from mstools.store.state import DEFERRED, FAILED, Result, Setup, State

_DIGEST_LETTERS = 12
# The gate rejects up to one good spectrum in twenty.
_USUAL_SHARE, _ALARMING_SHARE = 0.05, 0.1
_FIGURES = ("files", "spectra", "rejected", "failed", "signal", "shift_ppm", "shift", "distance")


def by_day(state: State) -> Table:
    """A file counts once for each model, on the day when it was last written."""
    setups, days = state.setups(), defaultdict(list)
    models = {setup.model: setup for setup in setups.values()}
    latest = {
        (setups[setup].model, result.path): (result.modified or time, result)
        for setup, time, result in state.history(lines=False)
        if result.outcome != DEFERRED
    }
    for (model, _), (time, result) in latest.items():
        days[date.fromtimestamp(time).isoformat(), model].append(result)
    lines = [
        {"day": day, "model": model[:_DIGEST_LETTERS]} | _summary(results, models[model])
        for (day, model), results in sorted(days.items())
    ]
    names = [name for name in _FIGURES if any(name in line for line in lines)]
    table: Table = {name: Text.of(line[name] for line in lines) for name in ("day", "model")}
    table |= {name: np.array([line.get(name, np.nan) for line in lines]) for name in names}
    return table | {"alert": Text.of(line["alert"] for line in lines)}


def _summary(results: list[Result], setup: Setup) -> dict[str, Any]:
    spectra, rejected = sum(own.spectra for own in results), sum(own.rejected for own in results)
    usual, alerts = setup.facts["usual"], []
    signal, shift, distance = (_median(results, name) for name in ("signal", "shift", "distance"))
    low, middle, high = usual.get("signal", [math.nan] * 3)
    alerts += ["weak signal"] * (signal < low) + ["strong signal"] * (signal > high)
    lowest, _, highest = usual.get("shift", [math.nan] * 3)
    alerts += ["shifted axis"] * (shift < lowest or shift > highest)
    share = rejected / spectra if spectra else math.nan
    # One bad file among a few says nothing of the instrument.
    by_chance = _USUAL_SHARE * len(results) + 4 * math.sqrt(_USUAL_SHARE * len(results))
    alerts += ["many rejected"] * (share > _ALARMING_SHARE and share * len(results) > by_chance)
    return {
        "files": len(results),
        "spectra": spectra,
        "rejected": round(share, 3),
        "failed": sum(own.outcome == FAILED for own in results),
        "signal": float(f"{signal / middle:.3g}") if middle > 0 else math.nan,
        "shift_ppm" if setup.facts["axis"] == "mz" else "shift": float(f"{shift:.3g}"),
        "distance": round(distance, 2),
        "alert": ", ".join(alerts),
    }


def _median(results: list[Result], name: str) -> float:
    values: list[float] = [value for own in results if (value := getattr(own, name)) is not None]
    return median(values) if values else math.nan
