"""Filters that keep the features which blanks and pooled QCs vouch for."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State
from mstools.core.roles import BLANK, QC, has_role
from mstools.core.rows import Rows
from mstools.steps.interface import Kind
from mstools.steps.selection import select
from mstools.steps.statistics import column_moments, present_counts, spread

FEWEST_QCS = 3


def controls(frame: Frame, role: str, fewest: int, option: str) -> Frame:
    marked = has_role(frame.controls.obs if frame.controls else {}, role)
    if not frame.controls or marked.sum() < fewest:
        raise MsError(
            f"{option} needs {counted(fewest, 'row')} marked '{role}', and has {marked.sum()}",
            f"write '{role}' as their label or role, and give them no patient's group",
        )
    return frame.controls.subset(marked)


def _moments(rows: Rows) -> Array:
    """Return the columns' sums of magnitudes and of squares, taking gaps for zeros."""
    magnitudes = rows.map(lambda block: block.map(lambda values: np.fmax(abs(values), 0)))
    return column_moments(magnitudes)


def _passing(passed: Array, option: str, remedy: str) -> State:
    if not passed.any():
        raise MsError(f"no feature passes {option}", remedy)
    return {"columns": np.flatnonzero(passed)}


def fit_blank_filter(frame: Frame, params: Params) -> State:
    blanks = controls(frame, BLANK, 1, "--blank-filter").rows
    signal, background = (_moments(rows)[0] / rows.count for rows in (frame.rows, blanks))
    passed = (signal >= params["ratio"] * background) & (signal > 0)
    return _passing(passed, "--blank-filter", "lower the ratio, and filter before normalising")


def fit_qc_filter(frame: Frame, params: Params) -> State:
    rows = controls(frame, QC, FEWEST_QCS, "--qc-filter").rows
    (sums, squares), found = _moments(rows), present_counts(rows)
    counts = np.full(rows.width, float(rows.count))
    for block in rows.blocks() if frame.gaps else ():
        block.map(lambda values: -1.0 * np.isnan(values)).add_columns_to(counts)
    counts = np.maximum(counts, 2)
    deviation = np.sqrt(spread(sums, squares, counts) / (counts - 1))
    passed = 100 * deviation <= params["percent"] * sums / counts
    passed &= found >= max(rows.count / 2, FEWEST_QCS)
    return _passing(passed, "--qc-filter", "raise the percentage, or correct --drift first")


BLANK_FILTER = Kind(select, fit_blank_filter, gaps=True)
QC_FILTER = Kind(select, fit_qc_filter, gaps=True)
