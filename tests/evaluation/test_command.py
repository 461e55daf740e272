import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from mstools.core.errors import MsError
from mstools.evaluation.held_out import from_bundle
from mstools.evaluation.scores import Request, score
from mstools.evaluation.tables import from_table, read_table
from mstools.store.bundle_file import write_bundle
from tests.studies import overall, planned, probabilities_in, study, trained


@pytest.fixture(scope="module")
def bundle():
    return trained(planned(study(30, effect=0.7).matrix(), test=0.3, folds=3, repeats=2))


@pytest.fixture
def model(sh, bundle):
    write_bundle(sh.folder / "model.h5", bundle)


def value(*args, **kwargs):
    return float(overall(*args, **kwargs)["value"])


def test_a_bundle_scores_as_its_listed_predictions(sh, model):
    scores = sh.table("ms-eval model.h5")
    assert " ".join(scores[0]) == "model set level subset metric value low high"
    listed = sh.table("ms-eval --predictions model.h5")
    for held_out, repeats in (("cv", "12"), ("test", "1")):
        accuracies, areas = [], []
        for repeat in repeats:
            rows = [row for row in listed if (row["set"], row["repeat"]) == (held_out, repeat)]
            labels, calls = ([row[key] for row in rows] for key in ("label", "prediction"))
            accuracies.append(balanced_accuracy_score(labels, calls))
            areas.append(roc_auc_score(labels, probabilities_in(rows)[:, 1]))
        for metric, values in (("balanced_accuracy", accuracies), ("auc", areas)):
            found = value(scores, metric, held_out=held_out)
            assert found == pytest.approx(np.mean(values), abs=1e-6)
    areas = []
    for repeat, fold in product("12", "123"):
        key = "fold_test", repeat, fold
        rows = [row for row in listed if (row["set"], row["repeat"], row["fold"]) == key]
        areas.append(roc_auc_score([row["label"] for row in rows], probabilities_in(rows)[:, 1]))
    found = {
        row["subset"]: float(row["value"])
        for row in scores
        if (row["set"], row["level"], row["metric"]) == ("test", "spectrum", "auc")
    }
    assert [found[name] for name in ("fold=2.3", "fold_mean", "fold_sd")] == pytest.approx(
        [areas[-1], np.mean(areas), np.std(areas, ddof=1)], abs=1e-6
    )


@pytest.mark.parametrize(
    "plan", [{"test": 0.3, "folds": 3, "repeats": 2}, {"test": 0.3, "repeats": 11}]
)
def test_listed_predictions_give_the_very_same_table(sh, plan):
    data = study(20, effect=0.7)
    data = replace(data, columns={"site": np.repeat(["A", "B"], 30), "status": data.labels})
    write_bundle(sh.folder / "model.h5", trained(planned(data.matrix(), **plan), "lda"))
    options = "--by site --positive b --threshold 0.4"
    scores = sh.table(f"ms-eval model.h5 {options}")
    again = sh.table(f"ms-eval --predictions model.h5 | ms-eval {options}")
    assert [row | {"model": "model.h5"} for row in again] == scores
    assert {"site=B", "fold_sd", "a"} < {row["subset"] for row in scores}


def test_random_splits_average_the_scores_of_their_own_rows():
    bundle = trained(planned(study(20, effect=0.7).matrix(), test=0.3, repeats=4))
    labels, each = np.arange(20).repeat(3) % 2, []
    for answers in bundle.validation.cv:
        own = ~np.isnan(answers[:, 0])
        each.append(roc_auc_score(labels[own], answers[own, 1]))
    found = {row[2:5]: row.value for row in score("m", *from_bundle(bundle), Request())}
    assert found["spectrum", "", "auc"] == pytest.approx(np.mean(each))
    assert found["spectrum", "fold=4", "auc"] == pytest.approx(each[3])


def test_scoring_imports_neither_scipy_nor_scikit_learn(sh, model):
    imported = sh("PYTHONPROFILEIMPORTTIME=1 ms-eval model.h5").stderr
    assert "numpy" in imported
    assert "scipy" not in imported and "sklearn" not in imported


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("--threshold 0.3", 2, "--positive"),
        ("--threshold 30 --positive a", 1, "no probability"),
        ("--by ward", 1, "no column 'ward'"),
        ("--permutations 9", 2, "--data MATRIX"),
    ],
)
def test_options_that_do_not_fit_are_refused(sh, model, options, code, message):
    assert message in sh.fails(f"ms-eval model.h5 {options}", code)


def test_json_holds_the_rows_of_the_table(sh, model):
    table = sh.table("ms-eval model.h5 --positive b")
    records = json.loads(sh("ms-eval model.h5 --positive b --json").stdout)
    assert [record["metric"] for record in records] == [row["metric"] for row in table]
    for key in ("value", "low", "high"):
        found = np.array([record[key] for record in records], float)
        np.testing.assert_allclose(found, [float(row[key] or "nan") for row in table], rtol=1e-5)


def test_positive_names_the_class_whose_recall_is_the_sensitivity(sh, model):
    a, b = (sh.table(f"ms-eval model.h5 --positive {name}") for name in "ab")
    assert value(a, "sensitivity", held_out="cv") == value(b, "specificity", held_out="cv")
    assert "one of a, b" in sh.fails("ms-eval model.h5 --positive c")


def read(folder, lines):
    (folder / "p.csv").write_text(lines.replace(" ", "\n") + "\n")
    return from_table(read_table(folder / "p.csv"), None, None)


def scored(folder, lines):
    return [row._asdict() for row in score("m", *read(folder, lines), Request())]


def test_labels_and_predictions_alone_give_no_auc(tmp_path):
    scores = scored(tmp_path, "Label,Prediction a,a a,a a,b b,b ,a")
    assert value(scores, "balanced_accuracy") == pytest.approx(5 / 6, abs=1e-6)
    assert value(scores, "n", "group") == 4
    assert "auc" not in {row["metric"] for row in scores}


def test_one_probability_is_enough_for_two_classes_and_the_file_is_the_group(tmp_path):
    scores = scored(tmp_path, "file;label;P_B f;a;0,1 f;a;0,7 g;b;0,6 h;b;0,8")
    assert (value(scores, "accuracy"), value(scores, "auc")) == (0.75, 0.75)
    assert (value(scores, "accuracy", "group"), value(scores, "n", "group")) == (1, 3)


def test_a_stated_prediction_counts_even_against_the_probabilities(tmp_path):
    assert value(scored(tmp_path, "label,prediction,p_a,p_b a,a,.9,.1 b,b,.7,.3"), "accuracy") == 1


def test_a_label_that_the_model_lacks_counts_as_wrong(tmp_path):
    scores = scored(tmp_path, "label,p_a,p_b a,.9,.1 b,.2,.8 c,.9,.1 c,.9,.1")
    assert value(scores, "accuracy") == 0.5


def test_rejected_rows_are_scored_and_failed_ones_counted_as_unanswered(tmp_path):
    rows = "a,ok,a,.9,.1 b,ok,b,.2,.8 b,rejected,,.6,.4 b,failed,,,"
    scores = scored(tmp_path, f"label,status,prediction,p_a,p_b {rows}")
    assert (value(scores, "balanced_accuracy"), value(scores, "answered")) == (0.75, 0.5)
    assert value(scores, "balanced_accuracy_answered") == 1
    assert value(scores, "balanced_accuracy_worst") == pytest.approx(2 / 3, abs=1e-6)


def test_a_high_score_means_the_class_that_is_no_control(tmp_path):
    assert value(scored(tmp_path, "label;Score case;2,5 control;1 control;-1"), "auc") == 1


def test_beside_answers_a_column_named_score_may_hold_anything(tmp_path):
    assert value(scored(tmp_path, "label,p_a,score a,1,3+4 b,0,3+3"), "auc") == 1


def figures(tmp_path, lines):
    (rows,) = read(tmp_path, lines)
    return {row[2:5]: row.value for row in score("m", rows, Request("b"))}


def test_refusing_to_answer_improves_no_score(tmp_path):
    known = "label,group,status,prediction,p_a,p_b a,p,ok,a,.9,.1 a,p,ok,a,.8,.2 b,q,ok,b,.2,.8"
    wrong = figures(tmp_path, f"{known} a,r,ok,b,0,1 b,s,ok,a,1,0")
    for rows in ("a,r,rejected,,0,1 b,s,rejected,,1,0", "a,r,Rejected,,, b,s,rejected,,,"):
        found = figures(tmp_path, f"{known} {rows}")
        for key, value in wrong.items():
            if "answered" not in key[2] and "confusion" not in key[2]:
                assert found[key] == value
        assert [found[level, "", "answered"] for level in ("spectrum", "group")] == [0.6, 0.5]
        assert found["group", "", "balanced_accuracy_answered"] == 1
    assert found["spectrum", "a", "confusion_b"] == 0


@pytest.mark.parametrize("status", ["failed", "deferred"])
def test_a_group_is_judged_by_the_rows_that_have_answers_and_one_with_none_shows(tmp_path, status):
    rows = f"a,p,ok,a,.6,.4 a,p,rejected,,, a,p,{status},,, b,q,ok,b,.2,.8 b,r,{status},,,"
    found = figures(tmp_path, f"label,group,status,prediction,p_a,p_b {rows}")
    names = "balanced_accuracy", "answered", "balanced_accuracy_worst"
    assert [found["spectrum", "", name] for name in names] == pytest.approx([0.75, 0.4, 5 / 12])
    assert [found["group", "", name] for name in names] == pytest.approx([1, 2 / 3, 0.75])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("file,prediction f,a", "no column is named 'label'"),
        ("label,other a,1", "no 'prediction', 'score' or p_CLASS"),
        ("label,score a,1 b,2 c,3", "cannot rank 3 classes"),
        ("label,prediction ,a", "no row has a label"),
        ("label,p_a,p_b a,90,10", "holds '90'"),
        ("label,score a,1 b,high", "line 3 has 'high'"),
        ("label,prediction 0,0 1,1 1,0 Total,1", "sums up the others"),
        ("label,p_a,p_b a,,", "no labelled row has an answer"),
        ("label,prediction a,", "no labelled row has an answer"),
        ("label,p_a a,1 b,0 c,0", "only one p_CLASS"),
        ("label,prediction,p_a,p_b a,c,1,0", "no column p_c"),
        ("label,prediction,seen a,a,no b,b,group", "learned from 1 row"),
        ("label,prediction,repeat a,a,1 b,b,1 a,a,2", "differ in length"),
        ("label,prediction,repeat,group a,a,1,x b,b,1,y a,b,2,y b,a,2,x", "different labels"),
    ],
)
def test_a_table_that_cannot_be_scored_is_refused(tmp_path, lines, message):
    with pytest.raises(MsError, match=message):
        read(tmp_path, lines)
