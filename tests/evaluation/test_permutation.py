from dataclasses import replace

import numpy as np
import pytest

from mstools.core.errors import MsError
from mstools.core.parallel import Workers
from mstools.training.permutation import Shuffler, permutation_test
from mstools.training.retrain import as_trained
from tests.studies import overall, planned, selected, study, trained


def p_values(bundle, matrix, count=19, jobs=1):
    bundle, matrix = as_trained(bundle, matrix, Workers())
    rows = permutation_test("m", bundle, matrix, count, lambda rows: rows, 0, Workers(jobs))
    return {(row.level, row.metric): row.value for row in rows}


def shuffles(matrix, count=20):
    shuffler = Shuffler.of(matrix.plan, matrix.labels)
    return [shuffler.shuffled(np.random.default_rng(seed)) for seed in range(count)]


def test_a_real_effect_beats_every_shuffle_whatever_the_jobs():
    matrix = planned(selected(study(20, effect=3).matrix(), 5), folds=2)
    bundle = trained(matrix, "lda")
    found = p_values(bundle, matrix)
    assert found["group", "permutation_p"] == found["spectrum", "auc_permutation_p"] == 1 / 20
    assert found["spectrum", "balanced_accuracy_permuted"] == pytest.approx(0.5, abs=0.1)
    assert p_values(bundle, matrix, jobs=2) == found


def test_groups_keep_one_label_and_folds_their_classes():
    matrix = planned(study(20).matrix(), test=0.2, folds=4, repeats=2)
    drawn = shuffles(matrix)
    assert len({labels.codes.tobytes() for _, labels in drawn}) == 20
    for plan, labels in drawn:
        assert not np.ptp(np.r_[plan.folds, [labels.codes]].reshape(3, 20, 3), axis=2).any()
        for fold in (None, *plan.each_fold()):
            assert np.bincount(labels.codes[plan.scored(fold)]).tolist() == [6, 6]


def test_sites_that_are_left_out_keep_their_rows_and_labels():
    data = replace(study(12), columns={"site": np.repeat(["A", "B"], [9, 27])})
    matrix = planned(data.matrix(), leave_out="site")
    for plan, labels in shuffles(matrix):
        assert (plan.folds == matrix.plan.folds).all()
        assert np.bincount(labels.codes[:9]).tolist() == [6, 3]
    assert Shuffler.of(matrix.plan, matrix.labels).arrangements() == 3 * 126


def test_a_group_of_several_labels_swaps_them_within_itself():
    matrix = planned(replace(study(4), labels=np.array([*"aab" * 4])).matrix(), leave_one_out=True)
    seen = {"".join(own) for _, ls in shuffles(matrix) for own in np.reshape(ls.tolist(), (4, 3))}
    assert seen == {"aab", "bba"}


def test_too_few_groups_to_reach_significance_is_said(caplog):
    matrix = planned(study(4, effect=3).matrix(), folds=2)
    p_values(trained(matrix, "lda"), matrix, 9)
    assert "only 6 ways" in caplog.text and "smallest possible p is 0.167" in caplog.text


def test_another_matrix_is_refused():
    data = study(12)
    bundle = trained(planned(selected(data.matrix(), 5), folds=2), "lda")
    others = {
        "has 30 rows": data[6:].matrix(),
        "labels differ": replace(data, labels=data.labels[::-1]).matrix(),
        "other predictions": selected(data.matrix(), 6),
    }
    for cause, matrix in others.items():
        with pytest.raises(MsError, match=cause):
            p_values(bundle, matrix)


def test_the_command_adds_the_steps_and_plan_that_the_matrix_lacks(sh):
    study(16, effect=3).write(sh.folder / "s.csv")
    steps = "ms-norm --tic | ms-select --top 5 | ms-split --folds 2"
    sh(f"ms-bin s.csv | tee s.h5 | {steps} | ms-train --model lda -o model.h5")
    scores = sh.table("ms-eval model.h5 --data s.h5 --permutations 19 -j 1")
    assert overall(scores, "permutation_p")["value"] == "0.05"
