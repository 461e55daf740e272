"""Steps that rely on a known peak: an internal standard, or lock masses."""

from collections.abc import Iterator

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State, Step
from mstools.steps.alignment import moved
from mstools.steps.cropping import extent
from mstools.steps.detection import CLEAR_SNR, centres, peak_heights
from mstools.steps.interface import Kind
from mstools.steps.rowwise import by_rows, pieces
from mstools.steps.scaling import divided
from mstools.steps.windows import columns_within, tolerance_at

DEFAULT_TOLERANCE = {"tolerance": 1000.0, "ppm": True}
# Raman bands crowd so closely that they raise the estimate of the noise.
RAMAN_SNR = 3


def prepare(positions: Array, params: Params) -> State:
    """Find the columns to search for each known peak: on a curve a run, otherwise the nearest."""
    places = np.array(params["at"], float)
    reach = tolerance_at(places, DEFAULT_TOLERANCE | params)
    distances = np.nan_to_num(np.abs(positions - places[:, None]), nan=np.inf)
    nearest = distances.argmin(axis=1)
    if params.get("curve", True):
        starts, stops = columns_within(positions, places, reach)
        spare = 0 if "tolerance" in params else 2  # the default must suit coarse axes too
        starts = np.clip(nearest - spare, 0, starts)
        stops = np.clip(nearest + spare + 1, stops, len(positions))
        outside = (places < positions[0]) | (places > positions[-1])
    else:
        starts, stops, outside = nearest, nearest + 1, distances.min(axis=1) > reach
        if (positions == positions[nearest[0]]).sum() > 1 and not outside.any():
            raise MsError(f"several features lie at {places[0]:g}", "choose another standard")
    if outside.any():
        raise MsError(
            f"there is no column at {places[outside][0]:.10g}: {extent(positions)}",
            "check the position and its tolerance, and put this step before any that drops columns",
        )
    return {"edges": np.column_stack([starts, stops])}


def _tallest(values: Array, step: Step) -> tuple[Array, Array]:
    """Return, for each row and run of columns, the tallest clear peak's column and height or 0."""
    edges = step.state["edges"]
    heights = peak_heights(values, 1, RAMAN_SNR if step.params.get("raman") else CLEAR_SNR)
    tops = np.column_stack([a + heights[:, a:b].argmax(axis=1) for a, b in edges.tolist()])
    # A ripple on the flank of a peak beyond the tolerance is not the peak.
    highest = np.column_stack([values[:, a:b].max(axis=1) for a, b in edges.tolist()])
    own = np.take_along_axis(values, tops, 1) == highest
    return tops, np.take_along_axis(heights, tops, 1) * own


def _absent(what: str, step: Step) -> tuple[str, str]:
    places = " or ".join(f"{place:.10g}" for place in step.params["at"])
    return (
        f"the {what} {places} is absent",
        "check the acquisition, widen the tolerance, or leave the spectrum out",
    )


def internal_standard(frame: Frame, step: Step) -> Frame:
    def sizes_in(piece: Block) -> Array:
        if not step.params.get("curve", True):
            return piece.columns(step.state["edges"][0, :1]).dense().values[:, 0]
        tops, heights = _tallest(values := piece.dense().values, step)
        return np.where(heights > 0, np.take_along_axis(values, tops, 1), 0)[:, 0]

    def blocks() -> Iterator[Block]:
        start = 0
        for piece in pieces(frame.rows):
            sizes = sizes_in(piece)
            filled = piece.map(lambda values: abs(values) > 0).reduce_rows(np.logical_or, bool)
            absent = np.flatnonzero(filled & ~(sizes > 0))
            frame.reject(start + absent, *_absent("internal standard", step))
            start += len(piece)
            yield divided(piece, sizes)

    return frame.of_blocks(blocks)


def lock_mass(values: Array, positions: Array, step: Step) -> Array:
    known, result = np.array(step.params["at"], float), values.copy()
    tops, heights = _tallest(values, step)
    found = heights.all(axis=1)
    result[~found & values.any(axis=1)] = np.nan
    rows = np.flatnonzero(found)
    peaks = rows.repeat(len(known)), tops[rows].ravel(), heights[rows].ravel()
    places = centres(values, positions, *peaks).reshape(-1, len(known))
    for row, errors in zip(rows, places - known, strict=True):
        if len(known) > 1:
            drift = np.polyval(np.polyfit(known, errors, 1), positions)
        else:
            drift = errors * (1 if step.params.get("raman") else positions / known)
        result[row] = moved(values[row], positions, drift)
    return result


INTERNAL_STANDARD = Kind(internal_standard, prepare=prepare, gaps=True)
LOCK_MASS = Kind(by_rows(lock_mass, lambda step: _absent("lock mass", step)), prepare=prepare)
