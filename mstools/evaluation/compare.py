"""Differences between models on the same rows, and whether chance would explain them."""

import logging
import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import counted
from mstools.evaluation import delong, intervals, ranks
from mstools.evaluation.metrics import ALL, measured
from mstools.evaluation.pairing import check_folds, in_folds_of
from mstools.evaluation.predictions import CALLS, Predictions, by_group
from mstools.evaluation.scores import OF_FOLDS, Figure, Request, Score, fold_figures
from mstools.evaluation.subsets import has_folds
from mstools.splitting.groups import Strata

log = logging.getLogger(__name__)
ALPHA = 0.05
DIFFERENCE, EVERY_MODEL = "_difference", "all"

Pair = tuple[int, int]
Result = tuple[Pair | None, Figure]  # None for a test of all models


def compare(names: Sequence[str], each: Sequence[Predictions], request: Request) -> Iterator[Score]:
    """`each` must be paired. A difference is the earlier model's figure less the later one's."""
    over_folds = request.as_published and any(map(has_folds, each))
    check_folds(names, each, over_folds)
    widening = 1 if request.as_published else intervals.dependence(each[0])
    folds = [fold_figures(in_folds_of(each[0], rows), request) for rows in each if over_folds]
    grouped, levels = [by_group(rows) for rows in each], {}
    levels["spectrum"] = list(_over_groups(each, request, widening))
    alike = grouped[0] is each[0]
    levels["group"] = list(
        levels["spectrum"] if alike else _over_groups(grouped, request, widening)
    )
    scores = []
    for level, results in levels.items():
        if over_folds:
            results += _over_folds([list(own[level].values()) for own in folds])
        for pair, figure in results:
            model = " - ".join(names[n] for n in pair) if pair else EVERY_MODEL
            scores.append(Score(model, each[0].set, level, *figure))
    _warn_if_too_small(scores, each[0])
    models = list(dict.fromkeys(row.model for row in scores))
    yield from sorted(scores, key=lambda row: models.index(row.model))


def _over_groups(
    each: Sequence[Predictions], request: Request, widening: float
) -> Iterator[Result]:
    pairs = list(combinations(range(len(each)), 2))
    groups, cases = (intervals.effective_size("", ALL, own, own) for own in _class_sizes(each[0]))
    groups = min(groups, each[0].groups.max() + 1)
    yield from _differences(each, pairs, request, widening, groups, cases)
    if all(rows.kind != CALLS for rows in each):
        plain = widening == 1 and each[0].groups.max() + 1 == len(each[0].groups)
        freedom = None if plain or request.as_published else max(groups - 2, 1)
        yield from _delong(each, pairs, widening, freedom)
    if all(rows.called for rows in each):
        yield from _rank_tests("", np.column_stack([*map(_group_accuracies, each)]), widening)


def _class_sizes(rows: Predictions) -> tuple[Array, Array]:
    """Count each class's groups, and its rows."""
    counts = Strata.of(rows.groups, rows.labels).counts
    return np.count_nonzero(counts, axis=0), counts.sum(axis=0)


def _differences(
    each: Sequence[Predictions],
    pairs: list[Pair],
    request: Request,
    widening: float,
    groups: float,
    cases: float,
) -> Iterator[Result]:
    strata = Strata.of(each[0].groups, each[0].labels)
    resamples = intervals.resamples(each[0], strata, request.seed)
    # AUCs have DeLong's interval, so curves are needed only for the positive class's PR-AUC.
    curves = request.positive is not None
    figures = [measured(rows, *resamples, request.code(rows), curves) for rows in each]
    for first, second in pairs:
        for (code, name), own in figures[first].items():
            if code != ALL or name in ("auc", "recall") or (code, name) not in figures[second]:
                continue
            values = own - figures[second][code, name]
            value, ends = float(values[0]), []
            if len(strata.counts) > 1:
                # One more row might have told them apart, even if none of these did.
                variance = intervals.spread(values) * widening + (name != "brier") / cases**2
                half = intervals.quantile(groups) * math.sqrt(variance)
                ends = [value - half, value + half]
            yield (first, second), Figure("", name + DIFFERENCE, value, *ends)


def _delong(
    each: Sequence[Predictions], pairs: list[Pair], widening: float, freedom: float | None
) -> Iterator[Result]:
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


def _over_folds(tables: list[list[dict[str, float]]]) -> Iterator[Result]:
    """Take each model's figures, by fold and metric."""
    for metric in OF_FOLDS:
        values = np.array([[fold.get(metric, np.nan) for fold in table] for table in tables]).T
        if len(values := values[~np.isnan(values).any(axis=1)]):
            yield from _rank_tests(f"folds={metric}", values, 1)


def _rank_tests(subset: str, values: Array, widening: float) -> Iterator[Result]:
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


def _corrected(subset: str, name: str, pairs: list[Pair], values: list[float]) -> Iterator[Result]:
    if len(pairs) > 1:
        for pair, value in zip(pairs, ranks.holm(values), strict=True):
            yield pair, Figure(subset, name, value)


def _warn_if_too_small(scores: list[Score], rows: Predictions) -> None:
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
    sizes = _class_sizes(rows)[0]
    if rows.kind != CALLS and len(sizes := sizes[sizes > 0]) > 1 and sizes.min() < 10:
        effect = "needs two" if sizes.min() < 2 else "is unreliable with fewer than ten"
        groups = counted(int(sizes.min()), "group")
        log.warning(f"a class has only {groups} ({rows.set}); DeLong's test {effect}")
