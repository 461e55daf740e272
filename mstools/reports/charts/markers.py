"""The markers that ms-explain ranks: importances and volcano plots."""

import logging
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.table import Table, length, numbers, take, text
from mstools.reports.charts.canvas import caption, panels
from mstools.reports.charts.keys import BLUE, GREY, GUIDE, ORANGE, class_looks, legend
from mstools.reports.charts.ticks import name_ticks, spaced
from mstools.reports.charts.wording import axis_name, position_name, shown
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.markers import markers_in

log = logging.getLogger(__name__)
USUAL_TOP = 20  # of ms-explain
_FALSE_DISCOVERIES = 0.05
_SIGNS = {"down": BLUE, "up": ORANGE}
# By method: those of ms-select, and those of ms-explain that give no contributions.
_MEASURES = {
    "ttest": "Share of the variance that lies between classes",
    "relieff": "ReliefF weight",
    "fusion": "ReliefF weight",
    "abundance": "Mean intensity (a.u.)",
    "variance": "Variance (a.u.)",
    "prevalence": "Share of the spectra",
    "permutation": "Importance (rise of the Brier score)",
}


def marker_names(table: Table) -> list[str]:
    """Name each marker by its name or else its position, and by what it is known to be."""
    names, known = (text(table, column).tolist() for column in ("name", "annotation"))
    positions = map(position_name, numbers(table, "position"))
    return [
        f"{name or position} ({annotation})" if annotation else name or position
        for position, name, annotation in zip(positions, names, known, strict=True)
    ]


def markers_name(table: Table, axis: str | None = None) -> str:
    """`axis` overrides the table's own."""
    if text(table, "name").filled.any():
        return "Feature"
    return axis_name(axis or "".join(text(table, "axis").present()))


def contribution_name(table: Table) -> str:
    names = text(table, "class").present()
    return f"Contribution to {shown(names[0]) if len(names) == 1 else 'the class explained'}"


def importances_of(asked: Asked) -> Figure:
    return importances(markers_in(asked.only), asked.top or USUAL_TOP, asked.axis)


def importances(table: Table, top: int, axis: str | None = None) -> Figure:
    table = take(table, slice(top))
    values, classes = numbers(table, "importance"), text(table, "class").tolist()
    directions, styles = text(table, "direction").tolist(), class_looks(sorted({*classes}))
    keys = {}
    page, (axes,) = panels(1, (3.2, 0.19 * len(values) + 0.15))
    for place, (value, name, direction) in enumerate(zip(values, classes, directions, strict=True)):
        # Of one class, the direction gets the colour. Of several, the class does.
        colour = _SIGNS.get(direction, GREY)
        if direction and len(styles) > 1:
            colour = styles[name]["color"]
        hollow = direction == "down" and len(styles) > 1
        paint: dict[str, Any] = {"edgecolor": colour, "facecolor": "white" if hollow else colour}
        axes.barh(place, value, 0.65, **paint)
        if side := {"up": "for", "down": "against"}.get(direction):
            keys[f"{side} {name}"] = paint
    name_ticks(axes, "y", marker_names(table))
    method = "".join(text(table, "method").present())
    axes.set(
        ylim=(len(values) - 0.4, -0.6),
        xlabel=_MEASURES.get(method, "Importance"),
        ylabel=markers_name(table, axis),
    )
    if text(table, "stable").filled.any():
        stable = np.flatnonzero(text(table, "stable").coded_by(["yes"]) == 0)
        ends = values[stable].clip(0) + 0.025 * np.nanmax(values)
        axes.plot(ends, stable, "o", ms=2.5, color="black")
        caption(page, f"{'Dots mark those' if len(stable) else 'None is'} stable across folds.")
    if keys:
        legend(axes, [(Patch(**keys[name]), name) for name in sorted(keys)], "More of it speaks")
    return page


def volcano(asked: Asked) -> Figure:
    """The model's first markers are named, wherever the test puts them."""
    table, top = markers_in(asked.only), asked.top or 10
    column, label = "log2_fold_change", "Fold change (log₂)"
    if not np.isfinite(numbers(table, column)).any():
        column, label = "effect_size", "Effect size (Cohen's d)"
    known = np.isfinite(numbers(table, column)) & np.isfinite(numbers(table, "fdr"))
    if not known.any():
        raise MsError("it has no fold changes and tests", "explain a study with labels and groups")
    if asked.has("markers") and length(table) == USUAL_TOP:
        log.warning(f"the table has only {USUAL_TOP} markers; ms-explain --top all lists all")
    table = take(table, known)
    x, y = numbers(table, column), -np.log10(numbers(table, "fdr").clip(1e-300))
    names = text(table, "class").present()
    whose = names[0] if len(names) == 1 else "its class"
    page, (axes,) = panels(1, (4.2, 3.4))
    found = numbers(table, "fdr") < _FALSE_DISCOVERIES
    entries = []
    for own, colour, name in (
        (~found, "#bbbbbb", f"FDR of {_FALSE_DISCOVERIES} or more"),
        (found & (x < 0), BLUE, f"lower in {whose}"),
        (found & (x >= 0), ORANGE, f"higher in {whose}"),
    ):
        (dots,) = axes.plot(x[own], y[own], "o", mew=0, color=colour, rasterized=len(x) > 5000)
        entries.append((dots, f"{name} ({own.sum():,})"))
    axes.axhline(-np.log10(_FALSE_DISCOVERIES), **GUIDE)
    reach = 1.45 * abs(x).max() or 1
    axes.set(xlim=(-reach, reach), ylim=(0, 1.1 * max(y.max(), 1.5)))
    axes.set(xlabel=label, ylabel="False-discovery rate (-log₁₀)")
    (rings,) = axes.plot(x[:top], y[:top], "o", mfc="none", mew=0.7, color="black")
    legend(axes, [*entries, (rings, f"the model's first {len(x[:top])}")])
    _name_points(axes, np.column_stack([x, y])[:top], marker_names(take(table, slice(top))))
    return page


def _name_points(axes: Axes, points: Array, names: list[str]) -> None:
    """Names stand in the margins, clear of the cloud and of each other."""
    (_, reach), (_, height) = axes.get_xlim(), axes.get_ylim()
    for side in (-1, 1):
        own = np.flatnonzero((points[:, 0] >= 0) == (side > 0))
        own = own[np.argsort(points[own, 1], kind="stable")]
        heights = spaced(points[own, 1], 0.04 * height, 0.03 * height)
        for number, y in zip(own.tolist(), heights, strict=True):
            axes.annotate(
                shown(names[number]),
                points[number],
                (0.98 * side * reach, y),
                size=7,
                ha="right" if side > 0 else "left",
                va="center",
                arrowprops={"arrowstyle": "-", "lw": 0.4, "relpos": (side < 0, 0.5)},
            )
