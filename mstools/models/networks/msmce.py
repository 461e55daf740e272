"""MSMCE, which turns a spectrum into a short curve with many channels."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, conv_transpose2d

from mstools.core.errors import UsageError
from mstools.models.networks.layers import Dropout, Image, Layout, convolution

# Less would leave a strided convolution one point, where PyTorch's bfloat16 gradient is wrong.
SHORTEST_CURVE = 32


def channels_of(layout: Layout) -> int:
    """Return how many channels a backbone gets."""
    stage = layout.params.get("stage", "encoder")
    return 1 if stage == "encoder" else int(layout.params["channels"]) + (stage == "concatenation")


def opening(layout: Layout, outputs: int, kernel: int) -> list[nn.Module]:
    """Return a CNN's layers up to its first convolution, which has a stride of 2."""
    stem = convolution(channels_of(layout), outputs, kernel, 2)
    if "stage" not in layout.params:
        layout.need(SHORTEST_CURVE)
        return [Image(), stem, nn.BatchNorm2d(outputs)]
    if layout.params["embedding"] < SHORTEST_CURVE:
        raise UsageError("embedding is too short for a CNN", f"give {SHORTEST_CURVE} or more")
    return [Msmce(layout, stem), nn.BatchNorm2d(outputs)]


class Msmce(nn.Module):
    """The module and, for a CNN, that network's first convolution."""

    def __init__(self, layout: Layout, stem: nn.Conv2d | None = None) -> None:
        super().__init__()
        params, dropout = layout.params, Dropout(layout.params["msmce_dropout"])
        hidden, half = params["encoder_hidden"], max(params["channels"] // 2, 1)
        self.stage, self.compose = params["stage"], stem is not None
        self.encoder = nn.Sequential(
            nn.Linear(layout.width, hidden),
            nn.LayerNorm(hidden),
            nn.ReLU(),
            dropout,
            nn.Linear(hidden, params["embedding"]),
            Image(),
        )
        if self.stage != "encoder":
            self.first = nn.Sequential(
                convolution(1, half, 3, bias=True), nn.BatchNorm2d(half), nn.ReLU(True), dropout
            )
            self.second = convolution(half, params["channels"], 3, bias=True)
        self.stem = stem or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        encoded = self.encoder(x)
        if self.stage == "encoder":
            result: Tensor = self.stem(encoded)
            return result
        return (self._composed if self.compose else self._plain)(encoded, self.first(encoded))

    def _plain(self, encoded: Tensor, hidden: Tensor) -> Tensor:
        channels = self.second(hidden)
        if self.stage == "concatenation":
            channels = torch.cat([encoded, channels], 1)
        result: Tensor = self.stem(channels)
        return result

    def _composed(self, encoded: Tensor, hidden: Tensor) -> Tensor:
        """Nothing stands between the last two convolutions, so one wider kernel does for both.

        That is a quarter of the work. It ignores the zeros that pad the second one's result, so
        the two outputs at each end are computed plainly.
        """
        stem, second, joined = self.stem, self.second, self.stage == "concatenation"
        assert isinstance(stem, nn.Conv2d) and second.bias is not None
        outer = stem.weight[:, int(joined) :]
        kernel, bias = conv_transpose2d(outer, second.weight), outer.sum((2, 3)) @ second.bias
        result = conv2d(hidden, kernel, bias, (1, 2), (0, kernel.shape[3] // 2))
        if joined:
            result += conv2d(
                encoded, stem.weight[:, :1], None, (1, 2), (0, stem.weight.shape[3] // 2)
            )
        last = (hidden.shape[3] - 10) // 2 * 2
        left, right = (
            self._plain(encoded[..., end], hidden[..., end])
            for end in (slice(8), slice(last, None))
        )
        return torch.cat([left[..., :2], result[..., 2:-2], right[..., -2:]], 3)
