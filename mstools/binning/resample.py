"""Puts spectra on a grid by matching a kept axis or by interpolating."""

import numpy as np

from mstools.binning.accumulate import Binned, Range, merge_columns, nudged
from mstools.core.arrays import Array
from mstools.core.blocks import Dense
from mstools.core.errors import MsError, UnlikeError
from mstools.core.grid import SAME_POSITION, Grid
from mstools.core.spectra import Mode, Points


class OtherAxisError(UnlikeError):
    """A spectrum is not on the kept axis."""


def is_profile(positions: Array, mode: Mode) -> bool:
    """Tell a sampled curve, whose spacing changes slowly, from a list of peaks."""
    spacing = np.diff(np.sort(positions))
    spacing = spacing[spacing > 0]
    if mode == "centroid" or len(spacing) < 4:
        return False
    ratios = spacing[1:] / spacing[:-1]
    smooth = np.mean((ratios < 2.2) & (ratios > 1 / 2.2))
    # A file that says "profile" may have left out its stretches of zeros.
    return bool(smooth >= (0.7 if mode == "profile" else 0.99))


def within(positions: Array, limits: Range) -> Array:
    low, high = nudged(limits)
    inside: Array = (positions >= low) & (positions < high)
    return inside


def _runs(points: Points) -> list[tuple[Array, Array]]:
    """Return each axis with the rows of intensities on it."""
    if points.shared:
        return [(points.positions, points.grid())]
    return [(x, y[None]) for x, y in map(points.one, range(len(points)))]


def onto_kept_axis(
    points: Points, mode: Mode, grid: Grid, limits: Range, method: str, strict: bool
) -> Binned:
    """Unless `strict`, a profile on another axis is interpolated."""
    kept, blocks = grid.centres(), []
    for axis, rows in _runs(points):
        inside = within(axis, limits)
        own = axis[inside]
        if (own[1:] > own[:-1]).all():
            bins = np.arange(len(own))
        else:
            own, bins = np.unique(own, return_inverse=True)
        if len(own) == len(kept) and (abs(own - kept) <= SAME_POSITION * abs(kept)).all():
            rows = rows if inside.all() else rows[:, inside]
            block = merge_columns(rows, bins, len(kept), "max" if method == "max" else "sum")
            blocks.append(block.values)
        elif strict and len(axis):
            raise OtherAxisError("the inputs do not share an axis", "give --width")
        elif not len(axis) or (grid.profile and is_profile(axis, mode)):
            blocks.append(_interpolated(axis, rows, kept))
        else:
            raise OtherAxisError(
                f"its {len(own):,} positions do not match the {len(kept):,} of the recipe, "
                "and lists of peaks cannot be interpolated",
                "export the same positions, or train on bins made with --width",
            )
    return Binned(Dense(np.concatenate(blocks)))


def interpolate(points: Points, mode: Mode, grid: Grid) -> Binned:
    """Return each spectrum's height at the bin centres, and zero beyond its ends."""
    if not grid.count:
        if not len(points.positions):
            return Binned(Dense(np.zeros((len(points), 0), np.float32)))
        ends = np.array([points.positions.min(), points.positions.max()])
        if grid.kind == "ppm" and ends[0] <= 0:
            raise MsError("it has positions of zero or less", "give --ppm a --range above zero")
        grid = grid.spanning(*grid.bins_of(ends))
    centres, blocks = grid.centres(), []
    for axis, rows in _runs(points):
        if grid.profile and len(axis) and not is_profile(axis, mode):
            raise UnlikeError(
                "it holds lists of peaks, which cannot be interpolated like the other spectra",
                "bin all the spectra with --width and --method sum",
            )
        blocks.append(_interpolated(axis, rows, centres))
    return Binned(Dense(np.concatenate(blocks)), grid.first)


def _interpolated(axis: Array, rows: Array, centres: Array) -> Array:
    result = np.zeros((len(rows), len(centres)), np.float32)
    if not len(axis):
        return result
    order = np.argsort(axis, kind="stable")
    axis = axis[order]
    if len(rows) == 1:
        result[0] = np.interp(centres, axis, rows[0][order], left=0, right=0)
        return result
    # The same arithmetic, with each centre's neighbours found once for all the rows.
    inside = slice(centres.searchsorted(axis[0]), centres.searchsorted(axis[-1], "right"))
    below = axis.searchsorted(centres[inside], "right") - 1
    past, gaps = centres[inside] - axis[below], np.diff(axis, append=np.inf)[below]
    left, right = order[below], order.take(below + 1, mode="clip")
    for row, values in zip(result, rows.astype(np.float64, copy=False), strict=True):
        low = values.take(left)
        row[inside] = (values.take(right) - low) / gaps * past + low
    return result
