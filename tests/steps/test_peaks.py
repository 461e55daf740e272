"""Peak picking, known peaks and alignment, on spectra whose true peaks are known."""

import numpy as np
import pytest
from scipy.signal import find_peaks

from mstools.core.errors import MsError
from mstools.steps.detection import peak_heights
from tests.steps.spectra import AXIS, PEAKS, curves, matrix_of, normed, treated

SHIFTS = np.linspace(-1, 1, 12)[:, None]


def places(x):
    """Return the centre of mass around each true peak, in spectra without noise or background."""
    near = abs(AXIS - PEAKS[:, None]) < 40
    return (x * AXIS) @ near.T / (x @ near.T)


def clean(errors):
    return curves(errors=errors, noise=0, background=0)


def test_detected_peaks_are_scipys():
    x = curves(noise=0.5)
    for row, heights in zip(x, peak_heights(x, 10, 8), strict=True):
        assert np.flatnonzero(heights).tolist() == find_peaks(row, prominence=20)[0].tolist()


@pytest.mark.parametrize("sparse", [False, True])
def test_shared_peaks_become_columns_of_heights(sparse):
    heights = np.random.default_rng(0).uniform(50, 200, (12, len(PEAKS)))
    heights[1:, 2] = 0  # too rare
    heights[::2, 4] = 0  # marks a class
    x = curves(errors=2 * SHIFTS, heights=heights, background=0)
    found = normed(matrix_of(x, sparse=sparse), "--peaks 6")
    np.testing.assert_allclose(found.positions, np.delete(PEAKS, 2), atol=1)
    np.testing.assert_allclose(found.rows.array(), np.delete(heights, 2, 1), atol=4)
    assert normed(matrix_of(x), "--peaks 6,0.9,5").rows.width == len(PEAKS) - 2


@pytest.mark.parametrize("typed", ["--peaks 8", "--align 2"])
def test_noise_has_no_peaks_to_learn(typed):
    with pytest.raises(MsError, match=r"no (clear )?peak"):
        treated(curves(heights=0), typed)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("typed", "axis", "errors"),
    [
        ("--lock-mass 3000.2", "mz", 800e-6 * SHIFTS * PEAKS),
        ("--lock-mass 3000.2,7", "mz", 2000e-6 * SHIFTS * PEAKS),
        ("--lock-mass 3000.2,7", "raman", 5 * SHIFTS),
        ("--lock-mass 3850+2150.3,3000ppm", "mz", SHIFTS * (PEAKS - 2800) / 200),
    ],
)
def test_lock_mass_puts_every_peak_in_its_place(typed, axis, errors, sparse):
    found = treated(clean(errors), typed, axis=axis, sparse=sparse)
    assert abs(places(found) - PEAKS).max() < 0.1


@pytest.mark.parametrize("option", ["--lock-mass", "--internal-standard"])
def test_an_absent_peak_is_named_and_an_empty_row_is_left(option):
    x = curves()
    x[0] = 0
    assert not treated(x, f"{option} 2400")[0].any()
    x[9] = curves(1, heights=100 * (PEAKS != 2400))
    with pytest.raises(MsError, match=r"study.csv, spectrum 9: the [a-z ]+ 2400 is absent"):
        treated(x, f"{option} 2400")
    with pytest.raises(MsError, match=r"spectrum 1: .* 2406 is absent"):
        treated(x, f"{option} 2406,2")  # only a flank is in reach
    with pytest.raises(MsError, match="no column at 500: the columns run from 2000 to 4000"):
        treated(x, f"{option} 500")


@pytest.mark.parametrize("sparse", [False, True])
def test_internal_standard_on_a_curve_follows_its_peak(sparse):
    x = curves(errors=2 * SHIFTS, heights=200 + 100 * SHIFTS)
    found = treated(x, "--internal-standard 2400,4", sparse=sparse)
    np.testing.assert_allclose(found, x / x[:, 390:410].max(axis=1, keepdims=True), rtol=1e-6)


def test_internal_standard_in_a_table_is_the_nearest_feature():
    x = np.array([[9, 2, np.nan, 50], [3, 4, 1, 70]], np.float32)
    table = {"kind": "features", "positions": [300, 180.06, 99, 180.1]}
    np.testing.assert_allclose(treated(x, "--internal-standard 180.063", **table), x / x[:, 1:2])
    with pytest.raises(MsError, match="spectrum 0: the internal standard 99 is absent"):
        treated(x, "--internal-standard 99", **table)
    with pytest.raises(MsError, match="several features lie at 99"):
        treated(x, "--internal-standard 99", kind="features", positions=[99, 99, 1, 2])


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("tolerance", "errors"),
    [("3000ppm", 2000e-6 * SHIFTS * PEAKS), ("8", SHIFTS * (3 + (PEAKS - 3000) / 400))],
)
def test_alignment_removes_shifts_wider_than_a_peak(tolerance, errors, sparse):
    found = normed(matrix_of(clean(errors), sparse=sparse), f"--align {tolerance}")
    np.testing.assert_allclose(found.recipe.steps[0].state["reference"], PEAKS, atol=0.1)
    assert abs(places(found.rows.array()) - PEAKS).max() < 0.1


def test_alignment_keeps_a_peak_that_truly_differs_between_classes():
    errors = 2 * SHIFTS + 4 * (np.arange(12)[:, None] % 2) * (PEAKS == 3333)
    found = places(treated(clean(errors), "--align 8"))
    np.testing.assert_allclose(found[1::2, 4] - found[::2, 4], 4, atol=0.1)


def test_alignment_by_two_peaks_shifts_the_whole_spectrum():
    x = clean(3 * SHIFTS)[:, :600]
    assert np.ptp(treated(x, "--align 5").argmax(axis=1) % 250) == 0
