"""Times training pipes beside scikit-learn, whole process, on a simulated CSV. Prints Markdown."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from shlex import quote
from typing import NamedTuple

import numpy as np
from measure import median_seconds, run

from mstools.store.bundle_file import read_bundle
from mstools.training.tuning.trials import inner_folds

PEER = Path(__file__).with_name("training_peer.py")
ROWS, FEATURES, TOP = 1012, 11_167, 1000
REPEATED, FOLDS = "--folds 5 --repeats 10", "--folds 5"
PENALTIES = [0.0001, 0.001, 0.01, 0.1, 1]


class Case(NamedTuple):
    model: str
    top: int | None
    split: str | None
    grid: dict | None = None

    @property
    def name(self):
        searched = [f"{len(values)} {key}" for key, values in (self.grid or {}).items()]
        words = self.model, self.top and f"top {self.top}", self.split, " x ".join(searched)
        return ", ".join(filter(None, words))

    def pipe(self, table, bundle):
        grid = (self.grid or {}).items()
        searches = "".join(f" --search {key}={','.join(map(str, values))}" for key, values in grid)
        # scikit-learn's neighbours cannot weight classes.
        params = " --param class_weight=none" * (self.model == "knn")
        fit = "ms-tune" if self.grid else "ms-train"
        commands = [
            f"ms-bin -q {quote(str(table))}",
            self.top and f"ms-select -q --method ttest --top {self.top}",
            self.split and f"ms-split -q {self.split}",
            f"{fit} -q --model {self.model}{params}{searches} -o {quote(str(bundle))}",
        ]
        return ["bash", "-o", "pipefail", "-c", " | ".join(filter(None, commands))]


def cases(scale):
    top = max(round(TOP * scale), 20)
    tops, models = [top // 10, top // 2, top], ("svm-linear", "logistic", "pca-lda")
    return {
        "leave-one-out": [Case("svm-linear", top, "--leave-one-out")],
        "folds": [Case(model, own, REPEATED) for own in (top, None) for model in models],
        "tuning": [
            Case("svm-linear", top, FOLDS, {"top": tops, "C": PENALTIES}),
            Case("logistic", top, FOLDS, {"top": tops, "C": PENALTIES}),
            Case("svm-rbf", top, None, {"C": [0.1, 1, 10], "gamma": [0.1 / top, 1 / top]}),
            Case("svm-linear", None, None, {"C": PENALTIES}),
            Case("logistic", None, None, {"C": PENALTIES}),
            Case("pca-lda", top, None, {"components": [2, 5, 10, 20]}),
            Case("knn", None, None, {"K": [1, 3, 5, 9, 15]}),
        ],
    }


def write_study(path, rows, features, seed=0):
    """Write one row a patient. The classes overlap, so that some calls are close."""
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.4
    logs = rng.normal(size=(rows, 20)) @ rng.normal(0, 0.04, (20, features))
    logs += rng.normal(0, 0.3, logs.shape)
    logs[np.ix_(ill, rng.choice(features, 60, replace=False))] += rng.normal(0, 0.1, 60)
    with open(path, "w") as file:
        print("label,group", *(100.05 + np.arange(features) / 10).round(2), sep=",", file=file)
        for number, row in enumerate(np.exp(logs + rng.normal(5, 1, features)).tolist()):
            cells = ",".join(f"{value:.6g}" for value in row)
            print("ill" if ill[number] else "healthy", f"p{number}", cells, sep=",", file=file)


def save_splits(bundle, path):
    """Give the peer the folds that the pipe used, inner ones too."""
    plan, labels = bundle.validation.plan, bundle.validation.obs["label"]
    y, inner = labels.coded_by(bundle.model.classes), []
    if bundle.tuning:
        for fold in (None, *(plan.each_fold() if plan else ())):
            own = np.flatnonzero(plan.given(fold)) if plan else np.arange(len(y))
            inner.append(np.full(len(y), -1))
            inner[-1][own] = inner_folds(own, y[own], bundle.tuning.search.inner_folds, 0)
    np.savez(path, folds=plan.folds if plan else [], inner=inner)


def timed(case, table, runs):
    ours, splits, theirs = (table.with_name(n) for n in ("ours.h5", "splits.npz", "peer.npz"))
    run(pipe := case.pipe(table, ours))
    save_splits(bundle := read_bundle(ours), splits)
    task = json.dumps([case.model, case.top, case.grid])
    commands = {"ours": pipe, "peer": [sys.executable, PEER, table, splits, task, theirs]}
    mine, peer = median_seconds(commands, runs).values()
    calls, choices = "", ""
    with np.load(theirs) as found:
        if case.split:
            differ = bundle.validation.cv.argmax(axis=2) != found["calls"]
            calls = f"{differ.sum()} of {differ.size}"
        if case.grid:
            chosen = [[*choice.settings.values()] for choice in bundle.tuning.choices]
            choices = f"{(chosen != found['chosen']).any(axis=1).sum()} of {len(chosen)}"
    row = f"{mine:.2f} | {peer:.2f} | {peer / mine:.2f} | {calls} | {choices}"
    print(f"| {case.name} | {row} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(cases(1))} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="of rows and features (default: 1)")
    parser.add_argument("--runs", type=int, default=3, help="timed runs each (default: 3)")
    parser.add_argument("--only", default="", help="time only cases with this in their name")
    options = parser.parse_args()
    parts = cases(options.scale)
    print("| Case | mstools, s | scikit-learn, s | Ratio | Predictions differ | Choices differ |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch) / "study.csv"
        write_study(table, round(ROWS * options.scale), round(FEATURES * options.scale))
        for case in (case for part in options.parts or parts for case in parts[part]):
            if options.only in case.name:
                timed(case, table, options.runs)
