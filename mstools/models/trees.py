"""Decision trees as flat arrays, shared by forests and boosting."""

from collections.abc import Iterator, Sequence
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
    roots = state["roots"]
    step = max(_LEAVES_AT_ONCE // len(roots), 1)
    for start in range(0, len(x), step):
        rows = x[start : start + step]
        # Many rows go through a few trees, whose nodes then stay in the cache.
        few = np.array_split(roots, -(-len(roots) * len(rows) // _PATHS_AT_ONCE))
        leaves = np.concatenate([_leaves(state, own, rows) for own in few])
        yield state["value"].take(leaves.reshape(len(roots), -1), axis=0)


def _leaves(state: State, roots: Array, rows: Array) -> Array:
    children, cells = state["children"].ravel(), rows.ravel()
    nodes = leaves = roots.repeat(len(rows))
    paths = np.arange(len(nodes))
    row_starts = np.tile(np.arange(len(rows)) * rows.shape[1], len(roots))
    while len(paths):
        # Weeding out the paths that have ended costs as much as a step.
        for _ in range(3):
            values = cells.take(row_starts + state["feature"].take(nodes))
            ways = 2 * nodes + (values > state["threshold"].take(nodes))
            # Children come after their parent, so a leaf's -1 keeps a path where it is.
            nodes = np.maximum(nodes, children.take(ways))
        leaves[paths] = nodes
        going = np.flatnonzero(children.take(2 * nodes) >= 0)
        paths, nodes, row_starts = paths.take(going), nodes.take(going), row_starts.take(going)
    return leaves
