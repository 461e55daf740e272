"""What every model promises."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mstools.core.blocks import Dense
from mstools.core.compute import Compute
from mstools.core.errors import MsError
from mstools.core.rows import Rows
from mstools.models import MODELS
from mstools.models.answers import check_probe, probabilities
from mstools.store.bundle_file import read_bundle, write_bundle
from tests.models.libraries import WITH_LIBRARY, library_probabilities, params_of, tolerance_of
from tests.studies import planned, rows_of, study, trained

every_model = pytest.mark.parametrize("name", MODELS)


def unbalanced(classes, features=15):
    data = study(48, 2, features, classes, effect=1)
    return data[(data.labels != "a") | (np.arange(96) < 40)]


def answers(bundle, x, sparse=False):
    return probabilities(bundle.model, rows_of(x, sparse))


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize(("classes", "features"), [(2, 15), (4, 15), (2, 150), (4, 150)])
@pytest.mark.parametrize("name", WITH_LIBRARY)
def test_the_saved_model_gives_what_its_library_gives(name, classes, features, weighted, tmp_path):
    data = unbalanced(classes, features)
    # Training rows lie exactly on XGBoost's thresholds.
    new = np.vstack([data.x, study(30, 1, features, classes, effect=1, seed=1).x])
    weight = f"class_weight={'balanced' if weighted else 'none'}"
    write_bundle(tmp_path / "m.h5", trained(data.matrix(), name, weight, *params_of(name), seed=7))
    bundle = read_bundle(tmp_path / "m.h5")
    check_probe(bundle, Compute())
    expected = library_probabilities(name, data.x, data.labels, new, weighted, seed=7)
    np.testing.assert_allclose(answers(bundle, new), expected, rtol=0, atol=tolerance_of(name))


@every_model
def test_results_do_not_depend_on_the_number_of_jobs(name):
    matrix = planned(unbalanced(3).matrix(), test=0.2, folds=2)
    # Six jobs leave two threads to each of the three fits.
    one, many = (trained(matrix, name, *params_of(name), jobs=jobs) for jobs in (1, 6))
    np.testing.assert_equal(vars(one.model), vars(many.model))
    np.testing.assert_array_equal(one.validation.cv, many.validation.cv)
    np.testing.assert_array_equal(one.validation.test, many.validation.test)


@every_model
def test_many_rows_get_the_same_answers_on_any_number_of_threads(name, monkeypatch):
    data = unbalanced(3)
    bundle = trained(data.matrix(), name, *params_of(name))
    wanted = answers(bundle, data.x)
    monkeypatch.setattr("mstools.models.answers.BLOCK_VALUES", 1)
    for limit in ("_PATHS_AT_ONCE", "_LEAVES_AT_ONCE"):
        monkeypatch.setattr(f"mstools.models.trees.{limit}", 50)
    rows = Rows(*data.x.shape, lambda: map(Dense, np.array_split(data.x, 9)))
    found = probabilities(bundle.model, rows, jobs=3)
    np.testing.assert_array_equal(found, probabilities(bundle.model, rows))
    np.testing.assert_allclose(found, wanted, atol=1e-9)


@pytest.mark.parametrize("penalty", [1e-4, 1, 1e4])
@pytest.mark.parametrize("classes", [2, 3])
def test_wide_logistic_rows_may_repeat_under_another_label(classes, penalty):
    data = study(12, 2, 400, classes, effect=1)
    data.x[2], new = data.x[0], study(9, 1, 400, classes, effect=1, seed=1).x
    library = LogisticRegression(C=penalty, class_weight="balanced", max_iter=5000)
    library = make_pipeline(StandardScaler(), library).fit(data.x.astype(float), data.labels)
    found = answers(trained(data.matrix(), "logistic", f"C={penalty}"), new)
    np.testing.assert_allclose(found, library.predict_proba(new.astype(float)), atol=1e-5)


@every_model
def test_sparse_rows_and_empty_bins_change_nothing(name):
    data = study(zeros=0.6)
    padded = replace(data, x=np.pad(data.x, ((0, 0), (4, 9))))
    dense = trained(data.matrix(), name, *params_of(name))
    sparse = trained(padded.matrix(sparse=True), name, *params_of(name))
    np.testing.assert_array_equal(answers(dense, data.x), answers(sparse, padded.x, sparse=True))


@every_model
def test_intensities_as_small_as_after_tic_are_learned_from(name):
    data, new = study(40, effect=3), study(40, 1, effect=3, seed=1)
    bundle = trained(replace(data, x=data.x / 2**30).matrix(), name, *params_of(name))
    calls = np.array(bundle.model.classes)[answers(bundle, new.x / 2**30).argmax(axis=1)]
    assert np.mean(calls == new.labels) > 0.85


@every_model
def test_absurd_spectra_still_get_probabilities(name):
    bundle = trained(unbalanced(3).matrix(), name, *params_of(name))
    found = answers(bundle, np.float32([[0], [1e30], [-1e30]]).repeat(15, axis=1))
    assert (found >= 0).all()
    np.testing.assert_allclose(found.sum(axis=1), 1)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "x", [[[1], [2]], [[1], [1], [2], [2]], [[1], [2], [2], [1]], [[1, 5], [2, 5], [3, 5], [4, 5]]]
)
@every_model
def test_degenerate_studies_give_probabilities_or_a_plain_refusal(name, x):
    data = replace(study(2, len(x) // 2), x=np.float32(x))
    try:
        found = answers(trained(data.matrix(), name, *params_of(name)), data.x)
    except MsError as error:
        assert "LDA needs" in str(error)
    else:
        np.testing.assert_allclose(found.sum(axis=1), 1)


@pytest.mark.parametrize("change", [lambda a: a[::-1], lambda a: a[:3], lambda a: a * np.nan])
@every_model
def test_a_changed_model_fails_its_self_check(name, change):
    bundle = trained(unbalanced(2).matrix(), name, *params_of(name))
    state = bundle.model.state
    key = next(key for key in ("support", "weights", "value", "0.scale") if key in state)
    changed = change(state[key])
    with pytest.raises(MsError, match="self-check"):
        check_probe(
            replace(bundle, model=replace(bundle.model, state=state | {key: changed})), Compute()
        )
