"""Every network at a small size, and the loop that they share."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from mstools.core.errors import MsError
from mstools.core.parallel import Workers
from mstools.core.table import Text
from mstools.models import NETWORKS, network_named
from mstools.training.fits import Runtime
from mstools.training.networks import loop
from mstools.training.networks.checkpoints import Checkpoints
from mstools.training.networks.examples import batches_of
from mstools.training.networks.optimizers import Optimizer
from mstools.training.networks.schedule import Schedule
from mstools.training.train import train
from tests.networks.sizes import small
from tests.studies import planned, rows_of, selected, study

BINS = 96


def trained(matrix, name, runtime=None, **params):
    params = network_named(name).params(small(name, **{"precision": "float32"} | params))
    return train(matrix, name, params, 0, Workers(), runtime)


def peaky(groups, effect, replicates=3, seed=0, bins=BINS):
    """Patients whose replicates are alike. The second class has higher peaks in one stretch."""
    data = study(groups, replicates, bins, seed=seed)
    x = np.exp((data.x - 10) / 2)
    x[data.labels == "b", 60:80:4] += effect
    return replace(data, x=x)


def score(bundle, data):
    calls = bundle.validation.test.argmax(axis=1)
    return np.mean(calls == (data.labels[bundle.validation.plan.test] == "b"))


@pytest.mark.parametrize("name", NETWORKS)
def test_a_planted_signal_is_learned_and_random_labels_are_not(name):
    quick = {"batch_size": 16, "learning_rate": 0.005, "validation": 0.2}
    scores = []
    for effect, epochs in ((8, 20 if "msmce" in name else 10), (0, 6)):
        # CLAP drops the bins after the last whole 64.
        data = peaky(200, effect, 2, bins=128 if "clap" in network_named(name).builder else BINS)
        matrix = planned(data.matrix(), test=0.7)
        scores.append(score(trained(matrix, name, epochs=epochs, **quick), data))
    assert scores[0] > 0.85
    assert scores[1] == pytest.approx(0.5, abs=0.125)  # three standard errors of 140 patients


def test_held_out_rows_reach_no_fit():
    matrix = planned(selected(peaky(24, 1).matrix(), 40), folds=3)
    fold = matrix.plan.folds[0] == 0
    changed = fold & (matrix.plan.units == matrix.plan.units[fold][0])
    values, labels = matrix.kept.rows.array(), matrix.labels
    values[changed] *= 50
    flipped = Text(np.where(fold, 1 - labels.codes, labels.codes), labels.names)
    kept = replace(matrix.kept, rows=rows_of(values))
    other = replace(matrix, kept=kept, obs=matrix.obs | {"label": flipped})
    one, another = (trained(m, "msmce-lstm", epochs=3).validation.cv[0] for m in (matrix, other))
    np.testing.assert_array_equal(one[fold & ~changed], another[fold & ~changed])


def test_validation_takes_whole_groups_and_the_best_epoch_is_kept(monkeypatch):
    data, given, run = peaky(30, 0.7), [], loop.Loop.run

    def noted(self, digest):
        given.extend(rows.values(np.arange(len(rows))) for rows in (self.training, self.validation))
        run(self, digest)

    monkeypatch.setattr(loop.Loop, "run", noted)
    settings = {"validation": 0.2, "patience": 3, "vote": "soft", "learning_rate": 0.01}
    model = trained(data.matrix(), "mspectraai", epochs=99, **settings).model
    groups = [set(data.groups[np.isin(data.x[:, 0], rows[:, 0])]) for rows in given]
    assert (len(groups[0]), len(groups[1]), groups[0] & groups[1]) == (24, 6, set())
    losses = [epoch["validation_loss"] for epoch in model.training["epochs"]]
    assert model.training["kept_epoch"] == np.argmin(losses) + 1 == len(losses) - 3
    shorter = trained(data.matrix(), "mspectraai", epochs=len(losses) - 3, **settings).model
    np.testing.assert_equal(model.state, shorter.state)


def test_a_plans_validation_groups_are_used():
    matrix = planned(peaky(20, 1).matrix(), test=4, validation=6)
    training = trained(matrix, "lstm", epochs=1).model.training
    assert (training["training_rows"], training["validation_rows"]) == (30, 18)


def test_the_rate_falls_as_in_pytorch():
    params = network_named("lstm").params(["plateau=2", "patience=99"])
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], 1e-3)
    theirs = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=2, eps=0)
    ours = Schedule(1e-3)
    for loss in np.random.default_rng(0).normal(np.linspace(1, 0.7, 40), 0.05):
        ours.judge({"training_loss": 1, "validation_loss": loss}, params, np.log(2), loss)
        theirs.step(loss)
        assert ours.learning_rate == pytest.approx(optimizer.param_groups[0]["lr"], rel=1e-9)
    assert ours.learning_rate < 1e-4


@pytest.mark.parametrize("remedy", [{"class_weight": "balanced"}, {"sampling": "weighted"}])
def test_unequal_classes_are_evened_out(remedy):
    data = peaky(200, 0, 1)
    data = replace(data, x=data.x * 1e-3 + 1, labels=np.array(list("aaaaaaaaab") * 20))
    shares = [
        trained(planned(data.matrix(), test=0.2), "mspectraai", epochs=30, vote="soft", **own)
        .validation.test[:, 1]
        .mean()
        for own in ({}, remedy)
    ]
    assert shares == pytest.approx([0.1, 0.5], abs=0.1)


@pytest.mark.parametrize("count", [2, 3, 5, 33, 64, 65])
@pytest.mark.parametrize("most", [2, 32])
def test_no_batch_has_one_row(count, most):
    batches = batches_of(np.arange(count), most)
    assert np.concatenate(batches).tolist() == list(range(count))
    assert all(2 <= len(batch) <= max(most, 3) for batch in batches)


def test_sparse_rows_train_alike():
    data = study(12, 3, BINS, zeros=0.7)
    models = [trained(data.matrix(sparse), "lstm", epochs=2).model for sparse in (False, True)]
    for key, values in models[0].state.items():
        np.testing.assert_allclose(values, models[1].state[key], atol=1e-6)


@pytest.mark.parametrize("name", ["msmce-resnet50", "mspectraai", "ms1former", "clap-simclr"])
def test_resuming_gives_what_an_unbroken_run_gives(name, tmp_path, monkeypatch):
    matrix, settings = planned(peaky(16, 1).matrix(), folds=2), {"epochs": 2, "batch_size": 8}
    whole = trained(matrix, name, **settings)
    learn, steps = loop.Loop._learn, []

    def interrupted(self, *batch):
        steps.append(None)
        if len(steps) % 6 == 0:
            raise KeyboardInterrupt
        learn(self, *batch)

    monkeypatch.setattr(loop.Loop, "_learn", interrupted)
    monkeypatch.setattr(Checkpoints, "due", True)
    for attempt in range(19):
        try:
            resumed = trained(matrix, name, Runtime("cpu", Checkpoints(tmp_path)), **settings)
        except KeyboardInterrupt:
            continue
        assert attempt > 1
        break
    np.testing.assert_equal(resumed.model.state, whole.model.state)
    np.testing.assert_equal(resumed.validation.cv, whole.validation.cv)
    assert resumed.model.training == whole.model.training


def test_a_checkpoint_serves_no_other_rows(tmp_path):
    trained(peaky(12, 1).matrix(), "lstm", Runtime("cpu", Checkpoints(tmp_path)), epochs=1)
    other = peaky(12, 1, seed=1).matrix()
    found = trained(other, "lstm", Runtime("cpu", Checkpoints(tmp_path)), epochs=1)
    np.testing.assert_equal(found.model.state, trained(other, "lstm", epochs=1).model.state)


@pytest.mark.parametrize(
    ("name", "groups", "params", "message"),
    [
        ("lstm", 8, {"segment": 1000}, "96 bins, and this network needs 1,000"),
        ("resnet50", 2, {}, "2 groups, too few.*validation=0"),
        ("mspectraai", 8, {"learning_rate": 1e12}, "diverged"),
        ("mspectraai", 40, {"learning_rate": 1e3, "epochs": 1}, "diverged"),
        ("mspectraai", 8, {"learning_rate": 1e4, "epochs": 3, "validation": 0.2}, "diverged"),
        ("lstm", 8, {"learning_rate": 1e9, "epochs": 1, "validation": 0}, "diverged"),
        ("lstm", 8, {"hidden": 100_000}, "takes about [0-9,]+ GB"),
        ("transformer", 8, {"heads": 5}, "does not divide"),
        ("lstm", 8, {"batch_size": 1}, "2 or more"),
    ],
)
def test_what_cannot_be_trained_is_refused(name, groups, params, message):
    with pytest.raises(MsError, match=message):
        trained(peaky(groups, 1).matrix(), name, **params)


@pytest.mark.parametrize("name", ["adam", "adamw", "rmsprop"])
def test_steps_are_those_of_pytorchs_optimisers(name):
    ours = torch.nn.Linear(5, 3)
    theirs, x = deepcopy(ours), torch.randn(4, 5)
    optimizer = Optimizer(ours, {"optimizer": name, "weight_decay": 0.1, "clip": 0.5})
    kind = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW, "rmsprop": torch.optim.RMSprop}
    keras = {"alpha": 0.9, "eps": 1e-7} if name == "rmsprop" else {}
    plain = kind[name](theirs.parameters(), 0.01, weight_decay=0.1, **keras)
    for number in range(1, 6):
        plain.zero_grad()
        (ours(x).square().sum() + theirs(x).square().sum()).backward()
        optimizer.step(0.01, number)
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        plain.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("rate", [1e-9, 0.01])
def test_a_network_that_learned_nothing_is_named(caplog, rate):
    trained(peaky(20, 8).matrix(), "mspectraai", learning_rate=rate)
    assert ("little better than guessing" in caplog.text) == (rate < 0.01)
