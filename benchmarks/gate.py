"""What the rejection gate lets through and keeps out, on the real studies."""

import argparse
import csv
import io
import shlex
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from measure import ENV
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from mstools.core.rows import Rows
from mstools.core.table import take, text
from mstools.store.matrix_file import open_matrix, write_matrix

STUDIES = {
    "bladder-maldi-msi": "",
    "breast-seldi": "--range 1000:20000",
    "covid-maldi": "",
    "faahko-lcms": "--per file",
    "pancreas-maldi": "",
    "serum-raman": "--axis raman --axis-file wave_number.txt",
    "species-maldi": "",
    "swab-desi": "",
    "tma-imzml": "",
}
FOLDS, EACH = 5, 20


def shell(line):
    command = ["bash", "-o", "pipefail", "-c", line]
    return subprocess.run(command, check=True, env=ENV, stdout=subprocess.PIPE, text=True).stdout


def strangers(x, positions, others, random):
    """All are simulated, but for other studies' spectra, which are put on this one's axis."""
    own, width = x[random.choice(len(x), EACH)], x.shape[1]
    span = max(width // 40, 9)
    floor = uniform_filter1d(minimum_filter1d(own, span, axis=1), span, axis=1)
    spread = np.median(abs(np.diff(own, axis=1)), axis=1, keepdims=True)
    noises = random.random, random.standard_normal, random.standard_exponential
    foreign = [
        np.interp(positions, theirs, row, left=0, right=0)
        for rows, theirs in others
        for row in rows[random.choice(len(rows), 3)]
    ]
    return {
        "noise": abs(np.concatenate([noise((EACH, width)) for noise in noises])) * own.mean(),
        "blank": abs(floor + spread * random.standard_normal(own.shape)),
        "other study": np.array([row for row in foreign if row.any()]),
        "clipped": np.minimum(own, own.max(axis=1, keepdims=True) / 10),
        "half range": own * (np.arange(width) < width // 2),
    }


def measure(matrix, x, others, steps, scratch):
    random, rejected = np.random.default_rng(0), {}
    groups = text(matrix.obs, "group").codes
    folds = random.permutation(groups.max() + 1)[groups] % FOLDS
    for fold in range(FOLDS):
        kept = folds != fold
        training = replace(matrix, rows=Rows.of(x[kept]), obs=take(matrix.obs, kept))
        kinds = {"held out": x[~kept]} | strangers(x[~kept], matrix.positions, others, random)
        new = np.concatenate(list(kinds.values())).astype(np.float32)
        obs = take({key: matrix.obs[key] for key in ("file", "spectrum", "group")}, [0] * len(new))
        write_matrix(scratch / "training.h5", training)
        write_matrix(scratch / "new.h5", replace(matrix, rows=Rows.of(new), obs=obs))
        lines = shell(
            f"cd {shlex.quote(str(scratch))} && ms-norm {steps} training.h5 | "
            "ms-train -q --model knn -o model.h5 && ms-predict model.h5 new.h5"
        )
        rows = csv.DictReader(io.StringIO(lines), delimiter="\t")
        for kind, own in kinds.items():
            rejected.setdefault(kind, []).extend(next(rows)["status"] == "rejected" for _ in own)
    return rejected


def compare(data, steps, scratch):
    spectra = {}
    for study, options in STUDIES.items():
        sheet, path = (shlex.quote(str(p)) for p in (data / study / "samples.csv", scratch / study))
        shell(f"ms-bin --samples {sheet} {options} -o {path}")
        with open_matrix(scratch / study) as matrix:
            spectra[study] = matrix.rows.array(), matrix.positions
    for number, study in enumerate(STUDIES):
        others = [own for name, own in spectra.items() if name != study]
        with open_matrix(scratch / study) as matrix:
            rejected = measure(matrix, spectra[study][0], others, steps, scratch)
        if not number:
            print(f"| Study | {' | '.join(rejected)} |\n|{'---|' * (len(rejected) + 1)}")
        cells = (f"{100 * np.mean(own):.1f}" for own in rejected.values())
        print(f"| `{study}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of studies")
    parser.add_argument("--steps", default="--tic", help="options for ms-norm")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(arguments.data, arguments.steps, Path(folder))
