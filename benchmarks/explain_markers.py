"""How many planted markers each model's explanation finds, and how often noise is called stable."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.parallel import Workers
from mstools.core.recipe import Binning, Recipe, Step
from mstools.core.rows import Rows
from mstools.core.table import Text, text
from mstools.explain.cases import Case
from mstools.explain.interface import Effort
from mstools.explain.markers import markers_in, markers_of
from mstools.models import MODELS, configurable
from mstools.splitting.plans import Scheme, make_plan
from mstools.steps.chain import extended
from mstools.store.matrix_file import open_matrix
from mstools.training.train import train


def matrix_of(x, labels, groups):
    axis = 100.0 + np.arange(x.shape[1])
    obs = {"file": Text.repeat("study", len(x)), "spectrum": np.arange(len(x))}
    obs |= {"label": Text.of(map(str, labels)), "group": Text.of(map(str, groups))}
    recipe = Recipe(Binning(), Grid("kept", count=len(axis), points=axis))
    return Matrix(Rows.of(x.astype(np.float32)), obs, axis, recipe)


def trained(matrix, model, params=(), **scheme):
    plan = make_plan(matrix.obs, Scheme(**scheme), 0) if scheme else None
    return train(
        replace(matrix, plan=plan), model, configurable(model).params(params), 0, Workers()
    )


def planted(options):
    """Ten of 2,000 features differ by 1.5 standard deviations between two classes of 50."""
    print("model\tstored\tfrom the spectra")
    for model in options.models:
        counts = []
        for seed in range(options.seeds):
            random, y = np.random.default_rng(seed), np.arange(100) % 2
            x, columns = random.normal(10, 1, (100, 2000)), random.choice(2000, 10, replace=False)
            x[:, columns] += 1.5 * y[:, None]
            matrix = matrix_of(x, y, range(100))
            bundle = trained(extended(matrix, [Step("standardize")]), model, options.param)
            case = Case(bundle, matrix.restart_frame(), 0, Effort())
            tables = markers_of(bundle, 10), markers_in(case, 10)
            counts.append([np.isin(own["position"] - 100, columns).sum() for own in tables])
        print(model, *(f"{mean:.1f}" for mean in np.mean(counts, axis=0)), sep="\t", flush=True)


def noise(kind, random):
    """Return 30 patients, with two spectra each, of 1,000 features."""
    patients = random.normal(0, 1, (30, 1000)).repeat(2, axis=0) + random.normal(0, 0.3, (60, 1000))
    y = np.arange(30) % 2 if kind == "normal" else np.arange(30) < 8
    x = patients if kind == "normal" else np.exp(patients) * (patients > -0.3)
    return matrix_of(x, y.repeat(2), np.arange(30).repeat(2))


def shuffled(matrix, random):
    groups = text(matrix.obs, "group").codes
    labels = np.zeros(groups.max() + 1, np.int32)
    labels[groups] = matrix.labels.codes
    present = np.unique(groups)
    labels[present] = random.permutation(labels[present])
    return replace(matrix, obs=matrix.obs | {"label": Text(labels[groups], matrix.labels.names)})


def null(options):
    sources = {kind: lambda random, kind=kind: noise(kind, random) for kind in ("normal", "skewed")}
    for path in options.matrices:
        with open_matrix(path) as matrix:
            whole = replace(matrix, rows=Rows.of(matrix.rows.array()))
        sources[path.stem] = lambda random, whole=whole: shuffled(whole, random)
    print("random labels on\tplan\tstudies\twith a stable marker\twith one in 80% of folds")
    for name, source in sources.items():
        for scheme in ({"folds": 5}, {"leave_one_out": True})[
            : 2 if name in ("normal", "skewed") else 1
        ]:
            stable = agreed = 0
            for seed in range(options.studies):
                matrix = extended(source(np.random.default_rng(seed)), [Step("ttest", {"top": 50})])
                table = markers_of(trained(matrix, "pls-da", **scheme), None)
                stable += "yes" in table["stable"].tolist()
                agreed += (table["in_folds"][:10] >= 0.8).any()
            print(name, *scheme, options.studies, stable, agreed, sep="\t", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrices", nargs="*", type=Path, help="studies whose labels to shuffle")
    parser.add_argument("--models", nargs="*", default=list(MODELS))
    parser.add_argument("--param", action="append", default=[])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--studies", type=int, default=200)
    logging.disable(logging.WARNING)
    planted(options := parser.parse_args())
    null(options)
