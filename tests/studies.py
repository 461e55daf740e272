"""Small simulated studies, as tables for the commands or as matrices for direct calls."""

from dataclasses import dataclass, field, replace

import numpy as np

from mstools.core.blocks import Dense
from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.recipe import Binning, Recipe, Step
from mstools.core.rows import Rows
from mstools.core.table import Text
from mstools.models import model_named
from mstools.splitting.plans import Scheme, make_plan
from mstools.steps.chain import extended
from mstools.training.train import train


@dataclass(frozen=True)
class Study:
    x: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    columns: dict = field(default_factory=dict)

    def __getitem__(self, which):
        columns = {name: cells[which] for name, cells in self.columns.items()}
        return Study(self.x[which], self.labels[which], self.groups[which], columns)

    @property
    def positions(self):
        return 100.0 + np.arange(self.x.shape[1])

    @property
    def named(self):
        named = {"label": self.labels, "group": self.groups} | self.columns
        return {name: cells for name, cells in named.items() if any(cells)}

    def write(self, path):
        """Write a wide table that ms-bin reads back exactly."""
        lines = [[*self.named, *(f"{position:g}" for position in self.positions)]]
        for *cells, values in zip(*self.named.values(), self.x.tolist(), strict=True):
            lines.append([*cells, *(f"{value:.9g}" for value in values)])
        path.write_text("".join(",".join(line) + "\n" for line in lines))
        return self

    def matrix(self, sparse=False):
        count = len(self.x)
        obs = {"file": Text.repeat("study.csv", count), "spectrum": np.arange(count)}
        obs |= {name: Text.of(cells.tolist()) for name, cells in self.named.items()}
        grid = Grid("kept", count=len(self.positions), points=self.positions)
        return Matrix(rows_of(self.x, sparse), obs, self.positions, Recipe(Binning(), grid))


def study(groups=20, replicates=3, features=30, classes=2, effect=0.0, zeros=0.0, seed=0):
    """Patients with similar replicates. Each class raises three features by `effect` deviations."""
    random = np.random.default_rng(seed)
    codes = np.arange(groups) % classes
    patients = random.normal(10, 1, (groups, features))
    for code in range(classes):
        patients[codes == code, 3 * code : 3 * code + 3] += effect
    x = patients.repeat(replicates, axis=0)
    x += random.normal(0, 0.2, x.shape)
    x[random.random(x.shape) < zeros] = 0
    labels = np.array(list("abcdefgh"))[codes]
    names = np.array([f"s{seed}p{number}" for number in range(groups)])
    return Study(x.astype(np.float32), labels.repeat(replicates), names.repeat(replicates))


def rows_of(x, sparse=False):
    """Cut values into several blocks, as a file's are."""
    blocks = [Dense(x[start : start + 7]) for start in range(0, len(x), 7)]
    return Rows(*x.shape, ([block.sparse() for block in blocks] if sparse else blocks).copy)


def selected(matrix, top, method="ttest"):
    return extended(matrix, [Step(method, {"top": top})])


def planned(matrix, seed=0, **scheme):
    return replace(matrix, plan=make_plan(matrix.obs, Scheme(**scheme), seed))


def trained(matrix, model="logistic", *params, seed=0, jobs=1):
    return train(matrix, model, model_named(model).params(params), seed, Workers(jobs))


def overall(table, metric, level="spectrum", held_out=None):
    """Return the one row of ms-eval's table that gives this figure."""
    (row,) = (
        row
        for row in table
        if (row["metric"], row["level"], row["subset"]) == (metric, level, "")
        and held_out in (None, row["set"])
    )
    return row


def probabilities_in(table):
    names = [name for name in table[0] if name.startswith("p_")]
    return np.array([[float(row[name]) for name in names] for row in table])
