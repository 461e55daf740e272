"""Times ms-eval --report, and measures how often the audit fires, on simulated studies.

python benchmarks/report.py speed [--runs 5]
python benchmarks/report.py alarms [--studies 500]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import median_seconds, run

from mstools.core.table import Text
from mstools.evaluation.audit import CLEAR, STRONG, audit_rows

REPLICATES = 3
# Patients, and classes.
SIZES = [(12, 2), (40, 2), (200, 2), (60, 5)]
# The chance that a patient is measured in the batch of its class, and not in a random one.
DESIGNS = {"balanced": None, "random": 0, "60% by class": 0.6, "batch is class": 1}


def write_study(path, rows=1000, features=2000):
    """Four spectra for each patient, in four batches, with ten markers."""
    random, groups = np.random.default_rng(0), np.arange(rows) // 4
    x = random.normal(10, 1, (rows // 4, features))[groups]
    x += random.normal(0, 0.3, x.shape)
    x[:, 50:1050:100] += 1.2 * (groups % 2)[:, None]
    header = "label,group,batch,order," + ",".join(map(str, range(100, 100 + features)))
    sheet = np.column_stack([groups % 2, groups, groups // 2 % 4, random.permutation(rows)])
    np.savetxt(path, np.hstack([sheet, x]), "%.5g", ",", header=header, comments="")


def write_predictions(path, rows=1_000_000, classes=12):
    random, groups = np.random.default_rng(0), np.arange(rows) // 2000
    labels = groups % classes
    values = np.exp(random.normal(0, 1, (rows, classes)) + 2 * np.eye(classes)[labels])
    header = "label,group,site," + ",".join(f"p_{n}" for n in range(classes))
    table = np.column_stack([labels, groups, groups % 5, values / values.sum(1, keepdims=True)])
    np.savetxt(path, table, "%.3g", ",", header=header, comments="")


def speed(folder, runs):
    study, model, table = (folder / name for name in ("study.csv", "model.h5", "million.csv"))
    write_study(study)
    pipe = 'ms-bin "$0" | ms-select --top 100 | ms-split --test 0.2 --folds 5 | ms-train -o "$1"'
    run(["sh", "-c", pipe, study, model])
    report = ["--report", folder / "r.html"]
    commands = {
        "import matplotlib.pyplot": [sys.executable, "-c", "import matplotlib.pyplot"],
        "scores of 1,000 spectra": ["ms-eval", model],
        "their report": ["ms-eval", model, *report],
        "their report, `-j 1`": ["ms-eval", model, *report, "-j", "1"],
    }
    seconds = median_seconds(commands, runs)
    write_predictions(table)
    seconds["scores of a million rows in 12 classes"] = run(["ms-eval", table])
    seconds["their report "] = run(["ms-eval", table, *report])
    print("| Job | Seconds | Imports of pyplot |\n|---|---|---|")
    for name, own in seconds.items():
        print(f"| {name.strip()} | {own:.2f} | {own / seconds['import matplotlib.pyplot']:.1f} |")


def grades(patients, classes, following, seed):
    """The batch follows the design. Run order, sex, TIC and axis have no link to the class."""
    random, labels = np.random.default_rng(seed), np.arange(patients) % classes
    groups = np.arange(patients).repeat(REPLICATES)
    batch = np.arange(patients) // classes % classes
    if following is not None:
        drawn = random.integers(classes, size=patients)
        batch = np.where(random.random(patients) < following, labels, drawn)
    columns = {"label": labels, "batch": batch, "order": random.permutation(patients)}
    columns["sex"] = random.integers(2, size=patients)
    obs = {name: Text.of(map(str, cells[groups])) for name, cells in columns.items()}
    measures = {
        name: random.normal(size=patients)[groups] + random.normal(0, 0.3, len(groups))
        for name in ("tic", "low", "high", "shift")
    }
    return {found.grade for found in audit_rows(obs, groups, measures, seed, True)}


def alarms(studies):
    bytes(30 << 20)  # as the commands do, so that glibc keeps freed memory
    print(f"| Patients, classes | {' | '.join(DESIGNS)} |\n|{'---|' * (len(DESIGNS) + 1)}")
    for size in SIZES:
        cells = []
        for following in DESIGNS.values():
            count = studies // 5 if following else studies
            each = [grades(*size, following, 100_000 + seed) for seed in range(count)]
            strong = sum(STRONG in own for own in each) / count
            cells.append(f"{strong:.1%} / {sum(own != {CLEAR} for own in each) / count:.1%}")
        print(f"| {size[0]}, {size[1]} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["speed", "alarms"])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--studies", type=int, default=500)
    arguments = parser.parse_args()
    if arguments.job == "alarms":
        alarms(arguments.studies)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            speed(Path(scratch), arguments.runs)
