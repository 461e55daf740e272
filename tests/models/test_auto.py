from dataclasses import replace

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import rbf_kernel

from mstools.core.recipe import Step
from mstools.core.rows import Rows
from mstools.models.answers import probabilities
from mstools.models.auto import ridges
from mstools.models.auto.ridges import Examples, Member, embedded, fit_family, scores_of
from mstools.splitting.samples import fair_sample
from mstools.steps.chain import extended
from mstools.store.bundle_file import read_bundle
from mstools.training import blending
from tests.studies import Study, planned, study, trained
from tests.unattended.instrument import signal


def examples_of(data):
    y, groups = (np.unique(cells, return_inverse=True)[1] for cells in (data.labels, data.groups))
    return Examples(data.x, np.arange(len(y)), y, groups, y.max() + 1)


def score_on(new, bundle):
    calls = probabilities(bundle.model, Rows.of(new.x)).argmax(axis=1)
    return balanced_accuracy_score(new.labels, np.array(bundle.model.classes)[calls])


def curves(count, start=0):
    """Profiles whose axis, gain and baseline vary more than their classes do."""
    random, seeds = np.random.default_rng(start), range(start, start + count)
    x = np.array([signal(seed, ppm=random.normal(0, 1500)) for seed in seeds])
    x = (x + random.uniform(0, 300, (count, 1))) * random.lognormal(0, 1, (count, 1))
    labels = np.array(["ab"[seed % 2] for seed in seeds])
    return Study(x.astype(np.float32), labels, np.array([*map(str, seeds)]))


@pytest.mark.parametrize("features", [10, 200])
@pytest.mark.parametrize("metric", ["standard", "few markers"])
def test_members_are_scikit_learn_s_ridge_regressions(features, metric):
    known, new = (examples_of(study(31, 2, features, 3, effect=1, seed=seed)) for seed in (0, 1))
    members = [Member("given", metric, kernel, 0.3) for kernel in ("linear", "rbf")]
    fitted = fit_family(members, known)
    linear, gaussian = scores_of(members, fitted, new)
    z, z_new = (embedded(fitted[0], own.view).astype(float) for own in (known, new))
    assert (z**2).sum(axis=1).mean() == pytest.approx(1, abs=1e-4)
    weights, targets = len(z) / 3 / np.bincount(known.y)[known.y], np.eye(3)[known.y] - 1 / 3
    np.testing.assert_allclose(
        linear, Ridge(0.3).fit(z, targets, weights).predict(z_new), atol=1e-3
    )
    # A large constant in the kernel stands for an intercept that is not penalised.
    near, near_new = (rbf_kernel(own, z, gamma=0.5) / (1 - np.exp(-1)) + 1e6 for own in (z, z_new))
    expected = KernelRidge(0.3, kernel="precomputed").fit(near, targets, weights).predict(near_new)
    np.testing.assert_allclose(gaussian, expected, atol=1e-3)


def test_a_kernel_on_some_of_the_rows_comes_close_to_the_whole_one(monkeypatch):
    known, new = (examples_of(study(100, 3, 10, effect=1.5, seed=seed)) for seed in (0, 1))
    members = [Member("given", "standard", "rbf", 3.0)]
    whole = scores_of(members, fit_family(members, known), new)
    monkeypatch.setattr(ridges, "BASIS_ROWS", 100)
    state, _ = fitted = fit_family(members, known)
    assert len(state["basis"]) == 100
    np.testing.assert_allclose(scores_of(members, fitted, new), whole, atol=0.05)


def test_profiles_are_aligned_and_cleaned_without_being_asked():
    matrix, new = curves(30).matrix(), curves(200, 1000)
    bundle = trained(matrix, "auto")
    assert "reference" in bundle.model.state
    assert score_on(new, bundle) > max(score_on(new, trained(matrix, "logistic")), 0.95)


def test_a_row_s_answer_does_not_depend_on_the_others():
    model, x = trained(curves(30).matrix(), "auto").model, curves(9, 1000).x
    alone = np.concatenate([probabilities(model, Rows.of(row[None])) for row in x])
    np.testing.assert_allclose(alone, probabilities(model, Rows.of(x)), rtol=1e-10)


def test_the_threshold_suits_unequal_classes():
    data, new = study(400, 1, 100, effect=1.2), study(600, 1, 100, effect=1.2, seed=1)
    matrix = data[(data.labels == "a") | (np.arange(400) < 50)].matrix()
    shares = [
        (probabilities(trained(matrix, "auto", own).model, Rows.of(new.x))[:, 1] > 0.5).mean()
        for own in ("class_weight=balanced", "class_weight=none")
    ]
    assert shares[0] == pytest.approx(0.5, abs=0.12)
    assert shares[1] < 0.4


def test_a_study_too_large_to_judge_whole_is_still_learned_from(monkeypatch):
    for name, rows in (("_FIRST_ROWS", 60), ("_SECOND_ROWS", 150)):
        monkeypatch.setattr(blending, name, rows)
    monkeypatch.setattr(ridges, "BASIS_ROWS", 20)
    bundle = trained(study(200, 3, 30, effect=1.5).matrix(), "auto")
    assert score_on(study(200, 1, 30, effect=1.5, seed=1), bundle) > 0.9
    assert bundle.calibration.groups == 150


def test_inner_folds_keep_patients_whole():
    """Were replicates split, members would seem to know random labels, and the blend be sure."""
    bundle = trained(study(40, 6, 200).matrix(), "auto")
    assert probabilities(bundle.model, Rows.of(study(200, 1, 200, seed=1).x)).max(1).mean() < 0.7


def test_typed_steps_come_first_and_standardised_columns_are_no_profile():
    matrix = extended(curves(24).matrix(), [Step("tic"), Step("standardize")])
    bundle = trained(planned(matrix, folds=2), "auto")
    assert [step.name for step in bundle.recipe.steps] == ["tic", "standardize"]
    assert "pool" not in bundle.model.state


def test_it_is_the_default_and_says_what_it_chose(sh):
    study(effect=2).write(sh.folder / "s.csv")
    sh("ms-bin s.csv -o s.h5 && ms-train s.h5 -o m.h5")
    facts = sh.table("ms-info m.h5")
    assert {"key": "model", "value": "auto"} in facts
    assert any("ridge regression" in row["value"] for row in facts if row["key"] == "members")
    imports = sh("PYTHONPROFILEIMPORTTIME=1 ms-predict m.h5 s.csv").stderr
    assert not any(name in imports for name in ("scipy", "sklearn", "torch"))
    sh("ms-train s.h5 --param C=0.1 -o m.h5")
    assert read_bundle(sh.folder / "m.h5").model.name == "logistic"
    assert "does not --resample" in sh.fails("ms-train s.h5 --model auto --resample over", 2)


@pytest.mark.parametrize("groups", [["p"] * 6, list("pqpqpq"), list("pqrqrq")])
def test_tiny_studies_get_cautious_answers(groups):
    data = replace(study(6, 1, effect=3), groups=np.array(groups))
    found = probabilities(trained(data.matrix(), "auto").model, Rows.of(data.x))
    assert "".join(np.array(["a", "b"])[found.argmax(axis=1)]) == "ababab"
    assert found.max() < 0.8


def test_a_fair_sample_takes_classes_and_groups_in_turn():
    classes, groups = np.repeat([0, 0, 0, 1], [100, 5, 5, 50]), np.repeat(range(4), [100, 5, 5, 50])
    assert np.bincount(groups[fair_sample(classes, groups, 18)]).tolist() == [3, 3, 3, 9]
