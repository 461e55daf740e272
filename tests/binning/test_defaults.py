"""The grid that the data choose when no width is given."""

import numpy as np
import pytest

from mstools.binning.resample import OtherAxisError, onto_kept_axis
from mstools.core.grid import Grid
from mstools.core.spectra import Points
from tests.binning.running import Binned
from tests.builders import Packing, Scan, random_scans, write_mzml
from tests.readers.reading import shrink_sizes


def profile(start, spacing, count=200):
    """A straight line, which interpolation leaves as it is."""
    mz = start + spacing * np.arange(count)
    return Scan(mz, mz, mode="profile")


@pytest.fixture
def files(tmp_path):
    def write(*scans):
        return [write_mzml(tmp_path / f"{n}.mzML", [scan]) for n, scan in enumerate(scans)]

    return write


def chosen(binned):
    return binned.recipe.grid.kind, binned.recipe.grid.step, binned.recipe.binning.method


@pytest.mark.parametrize("scan", [profile(100, 0.37), profile(100, 0.001), random_scans()[0]])
def test_inputs_that_share_an_axis_keep_it(files, scan):
    found = Binned(*files(scan, scan))
    assert np.array_equal(found.positions, scan.mz)
    assert np.array_equal(found.x, np.float32([scan.intensity] * 2))


def test_a_shared_axis_is_kept_when_spectra_are_read_one_by_one(tmp_path, monkeypatch):
    shrink_sizes(monkeypatch)
    scan = random_scans()[0]
    assert np.array_equal(Binned(write_mzml(tmp_path / "a.mzML", [scan] * 3)).positions, scan.mz)


def test_a_kept_axis_is_cropped_and_ascends(files):
    scan = Scan([104.0, 103.0, 102.0, 101.0], [4, 3, 2, 1])
    found = Binned(*files(scan, scan), range=(102, 104), per="file")
    assert (found.positions.tolist(), found.x.tolist()) == ([102, 103], [[2, 3], [2, 3]])


def test_an_axis_in_single_precision_is_still_the_same(files, tmp_path):
    scan = profile(100.123456, 0.37)
    single = write_mzml(tmp_path / "single.mzML", [scan], Packing("f4"))
    assert np.array_equal(Binned(*files(scan), single).positions, scan.mz)


@pytest.mark.parametrize(
    "scans",
    [random_scans(2), random_scans(1), [profile(100, 0.002), profile(100.001, 0.002)]],
    ids=["centroids", "one list of peaks", "fine profiles"],
)
def test_centroids_and_fine_profiles_get_a_tenth_of_a_dalton(files, scans):
    found = Binned(*files(*scans))
    assert chosen(found) == ("width", 0.1, "sum")
    assert found.x.sum(axis=1) == pytest.approx([scan.intensity.sum() for scan in scans])


@pytest.mark.parametrize("axis, spacing", [("mz", 0.25), ("mz", 0.05), ("raman", 0.01)])
def test_other_profiles_are_interpolated_at_their_spacing(files, axis, spacing):
    found = Binned(*files(profile(100, spacing), profile(100 + spacing / 3, spacing)), axis=axis)
    assert chosen(found) == ("width", spacing, "interp")
    np.testing.assert_allclose(found.x[:, 1:-1], [found.positions[1:-1]] * 2, 1e-6)


def test_summed_profiles_get_bins_of_five_points(files):
    found = Binned(*files(profile(100, 0.2), profile(100.1, 0.2)), method="sum")
    assert chosen(found) == ("width", 1, "sum")


def test_nothing_is_cut_off_without_a_range(files):
    found = Binned(*files(Scan([100], [1]), Scan([0.01, 30_000], [2, 4])))
    assert found.x.sum(axis=1).tolist() == [1, 6]


@pytest.mark.parametrize("at", [0, 1])
def test_a_failed_file_has_no_say_in_the_grid(files, monkeypatch, at):
    shrink_sizes(monkeypatch)
    good = profile(100, 0.37)
    paths = files(good, good, good)
    write_mzml(paths[at], random_scans(), edit=lambda text: text[:-300])
    found = Binned(*paths, keep_going=True)
    assert [failure.file for failure in found.failures] == [str(paths[at])]
    assert np.array_equal(found.positions, good.mz)


def test_new_profiles_are_interpolated_onto_a_kept_axis_but_peaks_must_match():
    kept, new = profile(101, 0.5, 20).mz, profile(100, 0.37)
    grid = Grid("kept", count=len(kept), points=kept, profile=True)
    points = Points.on_axis(new.mz, new.intensity[None])
    rows = onto_kept_axis(points, "profile", grid, None, "sum", strict=False)
    np.testing.assert_allclose(rows.block.values, [kept], 1e-6)
    with pytest.raises(OtherAxisError, match="cannot be interpolated"):
        onto_kept_axis(points, "centroid", grid, None, "sum", strict=False)
