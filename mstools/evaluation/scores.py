"""The rows of ms-eval's table."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mstools.core.arrays import Array
from mstools.core.plan import NOT_SCORED
from mstools.core.record import record
from mstools.evaluation import intervals, subsets
from mstools.evaluation.metrics import ALL, OF_POSITIVE, measured, observed, ratio
from mstools.evaluation.predictions import Predictions, by_group
from mstools.splitting.groups import Strata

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


def score(model: str, rows: Predictions, request: Request) -> Iterator[Score]:
    widening = intervals.dependence(rows)
    levels = _at_both_levels(rows, partial(_overall, request=request, widening=widening))
    for level, figures in _answered(rows, request, widening).items():
        levels[level] += figures
    wanted = FOLD in request.by or subsets.folds_hold_several_classes(rows)
    if wanted and subsets.has_folds(rows):
        for level, each in fold_figures(rows, request).items():
            levels[level] += _over_folds(each, request)
    for name in dict.fromkeys(name for name in request.by if name != FOLD):
        for subset, part in subsets.by_column(rows, name):
            for level, figures in _within(subset, part, request, widening).items():
                levels[level] += figures
    for level, figures in levels.items():
        yield from (Score(model, rows.set, level, *figure) for figure in figures)


def score_by(model: str, rows: Predictions, name: str, request: Request) -> Iterator[Score]:
    """Score all rows, under the column's name, and then those of each of its values."""
    for subset, part in ((name, rows), *subsets.by_column(rows, name)):
        for level, figures in _within(subset, part, request, intervals.dependence(rows)).items():
            yield from (Score(model, rows.set, level, *figure) for figure in figures)


def _within(
    subset: str, rows: Predictions, request: Request, widening: float
) -> dict[str, list[Figure]]:
    levels = _at_both_levels(rows, partial(_figures, request=request, widening=widening))
    return {
        level: [own._replace(subset=subset) for own in figures if not own.subset]
        for level, figures in levels.items()
    }


def _at_both_levels(
    rows: Predictions, measure: Callable[[Predictions], Iterator[Figure]]
) -> dict[str, list[Figure]]:
    figures, grouped = list(measure(rows)), by_group(rows)
    return {"spectrum": figures, "group": list(figures if grouped is rows else measure(grouped))}


def _overall(rows: Predictions, request: Request, widening: float) -> Iterator[Figure]:
    yield from _figures(rows, request, widening)
    if rows.called:
        counts = confusion_counts(rows)
        for true in np.flatnonzero(counts.any(axis=1)).tolist():
            for name, count in zip(rows.classes, counts[true].tolist(), strict=True):
                yield Figure(rows.classes[true], CONFUSION + name, count)


def confusion_counts(rows: Predictions) -> Array:
    """Return true class x called class, as the mean over the repeats. Blanks were not called."""
    count, called = len(rows.classes), rows.scored
    if rows.blank is not None:
        called = called & ~rows.blank
    cells = np.bincount((rows.labels * count + rows.calls)[called], minlength=count**2)
    return cells.reshape(count, count) / len(rows.calls)


def _figures(rows: Predictions, request: Request, widening: float) -> Iterator[Figure]:
    """Yield the figures of all classes together, and then of each."""
    strata, positive = Strata.of(rows.groups, rows.labels), request.code(rows)
    figures = measured(rows, *intervals.resamples(rows, strata, request.seed), positive)
    counts = np.pad(strata.counts, ((0, 0), (0, len(rows.classes) - strata.counts.shape[1])))
    sizes, confusion = (
        (np.count_nonzero(counts, axis=0), counts.sum(axis=0)),
        confusion_counts(rows),
    )
    called = ratio(confusion, confusion.sum(axis=1, keepdims=True), 0)

    def limits(code: int, name: str, values: Array) -> tuple[float, float]:
        if positive is not None and code == ALL and name in OF_POSITIVE:
            code = positive
        groups, cases = (intervals.effective_size(name, code, own, called) for own in sizes)
        # Wilson's interval is for values from 0 to 1.
        start = -1 if name == "mcc" else 0
        width = 2 if name == "mcc" or (name == "brier" and len(rows.classes) > 2) else 1
        low, high = intervals.interval(
            (float(values[0]) - start) / width,
            intervals.spread(values) * widening / width**2,
            min(groups, len(counts)),
            # With the classes' sizes fixed, these vary less than a share of as many rows does.
            np.inf if name in ("brier", "pr_auc", "ppv", "npv") else cases / widening,
        )
        value = float(values[0])
        if name == "pr_auc":
            low = max(low - intervals.precision_bias(value, float(confusion.sum())), 0)
        return min(start + width * low, value), max(start + width * high, value)

    for wanted in (ALL, *np.flatnonzero(sizes[1]).tolist()):
        subset = "" if wanted == ALL else rows.classes[wanted]
        for (code, name), values in figures.items():
            if code == wanted:
                # One group shows nothing of how groups vary.
                ends = limits(code, name, values) if len(counts) > 1 else (None, None)
                yield Figure(subset, name, float(values[0]), *ends)
        yield Figure(subset, "n", int(len(rows.labels) if wanted == ALL else sizes[1][wanted]))


def _answered(rows: Predictions, request: Request, widening: float) -> dict[str, list[Figure]]:
    """Give the share answered, its score, and the score if every row left out were wrong."""
    everyone = rows.complete or rows
    if (accepted := everyone.accepted) is None:
        return {}

    def share(own: Predictions) -> Iterator[Figure]:
        assert own.accepted is not None
        yield Figure("", "answered", float(own.accepted.sum() / own.scored.sum()))

    def accuracy(name: str, own: Predictions) -> Iterator[Figure]:
        for figure in _figures(own, request, widening):
            if figure.metric == "balanced_accuracy":
                yield figure._replace(metric=f"balanced_accuracy_{name}")

    parts = [_at_both_levels(everyone, share)]
    if accepted.any():
        own = replace(everyone, folds=np.where(accepted, everyone.folds, NOT_SCORED), blank=None)
        own = own.part(np.flatnonzero(accepted.any(axis=0)))
        parts.append(_at_both_levels(own, partial(accuracy, "answered")))
    if rows.complete:
        parts.append(_at_both_levels(everyone, partial(accuracy, "worst")))
    return {level: [figure for part in parts for figure in part[level]] for level in parts[0]}


def fold_figures(rows: Predictions, request: Request) -> dict[str, dict[str, dict[str, float]]]:
    """Return the values by level, fold and metric."""
    levels: dict[str, dict[str, dict[str, float]]] = {"spectrum": {}, "group": {}}
    for name, fold in subsets.by_fold(rows):
        for level, own in (("spectrum", fold), ("group", by_group(fold))):
            levels[level][name] = observed(own, request.code(own)) | {"n": len(own.labels)}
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
            drawn = np.random.default_rng(request.seed).choice(
                each, (intervals.RESAMPLES, len(each))
            )
            ends = np.percentile(drawn.mean(axis=1), [2.5, 97.5]).tolist()
        yield Figure(FOLD_MEAN, metric, float(np.mean(each)), *ends)
    for metric, each in values.items():
        if len(each) > 1:
            yield Figure(FOLD_SD, metric, float(np.std(each, ddof=1)))
