"""A Swin transformer on a square grid of tokens.

Only attention cares where a token lies. So each block puts the tokens in the order of its own
windows, by one gather, and leaves them so.
"""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, scaled_dot_product_attention

from mstools.core.arrays import Array
from mstools.models.networks.layers import Dropout

_ACROSS_THE_SEAM = -100.0


class Gather(nn.Module):
    def __init__(self, order: Array) -> None:
        super().__init__()
        self.order = torch.from_numpy(order)

    def forward(self, x: Tensor) -> Tensor:
        return x.index_select(1, _on(self.order, x.device))


@lru_cache(maxsize=64)
def _on(constant: Tensor, device: torch.device) -> Tensor:
    """Constants are no buffers, since a network is built hollow and then filled from a bundle."""
    return constant.to(device)


def _by_window(grid: Array, window: int) -> Array:
    count = len(grid) // window
    return grid.reshape(count, window, count, window).swapaxes(1, 2).reshape(count * count, -1)


class Block(nn.Module):
    def __init__(self, width: int, heads: int, side: int, window: int, shift: int, rate: float):
        super().__init__()
        self.before, self.after = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.widen, self.narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.bias = nn.Parameter(torch.zeros((2 * window - 1) ** 2, heads))
        self.dropout, self.heads = Dropout(rate), heads
        places = np.indices((min(side, window),) * 2).reshape(2, -1)
        lines, columns = places[:, :, None] - places[:, None] + window - 1
        self.distances = torch.from_numpy(lines * (2 * window - 1) + columns)
        self.seams = None
        if shift:
            wrapped = np.arange(side) >= side - shift
            parts = _by_window(2 * wrapped[:, None] + wrapped, window)
            self.seams = torch.from_numpy((parts[:, :, None] != parts[:, None])[:, None])

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.qkv(self.before(x))
        qkv = qkv.view(-1, len(self.distances), 3, self.heads, x.shape[2] // self.heads)
        bias = embedding(_on(self.distances, x.device), self.bias).permute(2, 0, 1)
        bias = bias.to(qkv.dtype).contiguous()[None]
        if self.seams is not None:
            bias = torch.where(_on(self.seams, x.device), bias + _ACROSS_THE_SEAM, bias)
        attended = _attended(qkv.permute(2, 0, 3, 1, 4), bias)
        x = x + self.out(attended.transpose(1, 2).reshape(x.shape))
        result: Tensor = x + self.dropout(self.narrow(gelu(self.widen(self.after(x)))))
        return result


def _attended(qkv: Tensor, bias: Tensor) -> Tensor:
    """`bias` is for all windows, or for each of one row's."""
    if not (qkv.is_cpu and qkv.dtype == torch.float32):
        repeats = qkv.shape[1] // len(bias) if len(bias) > 1 else 1
        return scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], bias.repeat(repeats, 1, 1, 1))
    # For such small windows, the fused kernel takes half as long again.
    query, key, value = qkv.contiguous()
    products = (query @ key.mT).view(-1, *bias.shape)
    shares = torch.add(bias, products, alpha=query.shape[3] ** -0.5).softmax(4)
    attended: Tensor = shares.flatten(0, 1) @ value
    return attended


class Merge(nn.Module):
    """Makes one token of each four in a row."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(4 * width)
        self.reduction = nn.Linear(4 * width, 2 * width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        merged: Tensor = self.reduction(self.norm(x.view(len(x), -1, 4 * x.shape[2])))
        return merged


def swin(
    side: int, width: int, stages: list[tuple[int, int]], window: int, dropout: float
) -> dict[str, nn.Module]:
    """Return the layers by name. A stage is its depth and its heads; tokens come line by line."""
    layers: dict[str, nn.Module] = {}
    for stage, (depth, heads) in enumerate(stages):
        grid = np.arange(side * side).reshape(side, side)
        places = grid.ravel()  # of each cell of the grid, among the tokens
        for number in range(depth):
            shift = window // 2 if number % 2 and side > window else 0
            order = _by_window(np.roll(grid, -shift, (0, 1)), min(side, window)).ravel()
            layers[f"order{stage}_{number}"] = Gather(places[order])
            layers[f"block{stage}_{number}"] = Block(width, heads, side, window, shift, dropout)
            places = np.argsort(order)
        if stage < len(stages) - 1:
            layers[f"order{stage}"] = Gather(places[_by_window(grid, 2)[:, [0, 2, 1, 3]].ravel()])
            layers[f"merge{stage}"] = Merge(width)
            side, width = max(side // 2, 1), 2 * width
    return layers
