"""How much a search's settings matter: Sobol indices, and choices tried on other splits."""

import numpy as np
from matplotlib.figure import Figure

from mstools.core.errors import MsError, listing
from mstools.core.table import numbers, take, text
from mstools.reports.charts.canvas import caption, panels
from mstools.reports.charts.grids import shaded, write_cells
from mstools.reports.charts.keys import BLUE, ORANGE, colour_bar, legend
from mstools.reports.charts.ticks import name_ticks
from mstools.reports.charts.wording import metric_name
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.tables import SPLIT, read_table


def sobol(asked: Asked) -> Figure:
    table = read_table(asked.only)
    names = text(table, "setting").tolist()
    page, (axes,) = panels(1, (3.2, 0.45 * len(names) + 0.2))
    entries = []
    for name, shift, colour in (("first_order", -0.19, BLUE), ("total", 0.19, ORANGE)):
        places, values = np.arange(len(names)) + shift, numbers(table, name)
        bars = axes.barh(places, values, 0.36, color=colour)
        margins = np.nan_to_num(numbers(table, f"{name}_margin"))
        axes.hlines(places, values - margins, values + margins, "black", linewidth=0.8)
        entries.append((bars[0], metric_name(name)))
    axes.axvline(0, color="black", linewidth=0.6)
    name_ticks(axes, "y", names)
    axes.set(ylim=(len(names) - 0.45, -0.55), ylabel="Setting")
    axes.set_xlabel("Sobol index (share of the score's variance)")
    legend(axes, entries)
    caption(page, "Lines are 95% intervals.")
    return page


def crossing(asked: Asked) -> Figure:
    table = read_table(asked.only)
    splits, kinds = [name for name in table if name.startswith(SPLIT)], text(table, "metric")
    if not splits or {*asked.metrics} - {*kinds.present()}:
        raise MsError("it lacks that metric", f"give --metric {listing(kinds.present())}")
    side = float(np.clip(0.4 * len(splits), 2.2, 7))
    page, each = panels(len(asked.metrics), (side, side), 2, (1.6, 0.8))
    for axes, metric in zip(each, asked.metrics, strict=True):
        own = take(table, kinds.coded_by([metric]) == 0)
        values = np.column_stack([numbers(own, name) for name in splits])
        cells = shaded(axes, values)
        if len(splits) <= 20:
            write_cells(axes, cells, values, "{:.2f}".format)
        name_ticks(axes, "x", [name.removeprefix(SPLIT) for name in splits])
        name_ticks(axes, "y", text(own, "tuned_on").tolist())
        axes.set(xlabel="Scored on split", ylabel="Tuned on split")
        colour_bar(axes, cells, metric_name(metric))
    return page
