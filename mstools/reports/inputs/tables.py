"""Reads the tables that our commands print, also as a spreadsheet saves them."""

import numpy as np

from mstools.core.errors import about
from mstools.core.search import METRICS
from mstools.core.table import Table
from mstools.readers.printed import read_columns
from mstools.reports.inputs.sources import Source

_OF_MARKERS = ("rank", "position", "importance")
_NUMBERS = {
    "contributions": (*_OF_MARKERS, "spectrum", "contribution", "z"),
    "traces": (*_OF_MARKERS, "rt", "intensity"),
    "markers": (*_OF_MARKERS, "log2_fold_change", "effect_size", "fdr"),
    "scores": ("value", "low", "high"),
    "crossing": (),
    "sobol": ("first_order", "first_order_margin", "total", "total_margin"),
    "trials": ("trial", *METRICS),
    "choices": METRICS,
    "drift": ("files", "spectra", "rejected", "failed", "signal", "shift_ppm", "shift", "distance"),
}
SPLIT = "on_"  # starts the name of a split's column


def read_table(source: Source) -> Table:
    """Names are in lower case, but for those of settings and splits."""

    def spelled(name: str) -> str:
        plain = name.lower().replace(" ", "_")
        if source.sort == "crossing" and plain.startswith(SPLIT):
            return SPLIT + name[len(SPLIT) :]
        is_setting = source.sort in ("trials", "choices") and plain not in _NUMBERS[source.sort]
        return name if is_setting else plain

    def numeric(name: str) -> bool:
        is_split = source.sort == "crossing" and spelled(name).startswith(SPLIT)
        return is_split or spelled(name) in _NUMBERS[source.sort]

    with about(source.file):
        table = read_columns(source.path, source.key, "make it again", numeric)
    return {
        spelled(name): np.where(np.isinf(own), np.nan, own) if isinstance(own, np.ndarray) else own
        for name, own in table.items()
    }
