import gzip

import numpy as np
import pytest
from scipy.io import netcdf_file

from mstools import readers
from mstools.readers import netcdf
from tests.builders import Scan, random_scans, write_andi
from tests.readers.reading import assert_same_points, read, refusal, shrink_sizes

SCANS = [*random_scans(), Scan([], [], 6.0)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.cdf"


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("unlimited", [False, True])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_scans_need_no_more_than_their_variables(path, monkeypatch, dtype, unlimited, version):
    write_andi(path, SCANS, dtype, unlimited=unlimited, version=version)
    assert_same_points(read(path), SCANS, 1e-7)
    shrink_sizes(monkeypatch)
    assert len(readers.parts(readers.detect(path), path)) > 2
    assert_same_points(read(path), SCANS, 1e-7)
    assert [scan.time for scan in read(path)] == [0, 1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("recorded", ["", "h", "b", "hd", "bfi", "dhb"])
def test_the_container_reads_as_in_scipy(path, monkeypatch, version, recorded):
    monkeypatch.setattr(netcdf, "_STEP_BYTES", 24)
    rng = np.random.default_rng(0)
    with netcdf_file(path, "w", version=version) as file:
        file.title, file.limits = "odd", np.array([1.5, 2.5])
        file.createDimension("records", None)
        file.createDimension("five", 5)
        for kind in "bhifd":
            file.createVariable(f"fixed_{kind}", kind, ("five",))[:] = rng.integers(99, size=5)
        for kind in recorded:
            file.createVariable(kind, kind, ("records",))[:] = rng.integers(99, size=7)
        if len(recorded) > 2:
            file.createVariable("grid", "h", ("records", "five"))[:] = np.ones((7, 5))
    with open(path, "rb") as file, netcdf_file(path, mmap=False) as theirs:
        attributes, variables = netcdf.read_header(file)
        assert (attributes["title"].tobytes(), *attributes["limits"]) == (b"odd", 1.5, 2.5)
        assert variables.keys() == theirs.variables.keys()
        for name, variable in variables.items():
            assert variable.shape == theirs.variables[name].shape
            if name != "grid":
                assert np.array_equal(variable.read(file, 1, 5), theirs.variables[name][1:5])


def test_scans_are_chosen_by_time(path, monkeypatch):
    shrink_sizes(monkeypatch)
    assert_same_points(read(write_andi(path, SCANS), rt_range=(2, 5)), SCANS[2:5])


def test_a_file_of_both_polarities_says_so_unasked(sh, path):
    write_andi(path, SCANS, test_ionization_polarity="Positive/Negative")
    assert "both polarities" in sh("ms-bin run.cdf -o m.h5").stderr


def test_a_gzipped_file_reads_alike(path):
    packed = path.with_name("run.cdf.gz")
    packed.write_bytes(gzip.compress(write_andi(path, SCANS).read_bytes()))
    assert_same_points(read(packed), SCANS)


def test_scaled_masses_fall_on_their_decimal_edges(sh, path):
    write_andi(path, [Scan([100.3, 100.35, 100.4], [1, 2, 4])], "i4", scale=0.05)
    matrix = sh.matrix("ms-bin run.cdf --width 0.1")
    assert (matrix.positions.tolist(), matrix.x.tolist()) == ([100.35, 100.45], [[3, 4]])


def test_the_scan_index_overrules_the_point_count(path):
    write_andi(path, SCANS, edit=lambda file: file.variables["point_count"].data.fill(99))
    assert_same_points(read(path), SCANS)


def test_the_header_gives_polarity_and_mode(path):
    write_andi(
        path,
        SCANS,
        test_ionization_polarity="Negative Polarity",
        experiment_type="Continuum Mass Spectrum",
    )
    assert {(scan.polarity, scan.mode) for scan in read(path)} == {("-", "profile")}
    assert read(path, polarity="+") == []


@pytest.mark.parametrize("header", [{}, {"test_ionization_polarity": "Positive/Negative"}])
def test_a_polarity_that_cannot_be_told_is_reported(sh, path, header):
    write_andi(path, SCANS, **header)
    message = sh("ms-bin run.cdf --polarity + -o m.h5").stderr
    assert "run.cdf" in message and "polarity" in message


def test_a_chromatogram_is_refused(path):
    with netcdf_file(path, "w") as file:
        file.createDimension("point_number", 3)
        file.createVariable("ordinate_values", "f", ("point_number",))[:] = 1
    assert "no mass spectra" in refusal(path)


def test_values_that_were_never_written_are_refused(path):
    write_andi(path, [Scan([100, 101], [1, 9.96921e36])])
    assert "never written" in refusal(path)
    write_andi(path, [Scan([100, -2147483647], [1, 2])], "i4")
    assert "never written" in refusal(path)


def retyped(name, kind, *dimensions):
    return lambda file: file.createVariable(name, kind, dimensions).data.fill(0)


def scaled_by(factor):
    return lambda file: setattr(file.variables["mass_values"], "scale_factor", factor)


@pytest.mark.parametrize(
    "edit",
    [
        lambda file: file.variables["scan_index"].data.put(2, 9999),
        retyped("scan_acquisition_time", "d", "point_number"),
        retyped("mass_values", "c", "point_number"),
        retyped("scan_index", "i", "scan_number", "scan_number"),
        scaled_by("big"),
        scaled_by(np.array([1.0, 2.0])),
        scaled_by(0.0),
    ],
)
def test_variables_that_do_not_fit_together_are_refused(path, edit):
    assert "export it again" in refusal(write_andi(path, SCANS, edit=edit))
