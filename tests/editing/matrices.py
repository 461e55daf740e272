"""Small matrices written straight to disk, and sheets to go with them."""

import csv
import io
from dataclasses import replace

import numpy as np

from mstools.binning.accumulate import Binned
from mstools.binning.digests import row_digests
from mstools.core.blocks import Dense
from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.recipe import Binning, Recipe
from mstools.core.table import Text, text
from mstools.store.matrix_file import write_matrix
from tests.studies import rows_of


def values(count, width=6, seed=0, zeros=0.0):
    random = np.random.default_rng(seed)
    x = random.uniform(1, 9, (count, width)).astype(np.float32)
    return x * (random.random(x.shape) >= zeros)


def matrix_of(values, first=100, sparse=False, grid=None, binning=None, **columns):
    """Lists become text columns. Unless given, the rows are those of one file and one group."""
    grid = grid or Grid("width", 1.0, first, values.shape[1])
    obs = {"file": Text.repeat("run.mzML", len(values)), "spectrum": np.arange(len(values))}
    obs |= {name: Text.of(c) if isinstance(c, list) else c for name, c in columns.items()}
    obs.setdefault("group", obs["file"])
    obs["digest"] = row_digests(Binned(Dense(values), grid.first))
    recipe = Recipe(replace(Binning(), **binning or {}), grid)
    return Matrix(rows_of(values, sparse), obs, grid.centres(), recipe)


def save(path, values, **options):
    write_matrix(path, matrix_of(values, **options))
    return values


def cells(matrix, name):
    return text(matrix.obs, name).tolist()


def parsed(table, delimiter=","):
    return list(csv.reader(io.StringIO(table, newline=""), delimiter=delimiter))
