"""Search spaces, the ways through them, and Sobol indices."""

import numpy as np
import pytest

from mstools.core.errors import MsError
from mstools.core.search import Search
from mstools.training.tuning import strategies, trials
from mstools.training.tuning.sobol import sobol_indices
from mstools.training.tuning.space import default_space, space_of
from tests.studies import selected, study
from tests.training.test_tuning import ready, tuned

MATRIX = selected(study(effect=1).matrix(), 5)


@pytest.mark.parametrize(
    ("typed", "points", "values"),
    [
        ("k=3, 1,auto,3", None, [3, 1, "auto"]),
        ("K=1:8", None, [1, 2, 3, 4, 5, 6, 7, 8]),
        ("K=1:9", 3, [1, 5, 9]),
        ("T=0:2", None, [0, 0.5, 1, 1.5, 2]),
        ("lambda=0.01:1:log", 3, [0.01, 0.1, 1]),
        ("top=10:1000:log", 3, [10, 100, 1000]),
    ],
)
def test_grid_values(typed, points, values):
    (axis,) = space_of([typed], MATRIX, "alhk").axes.values()
    assert axis.grid(points) == values
    assert (axis.at(0), axis.at(1)) == (values[0], values[-1])


@pytest.mark.parametrize(
    "typed",
    [
        *("K", "K=0,1", "K=5:2", "K=auto:3", "K=1:2:3", "T=0:1:log", "depth=1"),
        *("top=0", "pca.top=1", "width=1,2", "merge=1.5", "resample_factor=0.5:2"),
    ],
)
def test_a_bad_space_is_refused(typed):
    with pytest.raises(MsError):
        space_of([typed], MATRIX, "alhk")


def test_the_default_space_leaves_out_what_is_fixed():
    assert default_space("alhk", 9, {"K", "lambda"}) == ["T=0:12"]
    assert space_of(default_space("svm-rbf", 10_000), MATRIX, "svm-rbf").axes["gamma"].high == 1e-3


def test_viability_and_decoding_are_the_papers():
    assert strategies.chances(np.array([0.9, 0.92])) == pytest.approx([0.4651, 0.5349], abs=5e-5)
    genes = np.array([[bit == "1" for bit in "0000000101" + "1111111111"]])
    assert strategies.decoded(genes).tolist() == [[5 / 1023, 1]]


def test_msea_keeps_its_best_and_beats_as_many_random_draws():
    space, bests = space_of(["T=0:1", "lambda=0:1", "K=1:20"], MATRIX, "alhk"), {}
    for method, seed in ((m, s) for m in ("msea", "random") for s in range(20)):
        history = []

        def score(candidates, history=history):
            points = np.array([[*settings.values()] for settings in candidates])
            scores = 1 - (abs(points - [0.3, 0.8, 7]) / [1, 1, 20]).sum(axis=1)
            history.append(scores.max())
            return scores

        random = np.random.default_rng(seed)
        strategies.follow(
            strategies.STRATEGIES[method](space, Search([], trials=200), random), score
        )
        assert history == sorted(history)
        bests.setdefault(method, []).append(history[-1])
    assert np.mean(bests["msea"]) > np.mean(bests["random"]) + 0.03


@pytest.mark.parametrize("method", ["random", "msea"])
def test_no_candidate_is_fitted_twice(method, monkeypatch):
    fitted, outcomes = [], trials.outcomes

    def counting(candidates, *rest):
        fitted.extend(candidates)
        return outcomes(candidates, *rest)

    monkeypatch.setattr(trials, "outcomes", counting)
    assert len(tuned(MATRIX, "knn", "K=1:4", method=method).tuning.trials) == 4
    assert len(fitted) == 4 * 3


def test_sobol_indices_of_the_ishigami_function(monkeypatch):
    def ishigami(self, candidates):
        x, y, z = np.array([[*each.values()] for each in candidates]).T * 2 * np.pi - np.pi
        return np.sin(x) * (1 + 0.1 * z**4) + 7 * np.sin(y) ** 2

    monkeypatch.setattr(trials.Trials, "score", ishigami)
    space = [f"{key}=1e-9:1" for key in ("learning_rate", "subsample", "colsample_bytree")]
    table = sobol_indices(*ready(MATRIX, "xgboost", *space), 2048)
    assert table["first_order"] == pytest.approx([0.3139, 0.4424, 0], abs=0.02)
    assert table["total"] == pytest.approx([0.5576, 0.4424, 0.2437], abs=0.02)


def test_a_setting_that_changes_nothing_has_no_index():
    asked = ready(MATRIX, "alhk", "K=1:9", "class_weight=none,balanced")
    table = sobol_indices(*asked, 32)
    assert table["total"] == pytest.approx([1, 0], abs=0.3)
    np.testing.assert_array_equal(table["total_margin"], sobol_indices(*asked, 32)["total_margin"])
    assert sobol_indices(*ready(MATRIX, "alhk", "class_weight=none,balanced"), 8)["total"] == 0
    with pytest.raises(MsError, match="narrow the range"):
        sobol_indices(*ready(MATRIX, "alhk", "K=1:90"), 8)
