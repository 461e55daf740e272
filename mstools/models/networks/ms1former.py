"""MS1Former: a convolution, one block of attention by relative position, and a wide head."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from mstools.core.arrays import Array
from mstools.models.networks.layers import REAL, Classifier, Dropout, Image, Layout

KERNEL, STRIDE, KEY, VALUE, PER_KIND = 50, 12, 48, 24, 8
_WEIGHTS_AT_ONCE = 1 << 21


def distance_features(length: int) -> Array:
    """Describe each offset between two tokens, from 1 - length to length - 1."""
    distance = abs(np.arange(1.0 - length, length))[:, None]
    halving = 2 ** (-distance / 2 ** np.linspace(3, math.log2(length), PER_KIND))
    near = distance < 2.0 ** np.arange(1, PER_KIND + 1) - 1
    mean, deviation = np.linspace(length / 8, length, PER_KIND), length / 16
    shape, rate = (mean / deviation) ** 2, mean / deviation**2
    with np.errstate(divide="ignore"):
        logs = (shape - 1) * np.log(distance) - rate * distance
    bumps = np.exp(logs + shape * np.log(rate) - [*map(math.lgamma, shape)]) + 1e-8
    return np.hstack([halving, near, bumps / bumps.max()]).astype(np.float32)


class Attention(nn.Module):
    features: Tensor

    def __init__(self, width: int, heads: int, length: int) -> None:
        super().__init__()
        self.heads = heads
        self.content_bias, self.position_bias = (
            nn.Parameter(nn.init.kaiming_normal_(torch.empty(1, heads, 1, KEY, device=REAL)))
            for _ in range(2)
        )
        self.query, self.key, self.value = (
            nn.Linear(width, heads * size, bias=False) for size in (KEY, KEY, VALUE)
        )
        self.position = nn.Linear(3 * PER_KIND, heads * KEY, bias=False)
        self.out = nn.Linear(heads * VALUE, width)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)
        self.register_buffer("features", torch.from_numpy(distance_features(length)), False)
        self.of_features, self.of_weights = Dropout(0.01), Dropout(0.05)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = (
            layer(x).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        query = query / math.sqrt(KEY)
        # The queries go to the features' few dimensions, not the features to the queries' many.
        by_position = (query + self.position_bias) @ self.position.weight.view(self.heads, KEY, -1)
        by_content = (query + self.content_bias).to(key.dtype)
        features = self.of_features(self.features).T.to(key.dtype)
        # The weights of a few rows at a time stay in the cache.
        rows = max(_WEIGHTS_AT_ONCE // (self.heads * x.shape[1] ** 2), 1) if x.is_cpu else len(x)
        parts = zip(
            *(each.split(rows) for each in (by_position, by_content, key, value)), strict=True
        )
        attended = torch.cat([self._attended(features, *part) for part in parts])
        result: Tensor = self.out(attended.transpose(1, 2).flatten(2))
        return result

    def _attended(
        self, features: Tensor, by_position: Tensor, by_content: Tensor, key: Tensor, value: Tensor
    ) -> Tensor:
        by_offset, length = (by_position @ features).flatten(0, 1), key.shape[2]
        # Row i needs the offsets from -i on, so each row starts one place further to the left.
        strides = by_offset.stride(0), 2 * length - 2, 1
        relative = by_offset.as_strided((len(by_offset), length, length), strides, length - 1)
        logits = torch.baddbmm(relative, by_content.flatten(0, 1), key.flatten(0, 1).mT)
        weights: Tensor = self.of_weights(logits.softmax(2))
        return weights.view(-1, self.heads, length, length) @ value


class Block(nn.Module):
    def __init__(self, width: int, heads: int, length: int, dropout: float) -> None:
        super().__init__()
        self.attended = nn.Sequential(
            nn.LayerNorm(width), Attention(width, heads, length), Dropout(dropout)
        )
        self.widened = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            Dropout(dropout),
            nn.ReLU(),
            nn.Linear(2 * width, width),
            Dropout(dropout),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x.flatten(2).transpose(1, 2)
        x = x + self.attended(x)
        result: Tensor = (x + self.widened(x)).flatten(1)
        return result


def ms1former(layout: Layout) -> Classifier:
    layout.need(KERNEL + 2 * STRIDE)
    params, length = layout.params, ((layout.width - KERNEL) // STRIDE - 2) // 2 + 1
    width, hidden = params["embedding"], params["hidden"]
    body = [Image(), nn.Conv2d(1, width, (1, KERNEL), (1, STRIDE))]
    # Pooling first gives the same, and halves the work of the two layers after it.
    body += [nn.MaxPool2d((1, 3), (1, 2)), nn.ReLU(), nn.Dropout2d(0.05)]
    body += [Block(width, params["heads"], length, params["dropout"])]
    body += [nn.Linear(length * width, hidden)]
    return Classifier(body, [nn.ReLU(), nn.Linear(hidden, layout.classes)])
