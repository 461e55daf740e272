"""The rows of ms-eval's table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from mstools.core.plan import NOT_SCORED
from mstools.core.record import record
from mstools.evaluation import intervals, subsets
from mstools.evaluation.metrics import ALL, OF_POSITIVE, confusion_counts, measured, observed
from mstools.evaluation.predictions import CALLS, Predictions, by_group

ALPHA = 0.05
LEVELS = "spectrum", "group"
CONFUSION, FOLD, FOLD_MEAN, FOLD_SD = "confusion_", "fold", "fold_mean", "fold_sd"
# The figures that papers give, and test, fold by fold.
OF_FOLDS = ("balanced_accuracy", "accuracy", "f1", "auc", "sensitivity", "specificity")


class Score(NamedTuple):
    model: str
    set: str
    level: str
    subset: str
    metric: str
    value: float
    low: float | None = None
    high: float | None = None


class Figure(NamedTuple):
    """A score that is not yet marked with its model, set and level."""

    subset: str
    metric: str
    value: float
    low: float | None = None
    high: float | None = None


@record
class Request:
    positive: str | None = None
    by: Sequence[str] = ()  # columns, or "fold"
    as_published: bool = False  # treat folds as independent, as papers do
    seed: int = 0

    def code(self, rows: Predictions) -> int | None:
        return None if self.positive is None else rows.code_of(self.positive)


Found = TypeVar("Found")
Levels = dict[str, list[Figure]]


def score(model: str, rows: Predictions, request: Request) -> Iterator[Score]:
    widening = intervals.dependence(rows)
    parts = [_at_both_levels(rows, partial(_overall, request=request, widening=widening))]
    parts += _answered(rows, parts[0], request.seed, widening)
    if subsets.has_folds(rows) and (FOLD in request.by or subsets.folds_mix_classes(rows)):
        each = fold_figures(rows, request).items()
        parts.append({level: list(_over_folds(folds, request)) for level, folds in each})
    for name in dict.fromkeys(name for name in request.by if name != FOLD):
        parts += (_within(*own, request, widening) for own in subsets.by_column(rows, name))
    for level in LEVELS:
        yield from (Score(model, rows.set, level, *own) for part in parts for own in part[level])


def score_by(model: str, rows: Predictions, name: str, request: Request) -> Iterator[Score]:
    """Score all rows, under the column's name, and then those of each of its values."""
    for subset, part in ((name, rows), *subsets.by_column(rows, name)):
        for level, figures in _within(subset, part, request, intervals.dependence(rows)).items():
            yield from (Score(model, rows.set, level, *figure) for figure in figures)


def _within(subset: str, rows: Predictions, request: Request, widening: float) -> Levels:
    def measure(own: Predictions) -> Iterator[Figure]:
        figures = _figures(own, request, widening)
        return (figure._replace(subset=subset) for figure in figures if not figure.subset)

    return _at_both_levels(rows, measure)


def _at_both_levels(
    rows: Predictions, measure: Callable[[Predictions], Iterable[Found]]
) -> dict[str, list[Found]]:
    figures, grouped = list(measure(rows)), by_group(rows)
    return {"spectrum": figures, "group": figures if grouped is rows else list(measure(grouped))}


def _overall(rows: Predictions, request: Request, widening: float) -> Iterator[Figure]:
    yield from _figures(rows, request, widening)
    if rows.called:
        counts = confusion_counts(rows)
        for true in np.flatnonzero(counts.any(axis=1)).tolist():
            for name, count in zip(rows.classes, counts[true].tolist(), strict=True):
                yield Figure(rows.classes[true], CONFUSION + name, count)


def _figures(rows: Predictions, request: Request, widening: float) -> Iterator[Figure]:
    """Yield the figures of all classes together, and then of each."""
    sample, positive = intervals.Sample(rows, widening), request.code(rows)
    resampled = measured(rows, *sample.resamples(request.seed), positive)
    for wanted in (ALL, *np.flatnonzero(sample.sizes).tolist()):
        subset = "" if wanted == ALL else rows.classes[wanted]
        for (code, name), values in resampled.items():
            if code == wanted:
                if code == ALL and name in OF_POSITIVE and positive is not None:
                    code = positive
                yield Figure(subset, name, float(values[0]), *sample.limits(name, code, values))
        yield Figure(subset, "n", int(len(rows.labels) if wanted == ALL else sample.sizes[wanted]))


def _answered(rows: Predictions, overall: Levels, seed: int, widening: float) -> Iterator[Levels]:
    """Give the share answered, its score, and the score if every row left out were wrong."""
    everyone = rows.complete or rows
    if (accepted := everyone.accepted) is None:
        return

    def share(own: Predictions) -> Iterator[Figure]:
        assert own.accepted is not None
        yield Figure("", "answered", float(own.accepted.sum() / own.scored.sum()))

    def accuracy(name: str, own: Predictions) -> Levels:
        calls = replace(own, kind=CALLS)  # which spares the curves
        levels = overall if own is rows else _within("", calls, Request(seed=seed), widening)
        return {
            level: [
                figure._replace(metric=f"balanced_accuracy_{name}")
                for figure in figures
                if figure.metric == "balanced_accuracy" and own.called
            ]
            for level, figures in levels.items()
        }

    yield _at_both_levels(everyone, share)
    if np.array_equal(accepted, everyone.scored):
        yield accuracy("answered", everyone)
    elif accepted.any():
        own = replace(everyone, folds=np.where(accepted, everyone.folds, NOT_SCORED), blank=None)
        yield accuracy("answered", own.part(np.flatnonzero(accepted.any(axis=0))))
    if rows.complete:
        yield accuracy("worst", everyone)


def fold_figures(rows: Predictions, request: Request) -> dict[str, dict[str, dict[str, float]]]:
    """Return the values by level, fold and metric."""

    def measure(own: Predictions) -> Iterable[tuple[str, float]]:
        return [*observed(own, request.code(own)).items(), ("n", len(own.labels))]

    levels: dict[str, dict[str, dict[str, float]]] = {level: {} for level in LEVELS}
    for name, fold in subsets.by_fold(rows):
        for level, figures in _at_both_levels(fold, measure).items():
            levels[level][name] = dict(figures)
    return levels


def _over_folds(folds: dict[str, dict[str, float]], request: Request) -> Iterator[Figure]:
    values = defaultdict(list)
    for name, figures in folds.items():
        for metric, value in figures.items():
            values[metric].append(value)
            yield Figure(name, metric, value)
    for metric, each in values.items():
        ends: Sequence[float] = ()
        if request.as_published and len(each) > 1:
            random = np.random.default_rng(request.seed)
            drawn = random.choice(each, (intervals.RESAMPLES, len(each)))
            ends = np.percentile(drawn.mean(axis=1), [2.5, 97.5]).tolist()
        yield Figure(FOLD_MEAN, metric, float(np.mean(each)), *ends)
    for metric, each in values.items():
        if len(each) > 1:
            yield Figure(FOLD_SD, metric, float(np.std(each, ddof=1)))
