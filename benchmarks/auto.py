"""The default model on real studies: beside the best baseline, on shuffled labels, and timed."""

import argparse
import csv
import json
import math
import shlex
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from baselines import shell
from measure import peak_anonymous_mb, run

from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.recipe import Binning, Recipe
from mstools.core.rows import Rows
from mstools.core.table import Text
from mstools.store.matrix_file import open_matrix, write_matrix
from mstools.training.permutation import Shuffler

STUDIES = {
    "breast-seldi": "--range 1000:20000",
    "swab-desi": "",
    "covid-maldi": "",
    "serum-raman": "--axis raman --axis-file wave_number.txt",
    "bladder-maldi-msi": "",
}
SPLIT = "ms-split --folds 5 --repeats 3"


def quoted(path):
    return shlex.quote(str(path))


def scored(line):
    rows = json.loads(shell(f"{line} | ms-eval -q --json"))
    return next(row["value"] for row in rows if row["metric"] == "balanced_accuracy")


def shuffled_score(binning, scratch):
    """Three shuffles of the labels between groups, with five folds each."""
    shell(f"{binning} | ms-split --folds 5 -o {quoted(scratch / 'real.h5')}")
    scores = []
    for seed in range(3):
        with open_matrix(scratch / "real.h5") as matrix:
            shuffler = Shuffler.of(matrix.plan, matrix.labels)
            plan, labels = shuffler.shuffled(np.random.default_rng(seed))
            shuffled = replace(matrix, obs=matrix.obs | {"label": labels}, plan=plan)
            write_matrix(scratch / "shuffled.h5", shuffled)
        scores.append(scored(f"ms-train {quoted(scratch / 'shuffled.h5')}"))
    return statistics.mean(scores)


def peer_seconds(binning, width, scratch):
    """The peer is given its rows in the baselines' wider bins, and is not charged for reading."""
    shell(f"{binning} --width {width} | {SPLIT} -o {quoted(scratch / 'wide.h5')}")
    with open_matrix(scratch / "wide.h5") as matrix:
        rows = matrix.rows.array()
        np.savez(scratch / "peer.npz", x=rows, y=matrix.labels.codes, folds=matrix.plan.folds)
    return run([sys.executable, Path(__file__).with_name("auto_peer.py"), scratch / "peer.npz"])


def compare(data, columns, scratch):
    with open(data / "baselines.tsv") as file:
        baselines = list(csv.DictReader(file, delimiter="\t"))
    ratios = []
    for study, options in STUDIES.items():
        binning = f"ms-bin --samples {quoted(data / study / 'samples.csv')} {options}"
        own = [row for row in baselines if row["task"] == study]
        best, start = max(float(row["grouped"]) for row in own), time.perf_counter()
        score = scored(f"{binning} | {SPLIT} | ms-train")
        seconds = time.perf_counter() - start
        ratios.append((1 - score) / (1 - best))
        cells = [f"`{study}`", f"{score:.3f}", f"{best:.3f}", f"{ratios[-1]:.2f}"]
        if "shuffled" in columns:
            cells.append(f"{shuffled_score(binning, scratch):.3f}")
        if "seconds" in columns:
            cells += f"{seconds:.1f}", f"{peer_seconds(binning, own[0]['bin_width'], scratch):.1f}"
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"Geometric mean of the ratios: {math.prod(ratios) ** (1 / len(ratios)):.2f}")
    here, there = (quoted(data / f"covid-maldi/samples{s}.csv") for s in ("", "_kazakhstan"))
    moved = scored(f"ms-bin --samples {here} | ms-train | ms-predict - --samples {there}")
    print(f"From South America to Kazakhstan: {moved:.3f}")


def large(count, width, scratch):
    """Simulated: 1,000 patients, and a weak signal in twenty features."""
    random, groups = np.random.default_rng(0), np.arange(count) % 1000
    patients = random.normal(0, 0.2, (1000, width)) + random.normal(3, 1, width)
    patients[::2, :20] += 0.2
    x = np.exp(patients.astype("f4")[groups] + 0.4 * random.standard_normal((count, width), "f4"))
    obs = {"file": Text.repeat("simulated", count), "spectrum": np.arange(count)}
    obs |= {"label": Text(groups % 2, ["a", "b"]), "group": Text.of(map(str, groups))}
    grid = Grid("kept", count=width, points=100.0 + np.arange(width))
    write_matrix(scratch / "m.h5", Matrix(Rows.of(x), obs, grid.points, Recipe(Binning(), grid)))
    del x
    shell(f"ms-split --folds 5 {quoted(scratch / 'm.h5')} -o {quoted(scratch / 'split.h5')}")
    start, model = time.perf_counter(), scratch / "model.h5"
    memory = peak_anonymous_mb(["ms-train", scratch / "split.h5", "-o", model])
    seconds, score = time.perf_counter() - start, scored(f"cat {quoted(model)}")
    predicting = run(["ms-predict", model, scratch / "m.h5"])
    print(f"{count:,} x {width:,}, five folds: {seconds:.0f} s, {memory:,.0f} MB, {score:.3f}")
    print(f"Predicting them all: {predicting:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the studies; without, a large one")
    parser.add_argument("--columns", nargs="*", default=["shuffled", "seconds"])
    parser.add_argument("--rows", type=int, default=100_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.data:
            print(f"Study, auto, best baseline, ratio of errors, {', '.join(arguments.columns)}")
            compare(arguments.data, arguments.columns, Path(folder))
        else:
            large(arguments.rows, 1000, Path(folder))
