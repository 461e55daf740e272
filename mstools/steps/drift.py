"""Divides out each feature's drift over the run order, as pooled QCs show it."""

from collections.abc import Iterator, Sequence

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense
from mstools.core.columns import cells_of, column_named
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State, Step, names_as_array, names_in
from mstools.core.record import record
from mstools.core.roles import QC, has_role
from mstools.core.table import Table
from mstools.readers.cells import Dialect
from mstools.steps.controls import controls
from mstools.steps.interface import Kind
from mstools.steps.statistics import column_medians

FEWEST_QCS = 5
SPAN = 0.75


@record
class Curve:
    """One run's QCs."""

    order: Array
    values: Array  # NaN in the columns that they cannot correct

    @staticmethod
    def of(order: Array, values: Array) -> "Curve":
        """What was not detected gets the median, unless that goes for most of the QCs."""
        found = values > 0
        middle = column_medians(np.where(found, values, np.nan))
        usable = 2 * found.sum(axis=0) >= len(values)
        filled = np.where(usable, np.where(found, values, middle), np.nan)
        return Curve(order, filled.astype(np.float32))

    def at(self, order: Array) -> Array:
        """Return the LOESS curves, which stay level beyond the QCs and within their values."""
        away = self.order - order.clip(self.order.min(), self.order.max())[:, None]
        reach = np.sort(abs(away))[:, [max(int(SPAN * len(self.order)), 4) - 1]]
        weights = (1 - np.minimum(abs(away) / (reach * (1 + 1e-9) + 1e-30), 1) ** 3) ** 3
        weights /= weights.sum(axis=1, keepdims=True)
        centre = (weights * away).sum(axis=1, keepdims=True)
        variance = (weights * (away - centre) ** 2).sum(axis=1, keepdims=True)
        sloped = variance > 1e-12 * reach**2
        weights *= 1 - (away - centre) * centre / np.where(sloped, variance, np.inf)
        curves: Array = (weights @ self.values).clip(self.values.min(0), self.values.max(0))
        return curves


def check_drift(obs: Table, earlier: Sequence[Step], params: Params) -> None:
    column_named(obs, params["order"])
    if "batch" in params:
        column_named(obs, params["batch"])


def _places(obs: Table, params: Params) -> tuple[Array, Array]:
    """Return each row's run, which is "" if it has no batch, and its order there."""
    cells = cells_of(obs, params["order"])
    order = np.array([*map(Dialect("").number, cells.names), None], float)[cells.codes]
    runs = np.array(cells_of(obs, params.get("batch", "batch")).tolist(), str)
    return runs, np.where(np.isfinite(order), order, np.nan)


def _curves(frame: Frame, params: Params, but: Sequence[str] = ()) -> dict[str, Curve]:
    """Return a curve for each run that has enough QCs among these rows."""
    runs, order = _places(frame.obs, params)
    wanted = has_role(frame.obs, QC) & ~np.isnan(order) & ~np.isin(runs, but)
    if not wanted.any():
        return {}
    values, runs, order = frame.rows.subset(wanted).array(), runs[wanted], order[wanted]
    filled = (values > 0).any(axis=1)
    members = {run: (runs == run) & filled for run in sorted(set(runs.tolist()))}
    return {
        run: Curve.of(order[own], values[own])
        for run, own in members.items()
        if own.sum() >= FEWEST_QCS
    }


def fit_drift(frame: Frame, params: Params) -> State:
    curves = _curves(controls(frame, QC, FEWEST_QCS, "--drift"), params)
    trained = set(_places(frame.obs, params)[0].tolist())
    none = np.zeros((0, frame.rows.width), np.float32)
    # A held-out batch is corrected by its QCs, as a new one would be, but does not set the level.
    own = np.vstack([none, *(curves[run].values for run in curves if run in trained)])
    return {
        "level": column_medians(own),
        "names": names_as_array(list(curves)),
        "runs": np.repeat(np.arange(len(curves)), [len(c.order) for c in curves.values()]),
        "order": np.concatenate([[], *(curve.order for curve in curves.values())]),
        "values": np.vstack([none, *(curve.values for curve in curves.values())]),
    }


def correct_drift(frame: Frame, step: Step) -> Frame:
    state, (runs, order) = step.state, _places(frame.obs, step.params)
    curves = {
        run: Curve(state["order"][state["runs"] == code], state["values"][state["runs"] == code])
        for code, run in enumerate(names_in(state["names"]))
        if run or not frame.new  # without a name, new rows may be from any day
    }
    curves |= _curves(frame, step.params, but=() if frame.new else list(curves))
    name = step.params["order"]
    unplaced = np.isnan(order)
    frame.reject(unplaced.nonzero()[0], f"its '{name}' is no number", "give its place in the run")
    for run in sorted(set(runs.tolist()) - set(curves)):
        where = f"the batch '{run}'" if run else "its run"
        problem = f"{where} has fewer than {FEWEST_QCS} QCs to correct its drift by"
        frame.reject(np.flatnonzero(runs == run), problem, f"give them too, each with its '{name}'")

    def blocks() -> Iterator[Block]:
        for at, block in frame.rows.located():
            values = block.values.copy()
            for run in set(runs[at].tolist()) & set(curves):
                own = (runs[at] == run) & ~unplaced[at]
                values[own] *= np.nan_to_num(state["level"] / curves[run].at(order[at][own]), nan=1)
            yield Dense(values)

    return frame.of_blocks(blocks)


DRIFT = Kind(correct_drift, fit_drift, dense=True, gaps=True, joint=True, check=check_drift)
