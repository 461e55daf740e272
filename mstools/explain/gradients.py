"""Integrated gradients (Sundararajan et al., ICML 2017), from the training mean to each row."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from mstools.core.arrays import Array
from mstools.explain.interface import Explainer, Subject, against_the_rest
from mstools.models.networks.devices import device_of, memory_errors
from mstools.models.networks.running import as_input, restored

STEPS, STEPS_OF_A_STUDY = 64, 512
_AT_ONCE, _VALUES_AT_ONCE = 16, 1 << 20
_GOLDEN = 0.6180339887498949


def integrated(subject: Subject, study: Array | None) -> Explainer:
    """Explain the scores before softmax."""
    contrasts = against_the_rest(len(subject.model.classes)).T[:, None]
    return lambda x: pulled_back(subject, x, contrasts.repeat(len(x), 1), study is not None)


def pulled_back(
    subject: Subject, x: Array, weights: Array, together: bool, embed: bool = False
) -> Array:
    """Explain sums of the scores, or of the embedding, with outputs x rows of these weights."""
    usual = int(np.clip(STEPS_OF_A_STUDY // len(x), 4, STEPS)) if together else STEPS
    steps, device = subject.effort.draws or usual, device_of(subject.effort.compute)
    # The rows of a study stop at different points, so that few steps each still cover the way.
    offsets = (0.5 + together * _GOLDEN * np.arange(len(x))) % 1
    ways, gain = x - subject.mean, float(subject.model.state["gain"][0])
    size, total = max(min(_AT_ONCE, _VALUES_AT_ONCE // x.shape[1]), 1), len(x) * steps
    sums = np.zeros((len(weights), *x.shape), np.float32)
    with memory_errors():
        network = restored(subject.model, device)
        forward: Callable[[Tensor], Tensor] = network.body if embed else network
        # cuDNN gives an LSTM's gradient only while it trains.
        with torch.backends.cudnn.flags(enabled="lstm" not in subject.model.name, allow_tf32=False):
            for start in range(0, total, size):
                rows, step = np.divmod(np.arange(start, min(start + size, total)), steps)
                along = ((step + offsets[rows]) / steps).astype(np.float32)[:, None]
                points = as_input(subject.mean + along * ways[rows], gain, device).requires_grad_()
                scores = forward(points)
                for own, weight in zip(sums, weights, strict=True):
                    pull = torch.tensor(weight[rows], dtype=scores.dtype, device=device)
                    (slopes,) = torch.autograd.grad(scores, points, pull, retain_graph=True)
                    for row, slope in zip(rows, slopes.cpu().numpy(), strict=True):
                        own[row] += slope
    return np.asarray(sums * (ways * np.float32(gain / steps)))
