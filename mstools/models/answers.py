"""Probabilities from a fitted model, and the check that it still gives what it gave."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Bundle, Fitted
from mstools.core.compute import Compute
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.parallel import pool_of
from mstools.core.recipe import Recipe, State
from mstools.core.rows import BLOCK_VALUES, Rows
from mstools.core.table import Table
from mstools.models import AUTO, NETWORKS, model_named, need_torch
from mstools.steps.chain import apply_steps

PROBE_ROWS = 3


def probabilities(
    fitted: Fitted, rows: Rows, compute: Compute | None = None, jobs: int = 1
) -> Array:
    """A classical model may use so many threads as there are `jobs`."""
    answers = _shares(fitted, rows.columns(fitted.columns), compute or Compute(), jobs)
    if fitted.params.get("vote") == "hard":
        # Any mean of these is then a share of the votes.
        answers = np.eye(len(fitted.classes))[answers.argmax(axis=1)]
    return answers


def _shares(fitted: Fitted, features: Rows, compute: Compute, jobs: int = 1) -> Array:
    if fitted.name in NETWORKS:
        need_torch(fitted.name)
        from mstools.models.networks.running import outputs

        return np.concatenate(list(outputs(fitted, features, compute)))
    predict = partial(model_named(fitted.name).predict, fitted.state)
    blocks = ((None, block.values) for block in features.densified().blocks())
    with pool_of(jobs if features.count * features.width > BLOCK_VALUES else 1, False) as pool:
        return np.concatenate([answers for _, answers in pool.stream(predict, blocks)])


def made_up_features(x: Array, seed: int) -> Array:
    """Return noise with the columns' mean and spread, so that the model's answers vary."""
    sample = x[:: max(len(x) // 100, 1)]
    noise = np.random.default_rng(seed).standard_normal((PROBE_ROWS, x.shape[1]))
    features: Array = (sample.mean(axis=0) + noise * sample.std(axis=0)).astype(np.float32)
    return features


def make_probe(recipe: Recipe, fitted: Fitted, features: Array, compute: Compute) -> State:
    # A sawtooth, which need not be stored.
    bins = (np.arange(recipe.grid.count, dtype=np.float32)[None] % 17) + 1
    obs: Table = {"spectrum": np.zeros(1, np.int32)}
    frame = Frame(Rows.of(bins), obs, recipe.grid.centres(), on_reject=lambda rows, error: None)
    return {
        "after_steps": apply_steps(recipe.steps, frame).rows.columns(fitted.columns).array(),
        "features": features,
        "probabilities": _shares(fitted, Rows.of(features), replace(compute, precision="float32")),
    }


def check_probe(bundle: Bundle, compute: Compute) -> None:
    # Long chains of float32 round differently on each kind of processor.
    slack = 1e-3 if bundle.model.name in (AUTO, *NETWORKS) else 1e-6
    # Arrays that no longer fit each other fail the check too.
    with suppress(IndexError, KeyError, ValueError), np.errstate(all="ignore"):
        found = make_probe(bundle.recipe, bundle.model, bundle.probe["features"], compute)
        if all(
            np.allclose(found[key], values, rtol=1e-4, atol=slack * abs(values).max())
            for key, values in bundle.probe.items()
        ):
            return
    raise MsError(
        "the bundle fails its self-check: it no longer gives the answers that it gave",
        "train it again",
    )
