"""Measures each command's memory on a million simulated pixels. Needs 30 GB of disk."""

import csv
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from measure import measured

from mstools.core.blocks import Dense
from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.recipe import Binning, Recipe
from mstools.core.rows import Rows
from mstools.store.imzml import write_imzml

PEAKS = 1000


def write_slide(name, width, height, mode, seed):
    """Write an image with a disc of tumour, and a table of its pixels' labels.

    A processed one holds a pixel's strongest peaks, about half of them.
    """
    shared = np.random.default_rng(0)
    mz = 100.05 + np.sort(shared.choice(9000, PEAKS, replace=False)) / 10
    logs = shared.normal(0, 1, PEAKS) + [[0], [0.3]] * (shared.random(PEAKS) < 0.1)
    y, x = np.indices((height, width)).reshape(2, -1) + 1
    tumour = (np.hypot(x / width - 0.4, y / height - 0.6) < 0.3).astype(int)

    def line(start):
        noise = np.random.default_rng([seed, start]).standard_normal((width, PEAKS), np.float32)
        values = np.exp(logs[tumour[start : start + width]] + noise / 2, dtype=np.float32)
        return Dense(values) if mode == "continuous" else Dense(values * (values > 1)).sparse()

    rows = Rows(len(x), PEAKS, lambda: map(line, range(0, len(x), width)))
    recipe = Recipe(Binning(), Grid("kept", count=PEAKS, points=mz))
    write_imzml(f"{name}.imzML", Matrix(rows, {"x": x, "y": y}, mz, recipe))
    labels = np.array(["normal", "tumour"])[tumour]
    lines = (f"{name}.imzML,{a},{b},{c},{name}\n" for a, b, c in zip(x, y, labels, strict=True))
    Path(f"{name}.csv").write_text("file,x,y,label,group\n" + "".join(lines))
    return labels


def calls_in(path):
    with open(path) as file:
        return np.array([row["prediction"] for row in csv.DictReader(file, delimiter="\t")])


def memory():
    """Four slides, every pixel of which has a label."""
    labels = np.concatenate([write_slide(f"s{n}", 500, 500, "continuous", n) for n in range(4)])
    sheets = [Path(f"s{n}.csv").read_text().splitlines(keepends=True) for n in range(4)]
    Path("all.csv").write_text("".join(sheets[0][:1] + [row for own in sheets for row in own[1:]]))
    print("| Command | Private memory, MB | Seconds |\n|---|---|---|")
    for line in (
        "ms-bin --samples all.csv -o a.h5",
        "ms-split --test 0.25 a.h5 | ms-norm --tic -o b.h5",
        "ms-select --method abundance --top 900 b.h5 -o a.h5",
        "ms-train --model pca-lda --resample under a.h5 -o model.h5",
        "ms-predict model.h5 s0.imzML s1.imzML s2.imzML s3.imzML -o calls.tsv",
        "ms-plot map calls.tsv -o map.png",
        "ms-train --model logistic a.h5 -o model.h5",
        "ms-select --method pca --top 50 b.h5 -o a.h5",
        "ms-train --model logistic a.h5 -o model.h5",
    ):
        cost, cell = measured(line), line.replace("|", r"\|")
        print(f"| `{cell}` | {cost.mb:.0f} | {cost.wall:.0f} |", flush=True)
    print(f"\nRight calls: {np.mean(calls_in('calls.tsv') == labels):.3%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        memory()
