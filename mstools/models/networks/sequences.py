"""An LSTM and a transformer, whose steps are a spectrum's segments or MSMCE's channels."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from mstools.core.errors import UsageError
from mstools.models.networks.layers import REAL, Classifier, Dropout, Layout
from mstools.models.networks.msmce import Msmce


class Segments(nn.Module):
    """Bins after the last whole segment are dropped, as in the paper's code."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.size: int = layout.params["segment"]
        layout.need(self.size, "lower --param segment")

    def forward(self, x: Tensor) -> Tensor:
        return x.unfold(1, self.size, self.size)


class LastStep(nn.Module):
    def __init__(self, features: int, hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        dropout = dropout if layers > 1 else 0
        self.lstm = nn.LSTM(features, hidden, layers, batch_first=True, dropout=dropout)

    def forward(self, x: Tensor) -> Tensor:
        # CUDA would take float16 here, whatever was asked, and small gradients would vanish.
        with torch.autocast("cuda", enabled=False) if x.is_cuda else nullcontext():
            states: Tensor = self.lstm(x.float() if x.is_cuda else x)[0]
        return states[:, -1]


class Layer(nn.Module):
    """A post-norm encoder layer that works out only the tokens that are asked for."""

    def __init__(self, features: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(features, heads, dropout, batch_first=True)
        self.widened = nn.Sequential(
            nn.Linear(features, hidden), nn.ReLU(), Dropout(dropout), nn.Linear(hidden, features)
        )
        self.first, self.second = nn.LayerNorm(features), nn.LayerNorm(features)
        self.dropout = Dropout(dropout)

    def forward(self, asked: Tensor, x: Tensor) -> Tensor:
        asked = self.first(asked + self.dropout(self.attention(asked, x, x, need_weights=False)[0]))
        result: Tensor = self.second(asked + self.dropout(self.widened(asked)))
        return result


class FirstToken(nn.Module):
    def __init__(self, features: int, layers: list[Layer]) -> None:
        super().__init__()
        self.token = nn.Parameter(torch.randn(1, 1, features, device=REAL))
        self.layers = nn.ModuleList(layers)

    def forward(self, x: Tensor) -> Tensor:
        x = torch.cat([self.token.expand(len(x), 1, -1), x], 1)
        for layer in self.layers:
            x = layer(x[:, :1] if layer is self.layers[-1] else x, x)
        return x[:, 0]


def _steps(layout: Layout) -> list[nn.Module]:
    return [Msmce(layout), nn.Flatten(2)] if "stage" in layout.params else [Segments(layout)]


def lstm(layout: Layout) -> Classifier:
    params = layout.params
    features = params.get("segment") or params["embedding"]
    last = LastStep(features, params["hidden"], params["layers"], params["dropout"])
    return Classifier([*_steps(layout), last], [nn.Linear(params["hidden"], layout.classes)])


def transformer(layout: Layout) -> Classifier:
    params, body = layout.params, _steps(layout)
    features, heads = params["embedding"], params["heads"]
    if features % heads:
        raise UsageError(f"embedding={features} does not divide among {heads} heads", "change one")
    if "segment" in params:
        body.append(nn.Linear(params["segment"], features))
    sizes = features, heads, params["hidden"], params["dropout"]
    body.append(FirstToken(features, [Layer(*sizes) for _ in range(params["layers"])]))
    return Classifier(body, [Dropout(0.1), nn.Linear(features, layout.classes)])
