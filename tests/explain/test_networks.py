"""Integrated gradients, for every network and for a model of its embeddings."""

import numpy as np
import pytest
import torch

from mstools.core.compute import Compute
from mstools.core.table import Text
from mstools.explain.interface import Effort
from mstools.explain.markers import markers_in, markers_of
from mstools.explain.methods import explainer_of
from mstools.explain.study import subject_of
from mstools.models import NETWORKS
from mstools.models.networks.running import restored
from mstools.store.bundle_file import write_bundle
from tests.explain.studies import case_of
from tests.networks.test_training import peaky, trained

ONE = Compute(threads=1)
RAISED = {160.0, 164.0, 168.0, 172.0, 176.0}


# The deep stacks of convolutions need hundreds of steps, and so take too long.
@pytest.mark.parametrize("name", [n for n in NETWORKS if not n.endswith(("50", "121", "b0"))])
def test_contributions_add_up_to_the_change_in_log_odds(name):
    data = peaky(8, 8, 1, bins=128)
    bundle = trained(data.matrix(), name, epochs=1, validation=0)
    assert markers_of(bundle, 1)["method"].tolist() == ["gradients"]
    assert "figures" in bundle.importances[0]
    subject = subject_of(bundle.model, data.x, Effort(compute=ONE))
    # DreaMS reads the order of the peaks, which has no gradient, so this row keeps that order.
    row = subject.mean * (1 + subject.mean / 20) if name == "dreams" else data.x[1]
    ends = torch.tensor(np.array([subject.mean, row])) * bundle.model.state["gain"][0]
    change = restored(bundle.model, torch.device("cpu"))(ends).diff().diff(dim=0).item()
    own = explainer_of(subject, None)(row[None])
    assert own.sum() == pytest.approx(change, abs=0.03 * float(abs(own).sum()) + 1e-6)
    assert own.any()


@pytest.fixture(scope="module")
def learned():
    data = peaky(60, 8, 1)
    return data, trained(data.matrix(), "mspectraai", epochs=20, learning_rate=0.005, validation=0)


def test_a_network_names_the_raised_peaks(learned):
    data, bundle = learned
    for table in (markers_of(bundle, 4), markers_in(case_of(bundle, data, compute=ONE), 4)):
        assert set(table["position"].tolist()) <= RAISED
        assert table["direction"].equals(Text.repeat("up", 4)).all()


def test_a_model_of_embeddings_is_explained_through_its_network(sh, learned):
    write_bundle(sh.folder / "net.h5", learned[1])
    peaky(40, 8, 1, seed=1).write(sh.folder / "new.csv")
    sh("ms-predict net.h5 new.csv --embed | ms-train --model pls-da -o head.h5")
    assert sh.table("ms-explain head.h5")[0]["name"].startswith("embedding")
    assert "--network" in sh.fails("ms-explain head.h5 new.csv")
    table = sh.table("ms-explain head.h5 new.csv --network net.h5 --top 3")
    assert {float(row["position"]) for row in table} <= RAISED
    assert {(row["direction"], row["class"]) for row in table} == {("up", "b")}
