import numpy as np
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from mstools.core.errors import MsError, UsageError
from mstools.core.parallel import Workers
from mstools.models import model_named
from mstools.store.bundle_file import read_bundle
from mstools.training.resampling import check_resampling
from mstools.training.retrain import retrain
from tests.studies import planned, selected, study, trained


def unbalanced(rows=36):
    data = study(42, classes=3, effect=1)
    return data[(data.labels != "b") | (np.arange(126) < rows)]


@pytest.mark.parametrize(
    ("method", "sampler"),
    [("smote", SMOTE), ("over", RandomOverSampler), ("under", RandomUnderSampler)],
)
def test_each_fold_equals_an_unweighted_imblearn_pipeline_on_its_training_rows(method, sampler):
    data = unbalanced()
    matrix = planned(selected(data.matrix(), 10), folds=3)
    (found,) = trained(matrix, "logistic", f"resample={method}", seed=4).validation.cv
    steps = SelectKBest(k=10), sampler(random_state=4), StandardScaler(), LogisticRegression()
    for fold in range(3):
        scored, x = matrix.plan.folds[0] == fold, data.x.astype(float)
        pipeline = make_pipeline(*steps).fit(x[~scored], data.labels[~scored])
        np.testing.assert_allclose(found[scored], pipeline.predict_proba(x[scored]), atol=1e-6)


@pytest.mark.parametrize(
    ("method", "sizes"), [("smote", [42, 60, 42]), ("over", [42, 60, 42]), ("under", [8, 12, 42])]
)
def test_a_factor_changes_one_class_and_weights_follow_the_new_sizes(method, sizes):
    state = trained(
        unbalanced().matrix(), "knn", f"resample={method}", "resample_factor=5"
    ).model.state
    assert np.bincount(state["classes"]).tolist() == sizes
    np.testing.assert_allclose(state["votes"] * sizes, min(sizes))


def test_smote_says_when_a_class_is_too_small():
    matrix = unbalanced(6).matrix()
    trained(matrix, "logistic", "resample=smote")
    with pytest.raises(MsError, match=r"class 'b' has 3 training rows .* smote_neighbours=2"):
        trained(matrix, "logistic", "resample=smote", "smote_neighbours=3")
    with pytest.raises(MsError, match=r"1 training row in one fit; use --resample over"):
        trained(unbalanced(4).matrix(), "logistic", "resample=smote")


@pytest.mark.parametrize(
    "params",
    [["resample_factor=2"], ["resample=over", "resample_factor=0.5"], ["smote_neighbours=2"]],
)
def test_settings_that_would_do_nothing_are_refused(params):
    with pytest.raises(UsageError):
        check_resampling(model_named("knn").params(params))


def test_the_option_travels_in_the_bundle(sh):
    data = unbalanced().write(sh.folder / "s.csv")
    sh("ms-bin s.csv | ms-train --model knn --resample under --seed 3 -o m.h5")
    bundle = read_bundle(sh.folder / "m.h5")
    assert len(bundle.model.state["support"]) == 36
    np.testing.assert_equal(
        vars(retrain(bundle, data.matrix(), Workers()).model), vars(bundle.model)
    )
