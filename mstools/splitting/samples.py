"""Samples of rows in which no class or group crowds out the others."""

import numpy as np

from mstools.core.arrays import Array


def replicate_sets(classes: Array, groups: Array) -> Array:
    """Number the rows so that those of one group and one class share a number."""
    pairs = groups.astype(np.int64) * (classes.max() + 1) + classes
    return np.unique(pairs, return_inverse=True)[1]


def fair_sample(classes: Array, groups: Array, count: int, seed: int = 0) -> Array:
    """Return up to `count` rows, ascending: each class in turn, and in it each group in turn."""
    if len(classes) <= count:
        return np.arange(len(classes))
    order = np.random.default_rng(seed).permutation(len(classes))
    for codes in (replicate_sets(classes, groups), classes):
        by_code = np.argsort(codes[order], kind="stable")
        ranked, turns = codes[order][by_code], np.empty(len(order), int)
        turns[by_code] = np.arange(len(order)) - np.searchsorted(ranked, ranked)
        order = order[np.argsort(turns, kind="stable")]
    return np.sort(order[:count])
