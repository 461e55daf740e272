"""Random splits, counts of groups, thinning and external test sets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mstools.core.errors import MsError
from mstools.core.plan import UNUSED, VALIDATION
from mstools.core.table import Text
from mstools.splitting.plans import Scheme, make_plan

seeds = st.integers(0, 2**32 - 1)


def study(groups=10, replicates=4):
    units = np.repeat(np.arange(groups), replicates)
    obs = {"label": Text((units % 2).astype(np.int32), ["a", "b"])}
    obs |= {"group": Text.of(map(str, units)), "file": Text.repeat("f", len(units))}
    return obs | {"spectrum": np.arange(len(units)), "digest": np.zeros(len(units), int)}, units


@given(seeds, st.sampled_from([1, 6]))
def test_counts_of_groups_are_exact_and_apart(seed, repeats):
    obs, units = study(12)
    plan = make_plan(obs, Scheme(4, repeats=repeats, validation=1, train=5), seed)
    fits = list(plan.each_fold()) or [None]
    assert len(fits) == repeats
    for fold in fits:
        parts = plan.given(fold), plan.scored(fold), plan.given(fold, VALIDATION)
        train, test, validation = (set(units[rows].tolist()) for rows in parts)
        assert (len(train), len(test), len(validation)) == (5, 4, 1)
        assert len(train | test | validation) == 10
        assert sorted(unit % 2 for unit in test) == [0, 0, 1, 1]


def test_random_splits_differ_and_leave_the_final_model_every_row():
    obs, _ = study(30)
    plan = make_plan(obs, Scheme(0.9, repeats=10), 0)
    assert len({repeat.tobytes() for repeat in plan.folds}) == 10
    assert {int(plan.given(fold).sum()) for fold in plan.each_fold()} <= {8, 12}
    assert plan.given(None).all()


@given(seeds)
def test_thinning_keeps_every_training_group_and_every_scored_row(seed):
    obs, units = study(10, 20)
    whole, thin = (make_plan(obs, Scheme(0.2, 4, thin=share), seed) for share in (None, 0.1))
    assert np.array_equal(whole.folds, thin.folds) and np.array_equal(whole.test, thin.test)
    for fold in (None, *thin.each_fold()):
        assert np.array_equal(
            np.bincount(units, thin.given(fold)) * 10, np.bincount(units, whole.given(fold))
        )
        assert not (thin.given(fold) & thin.given(fold, UNUSED)).any()


def test_a_patient_with_a_row_in_the_external_set_is_not_trained_on(caplog):
    obs, units = study()
    plan = make_plan(obs, Scheme(folds=2, external=np.arange(40) >= 30), 0)
    assert plan.test.sum() == 10
    assert set(units[plan.given(None)]) == set(range(7)) == set(units[plan.folds[0] >= 0])
    assert "leaving out 2 rows" in caplog.text


@pytest.mark.parametrize("scheme", [Scheme(10), Scheme(4, train=7), Scheme(4, validation=6)])
def test_more_groups_than_there_are_is_refused(scheme):
    with pytest.raises(MsError, match="is too many"):
        make_plan(study()[0], scheme, 0)
