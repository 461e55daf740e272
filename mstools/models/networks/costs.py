"""What a network takes to run."""

import math

import torch
from torch import Tensor

from mstools.core.record import record
from mstools.models.networks.layers import KEPT_ROWS, Classifier, InChunks, Layout
from mstools.models.networks.running import hollow

# A weight, its gradient, the optimiser's two moments, and the best weight so far.
_BYTES_PER_PARAMETER = 5 * 4
_ROWS = 2  # batch normalisation takes no fewer
# So that a trial itself cannot fill the memory.
_MARGIN, _WIDEST_TRIED = 2, 100_000


@record
class Costs:
    parameters: int
    activation_bytes: int  # for one row, in float32
    chunked: bool

    def training_bytes(self, batch_size: int) -> int:
        batch_size = min(batch_size, KEPT_ROWS) if self.chunked else batch_size
        return _BYTES_PER_PARAMETER * self.parameters + batch_size * self.activation_bytes


class _TooLargeError(Exception):
    pass


def costs_of(name: str, layout: Layout) -> Costs:
    return _measured(*_unreal(name, layout))


def surely_fits(name: str, layout: Layout, batch_size: int, memory: int) -> bool:
    """Try a few real rows, and give up early. Running a hollow network takes seconds of imports."""
    if layout.width > _WIDEST_TRIED:
        return False
    network = hollow(name, layout)
    room = memory - _BYTES_PER_PARAMETER * sum(each.numel() for each in network.parameters())
    if room < 0 or not batch_size:
        return room >= 0
    blank = {
        key: torch.empty_strided(each.shape, each.stride(), dtype=each.dtype)
        for key, each in network.state_dict().items()
    }
    network.load_state_dict(blank, assign=True)
    try:
        _measured(network, torch.zeros(_ROWS, layout.width), room * _ROWS / batch_size / _MARGIN)
    except _TooLargeError:
        return False
    return True


def _measured(network: Classifier, x: Tensor, most: float = math.inf) -> Costs:
    weights = list(network.parameters())
    saved, size = {each.untyped_storage() for each in weights}, 0

    def noted(values: Tensor) -> Tensor:
        nonlocal size
        if (storage := values.untyped_storage()) not in saved:
            saved.add(storage)
            size += storage.nbytes()
        if size > most:
            raise _TooLargeError
        return values

    with torch.autograd.graph.saved_tensors_hooks(noted, lambda values: values):
        network(x)
    chunked = any(isinstance(each, InChunks) for each in network.body)
    return Costs(sum(each.numel() for each in weights), size // _ROWS, chunked)


def multiply_adds(name: str, layout: Layout) -> int:
    """Count those of one row's way forwards, in convolutions and matrix products."""
    from torch.utils.flop_counter import FlopCounterMode

    network, x = _unreal(name, layout)
    with FlopCounterMode(display=False) as counter:
        network(x)
    return int(counter.get_total_flops()) // 2 // _ROWS


def _unreal(name: str, layout: Layout) -> tuple[Classifier, Tensor]:
    return hollow(name, layout).to("meta"), torch.empty(_ROWS, layout.width, device="meta")
