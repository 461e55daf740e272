"""One fit of a network: from a fit's rows to plain arrays."""

import hashlib
import json
import logging
from pathlib import Path

import numpy as np
import torch

from mstools import __version__
from mstools.core.bundle import Fitted
from mstools.core.compute import memory_bytes
from mstools.core.errors import MsError, UsageError, counted
from mstools.core.frame import Frame
from mstools.core.recipe import Step
from mstools.models.answers import made_up_features
from mstools.models.networks.costs import costs_of
from mstools.models.networks.devices import device_of, memory_errors, precision_on
from mstools.models.networks.layers import Layout
from mstools.models.networks.running import built
from mstools.splitting.groups import Strata, units_of
from mstools.splitting.plans import classes_of
from mstools.steps.chain import apply_steps, fit_steps, learning_from
from mstools.store.scratch import temporary, writing
from mstools.training.fits import Fit, Method, features_of
from mstools.training.networks.examples import Examples
from mstools.training.networks.loop import Loop

log = logging.getLogger(__name__)


def fit_network(method: Method, training: Frame, validation: Frame | None) -> Fit:
    if method.params["batch_size"] < 2:
        raise UsageError("a batch of one row cannot be normalised", "give --batch-size 2 or more")
    device, classes = device_of(method.compute), classes_of(training.labels)
    if not method.params["validation"]:
        validation = None
    elif validation is None:
        training, validation = _set_aside(training, classes, method)
    # The steps must not see the validation rows, or these would flatter an overfitted epoch.
    steps = fit_steps(method.steps, training)
    with writing(None), temporary() as folder, memory_errors():
        rows = _examples(folder / "training", steps, training, classes)
        held = _examples(folder / "validation", steps, validation, classes) if validation else None
        windows, cycles = method.layers
        layout = Layout(
            method.params, (windows, cycles, rows.width // windows // cycles), len(classes)
        )
        _check_memory(method.model, layout, min(method.params["batch_size"], len(rows)), device)
        sample = rows.values(np.arange(len(rows))[:: -(-len(rows) // 16)])
        if not rows.root_mean_square:
            raise MsError("all training rows are empty", "check the files and the range")
        gain = 1 / rows.root_mean_square if method.params["scale"] == "rms" else 1.0
        torch.manual_seed(method.seed)
        loop = Loop(built(method.model, layout).to(device), method, (rows, held), gain, device)
        loop.run(_digest(method, layout, rows, held))
    if not all(np.isfinite(values).all() for values in loop.best.values()):
        raise MsError("training diverged: a weight became NaN", "lower --param learning_rate")
    _report_guessing(loop, method)
    state = loop.best | {"gain": np.array([gain]), "shape": np.array(layout.shape)}
    account = {
        "device": device.type,
        "precision": precision_on(device, method.params["precision"]),
        "threads": torch.get_num_threads(),
        "training_rows": len(rows),
        "validation_rows": len(held) if held else 0,
        "kept_epoch": loop.schedule.kept_epoch,
        "epochs": loop.schedule.epochs,
    }
    columns = np.arange(rows.width)
    fitted = Fitted(method.model, method.params, method.seed, classes, columns, state, account)
    return Fit(steps, fitted, made_up_features(sample, method.seed))


def _report_guessing(loop: Loop, method: Method) -> None:
    shares = np.bincount(loop.training.labels) / len(loop.training)
    evened = method.params["class_weight"] == "balanced" or method.params["sampling"] == "weighted"
    guessing = np.log(len(shares)) if evened else -shares @ np.log(shares)
    if min(epoch["training_loss"] for epoch in loop.schedule.epochs) > 0.95 * guessing:
        log.warning(
            f"{method.runtime.title}: the network fits even its training rows little better than "
            "guessing; train it for longer, or use --model logistic"
        )


def _set_aside(frame: Frame, classes: list[str], method: Method) -> tuple[Frame, Frame]:
    """Hold out whole groups, by which to stop."""
    units = units_of(frame.obs)
    labels, random = frame.labels.coded_by(classes), np.random.default_rng(method.seed)
    held = Strata.of(units, labels).held_out(method.params["validation"], random)[units]
    if len(set(labels[held].tolist())) < 2 or len(set(labels[~held].tolist())) < len(classes):
        raise MsError(
            f"one fit's {counted(int(units.max()) + 1, 'group')} are too few to set some of each "
            "class aside for early stopping",
            "add groups, or give --param validation=0 to train for all --epochs",
        )
    return learning_from(frame, ~held), frame.subset(held)


def _examples(path: Path, steps: list[Step], frame: Frame, classes: list[str]) -> Examples:
    """Leave out the rows of a class that only validation groups have."""
    labels = frame.labels.coded_by(classes)
    if not (known := labels >= 0).any():
        raise MsError("no validation row is of a class that is trained on", "split it again")
    features = features_of(apply_steps(steps, frame)).subset(known)
    return Examples(path, features, labels[known])


def _check_memory(name: str, layout: Layout, batch_size: int, device: torch.device) -> None:
    """Linux would kill the process without a word. A GPU raises an error in good time."""
    costs, memory = costs_of(name, layout), memory_bytes()
    needed = costs.training_bytes(batch_size if device.type == "cpu" else 0)
    if memory and needed > memory:
        smaller = "a smaller --batch-size, " * (costs.training_bytes(2) < memory)
        raise MsError(
            f"training takes about {needed / 1e9:,.0f} GB, but the machine has {memory / 1e9:,.0f}",
            f"use {smaller}wider bins or smaller sizes in --param",
        )


def _digest(method: Method, layout: Layout, *rows: Examples | None) -> str:
    """Name a fit, so that a checkpoint serves no other."""
    params = {key: value for key, value in method.params.items() if key != "threads"}
    checksums = [each and each.checksum for each in rows]
    facts = __version__, method.model, params, method.seed, layout.shape, checksums
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]
