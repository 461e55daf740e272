"""MSpectraAI's perceptron."""

from torch import nn

from mstools.models.networks.layers import Classifier, Dropout, Layout


def _dense(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.uniform_(layer.weight, -0.05, 0.05)  # Keras's "uniform"
    nn.init.zeros_(layer.bias)
    return layer


def mspectraai(layout: Layout) -> Classifier:
    first, dropout = layout.params["hidden"], Dropout(layout.params["dropout"])
    second = max(first // 2, 1)
    body = [_dense(layout.width, first), nn.ReLU(), dropout, _dense(first, second), nn.ReLU()]
    return Classifier(body, [dropout, _dense(second, layout.classes)])
