"""Principal component scores, alone or fused with bands that ReliefF chooses."""

from dataclasses import replace

import numpy as np

from mstools.core.blocks import Block, Dense
from mstools.core.components import principal_axes, principal_components
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State, Step
from mstools.steps.interface import Kind
from mstools.steps.positions import columns_at
from mstools.steps.relief import fit_relieff
from mstools.steps.scaling import spread


def fit_pca(frame: Frame, params: Params) -> State:
    count = frame.rows.count
    sums, squares = frame.rows.moments(np.zeros(count, int), 1)
    if not len(inputs := np.flatnonzero(spreads := spread(sums, squares, count))):
        raise MsError("all training rows are the same", "check the files and the range")
    rows, mean = frame.rows.columns(inputs), sums[inputs] / count
    if count > rows.width:
        scatter = np.zeros((rows.width, rows.width))
        for block in rows.densified().blocks():
            centred = block.values - mean
            scatter += centred.T @ centred
        axes, squares = principal_axes(scatter, params["components"], count - 1)
    else:
        centred = rows.array(np.float64)
        centred -= mean
        scores, squares = principal_components(centred, params["components"], count - 1)
        axes = centred.T @ (scores / squares)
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
