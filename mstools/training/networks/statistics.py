"""Batch normalisation's statistics, taken afresh.

Those that ran along lag behind the weights and were taken with dropout on. CLAP's published ones
are in decibels, and make all spectra look alike.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from mstools.core.arrays import Array
from mstools.models.networks.layers import Classifier

_ROWS = 128


@torch.no_grad()
def renew_statistics(
    network: Classifier, batches: list[Array], inputs: Callable[[Array], Tensor]
) -> None:
    """Leave the network ready to predict."""
    layers = nn.Sequential(*network.body, *network.head)
    while len(layers) and not _norms(layers[-1]):
        del layers[-1]
    network.eval()
    for count, rows in enumerate(batches[: -(-_ROWS // len(batches[0]))] if len(layers) else (), 1):
        for norm in _norms(layers):
            norm.train().momentum = 1 / count
        layers(inputs(rows))
    network.eval()


def _norms(layer: nn.Module) -> list[nn.BatchNorm1d | nn.BatchNorm2d]:
    return [each for each in layer.modules() if isinstance(each, nn.BatchNorm1d | nn.BatchNorm2d)]
