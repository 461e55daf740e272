"""Builds a network, and runs a fitted one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from importlib import import_module

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from mstools.core.arrays import Array
from mstools.core.bundle import Fitted
from mstools.core.compute import Compute
from mstools.core.rows import Rows
from mstools.models import network_named
from mstools.models.networks.devices import device_of, memory_errors, mixed_precision
from mstools.models.networks.layers import Classifier, Layout

PREDICTED_AT_ONCE = 32
# Far beyond any spectrum, and squares of it still fit in float32.
_LARGEST_INPUT = 1e15


def built(name: str, layout: Layout) -> Classifier:
    """With no classes, as in pretraining, there is no head."""
    module, function = network_named(name).builder.split(".")
    builder = getattr(import_module(f"{__package__}.{module}"), function)
    network: Classifier = builder(replace(layout, classes=layout.classes or 1))
    if not layout.classes:
        network.head = nn.Sequential()
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


def hollow(name: str, layout: Layout) -> Classifier:
    """Its weights have shapes, but no values."""
    with torch.device("meta"):
        return built(name, layout)


def layout_of(fitted: Fitted) -> Layout:
    return Layout(fitted.params, tuple(fitted.state["shape"].tolist()), len(fitted.classes))


def as_input(x: Array, gain: float, device: torch.device) -> Tensor:
    return (torch.tensor(x, device=device) * gain).clamp_(-_LARGEST_INPUT, _LARGEST_INPUT)


def outputs(fitted: Fitted, rows: Rows, compute: Compute, embed: bool = False) -> Iterator[Array]:
    """Yield the probabilities, or the embeddings, of a few rows at a time."""
    device, gain = device_of(compute), float(fitted.state["gain"][0])
    precision = compute.precision or fitted.params["precision"]
    with memory_errors():
        network = restored(fitted, device)
        # One context for all batches, so that the weights are converted once.
        with torch.no_grad(), mixed_precision(device, precision):
            for x in _batches(rows):
                found = (network.body if embed else network)(as_input(x, gain, device)).cpu()
                yield (found.float() if embed else found.double().softmax(1)).numpy()


@lru_cache(maxsize=1)
def restored(fitted: Fitted, device: torch.device) -> Classifier:
    network = hollow(fitted.name, layout_of(fitted))
    weights = {key: torch.from_numpy(fitted.state[key]) for key in network.state_dict()}
    network.load_state_dict(weights, assign=True)
    _fold_batch_norms(network.eval())
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


def _fold_batch_norms(network: nn.Module) -> None:
    for layers in [each for each in network.modules() if isinstance(each, nn.Sequential)]:
        for at in range(len(layers) - 1):
            convolution, norm = layers[at], layers[at + 1]
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                layers[at], layers[at + 1] = fuse_conv_bn_eval(convolution, norm), nn.Identity()


def _batches(rows: Rows) -> Iterator[Array]:
    """Yield batches of one size, since each new size makes the kernels anew."""
    size = max(min(PREDICTED_AT_ONCE, (1 << 22) // rows.width), 1)
    waiting = np.empty((0, rows.width), np.float32)
    for block in rows.densified().blocks():
        waiting = np.concatenate([waiting, block.values])
        while len(waiting) >= size:
            yield waiting[:size]
            waiting = waiting[size:]
    if len(waiting):
        yield waiting
