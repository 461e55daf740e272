"""Finds ms-eval's scores, and puts them into words."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from mstools.core.errors import counted
from mstools.core.record import record
from mstools.evaluation.predictions import Predictions
from mstools.evaluation.results import Result
from mstools.evaluation.scores import CONFUSION, Request, Score

LEVELS = {"group": "patient", "spectrum": "spectrum"}


@record
class Scores:
    rows: Sequence[Score]
    request: Request

    @cached_property
    def _index(self) -> dict[tuple[str, ...], Score]:
        return {row[:5]: row for row in self.rows}

    def find(
        self, model: str, held_out: str, metric: str, level: str = "group", subset: str = ""
    ) -> Score | None:
        return self._index.get((model, held_out, level, subset, metric))

    def main(self, result: Result, rows: Predictions, level: str = "group") -> Score | None:
        return self.find(result.name, rows.set, main_metric(rows), level)


def main_metric(rows: Predictions) -> str:
    return "balanced_accuracy" if rows.called else "auc"


def test_first(sets: Iterable[str]) -> list[str]:
    """The test set judges the final model."""
    return sorted(dict.fromkeys(sets), key=lambda name: name != "test")


def sets_of(result: Result) -> list[Predictions]:
    named = {rows.set: rows for rows in result.sets}
    return [named[name] for name in test_first(named)]


def classes_scored(rows: Predictions) -> list[str]:
    return [rows.classes[code] for code in np.flatnonzero(np.bincount(rows.labels)).tolist()]


def chance_of(rows: Predictions) -> float:
    return 1 / len(classes_scored(rows)) if rows.called else 0.5


def patients(rows: Predictions) -> str:
    return counted(int(rows.groups.max()) + 1, "patient")


def levels_of(rows: Predictions) -> list[str]:
    """With one spectrum for each patient, the levels are the same."""
    return ["group"] if rows.groups.max() + 1 == len(rows.groups) else list(LEVELS)


def where(rows: Predictions) -> str:
    known = {"cv": "in cross-validation", "test": "on the test set"}
    return known.get(rows.set, f"on the set '{rows.set}'")


def cell(row: Score | None, limits: bool = True) -> str:
    if row is None:
        return ""
    if row.metric.endswith("_p"):
        return f"{row.value:.2g}"
    if row.metric in ("n", "n_left_out", "wilcoxon_n") or row.metric.startswith(CONFUSION):
        return f"{row.value:,.1f}".removesuffix(".0")
    if row.low is None or row.high is None or not limits:
        return f"{row.value:.3f}"
    return f"{row.value:.3f} ({row.low:.2f} to {row.high:.2f})"


def phrase(row: Score) -> str:
    if row.low is None or row.high is None:
        return f"{row.value:.3f}"
    return f"{row.value:.3f} (95% interval {row.low:.3f} to {row.high:.3f})"


def in_words(names: Iterable[str], most: int = 12) -> str:
    items = list(names)
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
