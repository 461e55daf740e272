"""What each marker adds to each spectrum's answer."""

import numpy as np
from matplotlib.figure import Figure

from mstools.core.arrays import Array
from mstools.core.table import distinct, numbers, text
from mstools.reports.charts.canvas import caption, panels
from mstools.reports.charts.keys import GUIDE, colour_bar
from mstools.reports.charts.markers import USUAL_TOP, contribution_name, marker_names, markers_name
from mstools.reports.charts.ticks import name_ticks
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.markers import contributions_in

_MOST_DOTS = 2000  # for each marker


def beeswarm(asked: Asked) -> Figure:
    table, markers, places = contributions_in(asked.only, asked.top or USUAL_TOP)
    names, x, z = marker_names(markers), numbers(table, "contribution"), numbers(table, "z")
    classes = text(table, "class")
    # A study's markers have a class each. A spectrum's own have its predicted one.
    if len(classes.present()) > 1 and len(distinct(places, classes.codes)[1]) == len(names):
        pairs = zip(names, text(markers, "class").tolist(), strict=True)
        names = [f"{name}: {own}" for name, own in pairs]
    order = np.random.default_rng(asked.seed).permutation(len(x))[: _MOST_DOTS * len(names)]
    page, (axes,) = panels(1, (4, 0.26 * len(names) + 0.2))
    axes.axvline(0, **GUIDE)
    y = places[order] + _offsets(x[order], places[order])
    spots = axes.scatter(x[order], y, 6, np.nan_to_num(z[order]), vmin=-2, vmax=2, lw=0)
    spots.set_rasterized(len(order) > 3000)
    name_ticks(axes, "y", names)
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=contribution_name(table))
    axes.set_ylabel(markers_name(markers, asked.axis))
    colour_bar(axes, spots, "Intensity (z-score)")
    sample = f"; {len(order):,} of {len(x):,} are drawn" if len(order) < len(x) else ""
    caption(page, f"Each dot is a spectrum{sample}.")
    return page


def _offsets(x: Array, lines: Array) -> Array:
    """Stack the dots that fall together, above and below their line in turn."""
    cells = lines * 101 + ((x - x.min()) * 100 / (np.ptp(x) or 1)).astype(int)
    order, turns = np.argsort(cells, kind="stable"), np.empty(len(x), int)
    turns[order] = np.arange(len(x)) - np.searchsorted(cells[order], cells[order])
    layers, deepest = (turns + 1) // 2, np.full(lines.max() + 1, 4)
    np.maximum.at(deepest, lines, layers)
    offsets: Array = 0.4 * layers * (-1) ** turns / deepest[lines]
    return offsets
