"""EfficientNet-B0 on a curve, as the MSMCE paper's code has it."""

from torch import Tensor, nn

from mstools.models.networks.layers import Classifier, Dropout, Layout, Mean, normed
from mstools.models.networks.msmce import opening

# Expansion, width, repeats, stride and kernel.
STAGES = (
    (1, 16, 1, 1, 3),
    (6, 24, 2, 2, 3),
    (6, 40, 2, 2, 5),
    (6, 80, 3, 2, 3),
    (6, 112, 3, 1, 5),
    (6, 192, 4, 2, 5),
    (6, 320, 1, 1, 3),
)


class Excitation(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        narrow, wide = nn.Linear(width, width // 4), nn.Linear(width // 4, width)
        self.gate = nn.Sequential(Mean(), narrow, nn.ReLU(), wide, nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        gates: Tensor = self.gate(x)
        return x * gates[:, :, None, None]


class Residual(nn.Module):
    def __init__(self, branch: list[nn.Module]) -> None:
        super().__init__()
        self.branch = nn.Sequential(*branch, Dropout(0.2))

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = x + self.branch(x)
        return result


def efficientnet_b0(layout: Layout) -> Classifier:
    inputs, last = layout.shrunk(32), layout.shrunk(1280)
    layers = [*opening(layout, inputs, 3), nn.SiLU()]
    for expansion, width, repeats, stride, kernel in STAGES:
        for repeat in range(repeats):
            wide, outputs = expansion * inputs, layout.shrunk(width)
            block = [*normed(inputs, wide, 1), nn.SiLU()] if expansion > 1 else []
            block += [*normed(wide, wide, kernel, 1 if repeat else stride, wide), nn.SiLU()]
            block += [Excitation(wide), *normed(wide, outputs, 1)]
            layers += [Residual(block)] if repeat else block
            inputs = outputs
    layers += [*normed(inputs, last, 1), nn.SiLU(), Mean()]
    return Classifier(layers, [Dropout(0.2), nn.Linear(last, layout.classes)])
