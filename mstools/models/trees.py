"""Decision trees as flat arrays, shared by forests and boosting."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mstools.core.arrays import Array, offsets_of
from mstools.core.recipe import State

_PATHS_AT_ONCE, _LEAVES_AT_ONCE = 1 << 15, 1 << 20


class Tree(NamedTuple):
    """A row goes left if its feature is at most the threshold. A leaf's `left` is negative."""

    left: Array
    right: Array
    feature: Array
    threshold: Array
    value: Array
    cover: Array  # the weight of the training rows that reach each node


def export(trees: Sequence[Tree]) -> State:
    roots = offsets_of(np.array([len(tree.left) for tree in trees]))
    left, right, feature, threshold, value, cover = map(np.concatenate, zip(*trees, strict=True))
    shift = np.repeat(roots[:-1], np.diff(roots))[:, None]
    children = np.where(left[:, None] < 0, -1, np.column_stack([left, right]) + shift)
    return {
        "roots": roots[:-1],
        "children": children.astype(np.int32),
        "feature": np.where(left < 0, 0, feature).astype(np.int32),
        "threshold": threshold,
        "value": value,
        "cover": cover.astype(np.float32),
    }


def few_at_a_time(state: State, x: Array) -> Iterator[Array]:
    step = max(_PATHS_AT_ONCE // len(state["roots"]), 1)
    return (x[start : start + step] for start in range(0, len(x), step))


def descents(state: State, rows: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Yield, level by level, the paths that go on, the nodes that they leave and those they reach.

    Paths are numbered tree by tree within each row.
    """
    roots, children, cells = state["roots"], state["children"].ravel(), rows.ravel()
    paths = np.flatnonzero(np.tile(children[2 * roots] >= 0, len(rows)))
    nodes, row_starts = roots[paths % len(roots)], paths // len(roots) * rows.shape[1]
    while len(paths):
        values = cells.take(row_starts + state["feature"].take(nodes))
        reached = children.take(2 * nodes + (values > state["threshold"].take(nodes)))
        yield paths, nodes, reached
        going = np.flatnonzero(children.take(2 * reached) >= 0)
        paths, nodes, row_starts = paths.take(going), reached.take(going), row_starts.take(going)


def leaf_values(state: State, x: Array) -> Iterator[Array]:
    """Yield trees x rows, for some rows at a time: the value that each row reaches in each tree."""
    roots, bounds = state["roots"], np.append(state["roots"], len(state["value"]))
    step = max(_LEAVES_AT_ONCE // len(roots), 1)
    for start in range(0, len(x), step):
        rows = x[start : start + step]
        # Many rows go through a few trees, whose nodes then stay in the cache.
        few = max(_PATHS_AT_ONCE // len(rows), 1)
        parts = pairwise([*range(0, len(roots), few), len(roots)])
        leaves = np.concatenate([_leaves(state, bounds[a : b + 1], rows) for a, b in parts])
        yield state["value"].take(leaves.reshape(len(roots), -1), axis=0)


def _leaves(state: State, bounds: Array, rows: Array) -> Array:
    """`bounds` are the roots of some neighbouring trees, and the end of the last."""
    own, cells = slice(first := bounds[0], bounds[-1]), rows.ravel()
    feature, threshold = state["feature"][own].astype(np.intp), state["threshold"][own]
    inner = state["children"][own, 0] >= 0
    # A leaf leads to itself, since weeding out the paths that have ended costs more than a step.
    itself = np.arange(len(inner))[:, None]
    children = np.where(inner[:, None], state["children"][own] - first, itself).ravel()
    nodes = (bounds[:-1] - first).repeat(len(rows))
    paths, leaves = np.arange(len(nodes)), np.empty(len(nodes), np.intp)
    row_starts = np.tile(np.arange(len(rows)) * rows.shape[1], len(bounds) - 1)
    while len(paths):
        for _ in range(4):
            places = feature.take(nodes)
            places += row_starts
            right = cells.take(places) > threshold.take(nodes)
            nodes += nodes
            nodes += right
            nodes = children.take(nodes)
        leaves[paths] = nodes + first
        going = np.flatnonzero(inner.take(nodes))
        paths, nodes, row_starts = paths.take(going), nodes.take(going), row_starts.take(going)
    return leaves
