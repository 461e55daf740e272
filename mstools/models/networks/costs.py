"""What a network takes to run, counted on tensors that hold no values."""

import torch
from torch import Tensor

from mstools.core.record import record
from mstools.models.networks.layers import KEPT_ROWS, Classifier, InChunks, Layout
from mstools.models.networks.running import built

# A weight, its gradient, the optimiser's two moments, and the best weight so far.
_BYTES_PER_PARAMETER = 5 * 4
_ROWS = 2  # batch normalisation takes no fewer


@record
class Costs:
    parameters: int
    activation_bytes: int  # for one row, in float32
    chunked: bool

    def training_bytes(self, batch_size: int) -> int:
        batch_size = min(batch_size, KEPT_ROWS) if self.chunked else batch_size
        return _BYTES_PER_PARAMETER * self.parameters + batch_size * self.activation_bytes


def costs_of(name: str, layout: Layout) -> Costs:
    network, x = _hollow(name, layout)
    saved: list[torch.UntypedStorage] = []

    def noted(values: Tensor) -> Tensor:
        saved.append(values.untyped_storage())
        return values

    with torch.autograd.graph.saved_tensors_hooks(noted, lambda values: values):
        network(x)
    weights = list(network.parameters())
    activations = set(saved) - {each.untyped_storage() for each in weights}
    sizes = (storage.nbytes() for storage in activations)
    chunked = any(isinstance(each, InChunks) for each in network.body)
    return Costs(sum(each.numel() for each in weights), sum(sizes) // _ROWS, chunked)


def multiply_adds(name: str, layout: Layout) -> int:
    """Count those of one row's way forwards, in convolutions and matrix products."""
    from torch.utils.flop_counter import FlopCounterMode

    network, x = _hollow(name, layout)
    with FlopCounterMode(display=False) as counter:
        network(x)
    return int(counter.get_total_flops()) // 2 // _ROWS


def _hollow(name: str, layout: Layout) -> tuple[Classifier, Tensor]:
    with torch.device("meta"):
        return built(name, layout).to("meta"), torch.empty(_ROWS, layout.width)
