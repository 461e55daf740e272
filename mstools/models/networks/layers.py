"""What the networks share.

A curve is held as an image one pixel high, with its channels last in memory: on a CPU, that is the
one layout in which convolutions need not copy their input.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from mstools.core.errors import MsError, counted
from mstools.core.recipe import Params
from mstools.core.record import record

_WIDE = 1 << 16
# A CPU is fastest while one layer's values stay in its cache.
_CACHED_VALUES = 1 << 21
KEPT_ROWS = 32
# For small tensors even in a hollow network, where working them out would import a compiler.
REAL = "cpu"


@record
class Layout:
    """All that decides a network's layers."""

    params: Params
    shape: tuple[int, ...]  # a row's isolation windows, cycles and bins
    classes: int

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    def need(self, least: int, other_remedy: str = "") -> None:
        if (bins := self.shape[2]) < least:
            raise MsError(
                f"it has {counted(bins, 'bin')}, and this network needs {least:,}",
                f"bin it finer, keep more features, or {other_remedy or 'choose another model'}",
            )

    def shrunk(self, channels: int) -> int:
        return max(channels // int(self.params["shrink"]), 4)


class Classifier(nn.Module):
    """`body` gives a row's embedding, and `head` its scores."""

    def __init__(self, body: list[nn.Module], head: list[nn.Module]) -> None:
        super().__init__()
        self.body, self.head = nn.Sequential(*body), nn.Sequential(*head)

    def forward(self, x: Tensor) -> Tensor:
        scores: Tensor = self.head(self.body(x))
        return scores


def perceptron(width: int, classes: int) -> list[nn.Module]:
    """Return FACT's head."""
    hidden = min(width, 512)
    first = [nn.Linear(width, hidden), nn.BatchNorm1d(hidden), nn.ReLU()]
    return [*first, Dropout(0.5), nn.Linear(hidden, classes)]


class InChunks(nn.Module):
    """Runs layers in which rows do not meet on a few rows at a time, with the same result.

    In a batch of over KEPT_ROWS, what the gradient needs is worked out again, not kept.
    """

    def __init__(self, inner: nn.Module, values_per_row: int) -> None:
        super().__init__()
        self.inner, self.cached = inner, max(_CACHED_VALUES // values_per_row, 1)

    def forward(self, x: Tensor) -> Tensor:
        chunks = torch.split(x, self.cached if x.is_cpu else KEPT_ROWS)
        if len(chunks) == 1 or len(x) <= KEPT_ROWS or not torch.is_grad_enabled():
            return torch.cat([self.inner(chunk) for chunk in chunks])
        from torch.utils.checkpoint import checkpoint

        return torch.cat([checkpoint(self.inner, chunk, use_reentrant=False) for chunk in chunks])


class Pointwise(nn.Conv2d):
    """In bfloat16, a CPU learns a wide one faster as a matrix product."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and x.is_cpu and x.dtype == torch.bfloat16):
            return super().forward(x)
        points = x[..., :: self.stride[1]].permute(0, 2, 3, 1).contiguous()
        return nn.functional.linear(points, self.weight.flatten(1), self.bias).permute(0, 3, 1, 2)


def convolution(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1, bias: bool = False
) -> nn.Conv2d:
    kind = Pointwise if kernel == 1 and inputs * outputs >= _WIDE else nn.Conv2d
    return kind(
        inputs, outputs, (1, kernel), (1, stride), (0, kernel // 2), groups=groups, bias=bias
    )


def normed(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1
) -> list[nn.Module]:
    return [convolution(inputs, outputs, kernel, stride, groups), nn.BatchNorm2d(outputs)]


class Image(nn.Module):
    def __init__(self, channels: int = 1, height: int = 1) -> None:
        super().__init__()
        self.sizes = channels, height, -1

    def forward(self, x: Tensor) -> Tensor:
        return x.view(len(x), *self.sizes).to(memory_format=torch.channels_last)


class Mean(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean((2, 3))


class Dropout(nn.Module):
    """Takes four decisions from each random number. On a CPU, PyTorch's own draws one for each."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.p = rate

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p and x.is_cpu):
            return nn.functional.dropout(x, self.p, self.training)
        bits = np.random.SFC64(int(torch.randint(1 << 62, ()))).random_raw(x.numel() // 4 + 1)
        kept = bits.view(np.uint16)[: x.numel()] >= round(self.p * (1 << 16))
        mask = torch.empty_like(x)
        # In the order of memory, whatever the layout.
        mask.as_strided((x.numel(),), (1,)).copy_(torch.from_numpy(kept.view(np.uint8)))
        return (x * mask).mul_(1 / (1 - self.p))
