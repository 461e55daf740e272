"""Scores equal scikit-learn's."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from mstools.core.table import Text
from mstools.evaluation import metrics
from mstools.evaluation.predictions import Predictions, at_threshold
from mstools.evaluation.scores import Request, score

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def predictions(labels, groups, probabilities, held_out="cv"):
    classes = list("abcd")[: probabilities.shape[2]]
    calls, obs = probabilities.argmax(axis=2), {"label": Text(labels, classes)}
    return Predictions(held_out, classes, labels, groups, probabilities, calls, 0 * calls, obs=obs)


def simulated(seed, classes, repeats=1, groups=12):
    """Uneven groups, some with two labels, and probabilities coarse enough to tie."""
    random = np.random.default_rng(seed)
    owners = np.arange(groups).repeat(random.integers(2, 6, groups))
    labels = owners % classes
    labels[[0, -1]] = (labels[[0, -1]] + 1) % classes
    shares = (np.eye(classes)[labels] + 1) / (classes + 1)
    votes = random.multinomial(8, shares, (repeats, len(labels)))
    return predictions(labels, owners, votes / 8)


def figures(rows, positive=None, **asked):
    return {(s.level, s.subset, s.metric): s for s in score("m", rows, Request(positive, **asked))}


def expected(labels, probabilities, weights=None):
    calls, common = probabilities.argmax(axis=1), {"sample_weight": weights}
    macro = sk.precision_recall_fscore_support(
        labels, calls, average="macro", zero_division=0, **common
    )
    scores = probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities
    return (
        dict(zip(("precision", "recall", "f1"), macro, strict=False))
        | {
            "accuracy": sk.accuracy_score(labels, calls, **common),
            "balanced_accuracy": sk.balanced_accuracy_score(labels, calls, **common),
            "auc": sk.roc_auc_score(labels, scores, multi_class="ovr", **common),
            "mcc": sk.matthews_corrcoef(labels, calls, **common),
            "brier": sk.brier_score_loss(labels, probabilities, **common),
        }
        | of_class(1, labels, probabilities, weights)
    )


def of_class(code, labels, probabilities, weights=None):
    own, calls = labels == code, probabilities.argmax(axis=1) == code
    common = {"sample_weight": weights}
    return {
        "sensitivity": sk.recall_score(own, calls, **common),
        "specificity": sk.recall_score(~own, ~calls, **common),
        "ppv": sk.precision_score(own, calls, zero_division=np.nan, **common),
        "npv": sk.precision_score(~own, ~calls, zero_division=np.nan, **common),
        "pr_auc": sk.average_precision_score(own, probabilities[:, code], **common),
    }


@settings(max_examples=8)
@given(st.integers(0, 999), st.integers(2, 4), st.integers(1, 3))
def test_scores_pool_a_repeat_and_then_average_the_repeats(seed, classes, repeats):
    rows = simulated(seed, classes, repeats)
    found = figures(rows, "b")
    pairs = sorted(set(zip(rows.groups, rows.labels, strict=True)))
    means = [
        rows.values[:, (rows.groups == group) & (rows.labels == label)].mean(axis=1)
        for group, label in pairs
    ]
    levels = {
        "spectrum": (rows.labels, rows.values),
        "group": (np.array(pairs)[:, 1], np.stack(means, axis=1)),
    }
    for level, (labels, answers) in levels.items():
        each = [expected(labels, repeat) for repeat in answers]
        for metric in each[0]:
            row = found[level, "", metric]
            assert row.value == pytest.approx(np.nanmean([e[metric] for e in each])), metric
            assert -(metric == "mcc") <= row.low <= row.value <= row.high <= 1 + (metric == "brier")
        assert found[level, "", "n"].value == len(labels)
        confusion = np.mean([sk.confusion_matrix(labels, r.argmax(axis=1)) for r in answers], 0)
        cells = [
            [found[level, t, f"confusion_{c}"].value for c in rows.classes] for t in rows.classes
        ]
        np.testing.assert_allclose(cells, confusion)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_resample_scores_as_its_weighted_rows(classes):
    rows = simulated(0, classes)
    weights = np.random.default_rng(0).integers(0, 4, (2, 12)).astype(float)
    weights[0] = 1
    found = metrics.measured(rows, rows.groups, weights, 1)
    wanted = expected(rows.labels, rows.values[0], weights[-1][rows.groups])
    assert {name: found[metrics.ALL, name][-1] for name in wanted} == pytest.approx(wanted)


def test_each_class_is_scored_against_the_rest():
    rows = simulated(1, 3)
    found, areas = figures(rows), []
    for code, name in enumerate(rows.classes):
        wanted = of_class(code, rows.labels, rows.values[0])
        wanted["auc"] = sk.roc_auc_score(rows.labels == code, rows.values[0, :, code])
        wanted["f1"] = sk.f1_score(rows.labels == code, rows.calls[0] == code)
        wanted["n"] = (rows.labels == code).sum()
        assert {key: found["spectrum", name, key].value for key in wanted} == pytest.approx(wanted)
        areas.append(wanted["pr_auc"])
    assert found["spectrum", "", "pr_auc"].value == pytest.approx(np.mean(areas))


def test_folds_and_columns_score_as_their_own_rows():
    rows = simulated(2, 2, groups=24)
    folds, sites = rows.groups // 2 % 3, rows.groups // 12
    obs = rows.obs | {"site": Text(sites, ["A", "B"])}
    found = figures(replace(rows, folds=folds[None], fold_names=[*"123"], obs=obs), by=["site"])
    parts = {f"fold={n + 1}": folds == n for n in range(3)} | {"site=A": sites == 0}
    for metric in ("balanced_accuracy", "auc"):
        each = [expected(rows.labels[own], rows.values[0, own])[metric] for own in parts.values()]
        each += [np.mean(each[:3]), np.std(each[:3], ddof=1)]
        names = [*parts, "fold_mean", "fold_sd"]
        assert [found["spectrum", name, metric].value for name in names] == pytest.approx(each)


def test_folds_of_one_class_are_listed_only_when_asked_for():
    rows = predictions(np.arange(4) % 2, np.arange(4), np.full((1, 4, 2), 0.5))
    rows = replace(rows, folds=np.arange(4)[None], fold_names=[*"wxyz"])
    key = "spectrum", "fold=x", "accuracy"
    assert key not in figures(rows)
    assert figures(rows, by=["fold"])[key].value == 0


def test_a_threshold_calls_rows_and_group_means():
    p = np.array([0.1, 0.3, 0.3, 0.2, 0.3, 0.9])
    rows = predictions(np.repeat([0, 1], 3), np.array([0, 0, 1, 2, 2, 3]), np.c_[1 - p, p][None])
    found = figures(at_threshold(rows, "b", 0.3), "b")
    names = [(level, "", m) for level in ("spectrum", "group") for m in ("sensitivity", "npv")]
    assert [found[name].value for name in names] == pytest.approx([2 / 3, 0.5, 0.5, 0.5])
    assert found["spectrum", "", "auc"] == figures(rows)["spectrum", "", "auc"]


def test_coarse_curves_and_lots_of_groups_give_the_textbook_spread():
    random, count = np.random.default_rng(0), 6000
    labels = np.arange(count) % 2
    p = 1 / (1 + np.exp(0.5 - labels - random.normal(size=count)))
    found = figures(predictions(labels, np.arange(count), np.c_[1 - p, p][None], "test"))
    area, right = (found["spectrum", "", name] for name in ("auc", "accuracy"))
    assert area.value == pytest.approx(sk.roc_auc_score(labels, p), abs=1e-12)
    beaten = p[labels == 1, None] > p[labels == 0]
    errors = [
        np.sqrt((beaten.mean(axis=0).var() + beaten.mean(axis=1).var()) / (count / 2)),
        np.sqrt(right.value * (1 - right.value) / count),
    ]
    found = [(row.high - row.low) / 3.92 for row in (area, right)]
    assert found == pytest.approx(errors, rel=0.1)


def limits(rows, metric, positive=None):
    row = figures(rows, positive)["spectrum", "", metric]
    return row.low, row.high


def test_more_replicates_of_the_same_patients_do_not_narrow_the_interval():
    rows = simulated(0, 2, groups=30)
    few, many = (
        predictions(rows.labels.repeat(n), rows.groups.repeat(n), rows.values.repeat(n, 1))
        for n in (3, 30)
    )
    assert limits(many, "auc") == pytest.approx(limits(few, "auc"))


def test_repeats_that_agree_do_not_narrow_the_interval():
    once = simulated(0, 2, groups=30)
    often = predictions(once.labels, once.groups, once.values.repeat(8, axis=0))
    assert limits(often, "accuracy") == pytest.approx(limits(once, "accuracy"), abs=0.01)


def test_four_cases_called_right_prove_little_however_many_the_controls():
    labels = np.repeat([0, 1], [200, 4])
    rows = predictions(labels, np.arange(204), np.eye(2)[labels][None])
    assert limits(rows, "sensitivity", "b")[0] < 0.5
    assert limits(rows, "specificity", "b")[0] > 0.97
    assert limits(rows, "balanced_accuracy")[0] < 0.8
    wrong_once = replace(rows, calls=np.r_[1, labels[1:]][None])
    assert limits(wrong_once, "balanced_accuracy")[0] < 0.8


def test_one_group_has_no_interval_and_one_class_no_auc():
    found = figures(predictions(np.zeros(3, int), np.zeros(3, int), np.full((1, 3, 2), 0.5)), "b")
    assert found["spectrum", "", "accuracy"][-3:] == (1, None, None)
    assert not {"auc", "sensitivity"} & {metric for _, subset, metric in found if not subset}


def test_the_seed_moves_only_the_interval():
    rows, key = simulated(0, 2, groups=30), ("spectrum", "", "auc")
    first, again, other = (figures(rows, seed=seed)[key] for seed in (0, 0, 1))
    assert first == again != other
    assert first.value == other.value
