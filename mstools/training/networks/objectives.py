"""What a network is trained to do. Each gives, for every row, its loss, a hit and its weight."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from mstools.core.recipe import Params

Objective = Callable[[Tensor, Tensor, Params], Tensor]


def classes(scores: Tensor, labels: Tensor, params: Params) -> Tensor:
    losses = cross_entropy(scores, labels, reduction="none")
    return torch.stack([losses, scores.argmax(1) == labels, torch.ones_like(losses)])


def triplet(embeddings: Tensor, labels: Tensor, params: Params) -> Tensor:
    """Every row is an anchor, and may be its own positive. A batch of one class has no weight."""
    alike, fixed = labels[:, None] == labels, embeddings.detach()
    nearness = ~alike / (torch.cdist(fixed, fixed, 2, "donot_use_mm_for_euclid_dist") + 1e-8)
    negatives = nearness.argmax(1) if params["negatives"] == "hardest" else _drawn(nearness)
    near, far = (
        (embeddings - embeddings.index_select(0, others)).norm(dim=1)
        for others in (_drawn(alike.float()), negatives)
    )
    return torch.stack([(near - far + params["margin"]).relu(), near < far, ~alike.all(1)])


def _drawn(odds: Tensor) -> Tensor:
    """Draw a column for each line. Unlike torch.multinomial, this lets NaN reach the loss."""
    return (odds / torch.empty_like(odds).exponential_().clamp_(min=1e-20)).argmax(1)


def simclr(embeddings: Tensor, labels: Tensor, params: Params) -> Tensor:
    """NT-Xent. The second half of the rows are other views of the first half."""
    units, rows = normalize(embeddings), torch.arange(len(embeddings), device=embeddings.device)
    alike, partners = units @ units.T / params["temperature"], rows.roll(len(rows) // 2)
    own, paired = rows[:, None] == rows, partners[:, None] == rows
    left_out = own | paired if params["denominator"] == "negatives" else own
    losses = alike.masked_fill(left_out, -torch.inf).logsumexp(1) - (alike * paired).sum(1)
    hits = alike.masked_fill(own, -torch.inf).argmax(1) == partners
    return torch.stack([losses, hits, torch.ones_like(losses)])


PRETRAINING: dict[str, Objective] = {"triplet": triplet, "simclr": simclr}
