"""Decision trees as flat arrays, shared by forests and boosting."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mstools.core.arrays import Array, offsets_of
from mstools.core.recipe import State

_PATHS_AT_ONCE = 1 << 16


class Tree(NamedTuple):
    """A row goes left if its feature is at most the threshold. A leaf's `left` is negative."""

    left: Array
    right: Array
    feature: Array
    threshold: Array
    value: Array


def export(trees: Sequence[Tree]) -> State:
    roots = offsets_of(np.array([len(tree.left) for tree in trees]))
    left, right, feature, threshold, value = map(np.concatenate, zip(*trees, strict=True))
    shift = np.repeat(roots[:-1], np.diff(roots))[:, None]
    children = np.where(left[:, None] < 0, -1, np.column_stack([left, right]) + shift)
    return {
        "roots": roots[:-1],
        "children": children.astype(np.int32),
        "feature": np.where(left < 0, 0, feature).astype(np.int32),
        "threshold": threshold,
        "value": value,
    }


def leaf_values(state: State, x: Array) -> Iterator[Array]:
    """Yield, for a few rows at a time, the value that each row reaches in each tree."""
    roots, children = state["roots"], state["children"].ravel()
    step = max(_PATHS_AT_ONCE // len(roots), 1)
    for start in range(0, len(x), step):
        rows = x[start : start + step]
        cells, leaves = rows.ravel(), np.tile(roots, len(rows))
        paths = np.flatnonzero(children[2 * leaves] >= 0)
        nodes, row_starts = leaves[paths], paths // len(roots) * x.shape[1]
        while len(paths):
            right = cells.take(row_starts + state["feature"].take(nodes)) > state["threshold"].take(
                nodes
            )
            leaves[paths] = nodes = children.take(2 * nodes + right)
            going = np.flatnonzero(children.take(2 * nodes) >= 0)
            paths, nodes, row_starts = paths.take(going), nodes.take(going), row_starts.take(going)
        yield state["value"][leaves.reshape(len(rows), len(roots))]
