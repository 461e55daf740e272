"""The rows of ms-eval's table."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mstools.core.errors import MsError, listing
from mstools.evaluation import metrics
from mstools.evaluation.intervals import effective_size, interval, resamples
from mstools.evaluation.predictions import Predictions, by_group
from mstools.splitting.groups import Strata

CONFUSION = "confusion_"
# Folds train on each other's rows, so their errors go together in a way that resampling fixed
# predictions cannot see. This factor on the variance restores coverage on random labels.
FOLD_DEPENDENCE = 1.5


class Score(NamedTuple):
    model: str
    set: str
    level: str
    subset: str
    metric: str
    value: float
    low: float | None = None
    high: float | None = None


def score(model: str, rows: Predictions, positive: str | None, seed: int) -> Iterator[Score]:
    if positive is not None and positive not in rows.classes:
        raise MsError(
            f"there is no class '{positive}'", f"give --positive one of {listing(rows.classes)}"
        )
    code = None if positive is None else rows.classes.index(positive)
    figures = list(_figures(rows, code, seed))
    yield from (Score(model, rows.set, "spectrum", *figure) for figure in figures)
    if rows.answered is not None:
        yield Score(model, rows.set, "spectrum", "", "answered", rows.answered)
    grouped = by_group(rows)
    if len(grouped.labels) < len(rows.labels):
        figures = list(_figures(grouped, code, seed))
    yield from (Score(model, rows.set, "group", *figure) for figure in figures)


def _figures(
    rows: Predictions, positive: int | None, seed: int
) -> Iterator[tuple[str, str, float, float | None, float | None]]:
    """Pool each repeat's predictions, then average the repeats."""
    strata, classes = Strata.of(rows.groups, rows.labels), len(rows.classes)
    values = defaultdict(list)
    for weights in resamples(strata, seed):
        repeats = []
        for calls, probabilities in zip(rows.calls, rows.probabilities, strict=True):
            counts = metrics.confusions(rows.labels, calls, rows.groups, weights, classes)
            repeats.append(metrics.from_confusions(counts, positive))
            if rows.ranked:
                repeats[-1]["auc"] = metrics.macro_auc(
                    rows.labels, probabilities, rows.groups, weights
                )
        for name in repeats[0]:
            values[name].append(np.array([repeat[name] for repeat in repeats]))
    class_sizes = np.count_nonzero(strata.counts, axis=0), strata.counts.sum(axis=0)
    widening = FOLD_DEPENDENCE if rows.set == "cv" else 1
    for name, parts in values.items():
        observed, resampled = np.split(np.hstack(parts), [1], axis=1)
        if np.isnan(value := float(observed.mean())):
            continue
        # One group shows nothing of how groups vary.
        if len(strata.counts) == 1:
            yield "", name, value, None, None
            continue
        # Repeats bring no new patients, so they must not narrow the interval.
        variance = float(np.nanvar(resampled, axis=1).mean())
        variance *= widening
        groups, count = (effective_size(name, sizes, positive) for sizes in class_sizes)
        count /= widening
        yield "", name, value, *interval(value, variance, min(groups, len(strata.counts)), count)
    yield "", "n", len(rows.labels), None, None
    counts = np.zeros((classes, classes))
    np.add.at(counts, (np.broadcast_to(rows.labels, rows.calls.shape), rows.calls), 1)
    for true in np.flatnonzero(counts.any(axis=1)).tolist():
        for name, count in zip(rows.classes, counts[true].tolist(), strict=True):
            yield rows.classes[true], CONFUSION + name, count / len(rows.calls), None, None
