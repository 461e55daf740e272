"""Tests per group, peaks, stability, and what training keeps."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from mstools.core import rows as rows_module
from mstools.core.compute import Compute
from mstools.core.parallel import Workers
from mstools.core.recipe import Step
from mstools.explain import folds
from mstools.explain.contrasts import LOG_FDR, LOG_P, OTHERS, OWN, contrasts, log_t_tails
from mstools.explain.markers import markers_in, markers_of
from mstools.explain.peaks import peaks_of
from mstools.explain.spectra import rankings_in
from mstools.models import model_named
from mstools.steps.chain import extended, shrunk
from mstools.training.distil import distil
from mstools.training.fits import Runtime
from tests.explain.studies import case_of, curves, found, planted
from tests.studies import Study, planned, selected, study, trained


def test_tails_are_those_of_scipy():
    t, freedom = (
        own.ravel() for own in np.meshgrid(np.r_[0, np.geomspace(1e-3, 30)], [1, 2.5, 9, 300, 1e5])
    )
    wanted = stats.t.logsf(t, freedom) + np.log(2)
    np.testing.assert_allclose(log_t_tails(t**2, freedom), wanted, atol=1e-5)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_groups_are_the_unit_of_welch_s_test(classes, sparse):
    data = study(21, 3, 20, len(classes), effect=2, zeros=0.2)
    figures = contrasts(data.matrix(sparse).restart_frame(), list(classes))
    means, labels = data.x.reshape(21, 3, -1).mean(axis=1, dtype=float), data.labels[::3]
    sides = [(means[labels == name], means[labels != name]) for name in classes[-len(figures[0]) :]]
    p = np.array([stats.ttest_ind(*pair, equal_var=False)[1] for pair in sides])
    np.testing.assert_allclose(np.exp(figures[LOG_P]), p, rtol=1e-5)
    rates = stats.false_discovery_control(p.ravel())
    np.testing.assert_allclose(np.exp(figures[LOG_FDR]).ravel(), rates, rtol=1e-5)
    np.testing.assert_allclose(figures[[OWN, OTHERS], -1], [own.mean(0) for own in sides[-1]])


def test_a_patient_with_both_labels_is_a_pair():
    data = study(10, 4, 20)
    data = replace(data, labels=np.resize(["a", "b"], 40))
    figures = contrasts(data.matrix().restart_frame(), ["a", "b"])
    means = data.x.reshape(10, 2, 2, -1).mean(axis=1, dtype=float)
    p = stats.ttest_rel(means[:, 1], means[:, 0])[1]
    np.testing.assert_allclose(np.exp(figures[LOG_P, 0]), p, rtol=1e-5)


def test_missing_values_are_left_out_of_a_test():
    data = study(20, 1, 8, zeros=0.2)
    x = np.where(data.x == 0, np.nan, data.x)
    frame = replace(replace(data, x=x).matrix().restart_frame(), gaps=True)
    p = stats.ttest_ind(x[::2], x[1::2], equal_var=False, nan_policy="omit")[1]
    np.testing.assert_allclose(np.exp(contrasts(frame, ["a", "b"])[LOG_P, 0]), p, rtol=1e-3)


def test_the_rate_counts_features_that_were_not_chosen():
    data = planted(40, 500, effect=1)
    rates = stats.false_discovery_control(
        stats.ttest_ind(data.x[::2], data.x[1::2], equal_var=False)[1]
    )
    for matrix in (chosen := selected(data.matrix(), 5), shrunk(chosen)):
        bundle = trained(matrix)
        for table in (markers_of(bundle, 5), markers_in(case_of(bundle, data), 5)):
            wanted = rates[table["position"].astype(int) - 100]
            assert (table["fdr"] > wanted * 0.999).all()
            assert matrix is not chosen or np.allclose(table["fdr"], wanted, rtol=1e-3)


@pytest.mark.parametrize(("step", "change"), [("sqrt", 4), ("log", 4), ("snv", np.nan)])
def test_a_fold_change_is_of_intensities(step, change):
    data = study(40, 1, 30)
    data.x[data.labels == "b", 5] *= 4
    table = markers_of(trained(extended(data.matrix(), [Step(step)])), 1)
    assert table["fold_change"][0] == pytest.approx(change, rel=0.1, nan_ok=True)


def test_only_the_points_of_curves_are_merged():
    def count(data, **changes):
        return peaks_of(replace(data.matrix().restart_frame(), **changes)).starts.sum()

    smooth, table = curves(), planted(features=480, effect=5)
    assert 12 <= count(smooth) < 40
    assert count(smooth, gaps=True) == 480
    uneven = np.random.default_rng(0).exponential(1, 480).cumsum()
    assert count(smooth, positions=uneven) == 480
    # Neither a common factor in each sample nor a smooth mean relates a table's columns.
    factors = np.random.default_rng(0).lognormal(0, 1, (100, 1)).astype(np.float32)
    for x in (table.x, table.x * factors, table.x + smooth.x[0]):
        assert count(replace(table, x=x)) == 480
    assert count(table, positions=100 + np.arange(480) / 10) == 480


def test_a_band_keeps_its_tails_but_not_its_shoulder():
    at, tops = np.arange(400), np.array([60, 170, 182, 310])
    heights = np.random.default_rng(0).normal(1, 0.05, (20, 4)) * [1, 2, 0.6, 1]
    data = replace(study(20, 1), x=(heights @ (1 / (1 + ((at - tops[:, None]) / 4) ** 2))))
    owners = peaks_of(replace(data, x=data.x.astype(np.float32)).matrix().restart_frame()).of_column
    assert len({*owners[tops]}) == 4
    assert all(np.ptp(owners[top - 25 : top + 25]) == 0 for top in (60, 310))


@pytest.mark.parametrize(
    ("classes", "meant"),
    [
        ("case control", 0),
        ("KO WT", 0),
        ("cancer Healthy_controls", 0),
        ("healthy tumour", 1),
        ("a b", 1),
        ("benign normal", 1),
    ],
)
def test_markers_speak_of_the_class_that_is_no_control(classes, meant):
    data, names = study(20, 1, 30), classes.split()
    data.x[data.labels == "ab"[meant], 5] *= 3
    data = replace(data, labels=np.where(data.labels == "a", *names))
    table = markers_of(trained(data.matrix(), "pls-da"), 1)
    assert table["direction"].tolist() + table["class"].tolist() == ["up", names[meant]]
    assert table["fold_change"][0] == pytest.approx(3, rel=0.15)


def test_an_ion_on_the_edge_between_fine_bins_is_one_peak():
    x = np.zeros((6, 40), np.float32)
    x[:3, 10] = x[3:, 11] = x[:, 20] = 1
    frame = Study(x, np.resize(["a", "b"], 6), np.arange(6).astype(str)).matrix().restart_frame()
    peaks = peaks_of(replace(frame, positions=100.05 + np.arange(40) / 10))
    assert np.flatnonzero(~peaks.starts).tolist() == [11]


@pytest.mark.parametrize("scheme", [{"folds": 5}, {"leave_one_out": True}])
def test_planted_markers_are_stable_and_noise_is_not(scheme):
    table = markers_of(trained(planned(planted(80, 400, 2).matrix(), **scheme), "pls-da"), 20)
    assert found({"position": table["position"][:10]}) == 10
    assert table["stable"].tolist() == ["yes"] * 10 + ["no"] * 10
    agreement = []
    for seed in range(6):
        matrix = selected(study(20, 3, 400, seed=seed).matrix(), 20)
        table = markers_of(trained(planned(matrix, **scheme), "pls-da"), None)
        assert set(table["stable"].tolist()) == {"no"}
        agreement.append(table["in_folds"][:3].mean())
    assert np.mean(agreement) > (
        0.4 if "folds" in scheme else 0.7
    )  # which is why the folds alone cannot decide


def test_what_is_kept_is_small_and_the_same_for_any_jobs():
    matrix = planned(selected(planted(120, 5000).matrix(), 20), leave_one_out=True)
    one, two = (trained(matrix, "pls-da", jobs=jobs).importances for jobs in (1, 2))
    np.testing.assert_equal(one, two)
    assert 5 < sum(map(bool, one)) < 40
    assert sum(array.nbytes for state in one for array in state.values()) < 80_000


def test_a_distilled_model_is_explained_at_its_teacher_s_positions():
    matrix = selected(planted(60, 300, 3).matrix(), 10)
    chosen = "pls-da", model_named("pls-da").params([]), 0
    student = distil(matrix, trained(matrix, "knn"), chosen, Workers(), Runtime())
    assert found(markers_of(student, 10)) == 10


def test_a_fault_in_explaining_does_not_stop_training(monkeypatch):
    matrix = planned(study(effect=2).matrix(), folds=2)
    whole = trained(matrix, "pls-da")
    monkeypatch.setattr(folds, "peaks_of", None)
    bare = trained(matrix, "pls-da")
    assert all(whole.importances) and not any(bare.importances)
    np.testing.assert_array_equal(whole.validation.cv, bare.validation.cv)


def test_bulky_rows_are_not_read_again(monkeypatch):
    data = study(3500, 1, 10, effect=2)
    model, frame, read = trained(data.matrix(), "pls-da").model, data.matrix().restart_frame(), []
    rows = frame.rows.map(lambda block: read.append(len(block)) or block)
    monkeypatch.setattr(rows_module, "BULKY_BYTES", 1000)
    assert "figures" in folds.importances_of([], model, replace(frame, rows=rows), None, Compute())
    assert sum(read) < 350


def test_the_default_model_s_folds_agree_on_planted_markers():
    table = markers_of(trained(planned(planted(120, 300, 1.1).matrix(), folds=3), "auto"), 10)
    assert found(table) >= 9 and np.mean(table["in_folds"]) > 0.9


def test_a_surrogate_needs_draws_for_peaks_and_not_for_their_columns(caplog):
    data = curves()
    case = case_of(trained(data.matrix(), "svm-rbf"), data[1:2], draws=200)
    table = rankings_in(case, 2)
    assert abs(table["position"][0] - 200) <= 2 and "draws are few" not in caplog.text
    assert table["contribution"][0] > 3 * abs(table["contribution"][1])
