import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.metrics import log_loss

from mstools.core.rows import Rows
from mstools.models.answers import probabilities
from mstools.models.calibration import calibrated, fit_calibration
from tests.studies import planned, probabilities_in, study, trained
from tests.unattended.instrument import acquire, signal


def test_the_power_is_the_one_that_scipy_finds():
    random = np.random.default_rng(0)
    scores = random.normal(0, 2, (3000, 3))
    labels = (softmax(scores, axis=1).cumsum(axis=1) < random.random((3000, 1))).sum(axis=1)
    found = fit_calibration(softmax(4 * scores, axis=1), labels, np.arange(3000), False)
    best = minimize_scalar(
        lambda t: -log_softmax(4 * t * scores, axis=1)[np.arange(3000), labels].sum()
    )
    assert found.power == pytest.approx(best.x, rel=0.01)
    assert found.power == pytest.approx(1 / 4, rel=0.1)


@pytest.mark.parametrize("scheme", [{"folds": 5}, {}], ids=["folds", "inner folds"])
@pytest.mark.parametrize(("model", "effect"), [("logistic", 0), ("logistic", 1.2), ("knn", 1.2)])
def test_new_patients_get_honest_probabilities_and_the_same_calls(scheme, model, effect):
    data = study(700, 3, 100, effect=effect)
    matrix, new = data[:300].matrix(), data[300:]
    bundle = trained(planned(matrix, **scheme) if scheme else matrix, model)
    raw = probabilities(bundle.model, Rows.of(new.x))
    honest = calibrated(raw, bundle.calibration)
    assert (raw.argmax(axis=1) == honest.argmax(axis=1)).all()
    right = (honest.argmax(axis=1) == (new.labels == "b")).mean()
    assert honest.max(axis=1).mean() == pytest.approx(right, abs=0.12)
    assert log_loss(new.labels, honest) < min(log_loss(new.labels, raw), 0.73)


def test_an_unsure_answer_is_withheld_on_request(lab):
    acquire(lab.folder / "out/between.txt", values=(signal(100) + signal(101)) / 2)
    acquire(lab.folder / "out/clear.txt", 100)
    between, clear = rows = lab.table("ms-predict model.h5 out --min-confidence 0.9")
    assert (between["status"], between["prediction"], clear["prediction"]) == ("rejected", "", "a")
    assert between["reason"] == "no class has a probability of 0.9"
    # Forty patients, all called right, cannot warrant certainty.
    assert probabilities_in(rows).max() < 0.9999


@pytest.mark.parametrize("scheme", [{"leave_one_out": True}, {}])
def test_a_class_of_one_group_does_not_spoil_the_others(scheme):
    data = study(30, classes=3, effect=5)
    matrix = data[(data.labels != "c") | (data.groups == "s0p2")].matrix()
    bundle = trained(planned(matrix, **scheme) if scheme else matrix)
    new = Rows.of(study(40, 1, effect=5, seed=1).x)
    assert calibrated(probabilities(bundle.model, new), bundle.calibration).max(1).mean() > 0.85
    assert trained(study(3, classes=3, effect=5).matrix()).calibration is None
