"""What ms-info adds for a network."""

from typing import Any

from mstools.core.bundle import Bundle
from mstools.models.networks.costs import costs_of, multiply_adds
from mstools.models.networks.running import layout_of


def describe_network(bundle: Bundle, batch_size: int | None) -> dict[str, Any]:
    model = bundle.model
    costs = costs_of(model.name, layout := layout_of(model))
    batch_size = batch_size or model.params["batch_size"]
    facts = _stage(account := dict(model.training or {}), "training", "epochs")
    if before := account.get("pretraining"):
        facts = _stage(before, "pretraining", "pretraining_epochs") | facts
    if not model.classes:
        facts["pretrained_folds"] = len(bundle.starts)
    return {
        "parameters": costs.parameters,
        "operations_per_spectrum": multiply_adds(model.name, layout),
        "training_memory": {"batch_size": batch_size, "bytes": costs.training_bytes(batch_size)},
    } | facts


def _stage(account: dict[str, Any], name: str, epochs: str) -> dict[str, Any]:
    return {
        name: {key: own for key, own in account.items() if key not in ("epochs", "pretraining")},
        epochs: [{"epoch": n} | own for n, own in enumerate(account["epochs"], 1)],
    }
