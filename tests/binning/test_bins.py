"""Binned values, against exact fractions and SciPy."""

import math
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import make_interp_spline
from scipy.stats import binned_statistic

from mstools.core.errors import MsError
from tests.binning.running import Binned
from tests.builders import Scan, random_scans, write_andi, write_imzml, write_mzml
from tests.readers.reading import shrink_sizes

hundredths = st.integers(-150, 150).map(lambda count: Fraction(count, 100))
WRITERS = {"a.mzML": write_mzml, "a.imzML": write_imzml, "a.cdf": write_andi}


@st.composite
def runs(draw):
    """Spectra as lists of exact peaks, in any order, on one axis or on their own."""
    axes = draw(st.lists(st.lists(hundredths, max_size=30), min_size=1, max_size=6))
    axes = [axes[0]] * len(axes) if draw(st.booleans()) else axes
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    peaks = [[(x, int(rng.integers(-3, 9))) for x in axis] for axis in axes]
    # One peak that no range or sum can remove.
    return [[*own, (Fraction(0), 1000)] if own or not n else own for n, own in enumerate(peaks)]


def exact_rows(run, width, limits, combine):
    rows = []
    for peaks in run:
        row = defaultdict(list)
        for x, y in peaks:
            if not limits or limits[0] <= x < limits[1]:
                row[x // width].append(y)
        rows.append(row)
    used = [number for row in rows for number in row]
    bins = range(min(used), max(used) + 1)
    if limits:
        bins = range(limits[0] // width, math.ceil(limits[1] / width))
    return bins, np.array([[combine(row[n] or [0]) for n in bins] for row in rows], float)


@settings(max_examples=150)
@given(
    run=runs(),
    name=st.sampled_from(list(WRITERS)),
    width=st.sampled_from(["0.01", "0.1", "0.3", "2"]).map(Fraction),
    limits=st.none() | st.tuples(hundredths, hundredths),
    combine=st.sampled_from([sum, max]),
    per=st.sampled_from(["spectrum", "window", "file"]),
    in_parts=st.booleans(),
)
def test_bins_equal_exact_arithmetic(tmp_path, run, name, width, limits, combine, per, in_parts):
    limits = limits and (-abs(limits[0]), abs(limits[1]) + Fraction(1, 100))
    scans = [
        Scan([float(x) for x, _ in peaks], [y for _, y in peaks], time=number)
        for number, peaks in enumerate(run)
    ]
    bins, expected = exact_rows(run, width, limits, combine)
    size = {"spectrum": 1, "window": 2, "file": len(run)}[per]
    expected = [expected[at : at + size].mean(axis=0) for at in range(0, len(run), size)]
    with pytest.MonkeyPatch.context() as patch:
        if in_parts:
            shrink_sizes(patch, part=2000)
        found = Binned(
            WRITERS[name](tmp_path / name, scans),
            width=float(width),
            range=limits and tuple(map(float, limits)),
            method=combine.__name__,
            per=per,
            window=2 if per == "window" else None,
        )
    assert found.positions.tolist() == [float((n + Fraction(1, 2)) * width) for n in bins]
    np.testing.assert_allclose(found.x, expected, 1e-6)
    assert found.obs["spectrum"] == list(range(len(expected)))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.mzML"


def test_an_edge_belongs_to_the_bin_above_and_a_range_is_half_open(sh, path):
    write_mzml(path, [Scan([100.1, 100.2, 100.2999, 100.3, 100.4], [1, 2, 4, 8, 16])])
    matrix = sh.matrix("ms-bin a.mzML --width 0.1 --range 100.2:100.4")
    assert (matrix.positions.tolist(), matrix.x.tolist()) == ([100.25, 100.35], [[6, 8]])


def test_a_range_may_start_below_zero(sh, path):
    write_mzml(path, [Scan([-2.5, -2, -0.5, 0], [1, 2, 4, 8])])
    matrix = sh.matrix("ms-bin a.mzML --axis raman --width 1 --range -2:1")
    assert (matrix.positions.tolist(), matrix.x.tolist()) == ([-1.5, -0.5, 0.5], [[2, 4, 8]])


def test_rounding_error_does_not_drop_a_peak_at_the_start_of_the_range(path):
    write_mzml(path, [Scan([np.nextafter(100.3, 0), 100.45], [1, 2])])
    assert Binned(path, width=0.1).x.tolist() == [[1, 2]]
    assert Binned(path, width=0.1, range=(100.3, 100.5)).x.tolist() == [[1, 2]]


@pytest.mark.parametrize("method", ["sum", "max"])
@pytest.mark.parametrize("per", ["spectrum", "file"])
@pytest.mark.parametrize("points", [20, 3000])
def test_ppm_bins_equal_those_of_scipy(path, method, per, points):
    scans = random_scans(points=points)
    found = Binned(write_mzml(path, scans), ppm=5000, method=method, per=per)
    edges = 1.005 ** (found.recipe.grid.first + np.arange(len(found.positions) + 1))
    rows = np.nan_to_num([binned_statistic(s.mz, s.intensity, method, edges)[0] for s in scans])
    np.testing.assert_allclose(found.x, rows if per == "spectrum" else [rows.mean(axis=0)], 1e-6)
    np.testing.assert_allclose(found.positions, (edges[1:] + edges[:-1]) / 2, 1e-12)
    assert edges[0] <= min(s.mz[0] for s in scans) and max(s.mz[-1] for s in scans) < edges[-1]


@pytest.mark.parametrize("method", ["sum", "interp"])
def test_ppm_bins_need_a_range_when_a_position_is_zero(path, method):
    write_mzml(path, [Scan([0, 100, 101], [1, 2, 2])])
    with pytest.raises(MsError, match="--range above zero"):
        Binned(path, ppm=1000, method=method)
    assert Binned(path, ppm=1000, method=method, range=(99, 102)).x.max() == 2


@pytest.mark.parametrize("limits", [None, (90, 150)])
@pytest.mark.parametrize("per", ["spectrum", "file"])
def test_interpolation_equals_that_of_scipy_and_is_zero_outside(path, limits, per):
    scans = random_scans()
    backwards = [Scan(scan.mz[::-1], scan.intensity[::-1]) for scan in scans]
    write_mzml(path, [*backwards, Scan([], [])])
    found = Binned(path, width=0.5, method="interp", range=limits, per=per)
    curves = [make_interp_spline(scan.mz, scan.intensity, k=1) for scan in scans]
    rows = [curve(found.positions, extrapolate=False) for curve in curves]
    rows = np.nan_to_num([*rows, np.zeros(len(found.positions))])
    np.testing.assert_allclose(found.x, rows if per == "spectrum" else [rows.mean(axis=0)], 1e-6)


def test_separate_runs_share_their_edges(path, tmp_path):
    write_mzml(path, [Scan([100.07], [1])])
    other = write_mzml(tmp_path / "b.mzML", [Scan([99.81], [2])])
    together = Binned(path, other, width=0.1)
    assert together.x.tolist() == [[0, 0, 1], [2, 0, 0]]
    assert together.positions.tolist() == [99.85, 99.95, *Binned(path, width=0.1).positions]


@pytest.mark.parametrize("width, sparse", [(0.1, True), (50, False)])
def test_the_data_choose_dense_or_sparse_storage(sh, path, width, sparse):
    write_mzml(path, scans := random_scans())
    matrix = sh.matrix(f"ms-bin a.mzML --width {width}")
    assert matrix.sparse == sparse
    assert matrix.x.sum(axis=1).tolist() == [scan.intensity.sum() for scan in scans]


def test_a_digest_follows_the_values_not_the_file_or_the_storage(path, tmp_path):
    axis = [100.5, 101.5, 102.5, 103.5]
    write_mzml(path, [Scan(axis, [1, 2, 3, 4]), Scan(axis, [2, 1, 3, 4])])
    other = write_mzml(tmp_path / "b.mzML", [Scan(axis, [1, 2, 3, 4]), Scan([50], [1])])
    first, swapped, copy, too_few = Binned(path, other, width=1).obs["digest"]
    assert first == copy != swapped and too_few == 0
