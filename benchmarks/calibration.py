"""Measures how often ms-eval's 95% intervals cover, and its tests reject at 5%, by chance alone.

Each simulated study has 40 patients with 3 replicates, in two classes that do not differ. Three
models see separate sets of 10 features, so none is better, and every true score is that of chance.

    python benchmarks/calibration.py [--studies 500] [--first-seed 100000] [-j N]
"""

import argparse
import logging
import os
from collections import defaultdict
from dataclasses import replace

for library in ("OPENBLAS", "MKL", "OMP"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

import numpy as np  # noqa: E402

from mstools.core.grid import Grid  # noqa: E402
from mstools.core.matrix import Matrix  # noqa: E402
from mstools.core.parallel import Workers  # noqa: E402
from mstools.core.recipe import Binning, Recipe  # noqa: E402
from mstools.core.rows import Rows  # noqa: E402
from mstools.core.table import Text  # noqa: E402
from mstools.evaluation.compare import compare  # noqa: E402
from mstools.evaluation.held_out import from_bundle  # noqa: E402
from mstools.evaluation.scores import Request, score  # noqa: E402
from mstools.models import model_named  # noqa: E402
from mstools.splitting.plans import Scheme, make_plan  # noqa: E402
from mstools.training.fits import Runtime  # noqa: E402
from mstools.training.permutation import permutation_test  # noqa: E402
from mstools.training.train import train  # noqa: E402

REPLICATES, FEATURES, MODELS = 3, 10, ["1", "2", "3"]
# Each plan, and the set that is judged.
PLANS = {
    "10 folds": (Scheme(folds=10), "cv"),
    "5 folds x 3": (Scheme(folds=5, repeats=3), "cv"),
    "test set, 6 folds": (Scheme(test=0.5, folds=6), "test"),
    "10 random splits": (Scheme(test=0.3, repeats=10), "cv"),
}
TRUTH = {"balanced_accuracy": 0.5, "auc": 0.5, "mcc": 0, "ppv": 0.5, "pr_auc": 0.5}
TRUTH |= {f"{name}_difference": 0 for name in ("balanced_accuracy", "auc", "brier")}
TESTS = ("delong_p", "wilcoxon_p", "wilcoxon_greater_p", "friedman_p")
# The fewest that can reach 5%, which they then do at exactly that rate.
PERMUTATIONS = 19


def matrices(patients, random):
    labels = np.array(["a", "b"])[np.arange(patients) % 2].repeat(REPLICATES)
    groups = np.arange(patients).repeat(REPLICATES)
    obs = {
        "file": Text.repeat("study", len(groups)),
        "spectrum": np.arange(len(groups)),
        "label": Text.of(labels.tolist()),
        "group": Text.of(f"p{group}" for group in groups),
    }
    positions = 100.0 + np.arange(FEATURES)
    recipe = Recipe(Binning(), Grid("kept", count=FEATURES, points=positions))
    for _ in MODELS:
        x = random.normal(10, 1, (patients, FEATURES))[groups]
        x += random.normal(0, 0.5, x.shape)
        yield Matrix(Rows.of(x.astype(np.float32)), obs, positions, recipe)


def outcomes(scores, suffix=""):
    """Yield whether each interval covers the truth, and whether each test rejects."""
    for row in scores:
        if row.model not in ("1", "1 - 2", "all") or row.subset not in ("", "folds=auc"):
            continue
        if row.metric in TRUTH and not suffix:
            yield ("covers", row.metric, row.level), row.low <= TRUTH[row.metric] <= row.high
        elif row.metric in TESTS and (not suffix or row.subset or row.metric == "delong_p"):
            name = row.metric + (" over folds" if row.subset else "")
            yield ("rejects" + suffix, name, row.level), row.value <= 0.05
        elif row.metric == "permutation_p":
            yield ("rejects", row.metric, row.level), row.value <= 0.05


def study(options, seed):
    found, params = {}, model_named(options.model).params(())
    data = list(matrices(options.patients, np.random.default_rng(seed)))
    request = Request(seed=seed)
    for number, (name, (scheme, judged)) in enumerate(PLANS.items()):
        plan = make_plan(data[0].obs, scheme, seed)
        planned = [replace(matrix, plan=plan) for matrix in data]
        bare = Workers(), Runtime(guarded=False, explained=False)
        bundles = [train(matrix, options.model, params, seed, *bare) for matrix in planned]
        each = [rows for own in bundles for rows in from_bundle(own) if rows.set == judged]
        scores = [*score(MODELS[0], each[0], replace(request, positive="b"))]
        scores += compare(MODELS, each, request)
        # A permutation test costs twenty trainings, so the plans take turns.
        if options.permute and seed % len(PLANS) == number:
            tested = permutation_test(
                MODELS[0], bundles[0], planned[0], PERMUTATIONS, lambda rows: rows, seed, Workers()
            )
            scores += (row for row in tested if row.set == judged)
        published = compare(MODELS, each, replace(request, as_published=True))
        found[name] = dict(outcomes(scores)) | dict(outcomes(published, ", --as-published"))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=100_000)
    parser.add_argument("--patients", type=int, default=40)
    parser.add_argument("--model", default="pls-da")
    parser.add_argument("--no-permutations", dest="permute", action="store_false")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    options = parser.parse_args()
    logging.getLogger("mstools").setLevel(logging.ERROR)
    seeds = range(options.first_seed, options.first_seed + options.studies)
    results = defaultdict(list)
    for found in Workers(options.jobs).map(study, options, seeds, "simulating"):
        for plan, each in found.items():
            for key, happened in each.items():
                results[(*key, plan)].append(happened)
    print(f"Per cent of {options.studies} simulated null studies, by spectrum / by group\n")
    print(f"| | | {' | '.join(PLANS)} |\n|{'---|' * (len(PLANS) + 2)}")
    for kind, metric in sorted(dict.fromkeys(key[:2] for key in results), key=lambda key: key[0]):
        cells = (
            " / ".join(
                f"{100 * np.mean(results[kind, metric, level, plan] or np.nan):.1f}"
                for level in ("spectrum", "group")
            )
            for plan in PLANS
        )
        print(f"| {kind} | {metric} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
