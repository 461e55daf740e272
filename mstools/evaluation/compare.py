"""Differences between models on the same rows, and whether chance would explain them."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import counted
from mstools.evaluation import delong, intervals, ranks
from mstools.evaluation.metrics import ALL, measured
from mstools.evaluation.pairing import check_folds, in_folds_of
from mstools.evaluation.predictions import CALLS, Predictions, by_group
from mstools.evaluation.scores import ALPHA, LEVELS, OF_FOLDS, Figure, Request, Score, fold_figures
from mstools.evaluation.subsets import has_folds

log = logging.getLogger(__name__)
DIFFERENCE, EVERY_MODEL = "_difference", "all"

Pair = tuple[int, int]
Outcome = tuple[Pair | None, Figure]  # None for a test of all models


def compare(names: Sequence[str], each: Sequence[Predictions], request: Request) -> Iterator[Score]:
    """`each` must be paired. A difference is the earlier model's figure less the later one's."""
    over_folds = request.as_published and any(map(has_folds, each))
    check_folds(names, each, over_folds)
    widening = 1 if request.as_published else intervals.dependence(each[0])
    folds = [fold_figures(in_folds_of(each[0], rows), request) for rows in each if over_folds]
    grouped, sample = [*map(by_group, each)], intervals.Sample(each[0], widening)
    by_spectrum = by_groups = list(_over_groups(each, request, sample))
    if grouped[0] is not each[0]:
        by_groups = list(_over_groups(grouped, request, intervals.Sample(grouped[0], widening)))
    scores = defaultdict(list)
    for level, found in zip(LEVELS, (by_spectrum, by_groups), strict=True):
        for pair, figure in (*found, *_over_folds([[*own[level].values()] for own in folds])):
            model = " - ".join(names[n] for n in pair) if pair else EVERY_MODEL
            scores[model].append(Score(model, each[0].set, level, *figure))
    rows = [row for own in scores.values() for row in own]
    _warn_if_too_small(rows, sample)
    yield from rows


def _over_groups(
    each: Sequence[Predictions], request: Request, sample: intervals.Sample
) -> Iterator[Outcome]:
    pairs, widening = list(combinations(range(len(each)), 2)), sample.widening
    yield from _differences(each, pairs, request, sample)
    if all(rows.kind != CALLS for rows in each):
        plain = request.as_published or (widening == 1 and sample.count == len(each[0].groups))
        groups, _ = sample.effective_sizes("auc")
        yield from _delong(each, pairs, widening, None if plain else max(groups - 2, 1))
    if all(rows.called for rows in each):
        yield from _rank_tests("", np.column_stack([*map(_group_accuracies, each)]), widening)


def _differences(
    each: Sequence[Predictions], pairs: list[Pair], request: Request, sample: intervals.Sample
) -> Iterator[Outcome]:
    # AUCs have DeLong's interval, so curves are needed only for the positive class's PR-AUC.
    resamples, curves = sample.resamples(request.seed), request.positive is not None
    figures = [measured(rows, *resamples, request.code(rows), curves) for rows in each]
    for first, second in pairs:
        for (code, name), own in figures[first].items():
            if code == ALL and name not in ("auc", "recall") and (code, name) in figures[second]:
                values = own - figures[second][code, name]
                ends = sample.limits_of_difference(name, values)
                yield (first, second), Figure("", name + DIFFERENCE, float(values[0]), *ends)


def _delong(
    each: Sequence[Predictions], pairs: list[Pair], widening: float, freedom: float | None
) -> Iterator[Outcome]:
    """Refer to Student's t with so many degrees of `freedom` or, as pROC does, to the normal."""
    influences = [own for rows in each if (own := delong.influence(rows))]
    if len(influences) < len(each):
        return
    values, reach, tail = [], intervals.Z, ranks.upper_tail
    if freedom:
        from scipy.special import stdtr, stdtrit

        reach, tail = float(stdtrit(freedom, 0.975)), lambda z: float(stdtr(freedom, -z))
    for first, second in pairs:
        gain = influences[first].auc - influences[second].auc
        variance = delong.variance_of_difference(influences[first], influences[second]) * widening
        error = math.sqrt(variance)
        ends = gain - reach * error, gain + reach * error
        yield (first, second), Figure("", "auc" + DIFFERENCE, gain, *ends)
        if error > 1e-12:
            yield (first, second), Figure("", "delong_z", gain / error)
            values.append(2 * tail(abs(gain) / error))
        else:
            values.append(float(abs(gain) < 1e-12))
        yield (first, second), Figure("", "delong_p", values[-1])
    yield from _corrected("", "delong_holm_p", pairs, values)


def _group_accuracies(rows: Predictions) -> Array:
    """Return the share of each group's answers, over all repeats, that are right."""
    right = ((rows.calls == rows.labels) & rows.scored).sum(axis=0)
    shares: Array = np.bincount(rows.groups, right) / np.bincount(rows.groups, rows.scored.sum(0))
    return shares


def _over_folds(tables: list[list[dict[str, float]]]) -> Iterator[Outcome]:
    """Take each model's figures, by fold and metric."""
    for metric in OF_FOLDS if tables else ():
        values = np.array([[fold.get(metric, np.nan) for fold in table] for table in tables]).T
        if len(values := values[~np.isnan(values).any(axis=1)]):
            yield from _rank_tests(f"folds={metric}", values, 1)


def _rank_tests(subset: str, values: Array, widening: float) -> Iterator[Outcome]:
    """Take blocks x models."""
    pairs = list(combinations(range(values.shape[1]), 2))
    tests = [ranks.wilcoxon(values[:, one] - values[:, other], widening) for one, other in pairs]
    for pair, test in zip(pairs, tests, strict=True):
        yield pair, Figure(subset, "wilcoxon_p", test.two_sided)
        yield pair, Figure(subset, "wilcoxon_greater_p", test.greater)
        yield pair, Figure(subset, "wilcoxon_less_p", test.less)
        yield pair, Figure(subset, "wilcoxon_n", test.pairs)
        yield pair, Figure(subset, "wilcoxon_smallest_p", test.smallest)
    yield from _corrected(subset, "wilcoxon_holm_p", pairs, [test.two_sided for test in tests])
    if len(pairs) > 1:
        names = "friedman_chi2", "friedman_p", "friedman_smallest_p"
        for name, value in zip(names, ranks.friedman(values, widening), strict=True):
            yield None, Figure(subset, name, value)


def _corrected(subset: str, name: str, pairs: list[Pair], values: list[float]) -> Iterator[Outcome]:
    if len(pairs) > 1:
        for pair, value in zip(pairs, ranks.holm(values), strict=True):
            yield pair, Figure(subset, name, value)


def _warn_if_too_small(scores: list[Score], sample: intervals.Sample) -> None:
    """Speak once of each test; the table has the smallest p of every one."""
    said = set()
    for row in scores:
        test, unit = row.metric.removesuffix("_smallest_p"), "fold" if row.subset else "group"
        if test != row.metric and row.value > ALPHA and (test, unit) not in said:
            said.add((test, unit))
            sided = " two-sided" * (test == "wilcoxon")
            log.warning(
                f"{row.model} ({row.set}, by {row.level}): too few {unit}s differ for "
                f"{test.title()}'s test to reach significance; its smallest possible{sided} p "
                f"is {row.value:.3g}"
            )
    rows, sizes = sample.rows, sample.groups[sample.groups > 0]
    if rows.kind != CALLS and len(sizes) > 1 and sizes.min() < 10:
        effect = "needs two" if sizes.min() < 2 else "is unreliable with fewer than ten"
        groups = counted(int(sizes.min()), "group")
        log.warning(f"a class has only {groups} ({rows.set}); DeLong's test {effect}")
