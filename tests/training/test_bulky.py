"""Very many rows stay on disk, and give the fits that they would give in memory."""

from dataclasses import replace

import numpy as np
import pytest

from mstools.core import rows
from mstools.core.errors import MsError
from mstools.core.recipe import Step
from mstools.steps.chain import extended
from mstools.store import scratch
from mstools.training import train
from tests.studies import planned, study, trained


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    "model", [["logistic"], ["lda"], ["pca-lda", "resample=under"], ["xgboost", "n_estimators=5"]]
)
def test_bulky_rows_are_not_loaded_and_fit_alike(model, sparse, monkeypatch):
    data = study(31, 4, 12, classes=3, effect=1, zeros=0.6 * sparse)
    matrix = planned(extended(data.matrix(sparse), [Step("pca", {"components": 8})]), folds=3)
    wanted = trained(matrix, *model).validation.cv
    monkeypatch.setattr(rows, "BULKY_BYTES", 100)
    monkeypatch.setattr(train, "loaded", None)
    np.testing.assert_allclose(trained(matrix, *model, jobs=2).validation.cv, wanted, atol=1e-5)


def test_rows_with_no_label_change_nothing():
    data = study(30, 4, effect=1)
    named = np.arange(120) % 4 > 0
    some = planned(replace(data, labels=np.where(named, data.labels, "")).matrix(), folds=3)
    wanted = trained(planned(data[named].matrix(), folds=3)).validation.cv
    np.testing.assert_allclose(trained(some, jobs=2).validation.cv[:, named], wanted, atol=1e-9)


def test_a_full_disk_is_named_before_it_is_written_to():
    with pytest.raises(MsError, match=r"no space left.*TMPDIR"):
        scratch.room_for(1 << 40, 1000, np.float32)
