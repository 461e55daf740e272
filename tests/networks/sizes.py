"""Each network at a size that trains in a second or two."""

from mstools.models import network_named
from tests.networks.published import tiny

SMALL = {
    "shrink": 16,
    "encoder_hidden": 32,
    "embedding": 32,
    "channels": 8,
    "msmce_dropout": 0.1,
    "segment": 16,
    "hidden": 32,
    "heads": 2,
    "threads": 1,
}


def small(name, **others):
    """Return the --param assignments."""
    own = {key: value for key, value in SMALL.items() if key in network_named(name).settings}
    if "weights" in network_named(name).settings:
        own |= {"weights": tiny(name), "pretrain_epochs": 2}
    return [f"{key}={value}" for key, value in (own | others).items()]


def options(name, **others):
    return f"--model {name} " + " ".join(f"--param {each}" for each in small(name, **others))
