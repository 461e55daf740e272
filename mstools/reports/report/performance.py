"""The tables of scores."""

from collections.abc import Iterator
from functools import partial

from mstools.evaluation.predictions import Predictions
from mstools.evaluation.results import Result
from mstools.reports.charts.wording import metric_name, set_name
from mstools.reports.colours import in_order
from mstools.reports.report.blocks import Block, Paragraph, grid
from mstools.reports.report.lookup import LEVELS, Scores, cell, classes_scored, levels_of, sets_of

_OVERALL = (
    *("balanced_accuracy", "accuracy", "auc", "pr_auc", "sensitivity", "specificity", "ppv", "npv"),
    *("f1", "mcc", "brier", "answered", "balanced_accuracy_answered", "balanced_accuracy_worst"),
    *("balanced_accuracy_permuted", "permutation_p", "n"),
)
_OF_CLASSES = ("n", "sensitivity", "specificity", "ppv", "auc")
_OF_SUBSETS = ("n", "balanced_accuracy", "auc")
_NAMES = {
    "n": "Number",
    "answered": "Share answered",
    "balanced_accuracy_answered": "Balanced accuracy of those answered",
    "balanced_accuracy_worst": "Balanced accuracy if unread files are wrong",
    "balanced_accuracy_permuted": "Balanced accuracy on shuffled labels",
    "permutation_p": "Permutation test, p",
}


def _title(metric: str) -> str:
    return _NAMES.get(metric) or metric_name(metric)


def performance(result: Result, scores: Scores) -> Iterator[Block]:
    sets = sets_of(result)
    columns = [(rows.set, level) for rows in sets for level in levels_of(rows)]
    lines = (
        [
            _title(metric),
            *(cell(scores.find(result.name, name, metric, by)) for name, by in columns),
        ]
        for metric in _OVERALL
    )
    yield grid(
        "",
        ["", *(f"{set_name(name)}, by {LEVELS[level]}" for name, level in columns)],
        (line for line in lines if any(line[1:])),
        note="Brackets hold 95% intervals, from resampling patients. A patient's answer is the "
        "mean of its spectra's probabilities, for each of its labels.",
    )
    if said := calling_in_words(sets[0], scores):
        yield Paragraph(said)
    for rows in sets:
        classes = {name: name for name in in_order(classes_scored(rows))}
        yield _of_subsets(result, rows, scores, "Class", classes, _OF_CLASSES)
        for name in scores.request.by:
            subsets = (row.subset for row in scores.rows if row[:2] == (result.name, rows.set))
            values = {own: own[len(name) + 1 :] for own in subsets if own.startswith(f"{name}=")}
            yield _of_subsets(result, rows, scores, name, values, _OF_SUBSETS)


def _of_subsets(
    result: Result,
    rows: Predictions,
    scores: Scores,
    corner: str,
    titles: dict[str, str],
    metrics: tuple[str, ...],
) -> Block:
    find = partial(scores.find, result.name, rows.set)
    lines = (
        [title, *(cell(find(metric, subset=subset)) for metric in metrics)]
        for subset, title in titles.items()
    )
    return grid(f"{set_name(rows.set)}, by patient", [corner, *map(_title, metrics)], lines)


def calling_in_words(rows: Predictions, scores: Scores) -> str:
    if (positive := scores.request.positive) is None:
        return ""
    called = f", called from a value of {rows.threshold[1]:g}" if rows.threshold else ""
    return f"The positive class is '{positive}'{called}."
