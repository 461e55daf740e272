"""One fit of a network: from a fit's rows to plain arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from mstools.core.arrays import Array
from mstools.core.bundle import Fitted
from mstools.core.compute import memory_bytes
from mstools.core.errors import MsError, UsageError, counted
from mstools.core.frame import Frame
from mstools.core.recipe import Params, State, Step
from mstools.models.answers import made_up_features
from mstools.models.networks.costs import costs_of, surely_fits
from mstools.models.networks.devices import device_of, memory_errors
from mstools.models.networks.layers import Layout
from mstools.models.networks.weights import published_for
from mstools.splitting.groups import Strata, units_of
from mstools.splitting.plans import classes_of
from mstools.steps.chain import apply_steps, fit_steps, learning_from
from mstools.store.scratch import temporary, writing
from mstools.training.fits import Fit, Method, features_of
from mstools.training.networks.augmentation import FEWEST_BINS
from mstools.training.networks.examples import Examples
from mstools.training.networks.stages import BODY, Stages

_NO_LABEL = ""


def fit_network(method: Method, training: Frame, validation: Frame | None) -> Fit:
    classes, (method, weights) = classes_of(training.labels), _started(method)
    pretrain, frozen = method.params["pretrain"] != "none", method.params["freeze"] == "backbone"
    if frozen and not (weights or pretrain):
        raise UsageError("a backbone of random weights cannot be frozen", "give --init BUNDLE")
    if not method.params["validation"]:
        validation = None
    elif validation is None:
        labels = training.labels.coded_by(classes)
        held = set_aside(training, labels, method)
        if len(set(labels[held].tolist())) < 2 or len(set(labels[~held].tolist())) < len(classes):
            groups = counted(int(units_of(training.obs).max()) + 1, "group")
            raise MsError(
                f"one fit has {groups}, too few to set some of each class aside for early stopping",
                "add groups, or give --param validation=0 to train for all --epochs",
            )
        training, validation = learning_from(training, ~held), training.subset(held)
    # The steps must not see the validation rows, or these would flatter an overfitted epoch.
    steps = list(method.steps) if method.start else fit_steps(method.steps, training)
    with _stages(method, steps, (training, validation), classes) as stages:
        before: Params = {}
        if pretrain:
            weights, before["pretraining"] = stages.pretrained(weights)
        if frozen:
            state, account = stages.head_trained(weights, not (pretrain or method.start))
        else:
            state, account = stages.trained(weights)
        return _fit(stages, steps, classes, state, account | before)


def pretrain_network(method: Method, training: Frame, validation: Frame | None) -> Fit:
    """Rows with no label are one more class, of which SimCLR takes no notice."""
    method, weights = _started(method)
    classes, triplet = [*training.labels.names, _NO_LABEL], method.params["pretrain"] == "triplet"
    labels = _codes(training, classes) * triplet
    if triplet and not np.ptp(labels):
        raise MsError(
            "triplet loss needs two classes, of which rows with no label may be one",
            "add labels, or give --loss simclr",
        )
    if not method.params["validation"]:
        validation = None
    elif validation is None:
        held = set_aside(training, labels, method)
        if held.sum() > 1 and (not triplet or (np.ptp(labels[held]) and np.ptp(labels[~held]))):
            training, validation = learning_from(training, ~held), training.subset(held)
    # As for a classifier, since some steps read the labels.
    labelled = training.labels.filled
    steps = fit_steps(
        method.steps, learning_from(training, labelled) if labelled.any() else training
    )
    with _stages(method, steps, (training, validation), classes) as stages:
        return _fit(stages, steps, [], *stages.pretrained(weights))


def _started(method: Method) -> tuple[Method, State]:
    """Return the weights to start from, and the method with their sizes."""
    if method.params["batch_size"] < 2:
        raise UsageError("a batch of one row cannot be normalised", "give --batch-size 2 or more")
    if method.start:
        return method, {key: own for key, own in method.start.items() if key.startswith(BODY)}
    if not (published := published_for(method.model, method.params)):
        return method, {}
    weights = {BODY + key: values.numpy() for key, values in published.body.items()}
    return replace(method, params=method.params | {"sizes": published.sizes}), weights


def set_aside(frame: Frame, labels: Array, method: Method) -> Array:
    """Mark whole groups, by which to stop."""
    units, random = units_of(frame.obs), np.random.default_rng(method.seed)
    held: Array = Strata.of(units, labels).held_out(method.params["validation"], random)[units]
    return held


@contextmanager
def _stages(
    method: Method, steps: list[Step], frames: tuple[Frame, Frame | None], classes: list[str]
) -> Iterator[Stages]:
    (training, validation), params, device = frames, method.params, device_of(method.compute)
    with writing(None), temporary() as folder, memory_errors():
        rows = _examples(folder / "training", steps, training, classes)
        held = _examples(folder / "validation", steps, validation, classes) if validation else None
        windows, cycles = method.layers
        layout = Layout(params, (windows, cycles, rows.width // windows // cycles), len(classes))
        views = 2 if params["pretrain"] == "simclr" else 1
        _check_memory(method.model, layout, views * min(params["batch_size"], len(rows)), device)
        if params["augment"] != "none" or params["pretrain"] == "simclr":
            layout.need(FEWEST_BINS)
        if len(rows) < 2:
            raise MsError("one fit has a single row to learn from", "add rows")
        if not rows.root_mean_square:
            raise MsError("all training rows are empty", "check the files and the range")
        gain = 1 / rows.root_mean_square if params["scale"] == "rms" else 1.0
        gain = float(method.start["gain"][0]) if method.start else gain
        yield Stages(method, layout, rows, held, gain, device)


def _fit(
    stages: Stages, steps: list[Step], classes: list[str], state: State, account: Params
) -> Fit:
    method, rows = stages.method, stages.training
    state = state | {"gain": np.array([stages.gain]), "shape": np.array(stages.layout.shape)}
    columns = np.arange(rows.width)
    fitted = Fitted(method.model, method.params, method.seed, classes, columns, state, account)
    sample = rows.values(np.arange(len(rows))[:: -(-len(rows) // 16)])
    return Fit(steps, fitted, made_up_features(sample, method.seed))


def _codes(frame: Frame, classes: list[str]) -> Array:
    codes = frame.labels.coded_by(classes)
    return codes % len(classes) if _NO_LABEL in classes else codes


def _examples(path: Path, steps: list[Step], frame: Frame, classes: list[str]) -> Examples:
    """Leave out the rows of a class that only validation groups have."""
    labels = _codes(frame, classes)
    if not (known := labels >= 0).any():
        raise MsError("no validation row is of a class that is trained on", "split it again")
    features = features_of(apply_steps(steps, frame)).subset(known)
    return Examples(path, features, labels[known])


def _check_memory(name: str, layout: Layout, batch_size: int, device: torch.device) -> None:
    """Linux would kill the process without a word. A GPU raises an error in good time."""
    memory, batch_size = memory_bytes(), batch_size if device.type == "cpu" else 0
    if not memory or surely_fits(name, layout, batch_size, memory):
        return
    costs = costs_of(name, layout)
    if (needed := costs.training_bytes(batch_size)) > memory:
        smaller = "a smaller --batch-size, " * (costs.training_bytes(2) < memory)
        raise MsError(
            f"training takes about {needed / 1e9:,.0f} GB, but the machine has {memory / 1e9:,.0f}",
            f"use {smaller}wider bins or smaller sizes in --param",
        )
