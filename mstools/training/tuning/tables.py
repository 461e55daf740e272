"""A tuned bundle's trials and choices as tables."""

import numpy as np

from mstools.core.plan import Plan
from mstools.core.search import METRICS, Trial, Tuning
from mstools.core.table import Table, Text, cell_text


def fold_names(plan: Plan) -> list[str]:
    """Name each split: by its fold, its repeat, or REPEAT.FOLD."""
    if len(plan.folds) == 1:
        return [plan.fold_names[fold] for _, fold in plan.each_fold()]
    suffixes = [f".{name}" for name in plan.fold_names] if len(plan.fold_names) > 1 else [""]
    return [f"{repeat + 1}{suffixes[fold]}" for repeat, fold in plan.each_fold()]


def _columns(trials: list[Trial], positive: str | None) -> Table:
    table: Table = {
        key: Text.of(cell_text(trial.settings[key]) for trial in trials)
        for key in trials[0].settings
    }
    for name in METRICS:
        table[name] = np.array([trial.scores.get(name) for trial in trials], float)
    return table | {"positive": Text.repeat(positive or "", len(trials))}


def trials_table(tuning: Tuning) -> Table:
    trials, chosen = tuning.trials, tuning.choices[0].settings
    return {
        "trial": np.arange(len(trials)) + 1,
        **_columns(trials, tuning.search.positive),
        "chosen": Text.of("yes" if trial.settings == chosen else "no" for trial in trials),
        "problem": Text.of(trial.problem or "" for trial in trials),
    }


def choices_table(tuning: Tuning, plan: Plan | None) -> Table:
    fits = Text.of(["final", *(fold_names(plan) if plan else [])])
    return {"fit": fits, **_columns(tuning.choices, tuning.search.positive)}
