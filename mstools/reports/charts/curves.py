"""ROC, precision-recall and calibration curves of held-out predictions."""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.evaluation.classes import usual_positive
from mstools.evaluation.metrics import ALL, measured
from mstools.evaluation.predictions import CALLS, PROBABILITIES, Predictions
from mstools.reports.charts.canvas import caption, panels
from mstools.reports.charts.keys import BESIDE, GUIDE, class_looks, legend, looks
from mstools.reports.charts.wording import rows_shown, shown
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.predictions import Models, models_of

# Curves are averaged, and long ones thinned, at these places.
_GRID = np.linspace(0, 1, 1001)
_FEWEST_IN_BIN = 10
_Curve = tuple[Array, Array, float]  # x, y and the area below
_Shape = Callable[[Array, Array], _Curve]


def roc_of(asked: Asked) -> Figure:
    return roc(models_of(asked), asked.level, asked.positive)


def precision_recall_of(asked: Asked) -> Figure:
    return precision_recall(models_of(asked), asked.level, asked.positive)


def calibration_of(asked: Asked) -> Figure:
    return calibration(models_of(asked), asked.level, asked.positive)


def roc(models: Models, level: str = "spectrum", positive: str | None = None) -> Figure:
    page, axes = _square(models, level, "1 - specificity", "Sensitivity")
    axes.plot([0, 1], [0, 1], **GUIDE)
    _draw(axes, models, _chosen(models, positive), _roc, "AUC")
    return page


def precision_recall(
    models: Models, level: str = "spectrum", positive: str | None = None
) -> Figure:
    page, axes = _square(models, level, "Recall (sensitivity)", "Precision (PPV)")
    _draw(axes, models, positive, _precision_recall, "PR-AUC")
    if positive is not None:
        rows = models[0][1]
        axes.plot([0, 1], [np.mean(rows.labels == rows.code_of(positive))] * 2, **GUIDE)
    return page


def calibration(models: Models, level: str = "spectrum", positive: str | None = None) -> Figure:
    """Beyond two classes, and with none named, each answer's own probability is judged."""
    if any(rows.kind != PROBABILITIES for _, rows in models):
        raise MsError("it has no probabilities", "give it p_CLASS columns")
    if (positive := _chosen(models, positive)) is None:
        page, axes = _square(models, level, "Probability of the answer", "Share that were right")
    else:
        page, axes = _square(models, level, f"Probability of {shown(positive)}", "Observed share")
    axes.plot([0, 1], [0, 1], **GUIDE)
    entries = []
    for (name, rows), look in zip(models, looks(len(models)), strict=True):
        (line,) = axes.plot(*_reliability(rows, positive), marker="o", **look)
        whole = np.zeros(len(rows.labels), int), np.ones((1, 1))
        brier = measured(rows, *whole, None, curves=False)[ALL, "brier"][0]
        entries.append((line, f"{name} (Brier {brier:.3f})"))
    _legend(axes, entries)
    caption(page, "Probabilities are binned by tenths; sparse bins are joined.")
    return page


def _square(models: Models, level: str, x: str, y: str) -> tuple[Figure, Axes]:
    if any(rows.kind == CALLS for _, rows in models):
        raise MsError("it has calls but no probabilities", "give it p_CLASS columns")
    page, (axes,) = panels(1)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=x, ylabel=y)
    caption(page, *rows_shown(models, level))
    return page, axes


def _chosen(models: Models, positive: str | None) -> str | None:
    """Of two classes, either one's curve tells all."""
    classes = {name for _, rows in models for name in rows.classes}
    return usual_positive([*classes]) if positive is None and len(classes) == 2 else positive


def _draw(axes: Axes, models: Models, positive: str | None, shape: _Shape, area: str) -> None:
    """Draw a curve for each class of one model, or else for each model."""
    if len(models) == 1:
        rows = models[0][1]
        styles = class_looks(rows.classes)
        names = list(styles) if positive is None else [positive]
        series = [(name, rows, [rows.code_of(name)], styles[name]) for name in names]
        title = "Each class against the rest" if len(rows.classes) > 2 else None
    else:
        series = [
            (name, rows, _codes(rows, positive), look)
            for (name, rows), look in zip(models, looks(len(models)), strict=True)
        ]
        title = "Mean of the classes" if positive is None else f"Positive: {shown(positive)}"
    entries = []
    for name, rows, codes, look in series:
        if not (repeats := list(_by_repeat(rows, codes, shape))):
            continue
        if len(series) == 1 and len(repeats) > 1:
            for x, y, _ in repeats:
                axes.plot(x, y, color=look["color"], linewidth=0.5, alpha=0.35)
        x, y, value = _mean(repeats)
        entries.append((axes.plot(x, y, **look)[0], f"{name} ({area} {value:.3f})"))
    if not entries:
        raise MsError("a curve needs held-out rows of two classes", "score more of them")
    _legend(axes, entries, title)


def _legend(axes: Axes, entries: list[tuple[Line2D, str]], title: str | None = None) -> None:
    """A small legend goes into the lower right corner, if the curves keep clear of it."""
    left = 0.85 - 0.02 * max(len(title or ""), *(len(name) for _, name in entries))
    curves = (np.asarray(line.get_xydata()).T for line, _ in entries)
    lowest = min(y[x >= left].min(initial=np.interp(left, x, y)) for x, y in curves)
    inside = len(entries) <= 5 and left > 0 and lowest > 0.12 + 0.07 * len(entries)
    legend(axes, entries, title, None if inside else BESIDE)


def _codes(rows: Predictions, positive: str | None) -> list[int]:
    return list(range(len(rows.classes))) if positive is None else [rows.code_of(positive)]


def _by_repeat(rows: Predictions, codes: list[int], shape: _Shape) -> Iterator[_Curve]:
    """Yield each repeat's mean curve over these classes."""
    for repeat, scored in enumerate(rows.scored):
        curves = []
        for code in codes:
            positive = rows.labels[scored] == code
            if positive.any() and not positive.all():
                curves.append(shape(*_counts(rows.ranks(repeat, code)[scored], positive)))
        if curves:
            yield _mean(curves)


def _counts(ranks: Array, positive: Array) -> tuple[Array, Array]:
    """Return the true and the false positives at each threshold, from the top."""
    everyone, positives = np.sort(-ranks), np.sort(-ranks[positive])
    ends = np.flatnonzero(np.r_[everyone[1:] != everyone[:-1], True])
    found = np.bincount(np.searchsorted(everyone[ends], positives), minlength=len(ends)).cumsum()
    return found, ends + 1 - found


def _roc(found: Array, alarms: Array) -> _Curve:
    x, y = np.r_[0, alarms / alarms[-1]], np.r_[0, found / found[-1]]
    return _thinned(x, y, float(np.trapezoid(y, x)))


def _precision_recall(found: Array, alarms: Array) -> _Curve:
    """Steps, not slopes: a straight line between two of these points cannot be reached."""
    rises = np.diff(found, prepend=0) > 0
    recall, precision = np.r_[0, found[rises] / found[-1]], found[rises] / (found + alarms)[rises]
    return _thinned(recall.repeat(2)[1:-1], precision.repeat(2), float(np.diff(recall) @ precision))


def _thinned(x: Array, y: Array, area: float) -> _Curve:
    """Drop the points that lie within a thousandth of the one before."""
    moved = (np.diff(np.rint(x * 1000)) != 0) | (np.diff(np.rint(y * 1000)) != 0)
    kept = np.r_[True, moved[:-1], True]
    return x[kept], y[kept], area


def _mean(curves: list[_Curve]) -> _Curve:
    """Average the heights, so that the area below is the mean of the areas."""
    if len(curves) == 1:
        return curves[0]
    heights = np.mean([np.interp(_GRID, x, y) for x, y, _ in curves], axis=0)
    start = np.mean([y[0] for _, y, _ in curves])
    return np.r_[0, _GRID], np.r_[start, heights], float(np.mean([own[2] for own in curves]))


def _reliability(rows: Predictions, positive: str | None) -> tuple[Array, Array]:
    values = rows.values[rows.scored]
    labels = np.broadcast_to(rows.labels, rows.scored.shape)[rows.scored]
    code = values.argmax(axis=1) if positive is None else rows.code_of(positive)
    claimed = values[np.arange(len(values)), code]
    tenths = (claimed * 10).astype(int).clip(max=9)
    weights = np.ones(len(claimed)), claimed, labels == code
    sums = np.column_stack([np.bincount(tenths, own, 10) for own in weights]).cumsum(axis=0)
    # A bin with few answers would only show noise, so it joins the next.
    least, ends = min(_FEWEST_IN_BIN, len(rows.labels) / 3) * len(rows.values), [np.zeros(3)]
    for own in sums:
        if min(own[0] - ends[-1][0], len(claimed) - own[0]) >= least:
            ends.append(own)
    sizes, x, y = np.diff([*ends, sums[-1]], axis=0).T
    return x / sizes, y / sizes
