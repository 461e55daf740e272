"""Tests between models equal pROC's and SciPy's, and inputs that do not pair are refused."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from mstools.core.errors import MsError
from mstools.core.table import Text
from mstools.evaluation import delong, ranks
from mstools.evaluation.compare import compare
from mstools.evaluation.held_out import from_bundle
from mstools.evaluation.intervals import FOLD_DEPENDENCE
from mstools.evaluation.pairing import paired
from mstools.evaluation.scores import Request, score
from mstools.evaluation.tables import from_table
from mstools.store.bundle_file import write_bundle
from tests.studies import overall, planned, study, trained

LABELS = [0, 0, 0, 0, 1, 1, 1, 1]
A, B = [1, 2, 3, 5, 3, 4, 6, 7], [2, 1, 6, 4, 3, 5, 4, 7]


def table(**columns):
    cells = {name: Text.of(map(str, values)) for name, values in columns.items()}
    cells |= {"score": np.array(columns["score"], float)} if "score" in columns else {}
    return from_table(cells, None, None)


def compared(*inputs, **asked):
    names = "abc"[: len(inputs)]
    rows = (row for own in paired(names, inputs) for row in compare(names, own, Request(**asked)))
    return {(row.model, row.set, row.level, row.subset, row.metric): row for row in rows}


def between(*inputs, **asked):
    found = compared(*inputs, **asked).items()
    return {key[4]: row for key, row in found if key[0] == "a - b" and key[2:4] == ("spectrum", "")}


def test_delong_is_that_of_proc():
    found = between(table(label=LABELS, score=A), table(label=LABELS, score=B))
    assert found["auc_difference"].value == 0.84375 - 0.71875
    assert found["delong_z"].value == pytest.approx(0.654653670707977, rel=1e-12)
    assert found["delong_p"].value == pytest.approx(0.512690760261924, rel=1e-12)


def test_the_variance_of_the_wfns_grades_is_that_of_proc():
    counts = [37, 20, 3, 8, 4, 2, 12, 1, 8, 18]
    labels, grades = np.repeat([0, 1], [72, 41]), np.tile(np.arange(1, 6), 2).repeat(counts)
    graded, flat = (delong.influence(*table(label=labels, score=s)) for s in (grades, 0 * grades))
    assert graded.auc == pytest.approx(0.823678861788618, rel=1e-12)
    variance = delong.variance_of_difference(graded, flat)
    assert variance == pytest.approx(0.00146991470882363, rel=1e-12)


def test_identical_curves_give_one():
    assert between(*[table(label=LABELS, score=A)] * 2)["delong_p"].value == 1


def test_copies_within_a_group_add_no_evidence():
    common = {"label": LABELS * 5, "group": [*range(8)] * 5}
    inputs = table(score=A * 5, **common), table(score=B * 5, **common)
    p = between(*inputs)["delong_p"].value
    assert p == pytest.approx(2 * stats.t.sf(0.654653670707977, 8 - 2))
    p = between(*inputs, as_published=True)["delong_p"].value
    assert p == pytest.approx(0.512690760261924, rel=1e-12)


def test_groups_of_several_labels_get_obuchowskis_variance():
    random = np.random.default_rng(0)
    groups = np.arange(12).repeat(random.integers(1, 6, 12))
    labels = random.integers(2, size=len(groups))
    scores = random.integers(6, size=(2, len(groups))) + labels
    # The paper's sums, written out over all pairs of rows.
    wins = [(1 + np.sign(own[labels == 1, None] - own[labels == 0])) / 2 for own in scores]
    gain = wins[0] - wins[1]
    (m, n), centred = gain.shape, gain - gain.mean()
    v10, v01 = (np.bincount(groups[labels == 1 - n], centred.mean(1 - n), 12) for n in (0, 1))
    i10, i01 = (len(set(groups[labels == code])) for code in (1, 0))
    s10, s01 = i10 / (i10 - 1) / m * v10 @ v10, i01 / (i01 - 1) / n * v01 @ v01
    variance = s10 / m + s01 / n + 2 * 12 / 11 * (v10 @ v01) / (m * n)
    found = between(*(table(label=labels, group=groups, score=own) for own in scores))
    assert found["delong_z"].value == pytest.approx(gain.mean() / np.sqrt(variance))


def test_cross_validation_widens_delong_unless_as_published():
    inputs = [table(label=LABELS, score=own, fold=[1, 2] * 4) for own in (A, B)]
    z = 0.654653670707977
    assert between(*inputs)["delong_z"].value == pytest.approx(z / FOLD_DEPENDENCE**0.5)
    assert between(*inputs, as_published=True)["delong_z"].value == pytest.approx(z)


@pytest.mark.parametrize(("count", "digits"), [(6, 9), (8, 0), (40, 9), (200, 0)])
def test_wilcoxon_is_that_of_scipy(count, digits):
    differences = np.random.default_rng(count).normal(0.5, 2, count).round(digits)
    test = ranks.wilcoxon(differences)
    sides = "two-sided", "greater", "less"
    wanted = [stats.wilcoxon(differences, alternative=side).pvalue for side in sides]
    assert [test.two_sided, test.greater, test.less] == pytest.approx(wanted, rel=1e-9)


def test_friedman_is_that_of_scipy():
    values = np.random.default_rng(0).integers(4, size=(10, 4)).astype(float)
    assert ranks.friedman(values)[:2] == pytest.approx(tuple(stats.friedmanchisquare(*values.T)))
    assert ranks.friedman(np.ones((5, 3)))[1] == 1


def test_holm_is_that_of_r():
    assert ranks.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.fixture(scope="module")
def bundles():
    data = [replace(study(36), x=study(36, effect=e, seed=n).x) for n, e in enumerate((2, 0, 0.4))]
    return [trained(planned(own.matrix(), test=0.3, folds=6), "lda") for own in data]


@pytest.mark.parametrize("held_out", [0, 1], ids=["folds", "fold models on the test set"])
def test_the_papers_tests_run_over_the_listed_folds(bundles, held_out):
    inputs = [from_bundle(bundle) for bundle in bundles]
    found, name = compared(*inputs, as_published=True), inputs[0][held_out].set
    folds = [
        [
            round(row.value, 12)
            for row in score("", sets[held_out], Request())
            if (row.level, row.subset[:5], row.metric) == ("spectrum", "fold=", "auc")
        ]
        for sets in inputs
    ]

    def value(model, metric):
        return found[model, name, "spectrum", "folds=auc", metric].value

    assert value("all", "friedman_p") == pytest.approx(stats.friedmanchisquare(*folds).pvalue)
    test = stats.wilcoxon(np.subtract(folds[0], folds[1]).round(9), alternative="greater")
    assert value("a - b", "wilcoxon_greater_p") == pytest.approx(test.pvalue)
    raw, corrected = (
        [value(pair, metric) for pair in ("a - b", "a - c", "b - c")]
        for metric in ("wilcoxon_p", "wilcoxon_holm_p")
    )
    assert corrected == ranks.holm(raw)


def test_the_command_compares_a_bundle_with_a_shuffled_table(sh, bundles):
    for name, bundle in zip("ab", bundles, strict=False):
        write_bundle(sh.folder / f"{name}.h5", bundle)
    sh("ms-eval --predictions b.h5 -o p; (head -1 p; tail -n +2 p | sort -r) > b.tsv")
    scores = sh.table("ms-eval a.h5 b.tsv")
    a, b, both = ([r for r in scores if r["model"] == m] for m in ("a.h5", "b.tsv", "a.h5 - b.tsv"))
    areas = [float(overall(own, "auc", held_out="cv")["value"]) for own in (a, b)]
    gain = overall(both, "auc_difference", held_out="cv")
    assert float(gain["value"]) == pytest.approx(areas[0] - areas[1], abs=1e-5)
    direct = compared(*map(from_bundle, bundles[:2]))
    for metric in ("delong_p", "wilcoxon_p", "balanced_accuracy_difference"):
        wanted = direct["a - b", "cv", "spectrum", "", metric].value
        found = float(overall(both, metric, held_out="cv")["value"])
        assert found == pytest.approx(wanted, rel=1e-5)


def test_the_command_compares_columns_of_scores(sh):
    lines = (f"{'GP'[label]},{a},{b}\n" for label, a, b in zip(LABELS, A, B, strict=True))
    (sh.folder / "t.csv").write_text("label,A,B\n" + "".join(lines))
    scores = sh.table("ms-eval t.csv --score A --score B --positive P")
    assert overall(scores, "delong_p")["value"] == "0.512691"
    scores = sh.table("ms-eval t.csv --score A --positive P --threshold 4")
    assert overall(scores, "sensitivity")["value"] == "0.75"


def test_a_test_too_small_to_reach_significance_says_so(caplog):
    right, wrong = (table(label="ababa", prediction=calls) for calls in ("ababa", "babab"))
    assert between(right, wrong)["wilcoxon_p"].value == 0.0625
    assert "smallest possible two-sided p is 0.0625" in caplog.text


ROWS = {"id": "wxyz", "label": "aabb", "prediction": "abab", "fold": "1212"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"id": "wxyq"}, "only a scores 1 row in the set 'cv', such as id z"),
        ({"label": "abbb"}, "labels of 1 row differ: id x is 'a' and 'b'"),
        ({"group": "1122"}, "group the rows differently"),
        ({"repeat": "1122"}, "repeats score different rows"),
    ],
)
def test_tables_that_do_not_pair_are_refused(change, cause):
    with pytest.raises(MsError, match=cause):
        compared(table(**ROWS), table(**ROWS | change))


def test_only_tests_over_folds_need_the_same_folds():
    first, other, renamed = (table(**ROWS | {"fold": own}) for own in ("1212", "1221", "2121"))
    assert between(first, other)["accuracy_difference"].value == 0
    key = "a - b", "cv", "spectrum", "folds=accuracy", "wilcoxon_n"
    assert compared(first, renamed, as_published=True)[key].value == 0
    with pytest.raises(MsError, match="their folds differ"):
        compared(first, other, as_published=True)
