"""Models' scores side by side, with their intervals, repeats and tests."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mstools.core.errors import listing
from mstools.evaluation.metrics import observed
from mstools.evaluation.predictions import Predictions
from mstools.evaluation.scores import CONFUSION, Score
from mstools.reports.charts.canvas import caption, panels
from mstools.reports.charts.keys import GUIDE, INK, looks
from mstools.reports.charts.ticks import name_ticks
from mstools.reports.charts.wording import metric_name, set_name
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.predictions import at_level
from mstools.reports.inputs.scores import of_set, overall, scores_in

Repeats = Mapping[str, Sequence[float]]
_WIDTH, _ROW, _NUMBERS = 2.6, 0.38, 1.45  # in inches
INTERVALS = "Bars are 95% intervals."
_ALL_PAIRS = 4  # of more models, only the best one's tests are drawn


def repeat_values(rows: Predictions, metric: str, positive: str | None = None) -> list[float]:
    code = None if positive is None else rows.code_of(positive)
    each = (
        observed(rows.part(np.flatnonzero(scored), slice(n, n + 1)), code)
        for n, scored in enumerate(rows.scored)
        if scored.any()
    )
    return [own[metric] for own in each if metric in own]


def scored_rows(scores: Sequence[Score]) -> str:
    sizes = dict.fromkeys(f"{row.value:,.0f}" for row in overall(scores, "n"))
    unit = "groups" if scores[0].level == "group" else "spectra"
    return f"{set_name(scores[0].set)}: {listing(sizes)} {unit}."


def comparison(
    scores: Sequence[Score],
    metric: str = "balanced_accuracy",
    set: str | None = None,
    level: str = "spectrum",
    repeats: Repeats | None = None,
) -> Figure:
    return _comparisons(of_set(scores, set, level), {metric: repeats or {}})


def comparison_of(asked: Asked) -> Figure:
    scores, models = scores_in(asked, tests=not asked.separately)
    repeated = at_level([own for own in models if len(own[1].values) > 1], asked.level)
    metrics = {
        metric: {name: repeat_values(rows, metric, asked.positive) for name, rows in repeated}
        for metric in asked.metrics
    }
    return _comparisons(scores, metrics)


def _comparisons(scores: Sequence[Score], metrics: Mapping[str, Repeats]) -> Figure:
    """Draw a panel for each metric, from scores of one set and level."""
    count = max(len(overall(scores, metric)) for metric in metrics)
    page, each = panels(len(metrics), (_WIDTH, _ROW * count + 0.1), 1, (0, 0.65))
    notes = [scored_rows(scores), INTERVALS]
    for axes, (metric, repeats) in zip(each, metrics.items(), strict=True):
        rows = overall(scores, metric)
        notes += [*_draw_scores(axes, rows, scores, repeats), *_draw_chance(axes, metric, scores)]
        notes += _draw_tests(axes, rows, scores)
        axes.set(ylim=(len(rows) - 0.45, -0.55), xlabel=metric_name(metric))
        name_ticks(axes, "y", [row.model for row in rows])
        low, high = axes.get_xlim()
        axes.set_xlim(low, min(high, 1 + 0.03 * (1 - low)) if metric != "brier" else high)
    caption(page, *dict.fromkeys(notes))
    return page


def _draw_scores(
    axes: Axes, rows: list[Score], scores: Sequence[Score], repeats: Repeats
) -> list[str]:
    notes = []
    for place, (row, look) in enumerate(zip(rows, looks(len(rows)), strict=True)):
        folds = [
            own.value
            for own in scores
            if (own.model, own.metric) == (row.model, row.metric) and own.subset.startswith("fold=")
        ]
        unit, parts = "repeat", repeats.get(row.model, ())
        if len(parts) < 2:
            unit, parts = "fold", folds
        if len(parts) > 1:
            heights = place + np.linspace(0.18, 0.36, len(parts))
            axes.plot(parts, heights, "o", ms=2.5, mew=0, alpha=0.6, color=look["color"])
            notes.append(f"Each small dot is a {unit}.")
        words = f"{row.value:.3f}"
        if row.low is not None and row.high is not None:
            axes.plot([row.low, row.high], [place, place], color=look["color"])
            words += f" ({row.low:.2f} to {row.high:.2f})"
        axes.plot(row.value, place, "o", ms=5.5, color=look["color"])
        axes.text(1.03, place, words, va="center", transform=axes.get_yaxis_transform())
    return notes


def _draw_chance(axes: Axes, metric: str, scores: Sequence[Score]) -> list[str]:
    """Draw chance, if it is near enough to leave the models apart."""
    classes = {row.subset for row in scores if row.metric.startswith(CONFUSION)}
    chance = {"auc": 0.5, "mcc": 0, "balanced_accuracy": 1 / max(len(classes), 2)}.get(metric)
    low, high = axes.get_xlim()
    if chance is None or low - chance >= 2 * (high - low):
        return []
    axes.axvline(chance, **GUIDE)
    return ["The dotted line is chance."]


def _tests(scores: Sequence[Score], metric: str) -> tuple[dict[str, float], str]:
    """Return the p-values by pair, of the test that suits a metric best, and that test's name."""
    for subset, test, name, suits in (
        (f"folds={metric}", "wilcoxon", "Wilcoxon's test over folds, taken as independent", True),
        ("", "delong", "DeLong's test", metric == "auc"),
        ("", "wilcoxon", "Wilcoxon's test of the groups' accuracies", metric.endswith("accuracy")),
    ):
        for kind, words in (("holm_p", ", with Holm's correction"), ("p", "")):
            wanted = subset, f"{test}_{kind}"
            found = {row.model: row.value for row in scores if (row.subset, row.metric) == wanted}
            if found and suits:
                return found, f"{metric_name(metric)}: p is from {name}{words}."
    return {}, ""


def _draw_tests(axes: Axes, rows: list[Score], scores: Sequence[Score]) -> list[str]:
    values, note = _tests(scores, rows[0].metric)
    pairs = {
        (one, other): values[name]
        for one, other in combinations(range(len(rows)), 2)
        if (name := f"{rows[one].model} - {rows[other].model}") in values
    }
    across, left = axes.get_yaxis_transform(), 1 + _NUMBERS / _WIDTH
    if len(rows) > _ALL_PAIRS:
        sign = -1 if rows[0].metric == "brier" else 1
        best = int(np.argmax([sign * row.value for row in rows]))
        for pair, value in pairs.items():
            if best in pair:
                axes.text(left, sum(pair) - best, _p(value), va="center", transform=across)
        return [note, "Each model is tested against the best."] if pairs else []
    # Neighbours' brackets share a column, and each longer one has its own.
    for (one, other), value in sorted(pairs.items(), key=lambda pair: np.ptp(pair[0])):
        if other - one > 1:
            left += 0.78 / _WIDTH
        x = left - np.array([0.05, 0, 0, 0.05]) / _WIDTH
        y = np.repeat([one + 0.06, other - 0.06], 2)
        axes.plot(x, y, color=INK, lw=0.6, transform=across, clip_on=False, scalex=False)
        axes.text(left + 0.015, y.mean(), _p(value), size=7, va="center", transform=across)
    return [note] if pairs else []


def _p(value: float) -> str:
    return f"p = {value:.3g}"
