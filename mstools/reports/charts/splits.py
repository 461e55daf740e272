"""The classes in a study, and on each side of its splits."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mstools.core.table import distinct, text
from mstools.reports.charts.canvas import caption, panels
from mstools.reports.charts.grids import MOST_CELLS, ink_on
from mstools.reports.charts.keys import class_looks, legend
from mstools.reports.charts.ticks import name_ticks
from mstools.reports.charts.wording import shown
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.picking import classes_of
from mstools.training.tuning.tables import fold_names


def split(asked: Asked) -> Figure:
    if asked.only.sort == "bundle":
        validation = asked.only.bundle.validation
        obs, plan = validation.obs, validation.plan
    else:
        with asked.only.matrix() as matrix:
            obs, plan = matrix.obs, matrix.plan
    names, codes = classes_of(obs, asked.column)
    styles, by_group = class_looks(names), asked.level == "group"
    units = distinct(text(obs, "group").codes, codes)[0] if by_group else np.arange(len(codes))
    lines, sides = ["all"], {"": [np.ones(len(codes), bool)]}
    if plan:
        folds = [*plan.each_fold(), None] if plan.test.any() else [*plan.each_fold()]
        lines = [*fold_names(plan), "test"][: min(len(folds), MOST_CELLS)]
        sides = {
            "Training": [*map(plan.given, folds[: len(lines)])],
            "Held out": [*map(plan.scored, folds[: len(lines)])],
        }
    page, each = panels(len(sides), (2.8, 0.22 * len(lines) + 0.15), 2, (0.3, 0))
    for axes, (title, marks) in zip(each, sides.items(), strict=True):
        firsts = (np.flatnonzero(own)[np.unique(units[own], return_index=True)[1]] for own in marks)
        counts = np.array([np.bincount(codes[own], minlength=len(names)) for own in firsts])
        lefts, widest = counts.cumsum(axis=1) - counts, int(counts.sum(axis=1).max())
        for name, own, left in zip(names, counts.T, lefts.T, strict=True):
            bars = axes.barh(range(len(lines)), own, 0.75, left, color=styles[name]["color"])
            words = [f"{n:,}" if n > 0.024 * widest * len(f"{n:,}") else "" for n in own.tolist()]
            ink = ink_on(np.array(bars[0].get_facecolor()))
            axes.bar_label(bars, words, label_type="center", size=7, color=ink)
        axes.set(title=title, xlabel="Groups" if by_group else "Spectra", yticks=[])
        axes.set_ylim(len(lines) - 0.4, -0.6)
        axes.locator_params("x", integer=True, nbins=4)
    name_ticks(each[0], "y", lines)
    legend(each[-1], [(Patch(color=styles[name]["color"]), name) for name in names])
    if plan:
        each[0].set_ylabel("Split")
        caption(page, f"{shown(plan.description)}.")
        if len(lines) < len(folds):
            caption(page, f"The first {len(lines)} splits are shown.")
    return page
