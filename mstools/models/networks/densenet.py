"""DenseNet-121 on a curve, as the MSMCE paper's code has it."""

import torch
from torch import Tensor, nn

from mstools.models.networks.layers import Classifier, Layout, Mean, convolution, normed
from mstools.models.networks.msmce import opening


class Layer(nn.Module):
    def __init__(self, inputs: int, growth: int) -> None:
        super().__init__()
        self.new = nn.Sequential(
            nn.BatchNorm2d(inputs),
            nn.ReLU(True),
            *normed(inputs, 4 * growth, 1),
            nn.ReLU(True),
            convolution(4 * growth, growth, 3),
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, self.new(x)], 1)


def densenet121(layout: Layout) -> Classifier:
    width, growth = layout.shrunk(64), layout.shrunk(32)
    layers = [*opening(layout, width, 7), nn.ReLU(True), nn.MaxPool2d((1, 2))]
    for stage, count in enumerate((6, 12, 24, 16)):
        if stage:
            # Pooling first gives the same, and leaves the convolution half as much to do.
            layers += [nn.BatchNorm2d(width), nn.AvgPool2d((1, 2))]
            layers.append(convolution(width, width := width // 2, 1))
        layers += [Layer(width + number * growth, growth) for number in range(count)]
        width += count * growth
    layers += [nn.BatchNorm2d(width), nn.ReLU(True), Mean()]
    return Classifier(layers, [nn.Linear(width, layout.classes)])
