"""What every reader yields: a batch of spectra."""

import re
from typing import Literal

import numpy as np

from mstools.core.arrays import Array, offsets_of, reduce_rows, spans
from mstools.core.errors import MsError
from mstools.core.record import record
from mstools.core.table import Table, Text, numbers, take

BATCH_POINTS = 1 << 17
MAX_POINTS = 50_000_000
POLARITY_SIGNS = {"+": 1, "-": -1}
NOT_MS = -1

Mode = Literal["profile", "centroid", "unknown"]


def check_points(count: float) -> None:
    if not 0 <= count <= MAX_POINTS:
        raise MsError(
            f"a spectrum claims {count:,.0f} points, and the limit is {MAX_POINTS:,}",
            "the file is probably damaged: export it again",
        )


@record
class Scans:
    """Every scan in a stretch of a file, whether it is read or not."""

    levels: Array  # MS level; 0 if the format has none; NOT_MS for UV and the like
    polarities: Array  # +1, -1, or 0 if unknown
    columns: Table  # rt in seconds, x, y, and whatever a table carries along
    filters: Text | None = None  # what tells kinds of scan apart: a filter string, "function=2"

    @staticmethod
    def plain(count: int, columns: Table | None = None) -> "Scans":
        return Scans(np.zeros(count, np.int8), np.zeros(count, np.int8), columns or {})

    def __len__(self) -> int:
        return len(self.levels)

    def __getitem__(self, which: Array | slice) -> "Scans":
        filters = None if self.filters is None else self.filters[which]
        return Scans(self.levels[which], self.polarities[which], take(self.columns, which), filters)


@record
class Wanted:
    """Which scans to decode. A scan that states no level or polarity is not excluded by them."""

    ms_level: int | None = None
    polarity: str | None = None
    rt_range: tuple[float, float] | None = None
    scan_filter: str | None = None
    axis_file: str | None = None  # for a table without positions

    def among(self, scans: Scans) -> Array:
        wanted = scans.levels != NOT_MS
        if self.ms_level is not None:
            wanted &= (scans.levels == self.ms_level) | (scans.levels == 0)
        if self.polarity in POLARITY_SIGNS:
            wanted &= scans.polarities != -POLARITY_SIGNS[self.polarity]
        if self.rt_range:
            times = numbers(scans.columns, "rt") if scans.columns else np.nan
            wanted &= (times >= self.rt_range[0]) & (times < self.rt_range[1])
        if self.scan_filter:
            # "function=1" must not match "function=12".
            end = r"(?!\d)" if self.scan_filter[-1].isdigit() else ""
            search = re.compile(re.escape(self.scan_filter) + end, re.I).search
            filters = scans.filters or Text.repeat("", len(scans))
            wanted &= filters.coded_by([*filter(search, filters.names)]) >= 0
        return np.flatnonzero(wanted)


@record
class Points:
    """Spectra laid end to end. Positions may come in any order and may repeat."""

    positions: Array  # one per intensity or, if `shared`, one spectrum's worth
    intensities: Array
    offsets: Array
    shared: bool = False

    @staticmethod
    def on_axis(axis: Array, rows: Array) -> "Points":
        return Points(axis, rows.reshape(-1), np.arange(len(rows) + 1) * len(axis), shared=True)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def grid(self) -> Array:
        """Return the intensities on a shared axis, one spectrum per row."""
        return self.intensities.reshape(len(self), len(self.positions))

    def one(self, number: int) -> tuple[Array, Array]:
        at = slice(self.offsets[number], self.offsets[number + 1])
        return self.positions if self.shared else self.positions[at], self.intensities[at]

    def longest(self) -> Array:
        """Return the positions of the spectrum with the most points."""
        return self.one(int(np.diff(self.offsets).argmax()))[0]

    def totals(self) -> Array:
        return reduce_rows(np.add, self.intensities, self.offsets, np.float64)

    def take(self, which: Array) -> "Points":
        """Return the spectra with these ascending numbers."""
        if len(which) == len(self):
            return self
        if self.shared:
            return Points.on_axis(self.positions, self.grid()[which])
        lengths = np.diff(self.offsets)[which]
        taken = spans(self.offsets[which], lengths)
        return Points(self.positions[taken], self.intensities[taken], offsets_of(lengths))

    def first_invalid(self) -> int | None:
        """Return the first spectrum that holds NaN or infinity."""
        masks = map(np.isfinite, (self.positions, self.intensities))
        places = [int(finite.argmin()) for finite in masks if not finite.all()]
        return int(np.searchsorted(self.offsets, min(places), "right")) - 1 if places else None


@record
class Spectra:
    scans: Scans
    chosen: Array  # which of the scans `points` holds
    points: Points
    mode: Mode = "unknown"
    independent: bool = False  # a table of samples, not scans of one sample
    warnings: tuple[str, ...] = ()  # faults in the file that the reader worked around
    error_ppm: float = 0  # how far positions may lie from those of the vendor's own reader
    features: Table | None = None  # in a feature table: what positions 0, 1, ... stand for


@np.errstate(all="ignore")  # damaged values are refused later, in one line
def widened(positions: Array) -> Array:
    """Return float64 positions, giving back their decimals to rounded ones stored as float32.

    As float32, 200.2 is 200.199997 and would fall in the bin below.
    """
    wide = positions.astype(np.float64, copy=False)
    if positions.dtype.itemsize == 4 and positions.dtype.kind == "f":
        for count in (64, len(positions)):
            rounded = wide[:count].round(2)
            if not np.array_equal(rounded.astype(np.float32), positions[:count]):
                return wide
        return rounded
    return wide
