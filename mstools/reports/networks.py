"""What ms-info adds for a network."""

from typing import Any

from mstools.core.bundle import Bundle
from mstools.models.networks.costs import costs_of, multiply_adds
from mstools.models.networks.running import layout_of


def describe_network(bundle: Bundle, batch_size: int | None) -> dict[str, Any]:
    model = bundle.model
    costs = costs_of(model.name, layout := layout_of(model))
    batch_size = batch_size or model.params["batch_size"]
    training = dict(model.training or {})
    epochs = [{"epoch": n} | own for n, own in enumerate(training.pop("epochs"), 1)]
    return {
        "parameters": costs.parameters,
        "operations_per_spectrum": multiply_adds(model.name, layout),
        "training_memory": {"batch_size": batch_size, "bytes": costs.training_bytes(batch_size)},
        "training": training,
        "epochs": epochs,
    }
