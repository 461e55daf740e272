"""Scores equal scikit-learn's."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from mstools.evaluation import metrics
from mstools.evaluation.predictions import Predictions
from mstools.evaluation.scores import score

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def predictions(labels, groups, probabilities):
    classes = list("abcd")[: probabilities.shape[2]]
    return Predictions("cv", classes, labels, groups, probabilities, probabilities.argmax(axis=2))


def simulated(seed, classes, repeats=1, groups=12):
    """Uneven groups, some with two labels, and probabilities coarse enough to tie."""
    random = np.random.default_rng(seed)
    owners = np.arange(groups).repeat(random.integers(2, 6, groups))
    labels = owners % classes
    labels[[0, -1]] = (labels[[0, -1]] + 1) % classes
    shares = (np.eye(classes)[labels] + 1) / (classes + 1)
    votes = random.multinomial(8, shares, (repeats, len(labels)))
    return predictions(labels, owners, votes / 8)


def figures(rows, positive=None, seed=0):
    return {(s.level, s.subset, s.metric): s for s in score("m", rows, positive, seed)}


def expected(labels, probabilities, weights=None):
    calls, common = probabilities.argmax(axis=1), {"sample_weight": weights}
    macro = sk.precision_recall_fscore_support(
        labels, calls, average="macro", zero_division=0, **common
    )
    scores = probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities
    return dict(zip(("precision", "recall", "f1"), macro, strict=False)) | {
        "accuracy": sk.accuracy_score(labels, calls, **common),
        "balanced_accuracy": sk.balanced_accuracy_score(labels, calls, **common),
        "auc": sk.roc_auc_score(labels, scores, multi_class="ovr", **common),
        "sensitivity": sk.recall_score(labels == 1, calls == 1, **common),
        "specificity": sk.recall_score(labels != 1, calls != 1, **common),
    }


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(2, 4), st.integers(1, 3))
def test_scores_pool_a_repeat_and_then_average_the_repeats(seed, classes, repeats):
    rows = simulated(seed, classes, repeats)
    found = figures(rows, "b")
    pairs = sorted(set(zip(rows.groups, rows.labels, strict=True)))
    means = [
        rows.probabilities[:, (rows.groups == group) & (rows.labels == label)].mean(axis=1)
        for group, label in pairs
    ]
    levels = {
        "spectrum": (rows.labels, rows.probabilities),
        "group": (np.array(pairs)[:, 1], np.stack(means, axis=1)),
    }
    for level, (labels, answers) in levels.items():
        each = [expected(labels, repeat) for repeat in answers]
        for metric in each[0]:
            row = found[level, "", metric]
            assert row.value == pytest.approx(np.mean([e[metric] for e in each])), (level, metric)
            assert 0 <= row.low <= row.value <= row.high <= 1
        assert found[level, "", "n"].value == len(labels)
        confusion = np.mean([sk.confusion_matrix(labels, r.argmax(axis=1)) for r in answers], 0)
        cells = [
            [found[level, t, f"confusion_{c}"].value for c in rows.classes] for t in rows.classes
        ]
        np.testing.assert_allclose(cells, confusion)


@pytest.mark.parametrize("resamples", [2, 13])  # fewer and more than the groups
@pytest.mark.parametrize("classes", [2, 3])
def test_a_resample_scores_as_its_weighted_rows(classes, resamples):
    rows = simulated(0, classes)
    weights = np.random.default_rng(0).integers(0, 4, (resamples, 12)).astype(float)
    counts = metrics.confusions(rows.labels, rows.calls[0], rows.groups, weights, classes)
    found = metrics.from_confusions(counts, 1)
    found["auc"] = metrics.macro_auc(rows.labels, rows.probabilities[0], rows.groups, weights)
    wanted = expected(rows.labels, rows.probabilities[0], weights[-1][rows.groups])
    assert {name: values[-1] for name, values in found.items()} == pytest.approx(wanted)


def limits(rows, metric, positive=None):
    row = figures(rows, positive)["spectrum", "", metric]
    return row.low, row.high


def test_more_replicates_of_the_same_patients_do_not_narrow_the_interval():
    rows = simulated(0, 2, groups=30)
    few, many = (
        predictions(rows.labels.repeat(n), rows.groups.repeat(n), rows.probabilities.repeat(n, 1))
        for n in (3, 30)
    )
    assert limits(many, "auc") == pytest.approx(limits(few, "auc"))


def test_repeats_do_not_narrow_the_interval():
    rows = simulated(0, 2, repeats=8, groups=30)
    single = [predictions(rows.labels, rows.groups, repeat[None]) for repeat in rows.probabilities]
    usual = np.mean([np.ptp(limits(one, "accuracy")) for one in single])
    assert np.ptp(limits(rows, "accuracy")) == pytest.approx(usual, rel=0.05)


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
    assert not {"auc", "sensitivity"} & {metric for _, _, metric in found}


def test_the_seed_moves_only_the_interval():
    rows, key = simulated(0, 2, groups=30), ("spectrum", "", "auc")
    first, again, other = (figures(rows, seed=seed)[key] for seed in (0, 0, 1))
    assert first == again != other
    assert first.value == other.value
