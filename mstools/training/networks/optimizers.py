"""PyTorch's optimisers, called as functions: their state is then a flat list of tensors to save."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop

from mstools.core.recipe import Params

_ADAM = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "amsgrad": False,
    "maximize": False,
    "fused": True,
}
# Keras's constants, which MSpectraAI has.
_RMSPROP: Params = {"alpha": 0.9, "eps": 1e-7, "momentum": 0, "centered": False}


class Optimizer:
    def __init__(self, network: nn.Module, params: Params) -> None:
        self.name, self.decay = params["optimizer"], params["weight_decay"]
        self.clip = params["clip"]
        self.weights: list[Tensor] = list(network.parameters())
        self.squares = [*map(torch.zeros_like, self.weights)]
        self.means = [] if self.name == "rmsprop" else [*map(torch.zeros_like, self.weights)]

    def moments(self) -> dict[str, Tensor]:
        return {f"moment.{n}": each for n, each in enumerate([*self.means, *self.squares])}

    @torch.no_grad()
    def step(self, rate: float, number: int) -> None:
        """Take the step of this number, from 1, and clear the gradients."""
        if self.clip:
            nn.utils.clip_grad_norm_(self.weights, self.clip)
        weights, gradients = self.weights, [cast(Tensor, each.grad) for each in self.weights]
        steps = list(torch.full((len(weights),), number - 1.0, device=weights[0].device))
        settings: Params = {"lr": rate, "weight_decay": self.decay}
        if self.name == "rmsprop":
            rmsprop(weights, gradients, self.squares, [], [], steps, **settings, **_RMSPROP)
        else:
            settings |= _ADAM | {"decoupled_weight_decay": self.name == "adamw"}
            adam(weights, gradients, self.means, self.squares, [], steps, **settings)
        for each in weights:
            each.grad = None
