"""A pipe cannot leak, in whatever order it is typed."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

from mstools.core.errors import MsError
from mstools.core.recipe import Step
from mstools.models import MODELS
from mstools.models.calibration import calibrated
from mstools.steps.chain import extended, shrunk
from mstools.store.bundle_file import read_bundle
from tests.models.libraries import WITH_LIBRARY, library_probabilities, params_of, tolerance_of
from tests.studies import overall, planned, probabilities_in, selected, study, trained

SELECT, SPLIT = "ms-select --method ttest --top 50", "ms-split --folds 5 --repeats 2"


def logistic():
    return StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=5000)


def test_random_labels_score_chance_in_either_order(sh):
    data = study(60, features=2000).write(sh.folder / "s.csv")
    chosen = SelectKBest(k=50).fit_transform(data.x, data.labels)
    leaky = cross_val_score(
        make_pipeline(*logistic()),
        chosen,
        data.labels,
        groups=data.groups,
        cv=StratifiedGroupKFold(),
    )
    assert leaky.mean() > 0.9

    sh("ms-bin s.csv | ms-norm --tic -o m.h5")
    before = sh.table(f"{SELECT} m.h5 | {SPLIT} | ms-train | ms-eval")
    assert sh.table(f"{SPLIT} m.h5 | {SELECT} | ms-train | ms-eval") == before
    for level in ("spectrum", "group"):
        row = overall(before, "balanced_accuracy", level)
        assert float(row["low"]) < 0.5 < float(row["high"]) < 0.75


def test_over_many_studies_random_labels_average_one_half():
    scores = []
    for seed in range(25):
        data = study(30, features=500, seed=seed)
        bundle = trained(planned(selected(data.matrix(), 20), folds=3))
        scores.append(np.mean(bundle.validation.cv[0].argmax(axis=1) == (data.labels == "b")))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.06)


def test_a_planted_signal_is_found(sh):
    study(60, features=2000, effect=2).write(sh.folder / "s.csv")
    scores = sh.table(f"ms-bin s.csv | ms-norm --tic | {SELECT} | {SPLIT} | ms-train | ms-eval")
    assert float(overall(scores, "balanced_accuracy")["value"]) > 0.85


@pytest.mark.parametrize(
    ("classes", "zeros", "plan"),
    [(2, 0, "--test 0.2 --folds 3 --repeats 2"), (3, 0.6, "--leave-out site")],
)
def test_held_out_predictions_equal_a_pipeline_refitted_on_the_folds(sh, classes, zeros, plan):
    # Some patients were measured at two sites.
    sites = {"site": (np.arange(90) // 23).astype(str)}
    data = replace(study(30, 3, 200, classes, 1, zeros), columns=sites).write(sh.folder / "s.csv")
    table = sh.table(
        "ms-bin s.csv | ms-norm --tic | ms-select --top 40 | ms-norm --sqrt --max | "
        f"ms-split {plan} | ms-select --top 10 | ms-train --model logistic | "
        "tee m.h5 | ms-eval --predictions"
    )
    steps = Normalizer("l1"), SelectKBest(k=40), FunctionTransformer(np.sqrt), Normalizer("max")
    pipeline = make_pipeline(*steps, SelectKBest(k=10), *logistic())
    fits = {}
    for row in table:
        # A fold's model also answers for the test set.
        fits.setdefault((row["repeat"], row["fold"]), []).append(row)
    assert len(fits) == (7 if "--test" in plan else 4)
    test = [row for row in table if row["set"] == "test"]
    for rows in fits.values():
        training = data[~np.isin(data.groups, [row["group"] for row in rows + test])]
        pipeline.fit(training.x.astype(float), training.labels)
        expected = pipeline.predict_proba(data.x[[int(row["spectrum"]) for row in rows]])
        if rows[0]["set"] == "test":
            expected = calibrated(expected, read_bundle(sh.folder / "m.h5").calibration)
        np.testing.assert_allclose(probabilities_in(rows), expected, atol=1e-5)


@pytest.mark.parametrize("name", WITH_LIBRARY)
def test_every_model_is_refitted_with_its_selection_in_each_fold(name):
    data = study(24, features=100, effect=1)
    matrix = planned(selected(data.matrix(), 10), folds=3)
    (found,) = trained(matrix, name, *params_of(name)).validation.cv
    for fold in range(3):
        scored = matrix.plan.folds[0] == fold
        x, labels = data.x[~scored], data.labels[~scored]
        kept = SelectKBest(k=10).fit(x.astype(float), labels).get_support()
        expected = library_probabilities(name, x[:, kept], labels, data.x[scored][:, kept])
        np.testing.assert_allclose(found[scored], expected, atol=tolerance_of(name))


@pytest.mark.parametrize("name", MODELS)
def test_test_rows_and_their_labels_shape_nothing(name):
    data = study(features=60)
    data.x[:, -1] = 0
    plan = planned(data.matrix(), test=0.3, folds=2).plan
    other = replace(
        data,
        x=np.where(plan.test[:, None], 1000 * study(features=60, seed=1).x, data.x),
        labels=np.where(plan.test, np.roll(data.labels, 3), data.labels),
    )
    steps = [Step("abundance", {"top": 40}), Step("standardize"), Step("ttest", {"top": 10})]
    first, second = (
        trained(replace(extended(each.matrix(), steps), plan=plan), name, *params_of(name))
        for each in (data, other)
    )
    np.testing.assert_equal(vars(first.model), vars(second.model))
    np.testing.assert_equal(*([s.state for s in b.recipe.steps] for b in (first, second)))
    np.testing.assert_equal(first.probe, second.probe)
    np.testing.assert_array_equal(first.validation.cv, second.validation.cv)


def test_splitting_refits_the_values_on_show_without_the_test_rows(sh):
    study(features=200).write(sh.folder / "s.csv")
    learn = "ms-norm --standardize | ms-select --top 10"
    late = sh.matrix(f"ms-bin s.csv | {learn} | ms-split --test 0.3")
    early = sh.matrix(f"ms-bin s.csv | ms-split --test 0.3 | {learn}")
    np.testing.assert_array_equal(late.x, early.x)


def test_after_shrinking_the_rows_that_chose_the_features_cannot_be_scored(sh):
    study().write(sh.folder / "s.csv")
    sh("ms-bin s.csv | ms-select --top 5 --shrink | ms-norm --sqrt | ms-split -o m.h5")
    assert "run ms-split --test before ms-select --shrink" in sh.fails("ms-train m.h5 -o model.h5")
    assert not (sh.folder / "model.h5").exists()


def test_shrinking_after_setting_a_test_set_aside_changes_no_answer(sh):
    data = study(features=200, effect=1).write(sh.folder / "s.csv")
    sh("ms-bin s.csv | ms-split --test 0.3 | ms-select --top 5 --shrink -o small.h5")
    sh("ms-train small.h5 --model logistic -o model.h5")
    whole = trained(planned(selected(data.matrix(), 5), test=0.3))
    bundle = read_bundle(sh.folder / "model.h5")
    assert bundle.calibration is None  # every training row helped to choose the features
    found = calibrated(bundle.validation.test, whole.calibration)
    np.testing.assert_allclose(found, whole.validation.test)


@pytest.mark.parametrize(
    "detour",
    [
        lambda m: planned(shrunk(selected(m, 5)), test=0.3),
        lambda m: planned(selected(shrunk(selected(m, 9, "abundance")), 5), folds=3),
        lambda m: shrunk(selected(planned(m, test=0.3, folds=3), 5)),
        lambda m: planned(shrunk(selected(planned(m, test=0.3), 5)), seed=1, test=0.3),
        lambda m: shrunk(selected(planned(shrunk(selected(m, 9)), test=0.3), 5)),
    ],
    ids=["split after", "selected again", "folds too", "another test set", "shrunk twice"],
)
def test_no_detour_makes_shrunk_rows_fit_to_score(detour):
    with pytest.raises(MsError, match="--shrink"):
        trained(detour(study().matrix()))
