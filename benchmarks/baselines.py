"""Scores mstools' models on the real studies, beside the studies' baselines.tsv."""

import argparse
import csv
import json
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import ENV

STUDIES = {
    "breast-seldi": "--range 1000:20000",
    "swab-desi": "",
    "faahko-lcms": "--per file",
    "pancreas-maldi": "",
    "tma-imzml": "",
}
# The baseline's name, then the steps and the model that match it.
MODELS = {
    "rf": ("--tic", "forest"),
    "svm": ("--tic", "svm-linear"),
    "logreg_sqrt": ("--tic --sqrt", "logistic"),
    "pca_lda": ("--tic", "pca-lda --param components=0.95"),
    "xgb": ("--tic", "xgboost"),
}


def shell(line):
    command = ["bash", "-o", "pipefail", "-c", line]
    return subprocess.run(command, check=True, env=ENV, stdout=subprocess.PIPE).stdout


def balanced_accuracy(matrix, steps, model, seed):
    scores = shell(
        f"ms-norm {steps} {matrix} | ms-split --folds 5 --repeats 3 --seed {seed} | "
        f"ms-train --model {model} --seed {seed} | ms-eval --json"
    )
    return next(row["value"] for row in json.loads(scores) if row["metric"] == "balanced_accuracy")


def compare(data, seeds, scratch):
    with open(data / "baselines.tsv") as file:
        baselines = {
            (row["task"], row["model"]): row for row in csv.DictReader(file, delimiter="\t")
        }
    print(f"| Study | {' | '.join(MODELS)} |\n|{'---|' * (len(MODELS) + 1)}")
    for study, options in STUDIES.items():
        sheet, matrix = (
            shlex.quote(str(p)) for p in (data / study / "samples.csv", scratch / "m.h5")
        )
        width = baselines[study, "rf"]["bin_width"]
        shell(f"ms-bin --samples {sheet} --width {width} {options} -o {matrix}")
        cells = []
        for name, (steps, model) in MODELS.items():
            values = [balanced_accuracy(matrix, steps, model, seed) for seed in range(seeds)]
            spread = f" ± {statistics.stdev(values):.3f}" if seeds > 1 else ""
            cells.append(
                f"{statistics.mean(values):.3f}{spread} ({baselines[study, name]['grouped']})"
            )
        print(f"| {study} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of studies")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(arguments.data, arguments.seeds, Path(folder))
