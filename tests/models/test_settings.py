import numpy as np
import pytest

from mstools.core.errors import UsageError
from mstools.models import MODELS, model_named, svm
from mstools.models.answers import probabilities
from tests.models.libraries import params_of, tolerance_of
from tests.studies import rows_of, study, trained

OTHER_VALUES = {
    "C": 0.001,
    "max_iter": 1,
    "tol": 0.1,
    "gamma": 0.5,
    "components": 2,
    "n_estimators": 3,
    "max_depth": 1,
    "max_features": 1,
    "min_samples_leaf": 9,
    "learning_rate": 0.1,
    "subsample": 0.5,
    "colsample_bytree": 0.2,
    "K": 2,
    "weights": "distance",
    "T": 0,
    "lambda": 50,
    "ridge": 5,
}


def answers(name, *params, seed=0):
    bundle = trained(study(classes=3).matrix(), name, *params_of(name), *params, seed=seed)
    return probabilities(bundle.model, rows_of(study(seed=1).x))


@pytest.mark.parametrize(
    ("name", "key"), [(name, key) for name in MODELS for key in model_named(name).settings]
)
def test_every_setting_reaches_the_fit(name, key):
    assert not np.allclose(answers(name), answers(name, f"{key}={OTHER_VALUES[key]}"))


@pytest.mark.parametrize(("name", "params"), [("forest", []), ("xgboost", ["subsample=0.5"])])
def test_the_seed_reaches_the_fit(name, params):
    assert not np.allclose(answers(name, *params), answers(name, *params, seed=2**32 - 1))


@pytest.mark.parametrize("name", ["svm-linear", "svm-rbf"])
def test_a_study_too_large_for_a_kernel_matrix_gets_the_same_model(name, monkeypatch):
    expected = answers(name)
    monkeypatch.setattr(svm, "KERNEL_ROWS", 0)
    np.testing.assert_allclose(answers(name), expected, atol=tolerance_of(name))


def test_stopping_before_convergence_is_reported(caplog):
    answers("logistic", "max_iter=1")
    assert "before converging" in caplog.text


@pytest.mark.parametrize("param", ["C", "C=0", "C=nan", "C=inf", "max_iter=1.5", "depth=3"])
def test_a_bad_setting_is_a_usage_error(param):
    with pytest.raises(UsageError, match=param.partition("=")[0]):
        model_named("logistic").params([param])
