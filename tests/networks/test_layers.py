"""Sizes as published, and the same outputs and gradients as the textbook forms."""

import numpy as np
import pytest
import torch

from mstools.core.bundle import Fitted
from mstools.core.compute import Compute
from mstools.core.rows import Rows
from mstools.models import NETWORKS, network_named
from mstools.models.networks.costs import costs_of, multiply_adds, surely_fits
from mstools.models.networks.layers import Dropout, Layout, convolution
from mstools.models.networks.running import built, outputs
from tests.networks import plain

torch.set_num_threads(1)
# Alone and with MSMCE, at 15,000 bins and two classes; then for each further class.
PUBLISHED = {
    "resnet50": (15_958_338, 48_996_674, 2049),
    "densenet121": (5_521_538, 38_559_874, 1025),
    "efficientnet-b0": (7_002_178, 39_950_402, 1281),
    "lstm": (58_560_514, 91_680_770, 2049),
    "transformer": (9_427_970, 41_326_594, 1025),
}


def layout(name, shape, classes=2, params=()):
    shape = shape if isinstance(shape, tuple) else (1, 1, shape)
    return Layout(network_named(name).params(params), shape, classes)


def parameters(name, *sizes):
    with torch.device("meta"):
        return sum(each.numel() for each in built(name, layout(name, *sizes)).parameters())


@pytest.mark.parametrize("name", PUBLISHED)
def test_msmce_sizes(name):
    alone, joined, per_class = PUBLISHED[name]
    assert (parameters(name, 15_000), parameters(f"msmce-{name}", 15_000)) == (alone, joined)
    assert parameters(name, 15_000, 3) == alone + per_class


def test_other_sizes():
    assert costs_of("ms1former", layout("ms1former", 15_400)).parameters == 63_207_746
    assert parameters("mspectraai", 400) == 401 * 128 + 129 * 64 + 65 * 2
    assert parameters("resnet18", (3, 224, 224), 1000) == 11_689_512


@pytest.mark.parametrize(
    ("name", "billions"), [("resnet50", 11.7), ("efficientnet-b0", 1.9), ("lstm", 0.88)]
)
def test_operations_are_as_published(name, billions):
    assert multiply_adds(name, layout(name, 15_000)) / 1e9 == pytest.approx(billions, rel=0.03)


def twins(name, shape, stage="concatenation", params=()):
    """Return our network and the plain one, with the same weights and no dropout."""
    torch.manual_seed(0)
    params = [f"stage={stage}", *params] if "msmce" in name else params
    ours, theirs = built(name, layout(name, shape, 3, params)), plain.network(name, shape, 3, stage)
    for module in (*ours.modules(), *theirs.modules()):
        for key in ("p", "dropout"):
            if isinstance(getattr(module, key, None), float):
                setattr(module, key, 0.0)
    with torch.no_grad():
        for own, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            own.copy_(other.view(own.shape))
    return ours, theirs


CASES = [
    *((name, 203, "concatenation") for name in NETWORKS if name.endswith(("50", "121", "b0"))),
    ("msmce-resnet50", 50, "channels"),
    ("msmce-resnet50", 50, "encoder"),
    ("lstm", 2100, None),
    ("transformer", 3100, None),
    ("msmce-lstm", 50, "encoder"),
    ("msmce-transformer", 50, "concatenation"),
    ("ms1former", 1001, None),
    ("mspectraai", 400, None),
    ("resnet18", (3, 9, 70), None),
]


@pytest.mark.parametrize(("name", "shape", "stage"), CASES)
def test_outputs_and_gradients_are_the_plain_forms(name, shape, stage):
    ours, theirs = (network.double() for network in twins(name, shape, stage))
    x, y = torch.rand(3, np.prod(shape), dtype=torch.float64), torch.arange(3)
    scores = [network(x) for network in (ours, theirs)]
    torch.testing.assert_close(*scores, rtol=1e-6, atol=1e-7)
    for each in scores:
        torch.nn.functional.cross_entropy(each, y).backward()
    for own, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        gap = (own.grad.reshape(other.shape) - other.grad).norm()
        assert gap <= 1e-5 * other.grad.norm() + 1e-9


@pytest.mark.parametrize("name", ["msmce-resnet50", "densenet121", "efficientnet-b0", "ms1former"])
def test_prediction_is_the_plain_forms(name):
    """This form has its batch norms folded away."""
    ours, theirs = twins(name, 300)
    x = torch.rand(4, 300)
    with torch.no_grad():
        for network in (ours, theirs):
            for module in network.modules():
                module.momentum = 0.9
            network(x)
        expected = theirs.eval()(x).softmax(1).numpy()
    state = {key: values.numpy() for key, values in ours.state_dict().items()}
    state |= {"gain": np.array([2.0]), "shape": np.array([1, 1, 300])}
    fitted = Fitted(name, layout(name, 300).params, 0, list("abc"), np.arange(300), state)
    for precision, gap in (("float32", 1e-4), ("bfloat16", 0.1)):
        (found,) = outputs(fitted, Rows.of(x.numpy() / 2), Compute("cpu", precision, 1))
        np.testing.assert_allclose(found, expected, atol=gap)


@pytest.mark.parametrize("length", [32, 33, 47])
@pytest.mark.parametrize("name", ["msmce-resnet50", "msmce-efficientnet-b0"])
def test_composed_convolutions_at_any_length(name, length):
    params = [f"embedding={length}", "channels=6", "encoder_hidden=5", "shrink=16"]
    module = built(name, layout(name, 10, 2, params)).body[0].double().eval()
    composed = module(x := torch.rand(2, 10, dtype=torch.float64))
    module.compose = False
    torch.testing.assert_close(composed, module(x))


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.2, 0.5])
def test_dropout_drops_its_share_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    x = torch.ones(101, 999, 11, requires_grad=True)
    dropped = Dropout(rate)(x.permute(0, 2, 1))
    dropped.sum().backward()
    assert (dropped == 0).float().mean().item() == pytest.approx(rate, abs=0.002)
    assert dropped.mean().item() == pytest.approx(1, abs=0.004)
    assert torch.equal(x.grad.permute(0, 2, 1), dropped)
    assert torch.equal(Dropout(rate).eval()(x), x)


def test_wide_pointwise_convolutions_in_bfloat16():
    layer, found = convolution(256, 512, 1, 2), []
    x = torch.randn(2, 256, 1, 9).bfloat16().requires_grad_()
    for forward in (type(layer).forward, torch.nn.Conv2d.forward):
        with torch.autocast("cpu", torch.bfloat16):
            y = forward(layer, x)
        found.append([y, *torch.autograd.grad(y.square().sum(), [x, layer.weight])])
    assert type(layer) is not torch.nn.Conv2d
    torch.testing.assert_close(*found, rtol=0.02, atol=0.05)


def test_a_trial_passes_only_what_the_estimate_does():
    own = layout("resnet50", 1000)
    needed = costs_of("resnet50", own).training_bytes(32)
    assert surely_fits("resnet50", own, 32, 3 * needed)
    assert not surely_fits("resnet50", own, 32, needed - 1)
