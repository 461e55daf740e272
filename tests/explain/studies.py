"""Simulated studies whose markers are known, and direct calls on them."""

import numpy as np

from mstools.explain.cases import Case, level_of
from mstools.explain.interface import Effort
from mstools.steps.chain import apply_steps
from tests.studies import Study

# The first three are neighbours.
PLANTED = np.array([50, 51, 52, 7, 23, 88, 120, 141, 163, 190])


def planted(groups=100, features=2000, effect=1.5, seed=0):
    """Independent columns. In class b the planted ones rise, but for the last, which falls."""
    x = np.random.default_rng(seed).normal(10, 1, (groups, features))
    labels = np.resize(["a", "b"], groups)
    x[np.ix_(labels == "b", PLANTED)] += effect * np.r_[np.ones(9), -1]
    return Study(x.astype(np.float32), labels, np.array([f"s{seed}p{n}" for n in range(groups)]))


def curves(groups=60, seed=0):
    """Twelve smooth peaks, 40 columns apart. The third, at position 200, is higher in class b."""
    random, labels = np.random.default_rng(seed), np.resize(["a", "b"], groups)
    shapes = np.exp(-0.5 * ((np.arange(480) - np.arange(20, 480, 40)[:, None]) / 4) ** 2)
    heights = random.normal(10, 1, (groups, 12))
    heights[labels == "b", 2] += 4
    x = (
        heights @ shapes
        + random.normal(1, 0.2, (groups, 1))
        + random.normal(0, 0.02, (groups, 480))
    )
    return Study(x.astype(np.float32), labels, np.array([f"s{seed}p{n}" for n in range(groups)]))


def case_of(bundle, data, **effort):
    level = level_of(bundle)
    frame = apply_steps(bundle.recipe.steps[:level], data.matrix().restart_frame())
    return Case(bundle, frame, level, Effort(**effort))


def found(table):
    return len(set(table["position"].tolist()) & set((PLANTED + 100.0).tolist()))
