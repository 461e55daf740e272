"""ResNet-50 on a curve, and ResNet-18 on a tensor whose isolation windows are its channels."""

from torch import Tensor, nn

from mstools.models.networks.layers import Classifier, Image, Layout, Mean, normed
from mstools.models.networks.msmce import SHORTEST_CURVE, opening


class Block(nn.Module):
    def __init__(self, branch: list[nn.Module], shortcut: list[nn.Module]) -> None:
        super().__init__()
        self.branch, self.shortcut = nn.Sequential(*branch), nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.branch(x)
        return result.add_(self.shortcut(x)).relu_()


def resnet50(layout: Layout) -> Classifier:
    inputs = layout.shrunk(64)
    layers = [*opening(layout, inputs, 7), nn.ReLU(True), nn.MaxPool2d((1, 3), (1, 2), (0, 1))]
    for stage, blocks in enumerate((3, 4, 6, 3)):
        width = layout.shrunk(64 << stage)
        for block in range(blocks):
            stride = 2 if stage and not block else 1
            branch = [*normed(inputs, width, 1), nn.ReLU(True), *normed(width, width, 3, stride)]
            branch += [nn.ReLU(True), *normed(width, 4 * width, 1)]
            layers.append(Block(branch, [] if block else normed(inputs, 4 * width, 1, stride)))
            inputs = 4 * width
    return Classifier([*layers, Mean()], [nn.Linear(inputs, layout.classes)])


def resnet18(layout: Layout) -> Classifier:
    def square(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        return [convolution, nn.BatchNorm2d(outputs)]

    layout.need(SHORTEST_CURVE)
    (windows, cycles, _), inputs = layout.shape, layout.shrunk(64)
    layers = [Image(windows, cycles), *square(windows, inputs, 7, 2), nn.ReLU(True)]
    layers.append(nn.MaxPool2d(3, 2, 1))
    for block in range(8):
        width, stride = layout.shrunk(64 << block // 2), 2 if block in (2, 4, 6) else 1
        branch = [*square(inputs, width, 3, stride), nn.ReLU(True), *square(width, width, 3)]
        layers.append(Block(branch, square(inputs, width, 1, 2) if stride == 2 else []))
        inputs = width
    return Classifier([*layers, Mean()], [nn.Linear(inputs, layout.classes)])
