"""The contrastive losses, and augmentation."""

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, normalize, triplet_margin_loss

from mstools.models import network_named
from mstools.training.networks.augmentation import augmented, jittered, noisy
from mstools.training.networks.objectives import simclr, triplet


def params(*assignments):
    return network_named("fact").params(assignments)


@pytest.mark.parametrize(("denominator", "loss"), [("negatives", -1.3069), ("all", 0.2395)])
def test_nt_xent_of_two_orthogonal_rows(denominator, loss):
    found = simclr(torch.eye(2).repeat(2, 1), None, params(f"denominator={denominator}"))
    assert found[0].mean() == pytest.approx(loss, abs=5e-5)


def test_the_standard_nt_xent_is_a_cross_entropy():
    views = torch.randn(10, 4, generator=torch.manual_seed(0))
    alike = (normalize(views) @ normalize(views).T / 0.5).fill_diagonal_(-torch.inf)
    wanted = cross_entropy(alike, torch.tensor([5, 6, 7, 8, 9, 0, 1, 2, 3, 4]), reduction="none")
    torch.testing.assert_close(simclr(views, None, params("denominator=all"))[0], wanted)


def test_the_hardest_negative_is_the_nearest():
    x = torch.randn(6, 3, generator=torch.manual_seed(0)) / 3
    nearest = torch.cdist(x, x).fill_diagonal_(torch.inf).argmin(1)
    wanted = triplet_margin_loss(x, x, x[nearest], reduction="none")
    found = triplet(x, torch.arange(6), params("negatives=hardest"))
    torch.testing.assert_close(found[0], wanted, atol=1e-5, rtol=0)


def test_positives_are_drawn_evenly_and_negatives_by_nearness():
    torch.manual_seed(0)
    x, labels = torch.tensor([[0], [0.05], [0.2], [0.6]]), torch.tensor([0, 0, 1, 1])
    losses = [round(triplet(x, labels, params())[0, 0].item(), 2) for _ in range(3000)]
    shares = [losses.count(loss) / 3000 for loss in (0.8, 0.85, 0.4, 0.45)]
    assert shares == pytest.approx([3 / 8, 3 / 8, 1 / 8, 1 / 8], abs=0.03)


def test_a_batch_of_one_class_has_no_weight_and_a_finite_gradient():
    x = torch.ones(3, 2, requires_grad=True)
    losses, _, weights = triplet(x, torch.zeros(3), params())
    (losses @ weights).backward()
    assert not weights.any() and not x.grad.any()


def test_noise_has_the_published_sizes():
    x = np.tile(np.float32([0, 1]), (2000, 50))
    noise = noisy(x, 0.15, np.random.default_rng(0)) - x
    # The deviation is 0.5, and a uniform number's mean square is a third.
    assert noise[:, 1::2].std() == pytest.approx(0.3 * 0.5 / 3**0.5, rel=0.03)
    assert 0.5 < noise[:, ::2].std() / (0.7 * 0.5 / 3**0.5) < 0.7


def test_jitter_only_swaps_neighbours():
    x = np.tile(np.arange(200.0), (50, 1))
    moved = jittered(x, np.random.default_rng(0))
    np.testing.assert_array_equal(np.sort(moved), x)
    assert 0 < abs(moved - x).max() <= 4


def test_signs_are_kept_where_they_matter_and_channels_drop_at_their_rate():
    random = np.random.default_rng(0)
    x = random.random((100, 100), np.float32)
    assert augmented(x, params(), (0, 1), random).min() == 0
    assert (augmented(x - 0.5, params(), (-0.5, 0.5), random) < 0).mean() > 0.4
    dropped = augmented(x, params("augment=none", "channel_dropout=0.3"), (0, 1), random)
    assert (dropped == 0).mean() == pytest.approx(0.3, abs=0.02)
    assert ((dropped == 0) | (dropped == x)).all()
