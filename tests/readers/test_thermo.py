"""Thermo RAW files."""

import gzip
import os
import sys

import numpy as np
import pytest

from mstools import readers
from mstools.core.spectra import Wanted
from mstools.readers import thermo
from tests.readers.reading import read, refusal
from tests.readers.test_real_files import cases
from tests.readers.thermo_files import EXCEPTION, LOCK_MASS, RawScan, orbitrap_mz, write_raw

pytestmark = pytest.mark.filterwarnings("error")
SCANS = [
    RawScan(chunks={1000: [1, 5, 2], 3000: [3, 8, 4]}),
    RawScan([(150.5, 7, 0), (320.25, 9, 0)], level=2),
    RawScan([(210.5, 3, 0)], positive=False),
    RawScan(),
    RawScan(chunks={10: [1, 0, 2]}, trap=True),
    RawScan([(400.5, 6, 0)], trap=True, level=2),
]


@pytest.fixture
def raw(tmp_path):
    return tmp_path / "run.raw"


def test_scans_are_described(raw):
    scans = read(write_raw(raw, SCANS))
    assert [scan.time for scan in scans] == [0, 30, 60, 90, 120, 150]
    assert [scan.level for scan in scans] == [1, 2, 1, 1, 1, 2]
    assert "".join(scan.polarity for scan in scans) == "++-+++"
    assert "".join(scan.mode[0] for scan in scans) == "pcccpc"
    assert (scans[1].mz.tolist(), scans[1].intensity.tolist()) == ([150.5, 320.25], [7, 9])
    assert not len(scans[3].mz)


def test_scans_are_chosen_by_their_filter(raw):
    wanted = Wanted(ms_level=1, scan_filter="ITMS + p")
    batches = list(readers.read_whole(write_raw(raw, SCANS), wanted))
    chosen = [line for batch in batches for line in batch.scans.filters[batch.chosen].tolist()]
    assert chosen == ["ITMS + p ESI Full ms [100.0000-900.0000]"]
    assert sum(len(batch.scans) for batch in batches) == len(SCANS)


def test_the_gaps_in_a_profile_end_in_zeros(raw):
    scan = read(write_raw(raw, SCANS))[0]
    bins = [1000, 1001, 1002, 1003, 2999, 3000, 3001, 3002]
    np.testing.assert_allclose(scan.mz, orbitrap_mz(bins), 2e-6)
    assert scan.intensity.tolist() == [1, 5, 2, 0, 0, 3, 8, 4]
    np.testing.assert_allclose(scan.mz[:3], orbitrap_mz(bins[:3]), 1e-14)


def test_an_ion_traps_bins_count_from_one(raw):
    np.testing.assert_allclose(read(write_raw(raw, SCANS))[4].mz, [101.1, 101.2, 101.3])


@pytest.mark.parametrize("flag", [LOCK_MASS, EXCEPTION])
def test_lock_masses_are_left_out_as_in_converted_files(raw, flag):
    centres = orbitrap_mz([1001, 1004, 3001])
    peaks = list(zip(centres, [5, 90, 8], [0, flag, 0], strict=True))
    chunks = {1000: [1, 5, 2], 1003: [30, 90, 20], 3000: [3, 8, 4]}
    profile, centroids = read(write_raw(raw, [RawScan(peaks, chunks), RawScan(peaks)]))
    assert profile.intensity.tolist() == [1, 5, 2, 0, 0, 0, 0, 0, 3, 8, 4]
    assert centroids.intensity.tolist() == [5, 8]


def test_a_profile_without_calibration_is_refused_but_only_if_wanted(raw):
    write_raw(raw, [SCANS[0], RawScan(chunks={5: [1, 2, 3]}, level=2, calibrated=False)])
    assert len(read(raw, ms_level=1)) == 1
    assert "scan 2 has peaks outside" in refusal(raw)


def test_descriptions_that_the_library_reads_out_of_step_are_refused(raw):
    events = bytes(4) + b"".join(s.event() + bytes(24 * (n % 3)) for n, s in enumerate(SCANS))
    assert "cannot make out the levels" in refusal(write_raw(raw, SCANS, events))


@pytest.mark.parametrize("size", [500, 5000])
def test_parts_and_batches_change_nothing(raw, monkeypatch, size):
    whole = [(scan.time, scan.mz.tolist()) for scan in read(write_raw(raw, SCANS), ms_level=1)]
    monkeypatch.setattr(thermo, "PART_BYTES", size)
    monkeypatch.setattr(thermo, "BATCH_POINTS", 1)
    assert len(thermo.parts(raw)) > 1
    assert [(scan.time, scan.mz.tolist()) for scan in read(raw, ms_level=1)] == whole


def test_a_cut_at_any_point_is_refused(raw):
    whole = write_raw(raw, SCANS).read_bytes()
    for size in {*range(18, len(whole), 61), *range(len(whole) - 50, len(whole))}:
        raw.write_bytes(whole[:size])
        assert "cut short" in refusal(raw), size


def test_a_cut_beyond_the_checksums_reach_is_refused(raw):
    whole = bytearray(write_raw(raw, SCANS).read_bytes())
    whole[148:152] = bytes(4)
    for size in range(200, len(whole) - 4, 61):
        raw.write_bytes(whole[:size])
        assert "cut short" in refusal(raw), size


def test_a_gzipped_file_is_refused(raw):
    (packed := raw.with_suffix(".raw.gz")).write_bytes(
        gzip.compress(write_raw(raw, SCANS).read_bytes())
    )
    assert "gunzip" in refusal(packed)


def test_a_panic_becomes_one_line(raw, monkeypatch, capfd):
    class PanicException(BaseException):
        pass

    def panic(path):
        os.write(2, b"thread panicked at reader.rs\n")
        raise PanicException("index out\nof bounds")

    monkeypatch.setattr(thermo.opentfraw, "RawFile", panic)
    assert "(index out of bounds)" in refusal(write_raw(raw, SCANS))
    os.write(2, b"later")
    assert capfd.readouterr().err == "later"


def test_a_missing_library_is_named(raw, monkeypatch):
    readers._module.cache_clear()
    monkeypatch.delitem(sys.modules, thermo.__name__)
    monkeypatch.setitem(sys.modules, "opentfraw", None)
    assert "opentfraw from the extra 'vendor'" in refusal(write_raw(raw, SCANS))


def test_real_files_hold_what_the_vendors_library_found(shared):
    for case in cases(shared, "thermo_raw"):
        scans = read(shared / "formats" / case["file"], ms_level=1)
        total = sum(scan.intensity.sum() for scan in scans)
        mean = sum(scan.mz @ scan.intensity for scan in scans) / total
        assert total == pytest.approx(float(case["total_intensity"]), rel=3e-3)
        found = len(scans), mean, scans[0].time, scans[-1].time
        names = "n_spectra", "weighted_mean_x", "first_rt_s", "last_rt_s"
        assert found == pytest.approx([float(case[name]) for name in names], rel=1e-4)
        assert "".join(sorted({scan.polarity for scan in scans})) == case["polarities"]


def test_a_real_file_matches_its_conversion_point_by_point(shared):
    names = "thermo_raw/small.RAW", "mzml/small.mzML"
    for ours, theirs in zip(*(read(shared / "formats" / name) for name in names), strict=True):
        assert (ours.level, ours.time) == (theirs.level, pytest.approx(theirs.time))
        filled = ours.intensity > 0
        same = np.searchsorted(theirs.mz, ours.mz[filled] - 1e-6)
        np.testing.assert_allclose(theirs.mz[same], ours.mz[filled], 1e-9)
        difference = theirs.intensity.astype(float)
        difference[same] -= ours.intensity[filled]
        assert abs(difference).sum() < 2e-4 * theirs.intensity.sum()
