"""A panel for each step that a spectrum goes through."""

import numpy as np
from matplotlib.figure import Figure

from mstools.core.table import numbers, text
from mstools.reports.charts.canvas import caption, stacked
from mstools.reports.charts.keys import BLUE
from mstools.reports.charts.traces import extent, is_curve, trace
from mstools.reports.charts.wording import positions_name, shown
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.picking import in_range
from mstools.reports.inputs.stages import stages_of


def steps(asked: Asked) -> Figure:
    recipe, row, drawn = stages_of(asked)
    page, each = stacked(len(drawn), positions_name(recipe), "Intensity (a.u.)", gap=0.35)
    limits = extent(drawn[0][1][in_range(drawn[0][1], asked.range)])
    for axes, (title, x, y) in zip(each, drawn, strict=True):
        order = np.argsort(x, kind="stable")
        order = order[(x[order] >= limits[0]) & (x[order] <= limits[1])]
        trace(axes, x[order], y[order], is_curve(recipe, x[order]), color=BLUE)
        axes.set(xlim=limits)
        axes.set_title(shown(title), x=0.07, size=8)
    file, number = text(row, "file").tolist()[0], numbers(row, "spectrum")[0]
    caption(page, f"Spectrum {number:.0f} of {shown(file)}.")
    return page
