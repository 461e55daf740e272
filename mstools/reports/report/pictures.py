"""Chooses the figures of a page, and has them drawn."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from matplotlib.figure import Figure

from mstools.core.errors import MsError
from mstools.core.parallel import Workers
from mstools.core.table import Table, length
from mstools.evaluation.predictions import CALLS, PROBABILITIES, Predictions, by_group
from mstools.evaluation.results import Result
from mstools.reports.charts.canvas import svg_text
from mstools.reports.charts.comparison import comparison, repeat_values
from mstools.reports.charts.confusion import confusion
from mstools.reports.charts.curves import calibration, precision_recall, roc
from mstools.reports.charts.markers import importances
from mstools.reports.charts.training import epochs
from mstools.reports.charts.tuning import progress_of
from mstools.reports.charts.wording import metric_name, set_name
from mstools.reports.report.blocks import Block, Paragraph, Pictures
from mstools.reports.report.lookup import (
    LEVELS,
    Scores,
    levels_of,
    main_metric,
    sets_of,
    test_first,
)
from mstools.reports.report.markers import TOP

Drawing = tuple[str, Callable[[], Figure]]  # with its caption
_HALF_PAGE_POINTS = 380  # a wider figure would shrink until its words are too small


def of_scores(results: Sequence[Result], scores: Scores) -> Iterator[Drawing]:
    """The first set is shown in full, and any other by patient."""
    names = test_first(rows.set for result in results for rows in result.sets)
    positive = scores.request.positive
    for number, name in enumerate(names):
        models = [(own.name, rows) for own in results for rows in own.sets if rows.set == name]
        levels = levels_of(models[0][1])[: 1 if number else None]
        finest = [] if number else levels[-1:]
        at = {"spectrum": models, "group": [(model, by_group(rows)) for model, rows in models]}
        for title, draw, suits, wanted in (
            ("Confusion", confusion, _calls, levels),
            ("ROC", partial(roc, positive=positive), _ranks, levels),
            ("Precision and recall", partial(precision_recall, positive=positive), _ranks, finest),
            ("Calibration", partial(calibration, positive=positive), _believes, finest),
        ):
            for level in wanted:
                if own := [(model, rows) for model, rows in at[level] if suits(rows)]:
                    caption = f"{title}, by {LEVELS[level]}: {set_name(name).lower()}"
                    yield caption, partial(draw, own, level)


def _calls(rows: Predictions) -> bool:
    return rows.called


def _ranks(rows: Predictions) -> bool:
    return rows.kind != CALLS


def _believes(rows: Predictions) -> bool:
    return rows.kind == PROBABILITIES


def of_comparisons(results: Sequence[Result], scores: Scores) -> Iterator[Drawing]:
    for first in sets_of(results[0]) if len(results) > 1 else ():
        models = {own.name: rows for own in results for rows in own.sets if rows.set == first.set}
        metrics = [main_metric(first), "auc"] if _ranks(first) else [main_metric(first)]
        for metric in dict.fromkeys(metrics if len(models) > 1 else ()):
            repeats = {name: repeat_values(by_group(rows), metric) for name, rows in models.items()}
            title = f"{metric_name(metric)}, by patient: {set_name(first.set).lower()}"
            yield title, partial(comparison, scores.rows, metric, first.set, "group", repeats)


def of_fitting(results: Sequence[Result]) -> Iterator[Drawing]:
    for result in results:
        if (bundle := result.bundle) and bundle.model.training:
            yield f"Training of {result.name}", partial(epochs, [result.name], [bundle])
        if bundle and bundle.tuning:
            yield f"Tuning of {result.name}", partial(progress_of, result.name, bundle.tuning)


def of_markers(results: Sequence[Result], tables: Sequence[Table]) -> Iterator[Drawing]:
    for result, table in zip(results, tables, strict=True):
        if length(table):
            yield f"Importance in {result.name}", partial(importances, table, TOP)


def drawn(parts: Sequence[Sequence[Drawing]], workers: Workers) -> Iterator[list[Block]]:
    """Yield the blocks of each part. All are drawn in one go, since starting workers takes time."""
    drawings = [draw for part in parts for _, draw in part]
    results = iter(list(workers.map(_draw, drawings, range(len(drawings)), "drawing")))
    for part in parts:
        own = [(caption, next(results)) for caption, _ in part]
        yield [
            Pictures([(text, svg, _is_wide(svg)) for text, svg in own if isinstance(svg, str)]),
            *(
                Paragraph(f"{caption} is not drawn: {error.problem}.", "note")
                for caption, error in own
                if isinstance(error, MsError)
            ),
        ]


def _is_wide(element: str) -> bool:
    return float(re.findall(r'width="([0-9.]+)pt"', element)[0]) > _HALF_PAGE_POINTS


def _draw(drawings: Sequence[Callable[[], Figure]], number: int) -> str | MsError:
    try:
        element = svg_text(drawings[number](), f"figure{number}")
    except MsError as error:
        return error
    # HTML needs no namespaces, and a page with no address in it is plainly self-contained.
    start, rest = element.split(">", 1)
    return re.sub(r' xmlns(:\w+)?="[^"]*"', "", start) + ">" + rest
