"""The classes in a study, and on each side of its splits."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mstools.core.table import distinct, text
from mstools.reports.charts.canvas import caption, class_looks, legend, name_ticks, panels, shown
from mstools.reports.charts.grids import MOST_CELLS, ink_on
from mstools.reports.charts.matrices import classes_of, matrix_of
from mstools.reports.charts.reading import bundle_of
from mstools.reports.charts.sources import Asked, Source, only
from mstools.training.tuning.tables import fold_names


def split(sources: Sequence[Source], asked: Asked) -> Figure:
    if only(sources).sort == "bundle":
        validation = bundle_of(sources[0]).validation
        obs, plan = validation.obs, validation.plan
    else:
        with matrix_of(sources, asked) as matrix:
            obs, plan = matrix.obs, matrix.plan
    names, codes = classes_of(obs, asked.column)
    styles, by_group = class_looks(names), asked.level == "group"
    units = distinct(text(obs, "group").codes, codes)[0] if by_group else np.arange(len(codes))
    lines, sides = ["all"], {"": [np.ones(len(codes), bool)]}
    if plan:
        folds = [*plan.each_fold(), *[None] * bool(plan.test.any())]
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
            words = [f"{n:,}" * (n > 0.024 * widest * len(f"{n:,}")) for n in own.tolist()]
            ink = ink_on(np.array(bars[0].get_facecolor()))
            axes.bar_label(bars, words, label_type="center", size=7, color=ink)
        axes.set(title=title, xlabel="Groups" if by_group else "Spectra", yticks=[])
        axes.set_ylim(len(lines) - 0.4, -0.6)
        axes.locator_params("x", integer=True, nbins=4)
    name_ticks(each[0], "y", lines)
    legend(each[-1], [(Patch(color=styles[name]["color"]), shown(name)) for name in names])
    if plan:
        each[0].set_ylabel("Split")
        first = f" The first {len(lines)} splits are shown." * (len(lines) < len(folds))
        caption(page, f"{shown(plan.description)}.{first}")
    return page
