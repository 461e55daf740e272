from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.feature_selection import SelectKBest

from mstools.store.matrix_file import write_matrix
from tests.studies import selected, study


def best(scores, top):
    return np.sort(np.argsort(scores)[-top:])


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
def test_ttest_keeps_what_scikit_learn_keeps(classes, sparse):
    data = study(23, features=200, classes=classes, zeros=0.6)
    kept = SelectKBest(k=15).fit(data.x.astype(float), data.labels).get_support()
    found = selected(data.matrix(sparse), 15)
    np.testing.assert_array_equal(found.positions, data.positions[kept])
    np.testing.assert_array_equal(found.rows.array(), data.x[:, kept])


def test_ttest_ranks_as_students_t():
    data = study(21, features=200)
    t = stats.ttest_ind(data.x[data.labels == "a"], data.x[data.labels == "b"]).statistic
    found = selected(data.matrix(), 10).positions
    np.testing.assert_array_equal(found, data.positions[best(abs(t), 10)])


def test_ttest_puts_a_perfect_feature_first_and_constant_ones_last():
    data = study(features=5)
    data.x[:, 1], data.x[:, 3], data.x[:, 4] = data.labels == "a", 0, 0.1
    assert selected(data.matrix(), 1).positions.tolist() == [101]
    assert selected(data.matrix(), 3).positions.tolist() == [100, 101, 102]


def test_unlabelled_rows_do_not_choose_features():
    data = study(features=200)
    known = np.arange(60) < 42
    partly = replace(data, labels=np.where(known, data.labels, ""))
    found = selected(partly.matrix(), 10)
    np.testing.assert_array_equal(found.positions, selected(data[known].matrix(), 10).positions)
    assert found.rows.count == 60


@pytest.mark.parametrize("sparse", [False, True])
def test_abundance_needs_no_labels_but_ttest_does(sh, sparse):
    data = replace(study(zeros=0.7 * sparse), labels=np.full(60, ""))
    write_matrix(sh.folder / "m.h5", data.matrix(sparse))
    found = sh.matrix("ms-select m.h5 --method abundance --top 4")
    np.testing.assert_array_equal(found.x, data.x[:, best(data.x.mean(axis=0), 4)])
    assert "no labels" in sh.fails("ms-select m.h5 --method ttest --top 4")


def test_asking_for_more_features_than_there_are_keeps_all(sh):
    write_matrix(sh.folder / "s.h5", (data := study()).matrix())
    assert "keeping all 30" in sh("ms-select s.h5 --top 99 -o m.h5").stderr
    np.testing.assert_array_equal(sh.matrix("cat m.h5").x, data.x)


def test_shrinking_keeps_the_values_in_a_smaller_file(sh):
    write_matrix(sh.folder / "m.h5", study(features=2000).matrix())
    sh("ms-select m.h5 --top 5 -o a.h5")
    sh("ms-select m.h5 --top 5 --shrink -o b.h5")
    np.testing.assert_array_equal(sh.matrix("cat a.h5").x, sh.matrix("cat b.h5").x)
    assert (sh.folder / "b.h5").stat().st_size < (sh.folder / "a.h5").stat().st_size / 3
