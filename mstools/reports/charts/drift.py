"""What a model met, day by day."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from matplotlib.artist import Artist
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from mstools.core.arrays import Array
from mstools.core.errors import MsError, listing
from mstools.core.table import Table, Text, join, numbers, text
from mstools.reports.charts.canvas import caption, legend, looks, panels, shown
from mstools.reports.charts.reading import read_table
from mstools.reports.charts.sources import Asked, Source

_PANELS = {
    "spectra": "Spectra",
    "rejected": "Rejected\n(share)",
    "failed": "Failed",
    "signal": "Signal",
    "shift_ppm": "Shift\n(ppm)",
    "shift": "Shift\n(cm⁻¹)",
    "distance": "Distance",
}


def drift(sources: Sequence[Source], asked: Asked) -> Figure:
    table = join([*map(read_table, sources)])
    days, alerts = _days(table), text(table, "alert")
    models = text(table, "model").or_else(Text.repeat("model", len(days)))
    columns = [name for name in _PANELS if np.isfinite(numbers(table, name)).any()]
    if not columns:
        raise MsError("it has no figures for any day", "make it again")
    page, each = panels(len(columns), (6, 0.85), 1, (0, 0.2))
    order, names = np.argsort(days, kind="stable"), models.present()
    for axes, column in zip(each, columns, strict=True):
        values = numbers(table, column)
        entries: list[tuple[Artist, str]] = []
        for name, look in zip(names, looks(len(names)), strict=True):
            rows = order[models.coded_by([name])[order] == 0]
            (line,) = axes.plot(days[rows], values[rows], marker="o", ms=2.5, lw=1, **look)
            entries.append((line, shown(name)))
        if alerts.filled.any():
            (rings,) = axes.plot(days[alerts.filled], values[alerts.filled], "o", ms=6.5)
            rings.set(markerfacecolor="none", color="black", markeredgewidth=0.8)
            entries.append((rings, "alert"))
        margin = np.timedelta64(1, "D") + np.ptp(days) // 50
        axes.set(ylabel=_PANELS[column], xlim=(days.min() - margin, days.max() + margin))
        axes.update_datalim([(0, 0)], updatex=False)
        axes.autoscale(axis="y")
        axes.margins(y=0.12)
        axes.locator_params("y", nbins=3, integer=column in ("spectra", "failed"))
        ticks = AutoDateLocator(minticks=2, maxticks=9)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
        axes.tick_params(labelbottom=axes is each[-1])
        axes.xaxis.get_offset_text().set_visible(axes is each[-1])
        if axes is each[0]:
            legend(axes, entries)
    page.align_ylabels()
    each[-1].set_xlabel("Day")
    latest = order[alerts.filled[order]][::-1]
    said = [
        f"{day} ({shown(own)})"
        for day, own in zip(days[latest], alerts[latest].tolist(), strict=True)
    ]
    caption(page, f"Alerts, latest first: {listing(said, 4)}." * bool(said))
    return page


def _days(table: Table) -> Array:
    cells = text(table, "day")
    try:
        known = np.array([*map(date.fromisoformat, cells.names)], "datetime64[D]")
    except ValueError:
        known = None
    if known is None or not cells.filled.all():
        raise MsError("column day holds something other than dates", "write them as 2025-03-31")
    days: Array = known[cells.codes]
    return days
