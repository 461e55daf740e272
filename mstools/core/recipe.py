"""Everything that was done to the raw spectra, as data."""

from dataclasses import field
from typing import Any

import numpy as np

from mstools.core.arrays import Array
from mstools.core.grid import Grid
from mstools.core.record import record
from mstools.core.spectra import Wanted

State = dict[str, Array]
Params = dict[str, Any]


@record
class Binning:
    """How scans become rows. The fields are the options of ms-bin."""

    axis: str = "mz"
    per: str = "spectrum"
    window: float | None = None
    method: str = "sum"
    range: tuple[float, float] | None = None
    min_tic: float | None = None
    ms_level: int = 1
    polarity: str | None = None
    rt_range: tuple[float, float] | None = None
    scan_filter: str | None = None
    axis_file: str | None = None

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.ms_level, self.polarity, self.rt_range, self.scan_filter, self.axis_file)


@record
class Step:
    name: str
    params: Params = field(default_factory=dict)
    state: State = field(default_factory=dict)  # what it learned, or worked out from the positions

    def same_as(self, other: "Step") -> bool:
        """Say whether both were asked for alike, whatever they then learned."""
        return (self.name, self.params) == (other.name, other.params)

    def positions_after(self, positions: Array) -> Array:
        if "positions" in self.state:
            return self.state["positions"]
        return positions[self.state["columns"]] if "columns" in self.state else positions

    def __str__(self) -> str:
        return self.name + "".join(f" {key}={value}" for key, value in self.params.items())


@record
class Recipe:
    binning: Binning
    grid: Grid
    steps: tuple[Step, ...] = ()

    @property
    def gaps(self) -> bool:
        return self.grid.kind == "features"

    def positions(self, steps: int | None = None) -> Array:
        """Return the columns' positions after the first so many steps, or after all."""
        positions = self.grid.centres()
        for step in self.steps[:steps]:
            positions = step.positions_after(positions)
        return positions

    def columns(self) -> Array:
        """Return the bin of the grid that each column is after the steps, or -1 if it is none."""
        columns = np.arange(self.grid.count)
        for step in self.steps:
            if "positions" in step.state:
                columns = np.full(len(step.state["positions"]), -1)
            else:
                columns = step.positions_after(columns)
        return columns
