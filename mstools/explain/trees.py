"""Contributions to the answers of a forest, or to the margins of boosted trees."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import State
from mstools.core.record import record
from mstools.explain.interface import Explainer, Subject, outputs_of
from mstools.models.trees import descents, few_at_a_time

_VALUES_AT_ONCE = 1 << 18


@record
class _Trees:
    state: State
    outputs: int

    @cached_property
    def levels(self) -> list[Array]:
        """The nodes at each depth."""
        levels, children = [self.state["roots"]], self.state["children"]
        while len(below := (own := children[levels[-1]].ravel())[own >= 0]):
            levels.append(below)
        return levels

    @cached_property
    def parents(self) -> Array:
        children = self.state["children"]
        parents, inner = np.arange(len(children)), np.flatnonzero(children[:, 0] >= 0)
        parents[children[inner]] = inner[:, None]
        return parents

    @cached_property
    def shares(self) -> Array:
        """Of its parent's training rows, for each node. Older bundles did not count them."""
        if (cover := self.state.get("cover")) is None:
            return np.full(len(self.parents), 0.5)
        shares: Array = np.maximum(cover / cover[self.parents].astype(float), 1e-12)
        return shares

    @cached_property
    def values(self) -> Array:
        """Nodes x outputs: what a leaf adds, or the mean of that over the leaves below a node."""
        value, roots = self.state["value"], self.state["roots"]
        if value.ndim == 2:
            return np.asarray(value[:, -self.outputs :] / len(roots))
        trees = np.arange(len(roots)).repeat(np.diff(roots, append=len(value)))
        values: Array = value[:, None] * np.eye(self.outputs)[trees % self.outputs]
        for below in self.levels[:0:-1]:
            weighted = values[below] * self.shares[below, None]
            values[self.parents[below[::2]]] = weighted[::2] + weighted[1::2]
        return values


def paths(subject: Subject, study: Array | None) -> Explainer:
    """Credit each split on a row's way with the change that it makes (Saabas)."""
    state = subject.model.state
    trees = _Trees(state, outputs_of(subject.model))

    def of_few(rows: Array) -> Array:
        found = np.zeros((trees.outputs, rows.size), np.float32)
        for ways, left, reached in descents(state, rows):
            cells = ways // len(state["roots"]) * rows.shape[1] + state["feature"][left]
            changes = (trees.values[reached] - trees.values[left]).astype(np.float32)
            for own, change in zip(found, changes.T, strict=True):
                np.add.at(own, cells, change)
        return found.reshape(-1, *rows.shape)

    return lambda x: np.concatenate([*map(of_few, few_at_a_time(state, x))], axis=1)


def shapley(subject: Subject, study: Array | None) -> Explainer:
    """Exact Shapley values, as by TreeSHAP (Lundberg et al., Nat. Mach. Intell. 2:56, 2020)."""
    trees = _Trees(subject.model.state, outputs_of(subject.model))

    def explain(x: Array) -> Array:
        columns, found = x.T.copy(), np.zeros((trees.outputs, *x.shape[::-1]))
        for leaves, depth in _leaves(trees, len(x)):
            features, low, high, shares = _conditions(trees, leaves, depth)
            values = columns[features]
            weights = _weights((values > low[..., None]) & (values <= high[..., None]), shares)
            order = np.argsort(features, axis=None)
            weights = weights.reshape(-1, len(x))[order]
            used, starts = np.unique(features.ravel()[order], return_index=True)
            for own, value in zip(found, trees.values[leaves].T, strict=True):
                own[used] += np.add.reduceat(weights * value[order // depth, None], starts)
        return np.ascontiguousarray(found.swapaxes(1, 2), np.float32)

    return explain


def _leaves(trees: _Trees, rows: int) -> Iterator[tuple[Array, int]]:
    """Yield a few leaves of one depth at a time."""
    for depth, nodes in enumerate(trees.levels[1:], 1):
        leaves = nodes[trees.state["children"][nodes, 0] < 0]
        leaves = leaves[trees.values[leaves].any(axis=1)]
        step = max(_VALUES_AT_ONCE // (depth * max(rows, depth)), 1)
        for start in range(0, len(leaves), step):
            yield leaves[start : start + step], depth


def _conditions(trees: _Trees, leaves: Array, depth: int) -> tuple[Array, Array, Array, Array]:
    """Return leaves x depth: features, their bounds, and the share of training rows within them.

    Splits on one feature are joined, and the places that this frees get a condition that all meet.
    """
    state, chain = trees.state, [leaves]
    while len(chain) < depth:
        chain.append(trees.parents[chain[-1]])
    nodes = np.column_stack(chain)
    nodes = np.take_along_axis(nodes, np.argsort(state["feature"][trees.parents[nodes]]), 1)
    splits = trees.parents[nodes]
    features, thresholds = state["feature"][splits], state["threshold"][splits]
    starts = np.flatnonzero(np.diff(features, prepend=-1))

    def joined(how: np.ufunc, values: Array, neutral: float) -> Array:
        result = np.full(nodes.shape, neutral)
        result.flat[starts] = how.reduceat(values.ravel(), starts)
        return result

    left = state["children"][splits, 0] == nodes
    low = joined(np.maximum, np.where(left, -np.inf, thresholds), -np.inf)
    high = joined(np.minimum, np.where(left, thresholds, np.inf), np.inf)
    return features, low, high, joined(np.multiply, trees.shares[nodes], 1.0)


def _weights(met: Array, shares: Array) -> Array:
    """Return leaves x depth x rows: the part of a leaf's value that is due to each condition.

    It is (met - share) times the integral over t of the other conditions' product of
    share * (1 - t) + met * t. That is a polynomial, so Gauss's rule gives it exactly.
    """
    points, widths = np.polynomial.legendre.leggauss((shares.shape[1] + 1) // 2)
    t, widths = (points[:, None] + 1) / 2, widths[:, None] / 2
    unmet = shares[:, None] * (1 - t)
    logs = np.log1p(t / unmet) @ met.astype(float) + np.log(unmet).sum(axis=2, keepdims=True)
    products = np.exp(logs, out=logs)
    if_met = (widths * (1 - shares[:, None]) / (unmet + t)).swapaxes(1, 2) @ products
    return np.asarray(np.where(met, if_met, (widths / (t - 1)).T @ products))
