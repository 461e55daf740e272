"""The tables of scores."""

from collections.abc import Iterator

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
        parts: dict[str, tuple[list[str], tuple[str, ...]]] = {
            "Class": (in_order(classes_scored(rows)), _OF_CLASSES)
        }
        for name in scores.request.by:
            found = (row.subset for row in scores.rows if row[:2] == (result.name, rows.set))
            subsets = [own for own in dict.fromkeys(found) if own.startswith(f"{name}=")]
            parts[name] = subsets, _OF_SUBSETS
        for name, (subsets, metrics) in parts.items():
            lines = (
                [
                    own if metrics is _OF_CLASSES else own.removeprefix(f"{name}="),
                    *(cell(scores.find(result.name, rows.set, m, subset=own)) for m in metrics),
                ]
                for own in subsets
            )
            header = [name, *map(_title, metrics)]
            yield grid(f"{set_name(rows.set)}, by patient", header, lines)


def calling_in_words(rows: Predictions, scores: Scores) -> str:
    if (positive := scores.request.positive) is None:
        return ""
    called = f", called from a value of {rows.threshold[1]:g}" if rows.threshold else ""
    return f"The positive class is '{positive}'{called}."
