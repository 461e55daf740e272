"""CLAP's audio encoder, to which FACT shows a spectrum as though it were a spectrogram."""

import re
from collections import OrderedDict

import torch
from torch import Tensor, nn

from mstools.core.errors import MsError
from mstools.core.recipe import Params
from mstools.models.networks.layers import Classifier, InChunks, Layout, perceptron
from mstools.models.networks.swin import swin
from mstools.models.networks.weights import Published, Tensors

BINS, _PATCH = 64, 4
SIZES = {
    "side": 256,
    "width": 96,
    "stages": [[2, 4], [2, 8], [6, 16], [2, 32]],
    "window": 8,
    "projection": 512,
}
# What the shapes of a checkpoint cannot tell.
_ASSUMED = {"hidden_act": "gelu", "projection_hidden_act": "relu", "layer_norm_eps": 1e-5}
_IN_BLOCK = {
    "before": "layernorm_before",
    "out": "attention.output.dense",
    "after": "layernorm_after",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
}


class Folded(nn.Module):
    """Lines of 64 bins, each column standardised. Bins after the last whole line are dropped."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(BINS)

    def forward(self, x: Tensor) -> Tensor:
        lines = x.unfold(1, BINS, BINS)
        normed: Tensor = self.norm(lines.reshape(-1, BINS)).view(lines.shape)
        return normed


class Spectrogram(nn.Module):
    """The code's tokens: patches of the lines, stretched and stacked into a square image."""

    def __init__(self, side: int, width: int) -> None:
        super().__init__()
        self.side, self.patches = side, nn.Linear(_PATCH * _PATCH, width)

    def forward(self, x: Tensor) -> Tensor:
        size, cells = (self.side * self.side // BINS, BINS), self.side // _PATCH
        x = nn.functional.interpolate(x[:, None], size, mode="bicubic", align_corners=True)
        image = x.reshape(len(x), -1, self.side, BINS).transpose(2, 3)
        patches = image.reshape(len(x), cells, _PATCH, cells, _PATCH).transpose(2, 3)
        tokens: Tensor = self.patches(patches.reshape(len(x), cells * cells, -1))
        return tokens


class Projected(nn.Module):
    """The article's tokens: one for each line, on a square that is filled up with zeros."""

    def __init__(self, side: int, width: int) -> None:
        super().__init__()
        self.count, self.lines = side * side, nn.Linear(BINS, width)

    def forward(self, x: Tensor) -> Tensor:
        tokens: Tensor = self.lines(nn.functional.pad(x, (0, 0, 0, self.count - x.shape[1])))
        return tokens


class Embedding(nn.Module):
    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.first, self.second = nn.Linear(width, size), nn.Linear(size, size)

    def forward(self, x: Tensor) -> Tensor:
        # Spectra differ little here, and bfloat16 would round much of that away.
        with torch.autocast("cuda" if x.is_cuda else "cpu", enabled=False):
            pooled = self.norm(x.to(self.norm.weight.dtype)).mean(1)
            return nn.functional.normalize(self.second(self.first(pooled).relu()))


def clap(layout: Layout) -> Classifier:
    params, sizes = layout.params, layout.params.get("sizes", SIZES)
    side, width, stages = sizes["side"], sizes["width"], sizes["stages"]
    layout.need(BINS)
    if layout.width // BINS * BINS > side * side:
        raise MsError(
            f"it has {layout.width:,} bins, and this network takes at most {side * side:,}",
            "use wider bins, or keep fewer features with ms-select",
        )
    tokens: nn.Module
    if params["tokens"] == "spectrogram":
        tokens, side = Spectrogram(side, width), side // _PATCH
    else:
        side = max(1 << ((layout.width // BINS - 1).bit_length() + 1) // 2, 1 << len(stages) - 1)
        tokens = Projected(side, width)
    layers: dict[str, nn.Module] = {"tokens": tokens, "norm": nn.LayerNorm(width)}
    layers |= swin(side, width, stages, sizes["window"], params["dropout"])
    layers["embedding"] = Embedding(width << len(stages) - 1, sizes["projection"])
    body = [Folded(), InChunks(nn.Sequential(OrderedDict(layers)), side * side * width)]
    return Classifier(body, perceptron(sizes["projection"], layout.classes))


def published(tensors: Tensors, config: Params, params: Params) -> Published:
    """Read a checkpoint of CLAP, as transformers names it, or of FACT."""
    config = config.get("audio_config", config)
    for key, value in _ASSUMED.items():
        if config.get(key, value) != value:
            raise MsError(
                f"its {key} is {config[key]}, not {value}", "give a model of LAION's kind"
            )
    own = tensors.beside("patch_embed.proj.weight")
    projection = tensors.below("audio_projection.", "proj_head.")
    statistics = "running_mean", "running_var"
    found = {f"0.norm.{key}": own[f"batch_norm.{key}"] for key in statistics}
    found |= own.layer("batch_norm", "0.norm")
    patches = own["patch_embed.proj.weight"]
    inner = own.layer("patch_embed.norm", "norm") | own.layer("norm", "embedding.norm")
    inner |= projection.layer("linear1", "embedding.first")
    inner |= projection.layer("linear2", "embedding.second")
    if params["tokens"] == "spectrogram":
        inner |= own.layer("patch_embed.proj", "tokens.patches")
        inner["tokens.patches.weight"] = patches.flatten(1)
    stages = []
    for stage, depth in enumerate(depths := config.get("depths") or _depths(own)):
        for number in range(depth):
            inner |= _block(own.below(f"layers.{stage}.blocks.{number}."), f"block{stage}_{number}")
        stages.append([depth, inner[f"block{stage}_0.bias"].shape[1]])
        if stage < len(depths) - 1:
            merge = own.below(f"layers.{stage}.downsample.")
            inner |= merge.layer("norm", f"merge{stage}.norm")
            inner[f"merge{stage}.reduction.weight"] = merge["reduction.weight"]
    sizes = {
        "side": config.get("spec_size", SIZES["side"]),
        "width": len(patches),
        "stages": stages,
        "window": round(len(inner["block0_0.bias"]) ** 0.5 + 1) // 2,
        "projection": len(inner["embedding.second.bias"]),
    }
    return Published(sizes, found | {f"1.inner.{key}": values for key, values in inner.items()})


def _depths(own: Tensors) -> list[int]:
    """FACT's checkpoints come with no configuration."""
    found = (re.match(r"layers\.(\d\d?)\.blocks\.(\d\d?)\.", key) for key in own.names())
    blocks = sorted((int(match[1]), int(match[2])) for match in found if match) or [(0, 0)]
    return [dict(blocks).get(stage, 0) + 1 for stage in range(blocks[-1][0] + 1)]


def _block(own: Tensors, name: str) -> dict[str, Tensor]:
    found = {f"{name}.bias": own["attention.self.relative_position_bias_table"]}
    for ours, theirs in _IN_BLOCK.items():
        found |= own.layer(theirs, f"{name}.{ours}")
    for kind in ("weight", "bias"):
        parts = [own[f"attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
        found[f"{name}.qkv.{kind}"] = torch.cat(parts)
    return found
