"""Measures how often the audit of confounding fires, on simulated studies."""

import argparse

import numpy as np

from mstools.core.table import Text
from mstools.evaluation.audit import CLEAR, STRONG, audit_rows

REPLICATES = 3
# Patients, and classes.
SIZES = [(12, 2), (40, 2), (200, 2), (60, 5)]
# The chance that a patient is measured in the batch of its class, and not in a random one.
DESIGNS = {"balanced": None, "random": 0, "60% by class": 0.6, "batch is class": 1}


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
    parser.add_argument("--studies", type=int, default=500)
    alarms(parser.parse_args().studies)
