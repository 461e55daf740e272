"""Trains a network on batches. A step's random numbers follow from the seed and its number."""

import logging
import math
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.recipe import Params, State
from mstools.models.networks.devices import mixed_precision
from mstools.models.networks.layers import Classifier
from mstools.models.networks.running import as_input
from mstools.training.fits import Method
from mstools.training.networks import objectives
from mstools.training.networks.augmentation import augmented
from mstools.training.networks.examples import Examples, batches_of, class_weights
from mstools.training.networks.optimizers import Optimizer
from mstools.training.networks.schedule import Schedule
from mstools.training.networks.statistics import renew_statistics

log = logging.getLogger(__name__)
# Stands in for the weight of batches that hold no triplet.
_TINY = 1e-9
_GENTLER = "lower --param learning_rate, or normalise the spectra with ms-norm"


class Loop:
    def __init__(
        self,
        network: Classifier,
        method: Method,
        rows: tuple[Examples, Examples | None],
        gain: float,
        device: torch.device,
        objective: objectives.Objective,
    ) -> None:
        self.network, self.gain, self.device, self.objective = network, gain, device, objective
        self.params, self.seed, self.runtime = method.params, method.seed, method.runtime
        self.training, self.validation = rows
        self.classes = int(self.training.labels.max()) + 1
        self.optimizer = Optimizer(network, self.params)
        self.schedule = Schedule(self.params["learning_rate"])
        self.best: State = {}
        self._weighted = self.params["sampling"] == "weighted"

    def run(self, digest: str) -> None:
        checkpoints, title = self.runtime.checkpoints, self.runtime.title
        if checkpoints and (saved := checkpoints.load(digest)):
            self._restore(*saved)
            log.warning(f"{title}: going on after epoch {len(self.schedule.epochs)}")
        schedule, batches = self.schedule, self._batches(len(self.schedule.epochs))
        last = 0 if schedule.finished else self.params["epochs"] * len(batches)
        steps = range(schedule.step, last)
        for step in self.runtime.progress(steps, len(steps), title):
            self._learn(batches[step % len(batches)])
            if schedule.step % len(batches) == 0:
                self._end_epoch(batches)
                batches = self._batches(len(schedule.epochs))
            if checkpoints and (checkpoints.due or schedule.finished):
                checkpoints.save(self._arrays(), asdict(schedule))
            if schedule.finished:
                break
        if not schedule.kept_epoch:
            raise MsError("training diverged: its loss was enormous", _GENTLER)

    def _batches(self, epoch: int) -> list[Array]:
        random, labels = np.random.default_rng([self.seed, epoch]), self.training.labels
        rows = random.permutation(len(labels))
        if self._weighted:
            shares = class_weights(labels, self.classes)[labels] / len(labels)
            rows = random.choice(len(labels), len(labels), p=shares)
        return batches_of(rows, self.params["batch_size"])

    def _learn(self, rows: Array) -> None:
        schedule = self.schedule
        sums = self._sums(self.training, rows, schedule.step, learning=True)
        (sums[0] / sums[2].detach().clamp(min=_TINY)).backward()  # type: ignore[no-untyped-call]
        self.optimizer.step(schedule.learning_rate, schedule.step + 1)
        schedule.sums = np.add(schedule.sums, self._finite(sums)).tolist()
        schedule.step += 1

    def _sums(self, examples: Examples, rows: Array, step: int, learning: bool = False) -> Tensor:
        """Return the weighted sums of a batch's losses, hits and rows."""
        seeds = np.random.SeedSequence([self.seed, step])
        # Seeding all devices takes as long as a small network's step.
        generators = torch.default_generator if self.device.type == "cpu" else torch
        generators.manual_seed(int(seeds.generate_state(1)[0]))
        x, paired = examples.values(rows), self.objective is objectives.simclr
        if paired:
            x, rows = np.concatenate([x, x]), np.concatenate([rows, rows])
        if learning or paired:
            x = augmented(x, self.params, self.training.limits, np.random.default_rng(seeds))
        with mixed_precision(self.device, self.params["precision"]):
            outputs = self.network(as_input(x, self.gain, self.device))
        labels, weights = examples.labels[rows], np.ones(len(rows))
        # Weighted sampling has balanced the classes already.
        if self.params["class_weight"] == "balanced" and not (learning and self._weighted):
            weights = class_weights(examples.labels, self.classes)[labels]
        y = torch.tensor(labels, dtype=torch.int64, device=self.device)
        each = self.objective(outputs.float(), y, self.params)
        return each @ (each[2] * torch.tensor(weights, dtype=torch.float32, device=self.device))

    def _finite(self, sums: Tensor) -> list[float]:
        if not all(map(math.isfinite, values := sums.tolist())):
            epoch = len(self.schedule.epochs) + 1
            raise MsError(f"training diverged: the loss became NaN in epoch {epoch}", _GENTLER)
        return values

    @torch.no_grad()
    def _end_epoch(self, batches: list[Array]) -> None:
        schedule, validation = self.schedule, self.validation
        scores, loss = _scores("training", schedule.sums), 0.0
        schedule.sums = [0.0, 0.0, 0.0]
        if validation:
            self._renew_statistics(batches)
            # Mixed, since a contrastive loss compares the rows of a batch, and always alike.
            order = np.random.default_rng(self.seed).permutation(len(validation))
            held = batches_of(order, self.params["batch_size"])
            scores |= _scores("validation", self._totals(validation, held))
            loss = scores["validation_loss"]
        elif len(schedule.epochs) + 1 == self.params["epochs"]:
            self._renew_statistics(batches)
            # One training batch shows whether the last step diverged.
            loss = _scores("last", self._totals(self.training, batches[:1]))["last_loss"]
        self.network.train()
        guessing = math.log(self.classes) if self.objective is objectives.classes else math.inf
        if schedule.judge(scores, self.params, guessing, loss):
            self._keep_weights()
        figures = ", ".join(f"{key} {value:.3g}" for key, value in scores.items())
        log.info(f"{self.runtime.title}, epoch {len(schedule.epochs)}: {figures.replace('_', ' ')}")

    def _totals(self, examples: Examples, batches: list[Array]) -> list[float]:
        sums = [self._sums(examples, rows, number) for number, rows in enumerate(batches)]
        return self._finite(torch.stack(sums).sum(0))

    def _renew_statistics(self, batches: list[Array]) -> None:
        with mixed_precision(self.device, self.params["precision"]):
            renew_statistics(
                self.network,
                batches,
                lambda rows: as_input(self.training.values(rows), self.gain, self.device),
            )

    def _keep_weights(self) -> None:
        for key, values in self.network.state_dict().items():
            if key in self.best:
                torch.from_numpy(self.best[key]).copy_(values)
            else:
                self.best[key] = values.to("cpu", copy=True).numpy()

    def _tensors(self) -> dict[str, Tensor]:
        return self.network.state_dict(prefix="now.") | self.optimizer.moments()

    def _arrays(self) -> State:
        unfinished = {} if self.schedule.finished else self._tensors()
        arrays = {key: values.cpu().numpy() for key, values in unfinished.items()}
        return arrays | {f"best.{key}": values for key, values in self.best.items()}

    def _restore(self, arrays: State, notes: Params) -> None:
        self.schedule = Schedule(**notes)
        self.best = {key[5:]: values for key, values in arrays.items() if key.startswith("best.")}
        for key, values in {} if self.schedule.finished else self._tensors().items():
            values.copy_(torch.from_numpy(arrays[key]))


def _scores(name: str, sums: list[float]) -> Params:
    loss, right, rows = sums[0], sums[1], max(sums[2], _TINY)
    return {f"{name}_loss": loss / rows, f"{name}_accuracy": right / rows}
