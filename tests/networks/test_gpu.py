"""The networks on an NVIDIA GPU, where there is one."""

import numpy as np
import pytest
import torch

from mstools.models import NETWORKS
from tests.networks.sizes import options
from tests.networks.test_training import peaky
from tests.studies import overall, probabilities_in

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")


@pytest.fixture
def lab(sh):
    peaky(80, 8, 2, bins=128).write(sh.folder / "old.csv")
    sh("ms-bin old.csv | ms-split --test 0.3 -o old.h5")
    return sh


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_learns_repeats_itself_and_answers_alike_on_a_cpu(lab, name):
    quick = options(name, learning_rate=0.005, validation=0)
    line = f"ms-train {quick} --epochs 20 --batch-size 16 old.h5"
    lab(f"{line} -o model.h5")
    assert '"device": "cuda"' in lab("ms-info --json model.h5").stdout
    assert float(overall(lab.table("ms-eval model.h5"), "balanced_accuracy")["value"]) > 0.9
    held = "ms-eval --predictions"
    assert lab.table(f"{line} | {held}") == lab.table(f"{held} model.h5")
    there, here = (
        probabilities_in(lab.table(f"ms-predict model.h5 old.h5 --precision float32 --device {on}"))
        for on in ("cuda", "cpu")
    )
    np.testing.assert_allclose(there, here, atol=1e-3)


def test_pretraining_embedding_and_explaining(lab):
    lab(f"ms-pretrain {options('fact')} old.h5 -o start.h5")
    lab("ms-train --init start.h5 --epochs 2 --param freeze=backbone old.h5 -o model.h5")
    assert len(lab.matrix("ms-predict --embed model.h5 old.csv").x) == 160
    assert len(lab.table("ms-explain model.h5 old.csv --top 3")) == 3
