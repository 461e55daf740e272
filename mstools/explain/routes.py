"""The steps between the columns that markers are made of and those that a model reads."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense
from mstools.core.frame import Frame
from mstools.core.recipe import State, Step
from mstools.core.record import record
from mstools.evaluation.metrics import ratio
from mstools.steps import kind_of
from mstools.steps.chain import apply_steps
from mstools.steps.gaps import without_gaps

SCALERS = {"standardize": "mean", "feature-min-max": "low"}  # with what they subtract
_CLEANERS = ("blank-filter", "qc-filter")


def ranks_columns(step: Step) -> bool:
    return "columns" in step.state and bool(kind_of(step.name).fit) and step.name not in _CLEANERS


def level_in(steps: Sequence[Step]) -> int:
    """Count the steps after which intensities are comparable, and none has been picked out yet."""

    def passed(step: Step) -> bool:
        return not (ranks_columns(step) or "axes" in step.state or step.name in SCALERS)

    return len(list(takewhile(passed, steps)))


def sources(steps: Sequence[Step], positions: Array) -> Array:
    """Return the first, the central and the last input column of each column that steps leave."""
    found = np.tile(np.arange(len(positions)), (3, 1))
    for step in steps:
        if "columns" in step.state:
            found = found[:, step.state["columns"]]
        elif "positions" in step.state:
            found = np.take_along_axis(found, _joined(step.state, positions), axis=1)
        positions = step.positions_after(positions)
    return found


def _joined(state: State, positions: Array) -> Array:
    if "edges" in state:
        first, last = state["edges"][:, 0], state["edges"][:, 1] - 1
    else:
        first = np.flatnonzero(np.diff(state["into"], prepend=-1))
        last = np.append(first[1:], len(positions)) - 1
    nearest = np.searchsorted((positions[1:] + positions[:-1]) / 2, state["positions"])
    return np.array([first, nearest.clip(first, last), last])


@record
class Shares:
    """What some columns add to the model's outputs."""

    columns: Array  # ascending
    contributions: Array  # outputs x rows x columns
    deviations: Array  # rows x columns, from the training mean
    spreads: Array  # of the training rows

    def slopes(self, slack: float) -> Array:
        """Return contributions per unit, which fade within `slack` spreads of the mean."""
        far = self.deviations
        return np.asarray(self.contributions * ratio(far, far**2 + (slack * self.spreads) ** 2, 0))


@record
class Route:
    steps: Sequence[Step]
    positions: Array  # before them
    columns: Array  # after them, those that the model reads

    def positions_before(self, number: int) -> Array:
        positions = self.positions
        for step in self.steps[:number]:
            positions = step.positions_after(positions)
        return positions

    def frames(self, frame: Frame, done: int = 0) -> list[Frame]:
        """Return the rows before each step, after the last, and as the model reads them.

        If `frame` has had some steps, the rows before those are a likeness: what was lost is zero.
        """
        frames = [frame]
        for number in reversed(range(done)):
            frames.insert(0, _undone(self.steps[number], frames[0], self.positions_before(number)))
        for step in self.steps[done:]:
            frames.append(apply_steps([step], frames[-1]))
        rows = without_gaps(frames[-1].rows) if frame.gaps else frames[-1].rows
        return [*frames, replace(frames[-1], rows=rows.columns(self.columns))]

    def projections(self) -> list[int]:
        return [number for number, step in enumerate(self.steps) if "axes" in step.state]

    def back(self, shares: Shares, inputs: dict[int, Array], slack: float) -> Shares:
        """Carry contributions back to before the steps. Their sum stays as it is.

        `inputs` holds the rows before each projection. A step that treats each column in its place,
        such as smoothing or alignment, leaves a contribution where it is.
        """
        for number, step in reversed(list(enumerate(self.steps))):
            if number in inputs:
                shares = _unprojected(step.state, shares, inputs[number], slack)
            elif step.name in SCALERS:
                scale = step.state["scale"][shares.columns].astype(np.float32)
                deviations, spreads = shares.deviations * scale, shares.spreads * scale
                shares = replace(shares, deviations=deviations, spreads=spreads)
            elif step.state.keys() & {"columns", "positions"}:
                centres = sources([step], self.positions_before(number))[1]
                shares = replace(shares, columns=centres[shares.columns])
        return shares


def _unprojected(state: State, shares: Shares, x: Array, slack: float) -> Shares:
    """Share out a component's contribution as its inputs share in its deviation.

    For a linear model that is exact. Within `slack` spreads of the mean, where it would be
    unsteady, squared loadings take over.
    """
    count = int(shares.columns.searchsorted(state["axes"].shape[1]))
    axes = state["axes"][:, shares.columns[:count]]
    given, far = shares.contributions[..., :count], shares.deviations[:, :count]
    centred = x[:, state["inputs"]] - state["mean"].astype(np.float32)
    centred += (far - centred @ axes) @ axes.T
    slopes, squares = shares.slopes(slack)[..., :count], np.square(axes.T)
    parts = slopes @ axes.T * centred
    if slack:
        parts += (given - slopes * far) @ squares
    widths = np.sqrt(shares.spreads[:count] ** 2 @ squares)
    bands = state["bands"][shares.columns[count:] - state["axes"].shape[1]]
    if not len(bands):
        return Shares(state["inputs"], parts, centred, widths)
    columns = np.union1d(state["inputs"], bands)
    inputs, bands = columns.searchsorted(state["inputs"]), columns.searchsorted(bands)
    contributions = np.zeros((*given.shape[:2], len(columns)), np.float32)
    deviations = np.zeros(contributions.shape[1:], np.float32)
    spreads = np.zeros(len(columns), np.float32)
    contributions[..., inputs], deviations[:, inputs], spreads[inputs] = parts, centred, widths
    contributions[..., bands] += shares.contributions[..., count:]
    deviations[:, bands], spreads[bands] = shares.deviations[:, count:], shares.spreads[count:]
    return Shares(columns, contributions, deviations, spreads)


def _undone(step: Step, frame: Frame, positions: Array) -> Frame:
    state = step.state

    def undo(block: Block) -> Block:
        x, before = block.values, np.zeros((len(block), len(positions)), np.float32)
        if "axes" in state:
            count = state["axes"].shape[1]
            before[:, state["inputs"]] = x[:, :count] @ state["axes"].T + state["mean"]
            before[:, state["bands"]] = x[:, count:]
        elif step.name in SCALERS:
            before[:] = x * state["scale"] + state[SCALERS[step.name]]
        else:
            before[:, sources([step], positions)[1]] = x
        return Dense(before)

    rows = frame.rows.densified().map(undo, len(positions))
    return replace(frame, rows=rows, positions=positions)
