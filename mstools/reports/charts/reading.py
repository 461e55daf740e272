"""Reads bundles, and the tables that our commands print, also as a spreadsheet saves them."""

import numpy as np

from mstools.core.bundle import Bundle
from mstools.core.errors import about
from mstools.core.formulas import unescaped
from mstools.core.search import METRICS
from mstools.core.table import Table, Text
from mstools.readers.printed import printed_columns
from mstools.readers.records import read_records
from mstools.reports.charts.sources import Source
from mstools.reports.maps.pixels import parsed_numbers

_OF_MARKERS = ("rank", "position", "importance")
_NUMBERS = {
    "contributions": (*_OF_MARKERS, "contribution", "z"),
    "traces": (*_OF_MARKERS, "rt", "intensity"),
    "markers": (*_OF_MARKERS, "log2_fold_change", "effect_size", "fdr"),
    "scores": ("value", "low", "high"),
    "crossing": (),
    "sobol": ("first_order", "first_order_margin", "total", "total_margin"),
    "trials": ("trial", *METRICS),
    "choices": METRICS,
    "drift": ("files", "spectra", "rejected", "failed", "signal", "shift_ppm", "shift", "distance"),
}


def read_table(source: Source) -> Table:
    """Names are in lower case, but for those of settings and splits."""
    with about(source.file):
        cells, lines = printed_columns(source.path, bool), None
        if cells is None or source.key not in cells:
            read, lines = read_records(source.path, source.key, "make it again")
            cells = {name: Text.of(own) for name, own in read.items()}
        table: Table = {}
        for name, own in cells.items():
            assert own is not None
            key = name.lower().replace(" ", "_")
            split = source.sort == "crossing" and key.startswith("on_")
            if split or key in _NUMBERS[source.sort]:
                values = parsed_numbers(name, own, lines or range(2, len(own) + 2))
                values[np.isinf(values)] = np.nan
                table["on_" + name[3:] if split else key] = values
            else:
                words = Text.of([*map(unescaped, own.names), ""])[own.codes]
                table[name if source.sort in ("trials", "choices") else key] = words
        return table


def bundle_of(source: Source) -> Bundle:
    from mstools.store.bundle_file import read_bundle

    with about(source.file):
        return read_bundle(source.path)
