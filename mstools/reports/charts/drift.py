"""What a model met, day by day."""

from contextlib import suppress
from datetime import date

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from mstools.core.arrays import Array
from mstools.core.errors import MsError, listing
from mstools.core.table import Table, Text, join, numbers, text
from mstools.reports.charts.canvas import caption, panels
from mstools.reports.charts.keys import legend, looks
from mstools.reports.charts.wording import shown
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.tables import read_table

_PANELS = {
    "spectra": "Spectra",
    "rejected": "Rejected\n(share)",
    "failed": "Failed",
    "signal": "Signal",
    "shift_ppm": "Shift\n(ppm)",
    "shift": "Shift\n(cm⁻¹)",
    "distance": "Distance",
}


def drift(asked: Asked) -> Figure:
    table = join([*map(read_table, asked.sources)])
    days, alerts = _days(table), text(table, "alert")
    models = text(table, "model").or_else(Text.repeat("model", len(days)))
    columns = [name for name in _PANELS if np.isfinite(numbers(table, name)).any()]
    if not columns:
        raise MsError("it has no figures for any day", "make it again")
    page, each = panels(len(columns), (6, 0.85), 1, (0, 0.2))
    order, names = np.argsort(days, kind="stable"), models.present()
    for axes, column in zip(each, columns, strict=True):
        values = numbers(table, column)
        entries = []
        for name, look in zip(names, looks(len(names)), strict=True):
            rows = order[models.coded_by([name])[order] == 0]
            (line,) = axes.plot(days[rows], values[rows], marker="o", ms=2.5, lw=1, **look)
            entries.append((line, name))
        if alerts.filled.any():
            (rings,) = axes.plot(days[alerts.filled], values[alerts.filled], "o", ms=6.5)
            rings.set(markerfacecolor="none", color="black", markeredgewidth=0.8)
            entries.append((rings, "alert"))
        axes.set_ylabel(_PANELS[column])
        axes.update_datalim([(0, 0)], updatex=False)
        axes.autoscale(axis="y")
        axes.margins(y=0.12)
        axes.locator_params("y", nbins=3, integer=column in ("spectra", "failed"))
        _date_ticks(axes, days, axes is each[-1])
        if axes is each[0]:
            legend(axes, entries)
    page.align_ylabels()
    each[-1].set_xlabel("Day")
    if len(latest := order[alerts.filled[order]][::-1]):
        said = map("{} ({})".format, days[latest], map(shown, alerts[latest].tolist()))
        caption(page, f"Alerts, latest first: {listing(said, 4)}.")
    return page


def _date_ticks(axes: Axes, days: Array, named: bool) -> None:
    margin = np.timedelta64(1, "D") + np.ptp(days) // 50
    axes.set(xlim=(days.min() - margin, days.max() + margin))
    ticks = AutoDateLocator(minticks=2, maxticks=9)  # type: ignore[no-untyped-call]
    names = ConciseDateFormatter(ticks, show_offset=named)  # type: ignore[no-untyped-call]
    axes.xaxis.set(major_locator=ticks, major_formatter=names)
    axes.tick_params(labelbottom=named)


def _days(table: Table) -> Array:
    cells = text(table, "day")
    with suppress(ValueError):
        if cells.filled.all():
            days: Array = np.array([*map(date.fromisoformat, cells.tolist())], "datetime64[D]")
            return days
    raise MsError("column day holds something other than dates", "write them as 2025-03-31")
