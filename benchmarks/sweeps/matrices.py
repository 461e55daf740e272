"""Simulated, labelled matrices that several parts use. Their rows grow with the scale."""

import numpy as np

from mstools.core.blocks import Dense, Sparse
from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.recipe import Binning, Recipe
from mstools.core.rows import Rows
from mstools.core.table import Text
from mstools.store.matrix_file import write_matrix


def annotations(count, replicates):
    """Two classes, in groups of `replicates` rows, from three sites."""
    rows = np.arange(count)
    groups = rows // replicates
    return {
        "file": Text.of(f"p{group}.mzML" for group in groups),
        "spectrum": rows % replicates,
        "label": Text(groups % 2, ["case", "control"]),
        "group": Text.of(f"p{group}" for group in groups),
        "site": Text(groups // 2 % 3, ["north", "south", "west"]),
        "digest": rows + 1,
    }


def heights(random, obs, count):
    """Peak heights that vary by group and by row. One in twenty differs between the classes."""
    groups = obs["group"].codes
    logs = random.normal(6, 1, count) + random.normal(0, 0.3, (groups.max() + 1, count))[groups]
    logs[:, ::20] += 0.3 * obs["label"].codes[:, None]
    return np.exp(logs + random.normal(0, 0.2, logs.shape)).astype(np.float32)


def write(path, block, obs, grid):
    rows = Rows(len(block), grid.count, lambda: [block])
    write_matrix(path, Matrix(rows, obs, grid.centres(), Recipe(Binning(), grid)))


def write_wide(path, scale, count=240, points=12_000):
    """Linear MALDI spectra: 100 peaks on a falling background, with shot noise."""
    random, at = np.random.default_rng(0), np.arange(points)
    obs = annotations(round(count * scale), 2)
    shapes = np.exp(-(((at - random.uniform(0, points, (100, 1))) / 8) ** 2) / 2)
    means = 200 + 4000 * np.exp(-4 * at / points) + heights(random, obs, 100) @ shapes
    mz = np.linspace(2000**0.5, 20_000**0.5, points) ** 2
    grid = Grid("kept", count=points, points=mz, profile=True)
    write(path, Dense(random.poisson(means).astype(np.float32)), obs, grid)


def write_tall(path, scale, count=8000, width=300):
    """A table of peaks, with a hundred rows for each group."""
    obs = annotations(round(count * scale), 100 if scale >= 1 else 50)
    values = heights(np.random.default_rng(1), obs, width)
    write(path, Dense(values), obs, Grid("width", 1, 100, width))


def write_sparse(path, scale, count=1500, width=10_000):
    """Centroids in narrow bins: each row has about 200 of 1,000 ions."""
    random = np.random.default_rng(2)
    obs = annotations(round(count * scale), 10)
    values, ions = heights(random, obs, 1000), np.sort(random.choice(width, 1000, replace=False))
    found = random.random(values.shape) < 0.2
    starts = np.r_[0, np.cumsum(found.sum(axis=1))]
    block = Sparse(values[found], ions[found.nonzero()[1]].astype(np.int32), starts, width)
    write(path, block, obs, Grid("width", 0.1, 1000, width))


INPUTS = {"wide.h5": write_wide, "tall.h5": write_tall, "sparse.h5": write_sparse}
