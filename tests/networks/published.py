"""Tiny checkpoints in the published layouts, with random numbers, and DreaMS in its plain form."""

import math
import tempfile
from functools import cache
from itertools import pairwise
from pathlib import Path

import torch
from torch.nn.functional import layer_norm, linear

CLAP = {
    "spec_size": 64,
    "patch_embeds_hidden_size": 16,
    "depths": [2, 1],
    "num_attention_heads": [2, 2],
    "window_size": 8,
    "hidden_size": 32,
    "projection_dim": 32,
    "enable_fusion": False,
}


@cache
def _folder():
    return tempfile.TemporaryDirectory()


@cache
def tiny(name):
    """Return what to give --weights."""
    if name == "dreams":
        torch.save({"state_dict": dreams_tensors()}, path := Path(_folder().name, "dreams.ckpt"))
        return path
    if name != "clap":
        return tiny("clap")
    from transformers import ClapAudioConfig, ClapAudioModelWithProjection

    torch.manual_seed(0)
    model = ClapAudioModelWithProjection(ClapAudioConfig(**CLAP))
    with torch.no_grad():
        for each in model.parameters():
            if each.dim() > 1:
                each.normal_(std=each[0].numel() ** -0.5)
            else:
                each += torch.randn_like(each) / 10
    model.save_pretrained(path := Path(_folder().name, "clap"))
    return path


def dreams_tensors(layers=2, fourier=(16, 16, 16, 16, 24), peak=8):
    torch.manual_seed(0)
    periods = torch.cat([torch.arange(1, 9) / 8.3, torch.arange(2, 1000, 20)])
    found, width = {"fourier_enc.b": 1 / periods[None]}, fourier[-1] + peak

    def add(name, outputs, inputs, bias=True):
        found[f"{name}.weight"] = torch.randn(outputs, inputs) * (2 / inputs) ** 0.5
        if bias:
            found[f"{name}.bias"] = torch.randn(outputs) / 10

    for number, (inputs, outputs) in enumerate(pairwise([2 * len(periods), *fourier])):
        add(f"ff_fourier.ff.{3 * number}", outputs, inputs)
    add("ff_peak.ff.0", peak, 2)
    add("ff_out.ff.0", 5, width)
    for number in range(layers):
        found[f"transformer_encoder.atts.{number}.weights"] = torch.randn(4 * width, width) / 8
        add(f"transformer_encoder.ffs.{number}.in_proj", 4 * width, width, False)
        add(f"transformer_encoder.ffs.{number}.out_proj", width, 4 * width, False)
    for number in range(2 * layers + 1):
        found[f"transformer_encoder.scales.{number}.weight"] = 1 + torch.randn(width) / 10
        found[f"transformer_encoder.scales.{number}.bias"] = torch.randn(width) / 10
    return found


def plain_dreams(tensors, spectrum):
    """Embed one spectrum, with the bias of attention for every pair of peaks written out."""

    def pair(name):
        return tensors[f"{name}.weight"], tensors[f"{name}.bias"]

    def normed(x, number):
        return layer_norm(x, x.shape[-1:], *pair(f"transformer_encoder.scales.{number}"))

    heights, bins = spectrum.topk(101)
    mz = bins[:, None] + 100.0
    phases = 2 * math.pi * mz @ tensors["fourier_enc.b"]
    features = torch.cat([phases.cos(), phases.sin()], 1)
    for place in (0, 3, 6, 9, 12):
        features = linear(features, *pair(f"ff_fourier.ff.{place}")).relu()
    peaks = torch.cat([mz / 1000, heights[:, None] / heights[0]], 1)
    x = torch.cat([linear(peaks, *pair("ff_peak.ff.0")).relu(), features], 1)
    bias = (features[:, None] - features).sum(2)
    layers = sum(".atts." in key for key in tensors)
    for number in range(layers):
        *inward, outward = tensors[f"transformer_encoder.atts.{number}.weights"].chunk(4)
        query, key, value = (
            linear(normed(x, 2 * number), each).view(101, 8, -1).transpose(0, 1) for each in inward
        )
        shares = (query @ key.mT / query.shape[2] ** 0.5 + bias).softmax(2)
        x = x + linear((shares @ value).transpose(0, 1).flatten(1), outward)
        widen, narrow = (
            tensors[f"transformer_encoder.ffs.{number}.{way}_proj.weight"] for way in ("in", "out")
        )
        x = x + linear(linear(normed(x, 2 * number + 1), widen).relu(), narrow)
    return normed(x, 2 * layers)[0]
