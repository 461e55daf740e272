"""Principal component scores, alone or fused with bands that ReliefF chooses."""

from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense
from mstools.core.components import principal_axes
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State, Step
from mstools.core.rows import Rows
from mstools.steps.interface import Kind
from mstools.steps.positions import columns_at
from mstools.steps.relief import fit_relieff
from mstools.steps.statistics import column_moments, spread
from mstools.store.scratch import room_for

# Iterating carries so many spare vectors. It pays when the matrix's shorter side has at least
# so many entries for each vector.
_SPARE, _WORTH_ITERATING = 10, 40


def fit_pca(frame: Frame, params: Params) -> State:
    count = frame.rows.count
    sums, squares = column_moments(frame.rows)
    if not len(inputs := np.flatnonzero(spreads := spread(sums, squares, count))):
        raise MsError("all training rows are the same", "check the files and the range")
    mean = sums[inputs] / count
    axes, squares = _axes(frame.rows.columns(inputs), mean, params["components"])
    # An axis has no sign of its own. Its largest loading is made positive, as in scikit-learn.
    axes *= np.sign(axes[abs(axes).argmax(axis=0), np.arange(len(squares))])
    return {
        "inputs": inputs,
        "mean": mean,
        "axes": axes.astype(np.float32),
        "explained": squares / spreads.sum(),
        "bands": np.zeros(0, np.int64),
        "positions": np.full(len(squares), np.nan),
    }


def _axes(rows: Rows, mean: Array, size: float) -> tuple[Array, Array]:
    """Return the leading axes and the sum of squares along each, by the quickest exact way."""
    tall = rows.count > rows.width
    few = size >= 1 and _WORTH_ITERATING * (size + _SPARE) < min(rows.count, rows.width)
    if tall and not few:
        scatter = np.zeros((rows.width, rows.width))
        for block in rows.densified().blocks():
            centred = block.values - mean
            scatter += centred.T @ centred
        return principal_axes(scatter, size, rows.count - 1)
    centred = rows.into(room_for(rows.count, rows.width, np.float64))
    centred -= mean
    if tall:
        return _iterated(centred, int(size))
    if few:
        leading, squares = _iterated(centred.T, int(size))
    else:
        leading, squares = principal_axes(centred @ centred.T, size, rows.count - 1)
    return centred.T @ (leading / np.sqrt(squares)), squares


def _iterated(x: Array, count: int) -> tuple[Array, Array]:
    """Return the leading eigenvectors and values of x'x by block Lanczos, to float32's accuracy."""
    basis = images = np.zeros((x.shape[1], 0))
    errors = np.random.default_rng(0).normal(size=(x.shape[1], count + _SPARE))
    while True:
        new = errors[:, : x.shape[1] - basis.shape[1]]
        for _ in range(2):  # once would leave rounding errors
            new = np.linalg.qr(new - basis @ (basis.T @ new))[0]
        basis, images = np.hstack([basis, new]), np.hstack([images, ((x @ new).T @ x).T])
        turn, squares = principal_axes(basis.T @ images, count + _SPARE, len(basis))
        errors = images @ turn - basis @ turn * squares
        settled = np.linalg.norm(errors, axis=0) < 1e-7 * squares + 1e-13 * squares[0]
        if settled[:count].all() or basis.shape[1] == x.shape[1]:
            return basis @ turn[:, :count], squares[:count]


def fit_fusion(frame: Frame, params: Params) -> State:
    listed = np.arange(frame.rows.width)
    if "positions" in params:
        listed = columns_at(frame.positions, params)
    chosen = fit_relieff(replace(frame, rows=frame.rows.columns(listed)), params)
    state, bands = fit_pca(frame, params), listed[chosen["columns"]]
    positions = np.concatenate([state["positions"], frame.positions[bands]])
    return state | {"bands": bands, "scores": chosen["scores"], "positions": positions}


def project(frame: Frame, step: Step) -> Frame:
    state = step.state
    read = np.union1d(state["inputs"], state["bands"])
    inputs, bands = read.searchsorted(state["inputs"]), read.searchsorted(state["bands"])
    axes = state["axes"].astype(np.float64)

    def projected(block: Block) -> Block:
        scores = (block.columns(inputs).values - state["mean"]) @ axes
        return Dense(np.hstack([scores, block.columns(bands).values], dtype=np.float32))

    rows = frame.rows.columns(read).densified()
    return replace(frame, rows=rows.map(projected, len(state["positions"])))


PCA = Kind(project, fit_pca)
FUSION = Kind(project, fit_fusion)
