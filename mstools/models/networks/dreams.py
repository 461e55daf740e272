"""DreaMS, a transformer on peaks, as FACT uses it: on the strongest bins, with no precursor."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, scaled_dot_product_attention

from mstools.core.recipe import Params
from mstools.models.networks.layers import REAL, Classifier, Dropout, InChunks, Layout, perceptron
from mstools.models.networks.weights import Published, Tensors

SIZES = {"periods": 5997, "fourier": [512, 512, 512, 512, 980], "peak": 44, "layers": 7}
_PEAKS, _FIRST_MZ, _HEADS = 101, 100, 8
# Layers are counted in two ways, so that a lost tensor cannot pass for one layer fewer.
_PER_LAYER = ("atts.", 1), ("ffs.", 2)


class Tokens(nn.Module):
    def __init__(self, sizes: Params, dropout: float) -> None:
        super().__init__()
        with torch.device(REAL):
            periods = torch.cat([torch.arange(1, 5000) / 5000, torch.arange(2, 1000)])
        self.frequencies = nn.Buffer(1 / periods[: sizes["periods"]])
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([2 * sizes["periods"], *sizes["fourier"]]):
            layers += [nn.Linear(inputs, outputs), Dropout(dropout), nn.ReLU()]
        self.fourier = nn.Sequential(*layers[:-2], nn.ReLU())
        self.peak = nn.Linear(2, sizes["peak"])

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return the tokens, and the bias of attention towards each."""
        # A stable sort, or equal bins would be picked differently on each device.
        heights, bins = (part[:, :_PEAKS] for part in x.sort(descending=True, stable=True))
        mz, heights = (bins + _FIRST_MZ).to(x.dtype), heights / heights[:, :1].clamp(min=1e-30)
        phases = (2 * math.pi * mz)[..., None] * self.frequencies
        features = self.fourier(torch.cat([phases.cos(), phases.sin()], 2))
        peaks = self.peak(torch.stack([mz / 1000, heights.clamp(min=-1)], 2)).relu()
        # The published bias is the query's sum less the key's, and softmax ignores the first.
        sums = features.sum(2, dtype=x.dtype)
        return torch.cat([peaks, features], 2), (sums.amin(1, True) - sums)[:, None, None]


class Layer(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.before, self.after = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = nn.Linear(width, 4 * width, bias=False)  # query, key, value and output
        self.widen = nn.Linear(width, 4 * width, bias=False)
        self.narrow = nn.Linear(4 * width, width, bias=False)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, bias: Tensor, asked: int) -> Tensor:
        """Work out only the first so many tokens."""
        normed, (*inward, outward) = self.before(x), self.attention.weight.chunk(4)
        query, key, value = (
            torch.unflatten(linear(own, weight), 2, (_HEADS, -1)).transpose(1, 2)
            for own, weight in zip((normed[:, :asked], normed, normed), inward, strict=True)
        )
        rate = self.dropout.p * self.training
        attended = scaled_dot_product_attention(query, key, value, bias.to(query.dtype), rate)
        x = x[:, :asked] + self.dropout(linear(attended.transpose(1, 2).flatten(2), outward))
        wide = self.dropout(self.widen(self.after(x)).relu())
        result: Tensor = x + self.dropout(self.narrow(wide))
        return result


class BasePeak(nn.Module):
    def __init__(self, sizes: Params, width: int, dropout: float) -> None:
        super().__init__()
        self.tokens, self.dropout = Tokens(sizes, dropout), Dropout(dropout)
        self.layers = nn.ModuleList(Layer(width, dropout) for _ in range(sizes["layers"]))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        x, bias = self.tokens(x)
        x = self.dropout(x)
        for layer in self.layers:
            x = layer(x, bias, 1 if layer is self.layers[-1] else _PEAKS)
        normed: Tensor = self.norm(x[:, 0])
        return normed


def dreams(layout: Layout) -> Classifier:
    sizes = layout.params.get("sizes", SIZES)
    width = sizes["peak"] + sizes["fourier"][-1]
    encoder = InChunks(BasePeak(sizes, width, layout.params["dropout"]), _PEAKS * width)
    return Classifier([encoder, nn.Linear(width, width)], perceptron(width, layout.classes))


def published(tensors: Tensors, config: Params, params: Params) -> Published:
    own = tensors.beside("fourier_enc.b")
    found = {"tokens.frequencies": own["fourier_enc.b"].flatten()}
    found |= own.layer("ff_peak.ff.0", "tokens.peak")
    for place in (places := range(0, 15, 3)):
        found |= own.layer(f"ff_fourier.ff.{place}", f"tokens.fourier.{place}")
    encoder = own.below("transformer_encoder.")
    layers = max(
        sum(key.startswith(kind) for key in encoder.names()) // each for kind, each in _PER_LAYER
    )
    for number in range(max(layers, 1)):
        name = f"layers.{number}"
        found |= encoder.layer(f"scales.{2 * number}", f"{name}.before")
        found |= encoder.layer(f"scales.{2 * number + 1}", f"{name}.after")
        found[f"{name}.attention.weight"] = encoder[f"atts.{number}.weights"]
        found[f"{name}.widen.weight"] = encoder[f"ffs.{number}.in_proj.weight"]
        found[f"{name}.narrow.weight"] = encoder[f"ffs.{number}.out_proj.weight"]
    found |= encoder.layer(f"scales.{2 * layers}", "norm")
    sizes = {
        "periods": len(found["tokens.frequencies"]),
        "fourier": [len(found[f"tokens.fourier.{place}.bias"]) for place in places],
        "peak": len(found["tokens.peak.bias"]),
        "layers": layers,
    }
    return Published(sizes, {f"0.inner.{key}": values for key, values in found.items()})
