"""ms-eval on bundles and on tables of predictions, and ms-explain by each method."""

from functools import partial

import numpy as np
from measure import run

from mstools.core.blocks import Dense
from mstools.core.grid import Grid
from sweeps import Case, beside_reading, matrices, script

peer = partial(script, "scoring_peer.py")


def write_predictions(path, scale, count, classes=2, replicates=500, seed=0):
    """The columns of ms-predict for the pixels of some slides, one slide for each group."""
    rows, names = np.arange(round(count * scale)), [f"class{n}" for n in range(classes)]
    groups = rows // min(replicates, len(rows) // 24)
    labels, random = groups % classes, np.random.default_rng(seed)
    odds = np.exp(random.normal(0, 1, (len(rows), classes)) + 2 * np.eye(classes)[labels])
    columns = rows % replicates, groups, labels, odds.argmax(axis=1), odds / odds.sum(1)[:, None]
    header = ["file", "spectrum", "group", "status", "reason", "prediction", "label", "seen"]
    line = "s{1}.imzML {0} s{1} ok  class{3} class{2} no"
    lines = [" ".join([*header, *(f"p_{name}" for name in names)])]
    lines += (
        line.format(*cells) + " %.6g" * classes % (*values,)
        for *cells, values in zip(*(column.tolist() for column in columns), strict=True)
    )
    path.write_text("\n".join(lines).replace(" ", "," if path.suffix == ".csv" else "\t") + "\n")


def write_peaks(path, scale):
    """A table of 300 peaks, with four rows for each group."""
    obs = matrices.annotations(round(600 * scale), 4)
    values = matrices.heights(np.random.default_rng(3), obs, 300)
    matrices.write(path, Dense(values), obs, Grid("width", 1, 100, 300))


def write_profiles(path, scale, count=60):
    """Spectra that grow longer, not more."""
    matrices.write_wide(path, 1, count, points=round(1200 * scale) + 300)


def write_runs(path, scale):
    options = ["--groups=8", "--replicates=1", f"--scans={round(100 * scale)}"]
    run(["ms-simulate", *options, "-o", path])


def trained(name, matrix, model):
    return {name: f"ms-train {matrix} --model {model} -q -o {name}"}


INPUTS = {
    "pixels.tsv": partial(write_predictions, count=100_000),
    "others.tsv": partial(write_predictions, count=100_000, seed=1),
    "classes.tsv": partial(write_predictions, count=40_000, classes=12),
    "patients.csv": partial(write_predictions, count=30_000, replicates=1),
    "peaks.h5": write_peaks,
    "profiles.h5": write_profiles,
    "one.h5": partial(write_profiles, count=1),
    "runs": write_runs,
    "runs.h5": "ms-bin --samples runs/samples.csv --per file | ms-train -q -o runs.h5",
    "linear.h5": "ms-split peaks.h5 --folds 5 | ms-train --model logistic -q -o linear.h5",
    "held-out.tsv": "ms-eval --predictions linear.h5 -o held-out.tsv",
    "linear.pickle": peer("fit", "logistic", "peaks.h5", "linear.pickle"),
    "boosted.pickle": peer("fit", "xgboost", "peaks.h5", "boosted.pickle"),
    **trained("boosted.h5", "peaks.h5", "xgboost"),
    **trained("logistic.h5", "profiles.h5", "logistic"),
    **trained("network.h5", "profiles.h5", "mspectraai --epochs 1"),
    **trained("auto.h5", "profiles.h5", "auto"),
}


def scored(name, ours, title, theirs):
    return Case(f"ms-eval, {name}", f"{ours} -q -o out/scores", title, peer(*theirs.split()))


def explained(name, ours, title, theirs):
    line = f"ms-explain {ours} -q -o out/a.tsv"
    return Case(f"ms-explain, {name}", line, title, peer(*theirs.split()))


def alone(name, ours, *inputs):
    return beside_reading(f"ms-explain, {name}", f"ms-explain {ours} -o out/a.tsv", *inputs)


PLAIN = "pandas and scikit-learn, with no intervals"
REFIT, TREES = "ms-eval linear.h5 --data peaks.h5", "boosted.h5 peaks.h5 --per spectrum"
# fmt: off
CASES = [
    scored("a bundle", "ms-eval linear.h5",
           "scikit-learn, 200 resamples of groups", "bootstrap held-out.tsv"),
    scored("pixels", "ms-eval pixels.tsv", PLAIN, "metrics pixels.tsv"),
    scored("12 classes, piped", "cat classes.tsv | ms-eval", PLAIN, "metrics classes.tsv"),
    scored("a group a row, --json", "ms-eval patients.csv --json", PLAIN, "metrics patients.csv"),
    scored("two tables", "ms-eval pixels.tsv others.tsv", PLAIN, "compare pixels.tsv others.tsv"),
    scored("19 permutations", f"{REFIT} --permutations 19", "scikit-learn", "permute peaks.h5"),
    scored("sites left out", f"{REFIT} --leave-out site", "scikit-learn", "sites peaks.h5"),
    scored("--report", "ms-eval linear.h5 --report out/a.html",
           "scikit-learn's displays", "report held-out.tsv"),
    alone("from the bundle", "linear.h5", "linear.h5"),
    explained("linear", "linear.h5 peaks.h5", "scikit-learn", "linear linear.pickle peaks.h5"),
    explained("treeshap", TREES, "XGBoost", "treeshap boosted.pickle peaks.h5"),
    explained("paths", f"{TREES} --method paths", "XGBoost", "paths boosted.pickle peaks.h5"),
    explained("permutation", "linear.h5 --data peaks.h5 --method permutation",
              "scikit-learn", "shuffle peaks.h5"),
    explained("lime, logistic", "logistic.h5 one.h5 --method lime",
              "lime", "lime logistic.h5 profiles.h5"),
    explained("lime, auto", "auto.h5 one.h5 --method lime", "lime", "lime auto.h5 profiles.h5"),
    explained("surrogate, auto", "auto.h5 profiles.h5", "lime", "lime auto.h5 profiles.h5"),
    alone("pattern, auto", "auto.h5 profiles.h5 --method pattern", "auto.h5", "profiles.h5"),
    explained("gradients", "network.h5 profiles.h5", "PyTorch", "gradients network.h5 profiles.h5"),
    alone("--trace", "runs.h5 runs/samples.csv --trace", "runs.h5", "runs"),
]
# fmt: on
