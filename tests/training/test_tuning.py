"""Tuning is nested, and sharing work gives what refitting gives."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.grid import Grid
from mstools.core.parallel import Workers
from mstools.core.plan import VALIDATION
from mstools.core.recipe import Step
from mstools.core.search import Search
from mstools.models import MODELS, model_named
from mstools.steps.chain import apply_steps, extended, fit_steps, shrunk
from mstools.store.bundle_file import read_bundle, write_bundle
from mstools.training.fits import fit
from mstools.training.retrain import retrain
from mstools.training.tuning.crossing import check_crossable, cross_matrix
from mstools.training.tuning.sharing import outcomes
from mstools.training.tuning.space import default_space
from mstools.training.tuning.trials import inner_folds, scores_of
from mstools.training.tuning.tuner import explain, set_up, tune
from tests.studies import overall, planned, probabilities_in, rows_of, selected, study, trained


def ready(matrix, model, *space, params=(), jobs=1, **options):
    search = Search(list(space), **({"inner_folds": 3} | options))
    return set_up(matrix, model, model_named(model).params(params), 0, Workers(jobs), search)


def tuned(matrix, *args, **options):
    return tune(matrix, *ready(matrix, *args, **options), Workers(options.get("jobs", 1)))


def plain(trials):
    return [vars(trial) for trial in trials]


def test_each_fold_chooses_and_answers_as_a_nested_grid_search_does():
    data = study(36, 2, 60, effect=1)
    matrix = planned(selected(data.matrix(), 5), folds=3)
    bundle = tuned(matrix, "svm-rbf", "C=0.1,10", "gamma=0.01,scale", "top=3,30", metric="accuracy")
    steps = {"a": SelectKBest(), "b": StandardScaler(), "c": SVC(class_weight="balanced")}
    grid = [
        {"c__C": [c], "c__gamma": [gamma], "a__k": [3, 30]}
        for c in (0.1, 10)
        for gamma in (0.01, "scale")
    ]
    x, y, plan = data.x.astype(float), (data.labels == "b") * 1, matrix.plan
    for fold, choice in zip([None, *plan.each_fold()], bundle.tuning.choices, strict=True):
        own, scored = plan.given(fold), plan.scored(fold)
        folds = PredefinedSplit(inner_folds(plan.units[own], y[own], 3, 0))
        search = GridSearchCV(Pipeline([*steps.items()]), grid, cv=folds).fit(x[own], y[own])
        means = search.cv_results_["mean_test_score"].round(12)
        assert [*choice.settings.values()] == [
            search.cv_results_["params"][means.argmax()][key] for key in grid[0]
        ]
        if fold:
            calls = bundle.validation.cv[0, scored].argmax(axis=1)
            np.testing.assert_array_equal(calls, search.predict(x[scored]))
        else:
            assert [t.scores["accuracy"] for t in bundle.tuning.trials] == pytest.approx(means)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "auto"])
def test_sharing_gives_what_refitting_gives(name):
    data = study(30, 2, 40, 3, effect=1, zeros=0.1)[5:]
    matrix = selected(selected(data.matrix(), 15, "abundance"), 5)
    params = ["n_estimators=2"] if "n_estimators" in model_named(name).settings else []
    space = [*default_space(name, 10), "top=4,9", "merge=1,2", "resample=none,under"]
    work, tuner = ready(matrix, name, *space, params=params)
    points = np.random.default_rng(0).random((24, len(space))).tolist()
    methods = [tuner.space.applied(work.method, tuner.space.at(point)) for point in points]
    training, scored = (work.frame.subset((np.arange(55) < 40) == side) for side in (True, False))
    shared = dict(outcomes(list(enumerate(methods)), training, scored, tuner.classes))
    for number, method in enumerate(methods):
        if isinstance(shared[number], MsError):
            with pytest.raises(MsError, match="more neighbours"):
                fit(method, training)
        else:
            expected = (
                fit(method, training).answers(scored, tuner.classes, method.compute).argmax(axis=1)
            )
            np.testing.assert_array_equal(shared[number], expected)
    assert sum(not isinstance(calls, MsError) for calls in shared.values()) > 8


def test_random_labels_score_chance_though_the_best_trial_does_not():
    nested, best = [], []
    for seed in range(12):
        data = study(24, 2, 100, seed=seed)
        bundle = tuned(planned(selected(data.matrix(), 5), folds=3), "knn", "K=1:9", "top=1:40:log")
        nested.append(np.mean(bundle.validation.cv[0].argmax(axis=1) == (data.labels == "b")))
        best.append(bundle.tuning.choices[0].scores["accuracy"])
    assert np.mean(nested) == pytest.approx(0.5, abs=0.06)
    assert np.mean(best) > 0.6


def test_scored_rows_shape_no_search():
    data = study(24, effect=1)
    plan = planned(data.matrix(), test=0.25, folds=3).plan
    hidden = plan.test | (plan.folds[0] == 0)
    other = replace(data, x=np.where(hidden[:, None], study(24, seed=1).x, data.x))
    first, second = (
        tuned(replace(selected(each.matrix(), 5), plan=plan), "alhk", "K=1:5", "top=2,9")
        for each in (data, other)
    )
    assert vars(first.tuning.choices[1]) == vars(second.tuning.choices[1])
    assert plain(first.tuning.trials) != plain(second.tuning.trials)


@pytest.mark.parametrize("plan", [None, {"test": 0.2}])
def test_groups_that_share_a_spectrum_stay_together(plan):
    data = study(40, 1)[np.arange(80) % 40]
    matrix = replace(data, groups=np.arange(80).astype(str)).matrix()
    matrix.obs["digest"] = np.arange(80) % 40 + 1
    matrix = planned(matrix, **plan) if plan else matrix
    assert tuned(matrix, "knn", "K=1").tuning.trials[0].scores["accuracy"] < 0.7


def test_validation_groups_take_the_place_of_inner_folds():
    data = study(30, effect=1)
    matrix = planned(data.matrix(), test=0.2, validation=0.3)
    bundle, held = tuned(matrix, "knn", "K=1,9", jobs=2), matrix.plan.given(None, VALIDATION)
    work, _ = ready(matrix, "knn", "K=1")
    for trial in bundle.tuning.trials:
        method = replace(work.method, params=work.method.params | trial.settings)
        answers = fit(method, work.frames(*work.roles(None))[0]).answers(
            work.frame.subset(held), ["a", "b"], method.compute
        )
        right = answers.argmax(axis=1) == (data.labels[held] == "b")
        assert trial.scores["accuracy"] == pytest.approx(right.mean())
    assert bundle.validation.trained_on[held].all()


def test_shrunk_features_flatter_no_outer_score(caplog):
    matrix = study().matrix()
    with pytest.raises(MsError, match="--shrink"):
        tuned(planned(shrunk(selected(matrix, 5)), folds=3), "knn", "K=1,3")
    frozen = shrunk(selected(planned(matrix, test=0.3), 5))
    for key, message in (("top", "--shrink has fixed ttest.top"), ("merge", "not neighbouring")):
        with pytest.raises(MsError, match=message):
            tuned(frozen, "knn", f"{key}=1,3")
    explain(frozen, ready(frozen, "knn", "K=1")[0], tuned(frozen, "knn", "K=1,3").tuning)
    assert "the trials' scores are too high" in caplog.text


@pytest.mark.parametrize("method", ["grid", "random", "msea"])
def test_jobs_storage_and_retraining_change_nothing(method, tmp_path):
    data = study(zeros=0.6, effect=2)
    asked = "alhk", "K=1:6", "T=0:5", "top=2:9", "merge=1,3"
    options = {"method": method, "points": 2, "trials": 9, "population": 4, "generations": 2}
    write_bundle(tmp_path / "m.h5", tuned(selected(data.matrix(), 5), *asked, **options))
    one = read_bundle(tmp_path / "m.h5")
    other = retrain(one, selected(data.matrix(sparse=True), 5), Workers(4))
    assert plain(one.tuning.trials) == plain(other.tuning.trials)
    np.testing.assert_equal(vars(one.model), vars(other.model))


def test_candidates_that_cannot_be_fitted_are_passed_over():
    matrix = study(12).matrix()
    tuning = tuned(matrix, "knn", "K=13,12").tuning
    assert "more neighbours" in tuning.trials[0].problem
    assert tuning.choices[0].settings == {"K": 12}
    with pytest.raises(MsError, match=r"no candidate .* give K=12 or less"):
        tuned(matrix, "knn", "K=13,14")
    with pytest.raises(MsError, match="two groups each"):
        tuned(study(3).matrix(), "knn", "K=1,2")


def test_scores_of_a_known_confusion():
    labels, calls = np.array([0, 0, 0, 0, 1, 1]), np.array([0, 0, 0, 1, 1, 0])
    found = scores_of(labels, calls, ["a", "b"], "b")
    assert [*found.values()] == pytest.approx([4 / 6, 0.625, 0.5, 0.75])
    assert scores_of(labels[:4], calls[:4], ["a", "b"], "b")["sensitivity"] is None


@pytest.mark.parametrize("sparse", [False, True])
def test_merged_bins_are_those_of_the_wider_grid(sparse):
    x = study(features=9, zeros=0.7).x
    x[7:14] = 0
    frame = Frame(rows_of(x, sparse), {}, Grid("width", 0.1, 1001, 9).centres())
    merged = apply_steps(fit_steps([Step("merge", {"bins": 4, "first": 1001})], frame), frame)
    expected = np.pad(x, ((0, 0), (1, 2))).reshape(60, 3, 4).sum(axis=2)
    np.testing.assert_allclose(merged.rows.array(), expected, rtol=1e-6)
    np.testing.assert_allclose(merged.positions, [100.25, 100.6, 100.9])


def test_components_of_a_step_can_be_searched():
    matrix = extended(study(effect=3).matrix(), [Step("pca", {"components": 0.9})])
    bundle = tuned(matrix, "knn", "pca.components=1:3")
    assert [trial.settings["pca.components"] for trial in bundle.tuning.trials] == [1, 2, 3]
    assert len(bundle.model.columns) == bundle.tuning.choices[0].settings["pca.components"]


def test_no_cell_of_the_matrix_is_tuned_on_the_rows_that_it_scores():
    data = study(32, 2, effect=0.8)
    matrix = planned(data.matrix(), folds=4)
    table = cross_matrix(*ready(matrix, "knn", "K=1:9"), Workers())
    (folds,), y = matrix.plan.folds, data.labels == "b"
    for row, column in np.ndindex(4, 4):
        rest = data[(folds != row) & (folds != column)].matrix()
        k = tuned(rest, "knn", "K=1:9").model.params["K"]
        right = trained(matrix, "knn", f"K={k}").validation.cv[0].argmax(axis=1) == y
        cells, scored = table[f"on_{column + 1}"].reshape(4, 4)[:, row], folds == column
        expected = [right[scored & rows].mean() for rows in (True, y, ~y)]
        assert cells[[0, 2, 3]] == pytest.approx(expected)
    cells = np.array([table[f"on_{n}"] for n in "1234"])
    np.testing.assert_allclose([table["min"], table["mean"]], [cells.min(0), cells.mean(0)])
    with pytest.raises(MsError, match="three or more folds"):
        check_crossable(ready(planned(matrix, folds=2), "knn", "K=1")[0])


def test_the_command_writes_an_ordinary_bundle_and_its_tables(sh):
    data = study(24, effect=3).write(sh.folder / "s.csv")
    trials = sh.table(
        "ms-bin --width 1 s.csv | ms-select --top 5 | ms-split --folds 3 --test 0.2 | "
        "ms-tune --model pls-da --search width=2,3 --search top=2,4 --positive a -o m.h5 "
        "--write-trials - --write-choices c.tsv --write-matrix x.tsv"
    )
    assert [(row["width"], row["ttest.top"]) for row in trials][:2] == [("2", "2"), ("2", "4")]
    assert [row["chosen"] for row in trials].count("yes") == 1
    assert [row["fit"] for row in sh.table("cat c.tsv")] == ["final", "1", "2", "3"]
    assert len(sh.table("cat x.tsv")) == 12
    assert float(overall(sh.table("ms-eval m.h5"), "accuracy", held_out="cv")["value"]) > 0.85
    bundle = read_bundle(sh.folder / "m.h5")
    assert bundle.recipe.steps[0].name == "merge"
    data[bundle.validation.plan.test].write(sh.folder / "new.csv")
    found = probabilities_in(sh.table("ms-predict m.h5 new.csv"))
    np.testing.assert_allclose(found, bundle.validation.test, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--trials 5", "--method random"),
        ("--param C=1 --search c=1,2", "both fixed and searched"),
        ("--write-trials -", "an output of their own"),
        ("--write-sobol s.tsv --sobol-samples 100", "power of 2"),
    ],
)
def test_wrong_usage(sh, options, message):
    assert message in sh.fails(f"ms-tune {options}", 2)
