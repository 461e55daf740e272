"""Confusion matrices."""

import numpy as np
from matplotlib.figure import Figure

from mstools.core.errors import MsError
from mstools.evaluation.metrics import confusion_counts, ratio
from mstools.reports.charts.canvas import caption, panels
from mstools.reports.charts.grids import MOST_CELLS, shaded, write_cells
from mstools.reports.charts.keys import colour_bar
from mstools.reports.charts.ticks import name_ticks
from mstools.reports.charts.wording import rows_shown, shown
from mstools.reports.colours import in_order
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.predictions import Models, models_of

_LONGEST_BELOW = 24


def confusion_of(asked: Asked) -> Figure:
    return confusion(models_of(asked), asked.level)


def confusion(models: Models, level: str = "spectrum") -> Figure:
    """Cells are shaded by their share of the true class, so that a rare class shows as well."""
    if not all(rows.called for _, rows in models):
        raise MsError("its scores call no class", "give --positive and --threshold")
    classes = in_order({name for _, rows in models for name in rows.classes})
    if len(classes) > MOST_CELLS:
        problem = f"{len(classes):,} classes are over the limit of {MOST_CELLS}"
        raise MsError(problem, "read the confusion_ rows of ms-eval")
    tables = []
    for _, rows in models:
        places = [classes.index(name) for name in rows.classes]
        tables.append(np.zeros((len(classes), len(classes))))
        tables[-1][np.ix_(places, places)] = confusion_counts(rows)
    cell = 0.12 + 0.07 * max(len(_count(own)) for table in tables for own in table.flat)
    side = max(2.0, len(classes) * max(cell, 0.3))
    titles = [shown(name) for name, _ in models] if len(models) > 1 else [""]
    gap = max(0.07 * min(max(map(len, titles)), 60) - side, 0) + 0.3
    # Long names stand only at the side, with numbers that serve below.
    beside = below = classes
    if max(map(len, classes)) > _LONGEST_BELOW:
        below = [f"[{number}]" for number in range(1, len(classes) + 1)]
        beside = [*map(" ".join, zip(classes, below, strict=True))]
    across = min(len(models), max(int(10 / (side + gap)), 1))
    page, each = panels(len(models), (side, side), across, (gap, 0.55))
    for number, (axes, title, counts) in enumerate(zip(each, titles, tables, strict=True)):
        shares = ratio(counts, counts.sum(axis=1, keepdims=True), 0)
        cells = shaded(axes, shares, cmap="Blues", vmin=0, vmax=1)
        write_cells(axes, cells, counts, _count)
        axes.set(title=title, xticks=[], yticks=[])
        if number % across == 0:
            name_ticks(axes, "y", beside)
            axes.set_ylabel("True class")
        if number + across >= len(models):
            name_ticks(axes, "x", below)
            axes.set_xlabel("Predicted class")
    colour_bar(each[across - 1], cells, "Share of the true class")
    caption(page, *rows_shown(models, level))
    return page


def _count(count: float) -> str:
    return f"{count:,.1f}".removesuffix(".0")
