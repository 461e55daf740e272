"""The stages of one fit, on the same rows: pretraining, and training a classifier."""

import hashlib
import json
import logging
import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from mstools import __version__
from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense
from mstools.core.errors import MsError
from mstools.core.recipe import Params, State
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.models.networks.devices import mixed_precision, precision_on
from mstools.models.networks.layers import Classifier, Layout
from mstools.models.networks.running import PREDICTED_AT_ONCE, as_input, built
from mstools.training.fits import Method
from mstools.training.networks import objectives
from mstools.training.networks.examples import Examples, batches_of
from mstools.training.networks.loop import Loop
from mstools.training.networks.statistics import renew_statistics

log = logging.getLogger(__name__)
BODY = "body."
_TWO_VIEWS = {"sampling": "shuffled", "augment": "intensity"}
_UNCHANGED = {"augment": "none", "channel_dropout": 0}


@record
class Stages:
    """Each stage starts from the `weights` that it is given, and from random ones for the rest."""

    method: Method
    layout: Layout
    training: Examples
    validation: Examples | None
    gain: float
    device: torch.device

    def pretrained(self, weights: State) -> tuple[State, Params]:
        method, held = self.method, self.validation
        loss = method.params["pretrain"]
        own = {
            "epochs": method.params["pretrain_epochs"],
            "monitor": "loss",
            "class_weight": "none",
        }
        own |= {"sampling": "weighted"} if loss == "triplet" else _TWO_VIEWS
        if held and (len(held) < 2 or (loss == "triplet" and not np.ptp(held.labels))):
            held = None
        runtime = replace(method.runtime, title=f"{method.runtime.title}, pretraining")
        stage = replace(
            self,
            method=replace(method, params=method.params | own, runtime=runtime),
            layout=replace(self.layout, classes=0),
            validation=held,
        )
        state, account = stage._run(stage._built(weights), objectives.PRETRAINING[loss], weights)
        return state, {"loss": loss} | account

    def trained(self, weights: State) -> tuple[State, Params]:
        state, account = self._run(self._built(weights), objectives.classes, weights)
        self._report_guessing(account)
        return state, account

    def head_trained(self, weights: State, published: bool) -> tuple[State, Params]:
        """A frozen body gives each row one embedding, so that is worked out once."""
        network, rows = self._built(weights).eval(), self.training
        if published:
            order = np.random.default_rng(self.method.seed).permutation(len(rows))
            renew_statistics(
                Classifier([*network.body], []),
                batches_of(order, self.method.params["batch_size"]),
                lambda which: as_input(rows.values(which), self.gain, self.device),
            )
        stage = replace(
            self,
            method=replace(self.method, params=self.method.params | _UNCHANGED),
            training=self._embedded(network, rows),
            validation=self.validation and self._embedded(network, self.validation),
            gain=1.0,
        )
        head, account = stage._run(Classifier([], [*network.head]).train(), objectives.classes, {})
        self._report_guessing(account)
        body = network.body.state_dict(prefix=BODY)
        return {key: values.cpu().numpy() for key, values in body.items()} | head, account

    def _built(self, weights: State) -> Classifier:
        torch.manual_seed(self.method.seed)
        network = built(self.method.model, self.layout)
        tensors = {key: torch.from_numpy(values) for key, values in weights.items()}
        network.load_state_dict(tensors, strict=False)
        return network.to(self.device)

    def _embedded(self, network: Classifier, rows: Examples) -> Examples:
        def block(which: Array) -> Block:
            with torch.no_grad(), mixed_precision(self.device, self.method.params["precision"]):
                found = network.body(as_input(rows.values(which), self.gain, self.device))
            return Dense(found.float().cpu().numpy())

        def blocks() -> Iterator[Block]:
            batches = batches_of(np.arange(len(rows)), PREDICTED_AT_ONCE)
            title = f"{self.method.runtime.title}, embedding"
            return map(block, self.method.runtime.progress(batches, len(batches), title))

        embeddings = Rows(len(rows), block(np.arange(1)).width, blocks)
        return Examples(rows.path.with_suffix(".embedded"), embeddings, rows.labels)

    def _run(
        self, network: Classifier, objective: objectives.Objective, start: State
    ) -> tuple[State, Params]:
        rows = self.training, self.validation
        loop = Loop(network, self.method, rows, self.gain, self.device, objective)
        loop.run(self._digest(start))
        if not all(np.isfinite(values).all() for values in loop.best.values()):
            raise MsError("training diverged: a weight became NaN", "lower --param learning_rate")
        return loop.best, {
            "device": self.device.type,
            "precision": precision_on(self.device, self.method.params["precision"]),
            "threads": torch.get_num_threads(),
            "training_rows": len(self.training),
            "validation_rows": len(self.validation or ()),
            "kept_epoch": loop.schedule.kept_epoch,
            "epochs": loop.schedule.epochs,
        }

    def _digest(self, start: State) -> str:
        """Name a stage of a fit, so that a checkpoint serves no other."""
        method, layout = self.method, self.layout
        params = {key: value for key, value in method.params.items() if key != "threads"}
        checksums = [each and each.checksum for each in (self.training, self.validation)]
        checksums += [zlib.crc32(values.tobytes()) for values in start.values()]
        facts = __version__, method.model, params, method.seed, layout.shape, layout.classes
        return hashlib.sha256(json.dumps([*facts, checksums]).encode()).hexdigest()[:16]

    def _report_guessing(self, account: Params) -> None:
        params, shares = self.method.params, np.bincount(self.training.labels) / len(self.training)
        evened = params["class_weight"] == "balanced" or params["sampling"] == "weighted"
        guessing = np.log(len(shares)) if evened else -shares @ np.log(shares)
        if min(epoch["training_loss"] for epoch in account["epochs"]) > 0.95 * guessing:
            log.warning(
                f"{self.method.runtime.title}: the network fits even its training rows little "
                "better than guessing; train it for longer, or use --model logistic"
            )
