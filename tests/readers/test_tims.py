"""Bruker timsTOF runs. Expected masses come from the forward formula, mass to flight time."""

import sqlite3
import struct
import sys
from contextlib import closing

import numpy as np
import pytest
import zstandard

from mstools import readers
from mstools.core.spectra import Wanted
from mstools.readers import tims
from tests.readers.reading import read, refusal
from tests.readers.test_real_files import cases, check

pytestmark = pytest.mark.filterwarnings("error")
# Each frame is a list of mobility scans, and each of those maps digitizer samples to counts.
FRAMES = [
    [{0: 10, 300: 70_000}, {}, {5: 1, 300: 3, 3999: 5}],
    [{7: 9}],
    [{}],
    [{}, {1000: 4, 2000: 6}, {}],
]
SCHEMA = """
CREATE TABLE GlobalMetadata (Key TEXT PRIMARY KEY, Value TEXT);
INSERT INTO GlobalMetadata VALUES
    ('TimsCompressionType', '2'), ('DigitizerNumSamples', '4000'), ('ClosedProperly', '1');
CREATE TABLE MzCalibration (Id INTEGER PRIMARY KEY, ModelType, DigitizerTimebase, DigitizerDelay,
    T1, T2, dC1, dC2, C0, C1, C2, C3, C4, C5, C6, C7, C8, C9);
INSERT INTO MzCalibration VALUES
    (1, 1, 20.0, 25000.0, 25, 28, 27, 0, 320, 158000, 0.002, 1e-5, -0.07, 0, 0, 0, 0, 0),
    (2, 2, 20.0, 25000.0, 25, 28, 0, 0, 310, 156000, 0.001, 310, 0.001, 200, 500, 2, 0.01, 1e-5);
CREATE TABLE Frames (Id INTEGER PRIMARY KEY, Time, Polarity, MsMsType, TimsId, NumScans, NumPeaks,
    MzCalibration DEFAULT 1, T1 DEFAULT 25, T2 DEFAULT 28, AccumulationTime DEFAULT 100);
"""


def packed(frame):
    words = [len(frame), *(2 * len(scan) for scan in frame[:-1])]
    for scan in frame:
        for step, count in zip(np.diff([-1, *scan]), scan.values(), strict=True):
            words += [step, count]
    block = zstandard.compress(np.array(words, "<u4").view("u1").reshape(-1, 4).T.tobytes())
    return struct.pack("<II", len(block) + 8, len(frame)) + block


def write_tims(folder, changes=""):
    """The second frame is MS2, and the last is negative."""
    folder.mkdir(exist_ok=True)
    binary = bytes(64)
    with closing(sqlite3.connect(folder / "analysis.tdf")) as database:
        database.executescript(f"PRAGMA page_size = 512; PRAGMA synchronous = OFF; {SCHEMA}")
        for n, frame in enumerate(FRAMES):
            database.execute(
                "INSERT INTO Frames (Time, Polarity, MsMsType, TimsId, NumScans, NumPeaks)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                (n / 2, "+++-"[n], 8 * (n == 1), len(binary), len(frame), sum(map(len, frame))),
            )
            binary += packed(frame)
        database.executescript(changes)  # commits first
    (folder / "analysis.tdf_bin").write_bytes(binary)
    return folder


def samples_at(mz, stretch=1):
    mass = mz - 0.07
    flight = np.sqrt(1e12 / 158_000 * mass / stretch) + 0.002 * mass / stretch + 1e-5 * mass**1.5
    return (flight + 320 - 25_000) / 20


def test_frames_are_spectra_with_their_mobility_scans_pooled(tmp_path):
    scans = read(write_tims(tmp_path / "a run #1 100%?.d"))
    for scan, frame in zip(scans, FRAMES, strict=True):
        np.testing.assert_allclose(samples_at(scan.mz), [n for s in frame for n in s], atol=1e-8)
        assert scan.intensity.tolist() == [count for s in frame for count in s.values()]
    described = [(scan.time, scan.level, scan.polarity, scan.pixel) for scan in scans]
    assert described == [(n / 2, 1 + (n == 1), "+++-"[n], None) for n in range(4)]


def test_counts_are_scaled_to_100_ms_and_rounded(tmp_path):
    scans = read(write_tims(tmp_path, "UPDATE Frames SET AccumulationTime = 40"))
    assert scans[0].intensity.tolist() == [25, 175_000, 3, 8, 13]


def test_masses_follow_each_frames_temperature_within_the_stated_error(tmp_path):
    scans = read(write_tims(tmp_path, "UPDATE Frames SET T1 = 23.7 WHERE Id = 4"))
    assert samples_at(scans[1].mz) == pytest.approx([7], abs=1e-8)
    (spectra,) = readers.read_whole(tmp_path, Wanted())
    assert spectra.error_ppm == 0.1
    low, high = (samples_at(scans[3].mz * (1 + e), 1 + 27e-6 * 1.3) for e in (-1e-7, 1e-7))
    assert (low < [1000, 2000]).all() and (high > [1000, 2000]).all()


def test_the_second_calibration_model_corrects_between_its_limits(tmp_path):
    scans = read(write_tims(tmp_path, "UPDATE Frames SET MzCalibration = 2 WHERE Id = 4"))
    roots = [np.roots([0.001, (1e12 / 156_000) ** 0.5, 310 - t]).max() for t in (45_000, 65_000)]
    inside, beyond = np.square(roots)
    assert scans[3].mz == pytest.approx([inside - 0.01 - 1e-5 * inside, beyond], rel=1e-12)


def test_an_image_has_pixels_but_a_plate_has_none(tmp_path):
    table = "CREATE TABLE MaldiFrameInfo AS SELECT Id AS Frame, {} AS XIndexPos, {} AS YIndexPos"
    image = read(write_tims(tmp_path / "a.d", table.format("Id + 10", 7) + " FROM Frames"))
    assert [scan.pixel for scan in image] == [(11, 7), (12, 7), (13, 7), (14, 7)]
    plate = read(write_tims(tmp_path / "b.d", table.format(-1, -1) + " FROM Frames"))
    assert {scan.pixel for scan in plate} == {None}


def test_unwanted_frames_are_not_decoded(tmp_path):
    write_tims(tmp_path, "UPDATE Frames SET NumPeaks = 99 WHERE Id = 2")
    assert [scan.time for scan in read(tmp_path, ms_level=1, polarity="+")] == [0, 1]
    assert "a frame is damaged" in refusal(tmp_path)


@pytest.mark.parametrize("size", [20, 70, 150])
def test_parts_and_batches_change_nothing(tmp_path, monkeypatch, size):
    whole = [(scan.time, scan.mz.tolist()) for scan in read(write_tims(tmp_path))]
    monkeypatch.setattr(tims, "PART_BYTES", size)
    monkeypatch.setattr(tims, "BATCH_POINTS", 2)
    assert len(tims.parts(tmp_path)) > 1
    assert [(scan.time, scan.mz.tolist()) for scan in read(tmp_path)] == whole


def test_nothing_is_written_beside_the_data(tmp_path):
    write_tims(tmp_path, "PRAGMA journal_mode = WAL")
    batches = readers.read_whole(tmp_path, Wanted())
    changed = tmp_path.stat().st_mtime_ns
    assert list(batches) and tmp_path.stat().st_mtime_ns == changed


def test_a_later_recalibration_is_reported(tmp_path):
    (write_tims(tmp_path) / "calibration.sqlite").touch()
    assert "not applied" in next(readers.read_whole(tmp_path, Wanted())).warnings[0]


def setting(key, value):
    return f"UPDATE GlobalMetadata SET Value = '{value}' WHERE Key = '{key}'"


def test_compression_type_1_is_refused_by_name(tmp_path):
    message = refusal(write_tims(tmp_path, setting("TimsCompressionType", 1)))
    assert "compression type 1" in message and "msconvert" in message


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (setting("ClosedProperly", 0), "has not finished"),
        (setting("DigitizerNumSamples", 10**10), "the limit is"),
        (setting("DigitizerNumSamples", 3000), "a frame is damaged"),
        ("UPDATE MzCalibration SET ModelType = 3", "calibration of type 3"),
        ("UPDATE MzCalibration SET C1 = 0", "unusable"),
        ("UPDATE MzCalibration SET ModelType = 2, C7 = -5", "analysis.tdf is damaged"),
        ("UPDATE MzCalibration SET ModelType = 2, C7 = 1e12", "analysis.tdf is damaged"),
        ("DELETE FROM MzCalibration", "analysis.tdf is damaged"),
        ("DROP TABLE Frames", "analysis.tdf is damaged"),
        ("UPDATE Frames SET NumPeaks = 1e10", "the limit is"),
        ("UPDATE Frames SET NumScans = 1e10", "the limit is"),
        ("UPDATE Frames SET AccumulationTime = 0", "a frame is damaged"),
    ],
)
def test_refusals(tmp_path, changes, words):
    assert words in refusal(write_tims(tmp_path, changes))


@pytest.mark.parametrize("name", ["analysis.tdf", "analysis.tdf_bin"])
def test_a_cut_at_any_point_is_refused(tmp_path, name):
    whole = (write_tims(tmp_path) / name).read_bytes()
    for size in range(len(whole) - 1, -1, -1 - len(whole) // 300):
        (tmp_path / name).write_bytes(whole[:size])
        assert f"{name} is cut short" in refusal(tmp_path), size
    (tmp_path / name).unlink()
    assert f"it has no {name};" in refusal(tmp_path)


def test_a_missing_library_is_named(tmp_path, monkeypatch):
    readers._module.cache_clear()
    monkeypatch.delitem(sys.modules, tims.__name__)
    monkeypatch.setitem(sys.modules, "zstandard", None)
    assert "zstandard from the extra 'vendor'" in refusal(write_tims(tmp_path))


def test_real_runs_hold_what_the_vendors_library_found(shared):
    for case in cases(shared, "bruker_tims"):
        check(shared / "formats" / case["file"], case)


def test_each_peak_matches_the_vendors_conversion(shared):
    names = "bruker_tims/diaPASEF.d", "mzml/diaPASEF.mzML"
    ours, theirs = (read(shared / "formats" / name, ms_level=1)[0] for name in names)
    np.testing.assert_allclose(np.sort(ours.mz), np.sort(theirs.mz), tims.ERROR_PPM / 1e6)
    assert np.array_equal(np.sort(ours.intensity), np.sort(theirs.intensity))
