"""Renishaw WDF: single spectra, series, maps and interrupted runs."""

import os
import struct

import numpy as np
import pytest
from wdf import Wdf, WdfDataType

from mstools import readers
from mstools.core.spectra import Wanted
from mstools.readers import wdf
from tests.readers.reading import read, refusal

pytestmark = pytest.mark.filterwarnings("error")
AXIS = np.array([1111.25, 900.5, 400, -154.5])
VALUES = np.random.default_rng(0).integers(1, 9000, (6, 4)) / 8
STAGE = [(-7.5 + 10 * (n % 3), 2.25 * (n // 3)) for n in range(6)]


def block(name, content):
    return struct.pack("<4s4xQ", name, 16 + len(content)) + content


def wdf_file(count=6, planned=6, stage=True, flags=0, length=4, faults=0):
    lists = [(11, 24, 133 * 10**15 + 25_000_000 * np.arange(planned)), (17, 0, [faults] * planned)]
    if stage:
        lists += [(1 << 31 | 3 + n, 5, np.array(STAGE)[:planned, n]) for n in (0, 1)]
    origins = struct.pack("<I", len(lists)) + b"".join(
        struct.pack("<II16x", kind, unit) + np.asarray(values).tobytes()
        for kind, unit, values in lists
    )
    data = VALUES[:planned] * (np.arange(planned) < count)[:, None]
    header = struct.pack("<Q36xIQQ4xIII412x", flags, length, planned, count, 1, 4, len(lists))
    return (
        block(b"WDF1", header)
        + block(b"DATA", data.astype("<f4").tobytes())
        + block(b"XLST", struct.pack("<II", 19, 1) + AXIS.astype("<f4").tobytes())
        + block(b"TEXT", b"a remark\0")
        + block(b"ORGN", origins)
    )


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "a.wdf").write_bytes(content)
        return tmp_path / "a.wdf"

    return save


def warnings(path):
    return next(readers.read_whole(path, Wanted())).warnings


def assert_as_renishaw_reads(path):
    ours = read(path)
    with Wdf(str(path)) as theirs:
        assert [tuple(scan.intensity) for scan in ours] == list(theirs)
        np.testing.assert_allclose(ours[0].mz, theirs.xlist())
        if ours[0].pixel:
            stage = [theirs.origins[WdfDataType(kind)][: len(ours)] for kind in (3, 4)]
            np.testing.assert_allclose([s.pixel for s in ours], np.transpose(stage), atol=1e-6)


def test_a_single_spectrum(saved):
    (scan,) = read(path := saved(wdf_file(1, 1, stage=False)))
    assert (scan.mz.tolist(), scan.intensity.tolist()) == (AXIS.tolist(), VALUES[0].tolist())
    assert (scan.time, scan.pixel, warnings(path)) == (None, None, ())


def test_a_series_has_times_to_choose_by(saved):
    path = saved(wdf_file(stage=False))
    assert [scan.time for scan in read(path)] == [0, 2.5, 5, 7.5, 10, 12.5]
    (batch,) = readers.read_whole(path, Wanted(rt_range=(2, 6)))
    assert batch.points.grid().tolist() == VALUES[1:3].tolist()


@pytest.mark.parametrize("part_bytes", [100, 400, 10_000])
def test_a_map_keeps_its_stage_positions_however_it_is_split(saved, monkeypatch, part_bytes):
    monkeypatch.setattr(wdf, "PART_BYTES", part_bytes)
    monkeypatch.setattr(wdf, "BATCH_POINTS", 9)
    path = saved(wdf_file())
    assert [scan.pixel for scan in read(path)] == STAGE
    assert_as_renishaw_reads(path)


def test_an_interrupted_acquisition_gives_only_the_collected_spectra(saved):
    scans = read(path := saved(wdf_file(count=4)))
    assert [scan.intensity.tolist() for scan in scans] == VALUES[:4].tolist()
    assert [scan.pixel for scan in scans] == STAGE[:4]
    assert warnings(path) == ("the acquisition stopped after 4 of 6 spectra",)


def test_saturated_spectra_are_reported(saved):
    assert warnings(saved(wdf_file(faults=1))) == ("WiRE marked 6 spectra as saturated",)


def test_renishaws_reader_agrees_on_real_files(shared):
    for path in (shared / "formats" / "renishaw_wdf").iterdir():
        assert_as_renishaw_reads(path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"count": 0}, "no spectra"),
        ({"count": 7}, "more spectra"),
        ({"flags": 8}, "several tracks"),
        ({"length": 8}, "detector images"),
        ({"length": 2**32 - 1}, "limit"),
    ],
)
def test_what_is_not_plain_spectra_is_refused(saved, options, cause):
    assert cause in refusal(saved(wdf_file(**options)))


def test_a_file_cut_at_any_point_is_refused(saved):
    path = saved(content := wdf_file())
    for size in reversed(range(4, len(content))):
        os.truncate(path, size)
        assert "cut short" in refusal(path), size


def test_a_block_of_no_size_ends_the_walk(saved):
    assert "damaged" in refusal(saved(wdf_file() + bytes(32)))
