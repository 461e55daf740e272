"""Each method against an independent implementation or an exact property."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from mstools.core.parallel import Workers
from mstools.core.recipe import Step
from mstools.core.rows import Rows
from mstools.explain import lime
from mstools.explain.interface import Effort
from mstools.explain.markers import markers_in, markers_of
from mstools.explain.methods import METHODS, explainer_of
from mstools.explain.study import subject_of
from mstools.models import MODELS
from mstools.models.answers import probabilities
from mstools.steps.chain import apply_steps, extended
from tests.explain.studies import PLANTED, case_of, curves, found, planted
from tests.studies import study, trained


def explained(model, x, method=None, **effort):
    return explainer_of(subject_of(model, x, Effort(method, **effort)), None)(x)


def test_the_command_offers_every_method():
    from mstools.cli.explain import command

    (option,) = (option for option in command.params if option.name == "method")
    assert {*option.type.choices} == {*METHODS, "permutation"}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("method", ["treeshap", "paths"])
def test_tree_contributions_are_those_of_xgboost(classes, method):
    import xgboost

    data = study(120, 1, 8, classes, effect=0.7)
    params = "n_estimators=12", "class_weight=none"
    model = trained(data.matrix(), "xgboost", *params).model
    objective = {"objective": "multi:softprob", "num_class": 3}
    settings = {"nthread": 1} | (objective if classes > 2 else {"objective": "binary:logistic"})
    codes = np.unique(data.labels, return_inverse=True)[1]
    booster = xgboost.train(settings, xgboost.QuantileDMatrix(data.x, codes), 12)
    theirs = booster.predict(
        xgboost.DMatrix(data.x), pred_contribs=True, approx_contribs=method == "paths"
    )
    theirs = theirs.reshape(120, -1, 9)[..., :-1].swapaxes(0, 1)
    assert abs(theirs).max() > 0.5
    np.testing.assert_allclose(explained(model, data.x, method), theirs, atol=1e-5)


def test_a_forest_has_the_shapley_values_of_the_definition():
    data = study(40, 1, 4, 3, effect=0.5)
    model = trained(data.matrix(), "forest", "n_estimators=3").model
    state, row = model.state, data.x[0]

    def expected(node, known):
        if (children := state["children"][node])[0] < 0:
            return state["value"][node] / 3
        if (feature := state["feature"][node]) in known:
            return expected(children[int(row[feature] > state["threshold"][node])], known)
        cover = state["cover"]
        return sum(expected(child, known) * cover[child] / cover[node] for child in children)

    wanted = np.zeros((3, 4))
    for feature, size in np.ndindex(4, 4):
        for known in combinations({0, 1, 2, 3} - {feature}, size):
            for root in state["roots"]:
                gain = expected(root, {*known, feature}) - expected(root, known)
                wanted[:, feature] += gain / (4 * math.comb(3, size))
    np.testing.assert_allclose(explained(model, data.x)[:, 0], wanted, atol=1e-6)


@pytest.mark.parametrize("name", ["forest", "xgboost"])
def test_trees_without_covers_still_add_up(name):
    data = study(40, 1, 6, effect=1)
    model = trained(data.matrix(), name, "n_estimators=5").model
    old = replace(model, state={key: own for key, own in model.state.items() if key != "cover"})
    p = probabilities(old, Rows.of(data.x))
    scores = p[:, 1] if name == "forest" else np.log(p[:, 1] / p[:, 0])
    assert np.ptp(explained(old, data.x)[0].sum(axis=1) - scores) < 1e-5 < np.ptp(scores)


PIPES = {
    "none": [],
    "selection": [Step("ttest", {"top": 40}), Step("standardize")],
    "pca": [Step("standardize"), Step("pca", {"components": 8}), Step("standardize")],
    "chosen components": [Step("pca", {"components": 8}), Step("ttest", {"top": 3})],
    "fusion": [Step("fusion", {"components": 4, "top": 5, "neighbours": 5})],
    "merge": [Step("merge", {"bins": 4, "first": 0}), Step("ttest", {"top": 20})],
    "late merge": [Step("standardize"), Step("merge", {"bins": 4, "first": 0})],
    "peaks": [
        Step("align", {"tolerance": 2, "ppm": False}),
        Step("peaks", {"snr": 3, "share": 0.5}),
    ],
}


@pytest.mark.parametrize("name", ["logistic", "xgboost"])
@pytest.mark.parametrize("pipe", PIPES)
def test_contributions_come_back_whole_and_to_the_right_peak(pipe, name):
    data = curves()
    bundle = trained(
        extended(data.matrix(), PIPES[pipe]), name, *["n_estimators=10"] * (name == "xgboost")
    )
    case = case_of(bundle, data)
    _, _, shares = case.studied()
    features = apply_steps(bundle.recipe.steps, data.matrix().restart_frame()).rows
    p = probabilities(bundle.model, features)
    assert np.ptp(shares.contributions[0].sum(axis=1) - np.log(p[:, 1] / p[:, 0])) < 1e-3
    for table in (markers_of(bundle, 1), markers_in(case, 1)):
        assert table["low"] <= 200 <= table["high"] < table["low"] + 42
        assert abs(table["position"] - 200) <= 6
        assert table["direction"].tolist() + table["class"].tolist() == ["up", "b"]


def test_a_linear_model_behind_pca_is_explained_exactly():
    data = study(40, 1, 12, effect=1)
    bundle = trained(extended(data.matrix(), [Step("pca", {"components": 4})]))
    weights = bundle.recipe.steps[0].state["axes"] @ bundle.model.state["weights"][:, 0]
    shares = case_of(bundle, data).studied()[2]
    wanted = weights * (data.x - data.x.mean(axis=0))
    np.testing.assert_allclose(shares.contributions[0], wanted, atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_names_each_class_s_own_features(name):
    data = study(90, 1, 30, 3, effect=3)
    bundle = trained(data.matrix(), name, *["n_estimators=20"] * (name in ("forest", "xgboost")))
    for table in (markers_of(bundle, 3), markers_in(case_of(bundle, data, draws=1000), 3)):
        assert table["class"].tolist() == ["abc"[int(at - 100) // 3] for at in table["position"]]
        assert table["direction"].tolist() == ["up"] * 3


def test_a_pattern_is_the_regression_on_a_peak_s_area():
    data = curves()
    bundle = trained(data.matrix(), "svm-rbf")
    table, answers = markers_of(bundle, 3), probabilities(bundle.model, Rows.of(data.x))[:, 1]
    for low, high, importance in zip(table["low"], table["high"], table["importance"], strict=True):
        area = data.x[:, int(low) - 100 : int(high) - 99].sum(axis=1)
        slope = np.polyfit(area, answers, 1)[0]
        assert importance == pytest.approx(abs(slope * (area - area.mean())).mean(), rel=1e-3)


def test_lime_solves_what_the_package_solves():
    from lime.lime_base import LimeBase

    random = np.random.default_rng(0)
    for draws, width in ((400, 60), (100, 300)):
        z = random.standard_normal((draws + 1, width), np.float32)
        answers = np.tanh(z @ random.normal(0, 0.1, (width, 2)))
        base = LimeBase(lambda far, width=width: np.sqrt(np.exp(-(far**2) / (0.5625 * width))))
        ours = lime.local_slopes(z[1:], answers[1:], z[:1], answers[:1])
        for output in range(2):
            far = np.linalg.norm(z - z[0], axis=1)
            pairs = base.explain_instance_with_data(z, answers, far, output, width, "none")[1]
            theirs = np.array([slope for _, slope in sorted(pairs)])
            np.testing.assert_allclose(ours[output, 0], theirs, atol=0.005 * abs(theirs).max())


def test_lime_ranks_as_the_package_does():
    from lime.lime_tabular import LimeTabularExplainer
    from scipy.stats import spearmanr

    data = planted(features=200)
    model = trained(data.matrix(), "svm-rbf").model
    package = LimeTabularExplainer(data.x, discretize_continuous=False, random_state=0)
    subject = subject_of(model, data.x, Effort("lime"))
    row, ours = data.x[1], explainer_of(subject, None)(data.x[:2])[0, 1]
    pairs = package.explain_instance(
        row, lambda x: probabilities(model, Rows.of(x)), num_features=200
    ).local_exp[1]
    theirs = np.array([slope for _, slope in sorted(pairs)]) * (row - subject.mean) / subject.spread
    assert spearmanr(theirs, ours)[0] > 0.99
    assert len({*np.argsort(-abs(theirs))[:10]} & {*np.argsort(-abs(ours))[:10]}) >= 9


def test_any_model_is_explained_from_its_answers_alone():
    data = planted(features=200)
    bundle = trained(data.matrix(), "svm-rbf")
    assert found(markers_of(bundle, 10, effort=Effort("lime"))) >= 9
    own = explainer_of(subject_of(bundle.model, data.x, Effort()), None)(data.x[:2])[0]
    assert np.sign(own[:, PLANTED].sum(axis=1)).tolist() == [-1, 1]


@pytest.mark.parametrize("method", ["lime", "surrogate"])
def test_probing_does_not_depend_on_the_jobs(monkeypatch, method):
    monkeypatch.setattr(lime, "_VALUES_AT_ONCE", 1000)
    data = study(8, 1, 20, effect=1)
    model = trained(data.matrix(), "pls-da").model
    one, two = (explained(model, data.x, method, draws=300, workers=Workers(n)) for n in (1, 2))
    np.testing.assert_array_equal(one, two)
    assert one.any()
