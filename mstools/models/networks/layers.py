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
