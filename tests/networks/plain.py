"""The networks as a textbook writes them: the reference for tests, and the peer in benchmarks.

Parameters come in the same order as in mstools, so weights are copied by position.
"""

import math

import torch
import torch.nn.functional as F
from torch import nn


def conv(inputs, outputs, kernel, stride=1, groups=1, kind=nn.Conv1d):
    return kind(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)


def pooled():
    return [nn.AdaptiveAvgPool1d(1), nn.Flatten()]


class Residual(nn.Module):
    def __init__(self, branch, shortcut=None, after=None):
        super().__init__()
        self.branch, self.shortcut = nn.Sequential(*branch), nn.Sequential(*shortcut or [])
        self.after = after or nn.Identity()

    def forward(self, x):
        return self.after(self.branch(x) + self.shortcut(x))


class Joined(nn.Sequential):
    def forward(self, x):
        return torch.cat([x, super().forward(x)], 1)


def resnet50(channels, classes):
    norm, relu = nn.BatchNorm1d, lambda: nn.ReLU(inplace=True)
    layers, inputs = [conv(channels, 64, 7, 2), norm(64), relu(), nn.MaxPool1d(3, 2, 1)], 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            branch = [conv(inputs, width, 1), norm(width), relu(), conv(width, width, 3, stride)]
            branch += [norm(width), relu(), conv(width, 4 * width, 1), norm(4 * width)]
            shortcut = None if block else [conv(inputs, 4 * width, 1, stride), norm(4 * width)]
            layers.append(Residual(branch, shortcut, relu()))
            inputs = 4 * width
    return [*layers, *pooled(), nn.Linear(2048, classes)]


def resnet18(channels, classes):
    def normed(*sizes):
        return [conv(*sizes, kind=nn.Conv2d), nn.BatchNorm2d(sizes[1])]

    layers, inputs = [*normed(channels, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], 64
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = 1 + (width != inputs)
        branch = [*normed(inputs, width, 3, stride), nn.ReLU(), *normed(width, width, 3)]
        shortcut = normed(inputs, width, 1, 2) if stride == 2 else None
        layers.append(Residual(branch, shortcut, nn.ReLU()))
        inputs = width
    return [*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, classes)]


def densenet121(channels, classes):
    norm = nn.BatchNorm1d
    layers, width = [conv(channels, 64, 7, 2), norm(64), nn.ReLU(), nn.MaxPool1d(2, 2)], 64
    for count in (6, 12, 24, 16):
        for _ in range(count):
            narrow = norm(width), nn.ReLU(), conv(width, 128, 1)
            layers.append(Joined(*narrow, norm(128), nn.ReLU(), conv(128, 32, 3)))
            width += 32
        if count != 16:
            layers += [norm(width), conv(width, width // 2, 1), nn.AvgPool1d(2, 2)]
            width //= 2
    return [*layers, norm(width), nn.ReLU(), *pooled(), nn.Linear(width, classes)]


class Excitation(nn.Sequential):
    def __init__(self, width):
        narrow, wide = nn.Conv1d(width, width // 4, 1), nn.Conv1d(width // 4, width, 1)
        super().__init__(nn.AdaptiveAvgPool1d(1), narrow, nn.ReLU(), wide, nn.Sigmoid())

    def forward(self, x):
        return x * super().forward(x)


def efficientnet(channels, classes):
    norm = nn.BatchNorm1d
    layers, inputs = [conv(channels, 32, 3, 2), norm(32), nn.SiLU()], 32
    stages = [(1, 16, 1, 1, 3), (6, 24, 2, 2, 3), (6, 40, 2, 2, 5), (6, 80, 3, 2, 3)]
    stages += [(6, 112, 3, 1, 5), (6, 192, 4, 2, 5), (6, 320, 1, 1, 3)]
    for expansion, width, repeats, stride, kernel in stages:
        for repeat in range(repeats):
            wide = inputs * expansion
            block = [conv(inputs, wide, 1), norm(wide), nn.SiLU()] if expansion > 1 else []
            block += [conv(wide, wide, kernel, 1 if repeat else stride, wide), norm(wide)]
            block += [nn.SiLU(), Excitation(wide), conv(wide, width, 1), norm(width)]
            layers += [Residual([*block, nn.Dropout(0.2)])] if repeat else block
            inputs = width
    layers += [conv(320, 1280, 1), norm(1280), nn.SiLU(), *pooled()]
    return [*layers, nn.Dropout(0.2), nn.Linear(1280, classes)]


class LastStep(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.lstm = nn.LSTM(features, 2048, 2, batch_first=True, dropout=0.5)

    def forward(self, x):
        return self.lstm(x)[0][:, -1]


class FirstToken(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.token = nn.Parameter(torch.randn(1, 1, features))
        self.layer = nn.TransformerEncoderLayer(features, 4, 2048, 0.5, batch_first=True)

    def forward(self, x):
        return self.layer(torch.cat([self.token.expand(len(x), 1, -1), x], 1))[:, 0]


class Segments(nn.Module):
    def forward(self, x):
        return x[:, : x.shape[1] // 1000 * 1000].reshape(len(x), -1, 1000)


def msmce(bins, stage="concatenation"):
    layers = [nn.Linear(bins, 2048), nn.LayerNorm(2048), nn.ReLU(), nn.Dropout(0.5)]
    layers += [nn.Linear(2048, 1024), nn.Unflatten(1, (1, 1024))]
    channels = [nn.Conv1d(1, 128, 3, padding=1), nn.BatchNorm1d(128), nn.ReLU(), nn.Dropout(0.5)]
    channels += [nn.Conv1d(128, 256, 3, padding=1)]
    return {
        "encoder": (layers, 1),
        "channels": (layers + channels, 256),
        "concatenation": ([*layers, Joined(*channels)], 257),
    }[stage]


def distance_features(length):
    """One row for each offset from 1 - length to length - 1."""
    t = torch.arange(1 - length, length, dtype=torch.float64).abs()[:, None]
    halving = 2 ** (-t / 2 ** torch.linspace(3, math.log2(length), 8, dtype=torch.float64))
    near = t < 2 ** torch.arange(1, 9) - 1
    mean, deviation = torch.linspace(length / 8, length, 8, dtype=torch.float64), length / 16
    gamma = torch.distributions.Gamma((mean / deviation) ** 2, mean / deviation**2)
    bumps = gamma.log_prob(t).exp() + 1e-8
    return torch.cat([halving, near, bumps / bumps.max()], 1).float()


class Attention(nn.Module):
    def __init__(self, length):
        super().__init__()
        self.u, self.v = (nn.Parameter(torch.randn(8, 1, 48) / 5) for _ in range(2))
        self.q, self.k, self.value = (nn.Linear(192, 8 * n, bias=False) for n in (48, 48, 24))
        self.w, self.out = nn.Linear(24, 8 * 48, bias=False), nn.Linear(192, 192)
        self.register_buffer("features", distance_features(length), persistent=False)
        self.of_features, self.of_weights = nn.Dropout(0.01), nn.Dropout(0.05)

    def forward(self, x):
        count, length, _ = x.shape
        q, k, value = (
            layer(x).view(count, length, 8, -1).transpose(1, 2)
            for layer in (self.q, self.k, self.value)
        )
        q, keys = q / math.sqrt(48), self.w(self.of_features(self.features)).view(-1, 8, 48)
        relative = torch.einsum("bhid,jhd->bhij", q + self.v, keys)
        # Transformer-XL's shift, from offsets to positions.
        relative = F.pad(relative, (1, 0)).view(count, 8, 2 * length, length)[:, :, 1:]
        relative = relative.reshape(count, 8, length, 2 * length - 1)[..., :length]
        weights = self.of_weights(((q + self.u) @ k.transpose(2, 3) + relative).softmax(-1))
        return self.out((weights @ value).transpose(1, 2).reshape(count, length, -1))


class Transposed(nn.Module):
    def forward(self, x):
        return x.transpose(1, 2)


def ms1former(bins, classes):
    length = ((bins - 50) // 12 - 2) // 2 + 1
    layers = [nn.Unflatten(1, (1, bins)), nn.Conv1d(1, 192, 50, 12), nn.ReLU(), nn.Dropout1d(0.05)]
    layers += [nn.MaxPool1d(3, 2), Transposed()]
    layers += [Residual([nn.LayerNorm(192), Attention(length), nn.Dropout(0.2)])]
    widened = [nn.LayerNorm(192), nn.Linear(192, 384), nn.Dropout(0.2), nn.ReLU()]
    layers += [Residual([*widened, nn.Linear(384, 192), nn.Dropout(0.2)]), nn.Flatten()]
    return [*layers, nn.Linear(192 * length, 512), nn.ReLU(), nn.Linear(512, classes)]


def mspectraai(bins, classes):
    layers = [nn.Linear(bins, 128), nn.ReLU(), nn.Dropout(0.2), nn.Linear(128, 64), nn.ReLU()]
    return [*layers, nn.Dropout(0.2), nn.Linear(64, classes)]


def network(name, shape, classes=2, stage="concatenation"):
    """`shape` is the bins or, for resnet18, the windows, cycles and bins."""
    if name == "resnet18":
        return nn.Sequential(nn.Unflatten(1, shape), *resnet18(shape[0], classes))
    if name in ("ms1former", "mspectraai"):
        return nn.Sequential(*globals()[name](shape, classes))
    backbone, alone = name.removeprefix("msmce-"), not name.startswith("msmce-")
    front, channels = ([nn.Unflatten(1, (1, shape))], 1) if alone else msmce(shape, stage)
    if backbone == "lstm":
        front = [Segments()] if alone else front
        return nn.Sequential(*front, LastStep(1000 if alone else 1024), nn.Linear(2048, classes))
    if backbone == "transformer":
        front = [Segments(), nn.Linear(1000, 1024)] if alone else front
        return nn.Sequential(*front, FirstToken(1024), nn.Dropout(0.1), nn.Linear(1024, classes))
    return nn.Sequential(*front, *globals()[backbone.removesuffix("-b0")](channels, classes))
