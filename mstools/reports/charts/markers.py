"""The markers that ms-explain ranks: importances and volcano plots."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.table import Table, numbers, take, text
from mstools.reports.charts.canvas import (
    GREY,
    GUIDE,
    caption,
    class_looks,
    legend,
    looks,
    name_ticks,
    panels,
    shown,
    spaced,
)
from mstools.reports.charts.wording import axis_name, position_name

_FALSE_DISCOVERIES = 0.05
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
    return [
        (name or position_name(position)) + f" ({annotation})" * bool(annotation)
        for position, name, annotation in zip(numbers(table, "position"), names, known, strict=True)
    ]


def markers_name(table: Table, axis: str | None = None) -> str:
    """`axis` overrides the table's own."""
    if text(table, "name").filled.any():
        return "Feature"
    return axis_name(axis or "".join(text(table, "axis").present()))


def importances(table: Table, top: int = 20, axis: str | None = None) -> Figure:
    table = take(table, slice(top))
    values, classes = numbers(table, "importance"), text(table, "class").tolist()
    directions, styles = text(table, "direction").tolist(), class_looks(sorted({*classes}))
    keys: dict[str, dict[str, str]] = {}
    page, (axes,) = panels(1, (3.2, 0.19 * len(values) + 0.15))
    for place, (value, name, direction) in enumerate(zip(values, classes, directions, strict=True)):
        # Of one class, the direction gets the colour. Of several, the class does.
        look = looks(2)[direction == "up"] if len(styles) == 1 else styles[name]
        hollow = direction == "down" and len(styles) > 1
        colour = look["color"] if direction else GREY
        paint = {"edgecolor": colour, "facecolor": "white" if hollow else colour}
        axes.barh(place, value, 0.65, **paint)  # type: ignore[arg-type]
        if side := {"up": "for", "down": "against"}.get(direction):
            keys[f"{side} {shown(name)}"] = paint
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
        caption(
            page,
            "Dots mark those stable across folds."
            if len(stable)
            else "None is stable across folds.",
        )
    if keys:
        entries = [(Patch(**keys[name]), name) for name in sorted(keys)]  # type: ignore[arg-type]
        legend(axes, entries, "More of it speaks")
    return page


def volcano(table: Table, top: int = 10) -> Figure:
    """The model's `top` markers are named, wherever the test puts them."""
    column, label = "log2_fold_change", "Fold change (log₂)"
    if not np.isfinite(numbers(table, column)).any():
        column, label = "effect_size", "Effect size (Cohen's d)"
    known = np.isfinite(numbers(table, column)) & np.isfinite(numbers(table, "fdr"))
    if not known.any():
        raise MsError("it has no fold changes and tests", "explain a study with labels and groups")
    table = take(table, known)
    x, y = numbers(table, column), -np.log10(numbers(table, "fdr").clip(1e-300))
    names = text(table, "class").present()
    whose = shown(names[0]) if len(names) == 1 else "its class"
    page, (axes,) = panels(1, (4.2, 3.4))
    found = numbers(table, "fdr") < _FALSE_DISCOVERIES
    entries: list[tuple[Artist, str]] = []
    for own, colour, name in (
        (~found, "#bbbbbb", f"FDR of {_FALSE_DISCOVERIES} or more"),
        (found & (x < 0), looks(2)[0]["color"], f"lower in {whose}"),
        (found & (x >= 0), looks(2)[1]["color"], f"higher in {whose}"),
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
