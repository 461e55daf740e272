"""ms-norm's signal steps as a whole: usage, refusals, workers and prediction."""

from dataclasses import replace

import click
import numpy as np
import pytest

from mstools.core.errors import MsError
from mstools.core.recipe import Step
from mstools.steps import baselines, rowwise
from mstools.steps.chain import extended
from tests.steps.spectra import PEAKS, curves, matrix_of, normed, steps_of, treated, write
from tests.studies import planned, probabilities_in, selected

ON_CURVES = ["--savgol 5,2", "--baseline snip", "--baseline airpls", "--despike 8", "--peaks 4"]
ON_CURVES += ["--align 2", "--lock-mass 2400"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("--despike -o a.h5", "--despike needs SNR"),
        ("--tic --baseline", "requires an argument"),
        ("--batch site,1", "MIN must be a whole number of 2"),
        ("--savgol 10,2", "10 is even; use 11"),
        ("--savgol 11", "is not WINDOW,ORDER"),
        ("--savgol 11,2,1,1", "is not WINDOW,ORDER"),
        ("--savgol 5,5", "order must be 4 or less"),
        ("--savgol 5,1,2", "needs an order of 2"),
        ("--savgol a,2", "whole number"),
        ("--baseline als", "not one of airpls, arpls, snip, tophat"),
        ("--baseline snip,1.5", "whole number"),
        ("--baseline airpls,nan", "above 0"),
        ("--baseline arpls,1e30", "1e.13 or less"),
        ("--peaks 4,10", "1 or less"),
        ("--align 5Da", "tolerance"),
        ("--lock-mass 500+", "MZ"),
    ],
)
def test_wrong_usage(typed, message):
    with pytest.raises(click.UsageError, match=message):
        steps_of(typed)


@pytest.mark.parametrize("typed", ON_CURVES)
def test_what_is_no_curve_is_refused(typed):
    x = curves(6)
    uneven = np.sort(np.random.default_rng(0).uniform(2000, 4000, x.shape[1]))
    for matrix, message in [
        (matrix_of(x, kind="features"), "a feature table"),
        (matrix_of(x, uneven, profile=False), "a list of peaks"),
        (selected(matrix_of(x), 2000), "the step 'ttest'"),
        (extended(matrix_of(x), [Step("pca", {"components": 3})]), "the step 'pca'"),
    ]:
        with pytest.raises(MsError, match=f"{typed.split()[0]} .*needs a curve.*{message}"):
            normed(matrix, typed)
    with pytest.raises(MsError, match="the step 'peaks'"):
        treated(x, f"--peaks 5 {typed}")


def test_a_cropped_curve_is_a_curve():
    cropped = normed(matrix_of(curves()), "--crop 2100:2500")
    assert normed(cropped, "--savgol 5,2").positions[[0, -1]].tolist() == [2100, 2500]


def test_binned_centroids_are_not_despiked():
    with pytest.raises(MsError, match="mass peaks for cosmic rays"):
        treated(curves(), "--despike 8", profile=False)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("typed", ["--baseline snip --pqn --peaks 5", "--baseline snip --snr"])
def test_a_costly_step_treats_each_spectrum_once(typed, jobs, monkeypatch):
    matrix, seen = planned(matrix_of(curves(30)), test=0.2), []
    expected = normed(matrix, typed).rows.array()

    def counting(values, positions, step):
        seen.append(len(values))
        return baselines.snip(values, positions, step)

    monkeypatch.setattr(baselines, "SNIP", replace(baselines.SNIP, apply=rowwise.by_rows(counting)))
    with rowwise.workers_for(steps_of(typed), jobs):
        found = normed(matrix, typed)
        np.testing.assert_array_equal(found.rows.array(), expected)
        found.restart().rows.array()
    assert sum(seen) == 30


def test_processes_give_what_one_core_gives(sh):
    write(sh.folder / "s.csv", x := curves(70))
    typed = "--savgol 7,2 --baseline airpls --align 3 --tic"
    found = sh.matrix(f"ms-bin s.csv | ms-norm -j 2 {typed}")
    np.testing.assert_array_equal(found.x, treated(x, typed))


def test_new_spectra_get_the_same_steps_and_one_without_the_lock_mass_is_rejected(sh):
    heights = 100 + 60 * (np.arange(12)[:, None] % 2) * (PEAKS == 3333)
    write(sh.folder / "s.csv", curves(heights=heights))
    heights[2, 1] = 0
    write(sh.folder / "new.csv", curves(4, 900e-6 * PEAKS, heights[:4], seed=1))
    steps = "--despike 8 --savgol 7,2 --baseline snip --lock-mass 2400,4"
    learned = "--align 2 --pqn --peaks 8"
    sh(f"ms-bin s.csv | ms-norm {steps} {learned} | ms-train --model lda -o model.h5")
    answers = sh.table("ms-predict model.h5 new.csv")
    assert [row["prediction"] for row in answers] == ["a", "b", "", "b"]
    assert answers[2]["status"] == "rejected"
    assert "the lock mass 2400 is absent" in answers[2]["reason"]
    from_matrix = sh.table("ms-bin new.csv | tee new.h5 | ms-predict model.h5 -")
    np.testing.assert_array_equal(probabilities_in(from_matrix[:2]), probabilities_in(answers[:2]))
    assert "new.csv, spectrum 2: the lock mass" in sh.fails(f"ms-norm {steps} new.h5 -o bad.h5")
    assert not (sh.folder / "bad.h5").exists()


def test_alignment_makes_real_spectra_more_alike(sh, shared):
    steps = "--sqrt --savgol 21,3 --baseline snip --tic"
    before = sh.matrix(
        f"ms-bin --samples {shared}/data/pancreas-maldi/samples.csv | ms-norm {steps}"
    )
    after = treated(before.x, "--align 2000ppm", positions=before.positions)
    near = abs(before.positions - 3263) < 12
    tops = [np.ptp(x[:, near].argmax(axis=1)) for x in (before.x, after)]
    assert tops[1] < tops[0] / 2


def test_a_band_among_many_serves_as_a_standard_in_real_raman_spectra(sh, shared):
    binned = f"ms-bin --axis raman --axis-file wave_number.txt --samples {shared}/data/serum-raman"
    found = sh.matrix(f"{binned}/samples.csv | ms-norm --lock-mass 1001 --internal-standard 1001")
    heights = found.x[found.x.any(axis=1)][:, abs(found.positions - 1001) < 5].max(axis=1)
    assert (heights == 1).all()
