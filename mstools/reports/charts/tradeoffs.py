"""Scores against what was varied, and against what they cost."""

import re
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mstools.core.bundle import Bundle
from mstools.core.errors import MsError, listing
from mstools.evaluation.scores import Score
from mstools.reports.charts.canvas import caption, figure, panels
from mstools.reports.charts.comparison import INTERVALS, scored_rows
from mstools.reports.charts.keys import dots, legend, looks
from mstools.reports.charts.ticks import plain_logs
from mstools.reports.charts.wording import metric_name, shown
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.scores import overall, scores_in

_NAMES = {
    "width": "Bin width",
    "ppm": "Bin width (ppm)",
    "top": "Features kept",
    "number": "Number in the model's name",
    "features": "Features",
    "size": "Model size (bytes)",
    "parameters": "Parameters",
    "operations": "Multiply-adds per spectrum",
    "memory": "Training memory (MB)",
}
_NUMBER = re.compile(r"(\d+(?:\.\d+)?)(?!.*\d)")
_SELECTIONS = ("top", "threshold", "components")


def sweep(asked: Asked) -> Figure:
    scores, _ = scores_in(asked)
    if all(own.sort == "bundle" for own in asked.sources):
        places, lines, label = _settings([own.bundle for own in asked.sources], asked)
    else:
        places, lines = _numbers_in([row.model for row in overall(scores, "n")])
        label = shown(asked.against[0]) if asked.against else _NAMES["number"]
    return _against(scores, places, lines, label, asked)


def _settings(bundles: list[Bundle], asked: Asked) -> tuple[list[float], list[str], str]:
    """Return each bundle's value of the setting that varies, its line's name, and the setting's."""
    each: list[dict[str, Any]] = []
    for bundle in bundles:
        recipe = bundle.recipe
        own: dict[str, Any] = {recipe.grid.kind: recipe.grid.step} if recipe.grid.step else {}
        own |= {"top": len(recipe.positions())} | bundle.model.params
        each.append(own | {f"{s.name}.{k}": v for s in recipe.steps for k, v in s.params.items()})
    known = [key for key in each[0] if all(type(own.get(key)) in (int, float) for own in each)]
    varied = [key for key in known if len({own[key] for own in each}) > 1]
    key = next(iter(asked.against or varied), None)
    if key is None:
        raise MsError("no numeric setting differs", "give bundles of several --top or --width")
    if key not in known:
        raise MsError(f"there is no setting '{key}'", f"choose from {listing(varied or known, 20)}")
    methods = [
        [step.name for step in own.recipe.steps if step.params.keys() & _SELECTIONS]
        for own in bundles
    ]
    if any(methods):
        methods = [own or ["all features"] for own in methods]
    lines = [", ".join([own.model.name, *used]) for own, used in zip(bundles, methods, strict=True)]
    label = _NAMES.get(key, key)
    if key == "width":
        label += " (cm⁻¹)" if bundles[0].recipe.binning.axis == "raman" else " (m/z)"
    return [own[key] for own in each], lines, label


def _numbers_in(names: list[str]) -> tuple[list[float], list[str]]:
    stems = [name.removesuffix(".h5") for name in names]
    found = [_NUMBER.search(stem) for stem in stems]
    if None in found:
        problem = f"the name '{names[found.index(None)]}' holds no number to draw against"
        raise MsError(problem, "give the bundles themselves, or a --name with a number for each")
    return [float(own[1]) for own in found if own], [_NUMBER.sub("N", stem) for stem in stems]


def _costs(asked: Asked) -> list[dict[str, float]]:
    """Return the costs that were asked for, or else all that every model has."""
    each = []
    for source in asked.sources:
        bundle = source.bundle
        size = sum(values.nbytes for values in bundle.model.state.values())
        own = {"size": size, "features": len(bundle.model.columns)}
        if bundle.model.training:
            from mstools.reports.networks import describe_network

            facts = describe_network(bundle, None)
            own = {
                "operations": facts["operations_per_spectrum"],
                "parameters": facts["parameters"],
                "memory": facts["training_memory"]["bytes"] / 1e6,
            } | own
        if lacking := [key for key in asked.against if key not in own]:
            raise MsError(f"it has no cost '{lacking[0]}'", f"give {listing(own)}", source.file)
        each.append(own)
    keys = asked.against or [key for key in each[0] if all(key in own for own in each)][:3]
    return [{key: own[key] for key in keys} for own in each]


def cost(asked: Asked) -> Figure:
    costs, (scores, models) = _costs(asked), scores_in(asked)
    key = next(iter(costs[0]))
    places = [own[key] for own in costs]
    return _against(scores, places, [name for name, _ in models], _NAMES[key], asked)


def _against(
    scores: list[Score], places: list[float], lines: list[str], label: str, asked: Asked
) -> Figure:
    """Models whose line has one name are joined, unless two of them share a place."""
    models = [row.model for row in overall(scores, "n")]
    if len({*zip(places, lines, strict=True)}) < len(places):
        lines = models
    styles = dict(zip(dict.fromkeys(lines), looks(len({*lines})), strict=True))
    page, each = panels(len(asked.metrics), (3.8, 2.8), 2)
    for axes, metric in zip(each, asked.metrics, strict=True):
        rows = {row.model: row for row in overall(scores, metric)}
        entries = []
        for name, look in styles.items():
            points = [
                (at, rows[model])
                for at, line, model in sorted(zip(places, lines, models, strict=True))
                if line == name and model in rows
            ]
            entries.append((_draw_line(axes, points, look), name))
        axes.set(xlabel=label, ylabel=metric_name(metric))
        if max(places) > 20 * min(places) > 0:
            axes.set_xscale("log")
            plain_logs(axes.xaxis)
    legend(each[min(len(each), 2) - 1], entries)
    caption(page, scored_rows(scores), INTERVALS)
    return page


def _draw_line(axes: Axes, points: list[tuple[float, Score]], look: dict[str, Any]) -> Line2D:
    for at, row in points:
        if row.low is not None and row.high is not None:
            axes.plot([at, at], [row.low, row.high], "_-", color=look["color"], lw=0.7, alpha=0.4)
    marker = dots(look)["marker"]
    x, y = [at for at, _ in points], [row.value for _, row in points]
    return axes.plot(x, y, marker=marker, **look)[0]


def radar(asked: Asked) -> Figure:
    """Each spoke runs from zero to its largest value."""
    costs, (scores, models) = _costs(asked), scores_in(asked)
    spokes = {}
    for metric in asked.metrics:
        values = {row.model: row.value for row in overall(scores, metric)}
        spokes[metric_name(metric)] = [values.get(name, np.nan) for name, _ in models]
    spokes |= {_NAMES[key]: [own[key] for own in costs] for key in costs[0]}
    if len(spokes) < 3:
        raise MsError("a radar needs three spokes", "add a --metric, or a cost with --against")
    table = np.array([*spokes.values()])
    largest, angles = np.nanmax(table, axis=1), np.linspace(0, 2 * np.pi, len(spokes) + 1)
    page = figure(3.2, 3.2)
    axes = page.add_axes((0, 0, 1, 1), polar=True)
    axes.set(theta_offset=np.pi / 2, theta_direction=-1, ylim=(0, 1.04))
    axes.set_yticks([0.25, 0.5, 0.75, 1], ["", "50%", "", "100%"], size=6.5)
    ends = (f"{end:,.0f}" if end >= 1000 else f"{end:.3g}" for end in largest)
    axes.set_xticks(angles[:-1], [*map("{}\n100% = {}".format, spokes, ends)])
    for words, side in zip(axes.get_xticklabels(), np.sin(angles).round(3), strict=False):
        words.set_horizontalalignment("left" if side > 0 else "right" if side < 0 else "center")
    entries = []
    for (name, _), shares, look in zip(models, table.T / largest, looks(len(models)), strict=True):
        entries.append((axes.plot(angles, np.r_[shares, shares[0]], **look)[0], name))
    legend(axes, entries, corner=(1.1, 1.1))
    caption(page, scored_rows(scores))
    return page
