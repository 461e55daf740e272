from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mstools.core.errors import MsError
from mstools.core.plan import NOT_SCORED
from mstools.core.table import Text
from mstools.splitting import checks
from mstools.splitting.plans import Scheme, make_plan
from tests.studies import planned, study

seeds = st.integers(0, 2**32 - 1)
group_counts = st.lists(st.integers(5, 25), min_size=2, max_size=4)


def table(labels, groups, **columns):
    cells = {"label": labels, "group": groups} | columns
    obs = {name: Text.of(map(str, column)) for name, column in cells.items()}
    return obs | {"file": Text.repeat("s.csv", len(labels)), "spectrum": np.arange(len(labels))}


def design(counts, seed, most_rows=6):
    """Shuffled rows of groups of unequal size, `counts` groups to a class."""
    random = np.random.default_rng(seed)
    classes = np.arange(len(counts)).repeat(counts)
    sizes = random.integers(1, most_rows + 1, len(classes))
    groups = random.permutation(np.arange(len(classes)).repeat(sizes))
    return classes[groups], groups


def fits(plan):
    """Yield the training rows and the scored rows of each fit."""
    scored = [plan.test, *(plan.folds[repeat] == fold for repeat, fold in plan.each_fold())]
    return ((plan.apart_from(rows), rows) for rows in scored)


def assert_apart(plan, values):
    for training, scored in fits(plan):
        assert not set(values[training]) & set(values[scored | plan.test])


@given(group_counts, seeds, st.integers(2, 5), st.sampled_from([None, 0.1, 0.3]))
def test_groups_never_straddle_and_each_row_is_scored_once(counts, seed, folds, test):
    labels, groups = design(counts, seed)
    plan = make_plan(table(labels, groups), Scheme(test, folds, repeats=2), seed)
    assert_apart(plan, groups)
    for training, scored in fits(plan):
        assert (training == ~(scored | plan.test)).all()
    for repeat in plan.folds:
        assert ((repeat == NOT_SCORED) == plan.test).all()
        assert set(repeat[~plan.test]) == set(range(folds))


@given(group_counts, seeds, st.integers(2, 5), st.sampled_from([1, 6]))
def test_folds_share_each_class_to_within_one_group(counts, seed, folds, most_rows):
    labels, groups = design(counts, seed, most_rows)
    (dealt,) = make_plan(table(labels, groups), Scheme(folds=folds), seed).folds
    for code in range(len(counts)):
        rows = np.bincount(dealt[labels == code], minlength=folds)
        assert rows.min() > 0
        assert np.ptp(rows) <= most_rows


@given(group_counts, seeds, st.floats(0.2, 0.8))
def test_the_test_set_takes_its_share_of_each_class(counts, seed, share):
    labels, groups = design(counts, seed)
    test = make_plan(table(labels, groups), Scheme(test=share), seed).test
    held = [len(set(groups[test & (labels == code)])) for code in range(len(counts))]
    assert np.abs(held - share * np.array(counts)).max() <= 1 + 1e-9
    assert abs(sum(held) - share * sum(counts)) <= 1


@pytest.mark.parametrize("share", [0.01, 0.99])
def test_an_extreme_share_leaves_each_class_on_both_sides(share):
    labels, groups = design([4, 9], 0)
    test = make_plan(table(labels, groups), Scheme(test=share), 0).test
    assert set(labels[test]) == set(labels[~test]) == {0, 1}


@given(st.integers(4, 12), seeds)
def test_groups_with_several_labels_stay_whole_and_spread_the_rare_one(rare, seed):
    groups = np.r_[np.arange(20).repeat(2), np.arange(rare)]
    labels = np.r_[np.zeros(40, int), np.ones(rare, int)]
    plan = make_plan(table(labels, groups), Scheme(folds=4), seed)
    assert_apart(plan, groups)
    assert np.ptp(np.bincount(plan.folds[0][labels == 1], minlength=4)) <= 1


@given(
    seeds, st.sampled_from([Scheme(0.3, 3), Scheme(leave_one_out=True), Scheme(leave_out="site")])
)
def test_groups_that_hold_the_same_spectrum_stay_together(seed, scheme):
    labels, groups = design([15, 15], seed)
    random, digests = np.random.default_rng(seed), np.arange(1, len(groups) + 1)
    digests[random.choice(len(groups), 4)] = digests[random.choice(len(groups), 4)]
    plan = make_plan(table(labels, groups, site=groups % 4) | {"digest": digests}, scheme, seed)
    assert_apart(plan, digests)
    assert_apart(plan, groups)


def test_rows_too_poor_to_have_a_digest_are_not_copies():
    obs = study().matrix().obs | {"digest": np.zeros(60, np.int64)}
    assert len(set(make_plan(obs, Scheme(folds=5), 0).units)) == 20


@given(seeds)
def test_leaving_out_a_site_bars_its_patients_rows_at_other_sites(seed):
    labels, groups = design([15, 15], seed)
    sites = groups % 3
    moved = np.random.default_rng(seed).choice(len(groups), 4)
    sites[moved] = (sites[moved] + 1) % 3
    plan = make_plan(table(labels, groups, site=sites), Scheme(leave_out="site"), seed)
    assert [plan.fold_names[fold] for fold in plan.folds[0]] == list(map(str, sites))
    for training, scored in fits(plan):
        assert (training == ~np.isin(groups, groups[scored])).all()


def test_leave_one_out_scores_each_group_alone():
    labels, groups = design([4, 5], 0)
    plan = make_plan(table(labels, groups), Scheme(leave_one_out=True), 0)
    assert [plan.fold_names[fold] for fold in plan.folds[0]] == list(map(str, groups))


@given(seeds)
def test_repeats_and_seeds_differ_and_a_seed_repeats(seed):
    obs, scheme = table(*design([15, 15], 0)), Scheme(folds=5, repeats=3)
    first, again, other = (make_plan(obs, scheme, s).folds for s in (seed, seed, seed ^ 1))
    assert (first == again).all()
    assert len({(dealt == dealt[:, None]).tobytes() for dealt in (*first, *other)}) == 6


def test_unlabelled_rows_are_never_scored_or_learned_from(caplog):
    data, known = study(), np.arange(60) % 7 > 0
    matrix = replace(data, labels=np.where(known, data.labels, "")).matrix()
    plan = make_plan(matrix.obs, Scheme(0.2, 3), 0)
    assert ((plan.test | (plan.folds[0] != NOT_SCORED)) == known).all()
    assert (replace(matrix, plan=plan).training_rows() == (known & ~plan.test)).all()
    assert "9 rows with no label" in caplog.text


def test_a_class_in_one_group_is_warned_of(caplog):
    make_plan(table(*design([6, 6, 1], 0)), Scheme(folds=3), 0)
    assert "no rows of 2 to learn from" in caplog.text


@pytest.mark.parametrize(
    ("counts", "scheme", "message"),
    [
        ([1, 1], Scheme(test=0.5), "no class has two groups"),
        ([1, 1], Scheme(folds=5), "'group' means the patient"),
        ([1, 6], Scheme(leave_one_out=True), "only the class '1'"),
        ([6, 6], Scheme(leave_out="label"), "each class in several"),
        ([6, 6], Scheme(leave_out="site"), "no column 'site'"),
    ],
)
def test_a_plan_that_cannot_be_fitted_is_refused(counts, scheme, message):
    with pytest.raises(MsError, match=message):
        make_plan(table(*design(counts, 0)), scheme, 0)


@pytest.mark.parametrize(
    "scheme",
    [
        {"leave_out": "site", "test": 0.2},
        {"leave_one_out": True, "thin": 0.5},
        {"test": 0.3, "repeats": 3, "validation": 2},
    ],
)
def test_the_check_counts_the_rows_that_each_fit_is_given(scheme):
    sites = {"site": (np.arange(60) // 7).astype(str)}
    matrix = planned(replace(study(classes=3), columns=sites).matrix(), **scheme)
    plan, classes = matrix.plan, matrix.labels.codes
    for fold in (None, *plan.each_fold()):
        repeat, place = fold or (None, 0)
        counts = checks._training_counts(plan, classes, repeat)[place]
        assert counts.tolist() == np.bincount(classes[plan.given(fold)], minlength=3).tolist()
