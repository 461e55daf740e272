"""Smoothing, baselines, cropping and normalisation, against independent implementations."""

from dataclasses import replace

import numpy as np
import pytest
from pybaselines import Baseline
from scipy.ndimage import median_filter
from scipy.signal import savgol_filter
from scipy.stats import zscore
from sklearn.preprocessing import MinMaxScaler, minmax_scale, normalize

from mstools.core.errors import MsError
from mstools.steps import statistics
from tests.steps.spectra import AXIS, curves, matrix_of, normed, treated
from tests.studies import planned


def without(method, **settings):
    return lambda x: x - [getattr(Baseline(), method)(row, **settings)[0] for row in x]


REFERENCES = {
    "--savgol 11,3": lambda x: savgol_filter(x, 11, 3),
    "--savgol 3,0": lambda x: savgol_filter(x, 3, 0),
    "--savgol 9,2,1": lambda x: savgol_filter(x, 9, 2, 1),
    "--savgol 21,5,2": lambda x: savgol_filter(x, 21, 5, 2),
    "--baseline snip": without("snip", max_half_window=45, decreasing=True),
    "--baseline snip,1": without("snip", max_half_window=1, decreasing=True),
    "--baseline snip,449": without("snip", max_half_window=449, decreasing=True),
    "--baseline tophat": without("tophat", half_window=45),
    "--baseline tophat,7": without("tophat", half_window=7),
    "--baseline airpls": without("airpls"),
    "--baseline airPLS,1e4": without("airpls", lam=1e4),
    "--baseline arpls": without("arpls"),
    "--snv": lambda x: zscore(x, axis=1, ddof=1),
    "--min-max": lambda x: minmax_scale(x, axis=1),
    "--feature-min-max": minmax_scale,
    "--vector": normalize,
    "--median": lambda x: x / [[np.median(abs(row[row != 0]))] for row in x],
    "--crop 2100:2200": lambda x: x[:, 100:201],
}


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("typed", REFERENCES)
def test_step_equals_its_reference(typed, sparse):
    x = curves(9)[:, :900]
    x[2] -= 40
    x[3, :30] = x[8, 500:] = 0
    expected = REFERENCES[typed](x.astype(float))
    found = treated(x, typed, sparse=sparse)
    np.testing.assert_allclose(found, expected, atol=1e-6 * abs(expected).max())


# MALDIquant 1.22, on the spectra below: the row, and its columns 60, 100, 150, 190 and 230.
MALDIQUANT = [
    ("--savgol 11,3", 1, [28.9090909, 407.58211, 38.2261072, 129.22976, 46.0909091]),
    ("--baseline snip,10", 1, [0.875, 400.882032, 5.90625, 88.2839318, 4.92824983]),
    ("--baseline tophat,10", 1, [0.7, 400.456401, 5.6, 86.045676, 4.9]),
    ("--median", 1, [0.669975186, 10.7692308, 1.01736973, 3.25062035, 1.191067]),
    ("--pqn", 0, [0.00196632471, 0.0152062444, 0.00249067796, 0.0085207404, 0.00321166369]),
    ("--pqn", 2, [0.00203186887, 0.0416860838, 0.00242513381, 0.00865182872, 0.00308057538]),
]


@pytest.mark.parametrize(("typed", "row", "expected"), MALDIQUANT)
def test_step_equals_maldiquant(typed, row, expected):
    i, k = np.arange(300), np.arange(1, 4)[:, None]
    peaks = 200 * k * np.exp(-((i - 100) ** 2) / 18) + 90 * np.exp(-((i - 190) ** 2) / 32)
    x = (20 + i * k % 7 + i / 10 + peaks).astype(np.float32)
    found = treated(x, typed)[row, [60, 100, 150, 190, 230]]
    # Its total intensity is a trapezoid's area, which gives the two ends half their weight.
    np.testing.assert_allclose(found, expected, rtol=4e-3 if typed == "--pqn" else 1e-5)


@pytest.mark.parametrize(
    "typed", [*REFERENCES, "--pqn", "--despike 8", "--align 5", "--peaks 5", "--savgol 9,2,1 --snv"]
)
def test_zero_and_constant_spectra_stay_finite(typed):
    x = curves(8)[:, :900]
    x[0], x[7] = 0, 1e6 / 3
    found = treated(x, typed)
    assert np.isfinite(found).all()
    assert not found[0].any()
    assert np.ptp(found[7]) == 0 or "feature" in typed


@pytest.mark.parametrize("name", ["airpls", "arpls", "snip", "tophat"])
def test_default_baselines_spare_the_wide_peaks_of_a_long_spectrum(name):
    at = np.arange(30_000)
    peaks = 100 * np.exp(-(((at % 3000 - 1500) / 25) ** 2) / 2)
    x = peaks + 300 * np.exp(-at / 9000) + np.random.default_rng(0).normal(0, 0.5, len(at))
    found = treated(x[None].astype(np.float32), f"--baseline {name}", positions=at)
    assert abs(found[0] - peaks).max() < 6


@pytest.mark.parametrize("name", ["arpls", "snip"])
def test_zeros_beyond_an_interpolated_spectrum_do_not_bend_its_baseline(name):
    whole = curves(2, background=500)
    cut = whole.copy()
    cut[0, :2] = cut[1, -12:] = 0
    typed = f"--savgol 11,3 --baseline {name}"
    expected = treated(whole, typed) * (cut != 0)
    assert abs(treated(cut, typed, method="interp") - expected).max() < 3
    assert abs(treated(cut, typed) - expected).max() > 20


def test_cosmic_rays_go_and_sharp_bands_stay():
    clean = curves(3, heights=3000)
    clean += (5000 * np.exp(-((AXIS - 2900) ** 2) / 3)).astype(np.float32)  # three points wide
    x = clean.copy()
    x[0, 0] += 300
    x[0, 250] += 20
    x[1, 1200:1202] += [900, 400]
    x[2, 402] += 9000  # on a band
    expected = np.where(x != clean, median_filter(x, (1, 5), mode="mirror"), x)
    np.testing.assert_array_equal(treated(x, "--despike 8"), expected)


def test_wider_cosmic_rays_need_a_larger_width():
    x = curves(1)
    x[0, 250:253] += 500
    assert treated(x, "--despike 8").max() > 500 > 160 > treated(x, "--despike 8,3").max()


@pytest.mark.parametrize("sparse", [False, True])
def test_pqn_undoes_dilution_despite_a_dominant_peak(sparse, monkeypatch):
    monkeypatch.setattr(statistics, "HELD_VALUES", 100)
    random = np.random.default_rng(0)
    x = random.uniform(1, 9, 40) * random.uniform(0.2, 5, (9, 1))
    x[:, 5] = x[2, 8:30] = 0
    x[4, 0] *= 100
    expected = np.median(normalize(x, "l1"), axis=0)[1] / x[:, 1:2] * x
    np.testing.assert_allclose(treated(x.astype("f4"), "--pqn", sparse=sparse), expected, rtol=1e-5)


@pytest.mark.parametrize("typed", ["--pqn", "--median", "--vector", "--crop 2000:2030"])
def test_gaps_stay_gaps(typed):
    x = curves(5)[:, :31]
    x[1, 3] = np.nan
    np.testing.assert_array_equal(np.isnan(treated(x, typed, kind="features")), np.isnan(x))


@pytest.mark.parametrize("typed", ["--pqn", "--feature-min-max", "--align 5", "--peaks 5"])
def test_test_rows_teach_nothing(typed):
    x = curves()
    plan = planned(matrix_of(x), test=0.3).plan
    changed = np.where(plan.test[:, None], 3 * curves(errors=3, seed=1), x)
    one, other = (normed(replace(matrix_of(v), plan=plan), typed) for v in (x, changed))
    assert one.kept.step == 0
    np.testing.assert_equal(one.recipe.steps[0].state, other.recipe.steps[0].state)
    if typed == "--feature-min-max":
        expected = MinMaxScaler().fit(x[~plan.test]).transform(changed)
        np.testing.assert_allclose(other.rows.array(), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("--savgol 51,2", "needs 51 points, and the spectra have 40 columns"),
        ("--baseline snip,20", "needs 41 points"),
        ("--crop 1:2", "leaves nothing: the columns run from 2000 to 2039"),
    ],
)
def test_settings_that_do_not_suit_the_spectra(typed, message):
    with pytest.raises(MsError, match=message):
        treated(curves(2)[:, :40], typed)


def test_a_baseline_that_cannot_be_solved_is_named(monkeypatch):
    monkeypatch.setattr("scipy.linalg.lapack.dpbsv", lambda bands, row, **_: (bands, row, 1))
    with pytest.raises(MsError, match="spectrum 0: arpls finds no baseline"):
        treated(curves(2), "--baseline arpls")
