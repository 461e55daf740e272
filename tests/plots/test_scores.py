"""Figures of held-out predictions show what ms-eval and scikit-learn find."""

import csv
import re

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from mstools.core.errors import MsError
from mstools.reports.charts.canvas import svg_text
from tests.plots.drawing import ODD, drawn, legend, tsv, words


@pytest.fixture(scope="module")
def scores(made):
    with open(made / "scores.tsv") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {(r["model"], r["level"], r["subset"], r["metric"]): float(r["value"]) for r in rows}


def answers(path, names, count=600):
    """Write simulated probabilities, with ties. Return them after the true classes."""
    random = np.random.default_rng(0)
    labels = np.arange(count) % len(names)
    values = np.exp(random.normal(size=(count, len(names))) + np.eye(len(names))[labels])
    values = (values / values.sum(axis=1, keepdims=True)).round(2) + 0.001
    rows = ([names[code], *own] for code, own in zip(labels, values.clip(max=1), strict=True))
    tsv(path, ["label", *(f"p_{name}" for name in names)], rows)
    return labels, values.clip(max=1)


@pytest.mark.parametrize("level", ["spectrum", "group"])
@pytest.mark.parametrize(
    ("kind", "metric"), [("roc", "auc"), ("pr", "pr_auc"), ("calibration", "brier")]
)
def test_a_legend_gives_the_figure_of_ms_eval(made, scores, kind, metric, level):
    page = drawn(kind, made / "top4.h5", made / "top12.h5", level=level, name=["4", "12"])
    expected = [f"{scores[f'top{top}.h5', level, '', metric]:.3f})" for top in (4, 12)]
    assert [own.split()[-1] for own in legend(page)] == expected


def test_a_mean_curve_has_the_mean_area(made, scores):
    x, y = drawn("roc", made / "top4.h5").axes[0].lines[-1].get_data()
    assert np.trapezoid(y, x) == pytest.approx(scores["top4.h5", "spectrum", "", "auc"], abs=2e-3)


def test_curves_are_those_of_scikit_learn(tmp_path):
    labels, values = answers(path := tmp_path / "p.tsv", ["a", "b", "c"])
    own, ranks = labels == 1, values[:, 1]
    *expected, _ = metrics.roc_curve(own, ranks, drop_intermediate=False)
    assert np.allclose(drawn("roc", path, positive="b").axes[0].lines[-1].get_data(), expected)
    area = metrics.average_precision_score(own, ranks)
    x, y = (page := drawn("pr", path, positive="b")).axes[0].lines[0].get_data()
    assert np.trapezoid(y, x) == pytest.approx(area)
    assert legend(page) == [f"b (PR-AUC {area:.3f})"]
    shares, claimed = calibration_curve(own, ranks, n_bins=10)
    x, y = drawn("calibration", path, positive="b").axes[0].lines[-1].get_data()
    assert np.allclose([x[:7], y[:7]], [claimed[:7], shares[:7]])


def test_confusion_counts_twelve_classes_named_as_typed(tmp_path):
    names = sorted([*ODD, *"abcde"])
    labels, values = answers(tmp_path / "p.tsv", names)
    page = drawn("confusion", tmp_path / "p.tsv")
    counts = metrics.confusion_matrix(labels, values.argmax(axis=1))
    assert [int(own.get_text()) for own in page.axes[0].texts] == counts.ravel().tolist()
    assert {*names} <= {*words(page)}
    page = drawn("roc", tmp_path / "p.tsv")
    assert [own.partition(" (AUC")[0] for own in words(page) if "(AUC" in own] == names
    assert len({line.get_color() for line in page.axes[0].lines[1:]}) == 12


def test_a_comparison_gives_the_same_from_bundles_as_from_their_scores(made, scores):
    options = {"metric": ["auc"], "name": ["few", "more"]}
    page = drawn("compare", made / "top4.h5", made / "top12.h5", **options)
    shown = [own.get_text() for own in page.axes[0].texts]
    assert shown == [
        own.get_text() for own in drawn("compare", made / "scores.tsv", **options).axes[0].texts
    ]
    assert shown[-1] == f"p = {scores['top4.h5 - top12.h5', 'spectrum', '', 'delong_p']:.3g}"
    repeats = page.axes[0].lines[0].get_xdata()
    assert len(repeats) == 2
    assert np.mean(repeats) == pytest.approx(scores["top4.h5", "spectrum", "", "auc"], abs=1e-5)


@pytest.mark.parametrize("names", [["top12.h5", "top4.h5"], ["scores.tsv"]])
def test_a_sweep_finds_what_was_varied(made, scores, names):
    x, y = drawn("sweep", *(made / name for name in names)).axes[0].lines[-1].get_data()
    assert list(x) == [4, 12]
    assert np.allclose(y, [scores[f"top{n:g}.h5", "spectrum", "", "balanced_accuracy"] for n in x])


def test_costs(made):
    bundles = made / "top4.h5", made / "top12.h5"
    lines = drawn("cost", *bundles, against=["features"]).axes[0].lines
    assert [line.get_xdata()[0] for line in lines] == [4, 4, 12, 12]
    few, more = (line.get_ydata() for line in drawn("radar", *bundles).axes[0].lines)
    assert (few[2], more[2]) == (4 / 12, 1)


@pytest.mark.parametrize(
    ("kind", "rows", "message"),
    [
        ("roc", ["label p_a p_b seen", "a 1 0 group", "b 0 1 no"], "the model learned from 1 row"),
        ("roc", ["label prediction", "a a", "b a"], "calls but no probabilities"),
        ("pr", ["label p_a p_b", "a 1 0", "a 0 1"], "needs held-out rows of two classes"),
        ("calibration", ["label score", "0 3", "1 7"], "it has no probabilities"),
        ("confusion", ["label score", "0 3", "1 7"], "its scores call no class"),
    ],
)
def test_what_cannot_be_drawn(tmp_path, kind, rows, message):
    header, *rows = (row.split() for row in rows)
    with pytest.raises(MsError, match=message):
        drawn(kind, tsv(tmp_path / "p.tsv", header, rows))


def test_figures_on_one_page_share_no_id(made):
    page = drawn("roc", made / "top4.h5", name=['x id="y url(#z'], positive="b")
    page.axes[0].set_title(title := 'x id="y" url(#z)')
    svg = svg_text(page, "one")
    tags = "".join(re.findall("<[^>]*>", svg))
    ids, used = re.findall(r' id="([^"]+)', tags), re.findall(r'(?:href="|url\()#([^")]+)', tags)
    assert used
    assert {*used} <= {*ids}
    assert all(name.startswith("one-") for name in ids)
    assert title in words(svg)
