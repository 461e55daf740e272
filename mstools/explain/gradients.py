"""Integrated gradients (Sundararajan et al., ICML 2017), from the training mean to each row."""

import logging
from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor

from mstools.core.arrays import Array
from mstools.core.parallel import Progress, unseen_progress
from mstools.core.record import record
from mstools.explain.interface import Explainer, Subject, against_the_rest
from mstools.models.networks.devices import device_of, memory_errors
from mstools.models.networks.running import as_input, restored

log = logging.getLogger(__name__)
# A row's steps are tried in turn, until its contributions add up to the change in its score.
STEPS, _SLACK = (32, 128, 512), 0.05
STEPS_OF_A_STUDY = 512
_AT_ONCE, _VALUES_AT_ONCE = 16, 1 << 20
_GOLDEN = 0.6180339887498949


def integrated(subject: Subject, study: Array | None) -> Explainer:
    """Explain the scores before softmax."""
    contrasts = against_the_rest(len(subject.model.classes)).T[:, None]
    return lambda x: Integral(subject).of(x, contrasts.repeat(len(x), 1), study is not None)


@record
class Integral:
    subject: Subject
    embed: bool = False  # of the embedding, not the scores

    def of(self, x: Array, weights: Array, together: bool) -> Array:
        """Explain weighted sums of what the network gives. `weights` is outputs x rows x that."""
        asked = (effort := self.subject.effort).draws
        with memory_errors():
            if together:
                # The rows stop at different points, so that few steps each still cover the way.
                steps = asked or int(np.clip(STEPS_OF_A_STUDY // len(x), 4, STEPS[0]))
                offsets = (0.5 + _GOLDEN * np.arange(len(x))) % 1
                return self._summed(x, weights, steps, offsets, effort.workers.progress)
            with torch.no_grad():
                ends = self._forward(np.vstack([self.subject.mean, x]))[1].cpu().numpy()
            changes = (weights * (ends[1:] - ends[0])).sum(axis=2)
            found, left = np.zeros((len(weights), *x.shape), np.float32), np.arange(len(x))
            for steps in [asked] if asked else STEPS:
                middles = np.full(len(left), 0.5)
                found[:, left] = self._summed(x[left], weights[:, left], steps, middles)
                off = abs(found.sum(axis=2) - changes) > _SLACK * abs(changes).clip(1)
                if not len(left := np.flatnonzero(off.any(axis=0))):
                    return found
        _warn_once()
        return found

    def _forward(self, x: Array) -> tuple[Tensor, Tensor]:
        model, device = self.subject.model, device_of(self.subject.effort.compute)
        network = restored(model, device)
        forward: Callable[[Tensor], Tensor] = network.body if self.embed else network
        points = as_input(x, float(model.state["gain"][0]), device).requires_grad_()
        # cuDNN gives an LSTM's gradient only while it trains.
        enabled = "lstm" not in model.name
        with torch.backends.cudnn.flags(enabled=enabled, deterministic=True, allow_tf32=False):
            return points, forward(points)

    def _summed(
        self,
        x: Array,
        weights: Array,
        steps: int,
        offsets: Array,
        progress: Progress = unseen_progress,
    ) -> Array:
        mean, total = self.subject.mean, len(x) * steps
        ways, size = x - mean, max(min(_AT_ONCE, _VALUES_AT_ONCE // x.shape[1]), 1)
        sums = np.zeros((len(weights), *x.shape), np.float32)
        starts = range(0, total, size)
        for start in progress(starts, len(starts), "integrating"):
            rows, step = np.divmod(np.arange(start, min(start + size, total)), steps)
            along = ((step + offsets[rows]) / steps).astype(np.float32)[:, None]
            points, scores = self._forward(mean + along * ways[rows])
            for own, weight in zip(sums, weights, strict=True):
                pull = torch.tensor(weight[rows], dtype=scores.dtype, device=scores.device)
                (slopes,) = torch.autograd.grad(scores, points, pull, retain_graph=True)
                for row, slope in zip(rows, slopes.cpu().numpy(), strict=True):
                    own[row] += slope
        return np.asarray(sums * ways * np.float32(self.subject.model.state["gain"][0] / steps))


@cache
def _warn_once() -> None:
    log.warning(
        "some contributions miss the change in the network's score by over 5%, so its gradients "
        "are rough; give more --draws, or compare with --method surrogate"
    )
