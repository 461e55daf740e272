"""Everything that was done to the raw spectra, as data."""

import json
import math
from dataclasses import field, replace
from typing import Any

import numpy as np

from mstools.core.arrays import Array
from mstools.core.grid import Grid
from mstools.core.record import record
from mstools.core.spectra import Wanted

State = dict[str, Array]
Params = dict[str, Any]


def names_as_array(names: list[str] | dict[str, list[str]]) -> Array:
    """A state holds only numbers."""
    return np.frombuffer(json.dumps(names).encode(), np.uint8)


def names_in(array: Array) -> Any:
    """Return what `names_as_array` was given."""
    return json.loads(array.tobytes())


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
    trim: tuple[float, float] | None = None
    trim_below: float | None = None
    scan_max: bool | None = None
    dia: int | None = None

    @property
    def by_run(self) -> bool:
        """Scans cannot be added up as they are read."""
        return bool(self.trim or self.trim_below or self.scan_max or self.dia)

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
        words = (f" {key}={value}" for key, value in self.params.items())
        return self.name + "".join(w if len(w) <= 60 else w[:57] + "..." for w in words)


@record
class Recipe:
    binning: Binning
    grid: Grid
    steps: tuple[Step, ...] = ()

    @property
    def gaps(self) -> bool:
        return self.grid.kind == "features"

    @property
    def embedding(self) -> Step | None:
        """Return the step that marks a network's embeddings."""
        return next((step for step in self.steps if step.name == "embed"), None)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Return a binned row's isolation windows, cycles and bins."""
        windows = 1 if self.grid.windows is None else len(self.grid.windows)
        cycles = self.binning.dia or 1
        return windows, cycles, self.grid.count // (windows * cycles)

    def of_scans(self) -> "Recipe":
        """Return the recipe that gives a row for each scan."""
        grid = self.grid
        if grid.kind == "tensor":
            grid = Grid("width", grid.step, grid.first, self.shape[2])
        return Recipe(replace(self.binning, per="spectrum", window=None), grid)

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
                bands = columns[step.state.get("bands", [])]
                columns = np.r_[np.full(len(step.state["positions"]) - len(bands), -1), bands]
            else:
                columns = step.positions_after(columns)
        return columns

    def names(self, positions: Array) -> list[str] | None:
        """Name the columns that the steps leave at `positions`, unless those are name enough."""
        known, derived = self.grid.names or self._tensor_names(), np.isnan(positions)
        if not known and not derived.any():
            return None
        columns = self.columns() if known else np.full(len(positions), -1)
        last = next((step for step in reversed(self.steps) if "positions" in step.state), None)
        stem = "PC" if last and "axes" in last.state else "feature"
        numbers = np.arange(len(positions) if last is None else len(last.state["positions"]))
        for step in self.steps[self.steps.index(last) + 1 :] if last else ():
            numbers = step.positions_after(numbers)

        def name(column: int, position: float, number: int) -> str:
            if known and column >= 0:
                return known[column]
            # Beside bare numbers, a reader would take the derived columns for annotations.
            return f"{stem}{number}" if math.isnan(position) else f"at_{position:.15g}"

        return list(map(name, columns.tolist(), positions.tolist(), (numbers + 1).tolist()))

    def _tensor_names(self) -> list[str]:
        if self.grid.windows is None:
            return []
        _, cycles, bins = self.shape
        centres = [f"{at:.15g}" for at in self.grid.centres()[:bins]]
        layers = [f"w{at:g}_c{cycle}_mz" for at in self.grid.windows for cycle in range(cycles)]
        return [layer + centre for layer in layers for centre in centres]
