"""What a search tried: its progress, and its scores over one, two or three settings."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from mstools.core.arrays import Array
from mstools.core.errors import MsError, listing
from mstools.core.record import record
from mstools.core.search import METRICS, Tuning
from mstools.core.table import Table, Text, length, numbers, take, text
from mstools.reports.charts.canvas import caption, figure, panels
from mstools.reports.charts.grids import shaded
from mstools.reports.charts.keys import BLUE, colour_bar, legend, looks
from mstools.reports.charts.wording import metric_name, shown
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.sources import Source
from mstools.reports.inputs.tables import read_table
from mstools.training.tuning.tables import trials_table

_NOTE = "These are the search's own scores, which flatter the best: see ms-eval for an estimate."
_NOT_SETTINGS = ("trial", "fit", "positive", "chosen", "problem", *METRICS)
_MOST_LEVELS = 21


@record
class _Setting:
    name: str
    places: Array  # of each trial along an axis
    levels: list[str]  # the values at 0, 1, 2; none if the places are numbers
    logs: bool = False  # the places are logarithms

    def label(self, axis: Any) -> None:
        axis.set_label_text(shown(self.name))
        if self.levels:
            step = -(-len(self.levels) // 7)
            axis.set_ticks(range(0, len(self.levels), step), [*map(shown, self.levels[::step])])
        elif self.logs:
            axis.get_major_locator().set_params(integer=True, nbins=5)
            axis.set_major_formatter(lambda value, _: f"{10**value:.3g}")
        elif not np.any(self.places % 1):
            axis.get_major_locator().set_params(integer=True)


def _trials(source: Source, asked: Asked) -> tuple[Table, list[str]]:
    """Return the trials that have a score, and the metrics to show."""
    metric = "balanced_accuracy"
    if source.sort == "bundle":
        if not (tuning := source.bundle.tuning):
            raise MsError("it was not tuned", "give a bundle from ms-tune", source.file)
        table, metric = trials_table(tuning), tuning.search.metric
    else:
        table = read_table(source)
    known = [name for name in METRICS if np.isfinite(numbers(table, name)).any()]
    metrics = list(asked.metric or [metric])
    if lacking := [name for name in metrics if name not in known]:
        raise MsError(f"it has no {lacking[0]}", f"give --metric {listing(known)}", source.file)
    return _scored(table, metrics[0]), metrics


def _scored(table: Table, metric: str) -> Table:
    return take(table, np.isfinite(numbers(table, metric)))


def tuning(asked: Asked) -> Figure:
    names = asked.named([own.file for own in asked.sources])
    return _progress(names, [_trials(source, asked) for source in asked.sources])


def progress_of(name: str, search: Tuning) -> Figure:
    metric = search.search.metric
    return _progress([name], [(_scored(trials_table(search), metric), [metric])])


def _progress(names: Sequence[str], searches: Sequence[tuple[Table, list[str]]]) -> Figure:
    page, (axes,) = panels(1, (4.2, 2.8))
    entries = []
    for (table, (metric, *_)), name, look in zip(searches, names, looks(len(names)), strict=True):
        x, y = numbers(table, "trial"), numbers(table, metric)
        axes.plot(x, y, "o", ms=3, mew=0, alpha=0.5, color=look["color"], rasterized=len(x) > 3000)
        best = np.maximum.accumulate(y)
        (line,) = axes.plot(np.repeat(x, 2)[1:], np.repeat(best, 2)[:-1], **look)
        entries.append((line, f"{name} (best {best[-1]:.3f})"))
    axes.set(xlabel="Trial", ylabel=metric_name(metric))
    axes.locator_params("x", integer=True)
    legend(axes, entries, "Best so far")
    caption(page, _NOTE)
    return page


def _settings(table: Table, asked: Asked) -> list[_Setting]:
    known = [name for name in table if name.lower() not in _NOT_SETTINGS]
    if not known:
        raise MsError("it has no column of settings", "make it again")
    if lacking := [name for name in asked.against if name not in known]:
        raise MsError(f"there is no setting '{lacking[0]}'", f"choose from {listing(known)}")
    varied = [name for name in known if len(text(table, name).present()) > 1]
    # A grid's values stand evenly apart, as cells.
    grid = math.prod(len(text(table, name).present()) for name in varied) <= 2 * length(table)
    return [_setting(name, text(table, name), grid) for name in asked.against or varied or known]


def _setting(name: str, cells: Text, grid: bool) -> _Setting:
    cells = cells.or_else(Text.repeat("none", len(cells)))
    levels = cells.present()
    with suppress(ValueError):
        value_of = {level: float(level.replace(",", ".")) for level in levels}
        levels = sorted(levels, key=value_of.__getitem__)
        values = np.array([value_of[level] for level in levels])
        if len(levels) > (_MOST_LEVELS if grid else 1):
            logs = bool(values[0] > 0 and np.median(values) < 0.15 * values[-1])
            places = np.log10(values) if logs else values
            return _Setting(name, places[cells.coded_by(levels)], [], logs)
        return _Setting(name, cells.coded_by(levels), [f"{value:.4g}" for value in values])
    return _Setting(name, cells.coded_by(levels), levels)


def surface(asked: Asked) -> Figure:
    table, metrics = _trials(asked.only, asked)
    settings = _settings(table, asked)
    if len(settings) == 1:
        page, each = panels(len(metrics), (3.4, 2.6), 2)
        for axes, metric in zip(each, metrics, strict=True):
            axes.plot(settings[0].places, numbers(table, metric), "o", color=BLUE)
            settings[0].label(axes.xaxis)
            axes.set_ylabel(metric_name(metric))
        caption(page, _NOTE)
        return page
    pairs = list(combinations(settings, 2))
    across = min(len(pairs), 3)
    page, each = panels(len(pairs) * len(metrics), (2.3, 2.3), across, (0.9, 0.7))
    for number, metric in enumerate(metrics):
        values = numbers(table, metric)
        own = each[number * len(pairs) :][: len(pairs)]
        drawn = [_draw_pair(axes, *pair, values) for axes, pair in zip(own, pairs, strict=True)]
        lowest = min(np.ma.masked_invalid(cells.get_array()).min() for cells in drawn)
        for cells in drawn:
            cells.set_norm(Normalize(lowest, np.nanmax(values)))
        colour_bar(own[across - 1], drawn[0], metric_name(metric))
    caption(page, "Each place shows the best of its trials.", _NOTE)
    return page


def _draw_pair(axes: Axes, x: _Setting, y: _Setting, values: Array) -> Any:
    if x.levels and y.levels:
        best = np.full((len(y.levels), len(x.levels)), np.nan)
        np.fmax.at(best, (y.places, x.places), values)
        drawn: Any = shaded(axes, best)
        axes.invert_yaxis()
    else:
        order = np.argsort(values, kind="stable")
        drawn = axes.scatter(x.places[order], y.places[order], s=18, c=values[order], lw=0)
        drawn.set_rasterized(len(values) > 3000)
    top = np.nanargmax(values)
    axes.plot(x.places[top], y.places[top], "*", ms=9, mfc="white", mec="black", mew=0.7)
    x.label(axes.xaxis)
    y.label(axes.yaxis)
    return drawn


def cube(asked: Asked) -> Figure:
    table, (metric, *_) = _trials(asked.only, asked)
    if len(settings := _settings(table, asked)) != 3:
        remedy = "choose three with --against, or draw a surface"
        raise MsError(f"a cube needs three settings, not {len(settings)}", remedy)
    page = figure(4.2, 4.2)
    axes: Any = page.add_axes((0, 0, 1, 1), projection="3d")
    values = numbers(table, metric)
    spots = axes.scatter(*(own.places for own in settings), c=values, s=22, lw=0, depthshade=False)
    spots.set_rasterized(len(values) > 3000)
    for setting, axis in zip(settings, (axes.xaxis, axes.yaxis, axes.zaxis), strict=True):
        setting.label(axis)
    axes.set_box_aspect(None, zoom=0.88)
    colour_bar(axes, spots, metric_name(metric), 0.35)
    caption(page, _NOTE)
    return page
