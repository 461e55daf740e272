"""Galactic SPC in its three byte layouts and each arrangement of subfiles."""

import gzip
import io
import struct

import numpy as np
import pytest
from spc_io.high_level import SPC, EvenAxis
from spc_io.low_level import SpcRaw

from mstools.readers import spc
from tests.readers.reading import read, refusal

pytestmark = pytest.mark.filterwarnings("error")
SHORT, MULTI, ORDERED, OWN_AXES, LISTED = 0x01, 0x04, 0x10, 0xC0, 0x80
FLOATS = -128
AXIS = np.linspace(900, 100, 5)
UNEVEN = np.array([100, 101.5, 200.2, 350, 900])
VALUES = np.random.default_rng(0).integers(-2000, 2000, (3, 5)) / 4


def encoded(values, exponent, flags, order):
    if exponent == FLOATS:
        return values.astype(order + "f4").tobytes()
    size = 2 if flags & SHORT else 4
    return (values * 2.0 ** (8 * size - exponent)).astype(f"{order}i{size}").tobytes()


def new_spc(flags=0, exponent=12, own=(12, 11, 13), order="<", directory=False, log=True):
    count, subfiles = 3 if flags & MULTI else 1, []
    own_axes = flags & OWN_AXES == OWN_AXES
    for n in range(count):
        length = 5 - n * own_axes
        used = own[n] if count > 1 and exponent != FLOATS else exponent
        z = 1 + n * n if flags & ORDERED or own_axes else 1 - bool(n)
        subfiles.append(
            struct.pack(order + "xbHff4xI12x", own[n], n, z, z + 0.5, length * own_axes)
            + ((UNEVEN[:length] + n).astype(order + "f4").tobytes() if own_axes else b"")
            + encoded(VALUES[n, :length], used, flags, order)
        )
    body = UNEVEN.astype(order + "f4").tobytes() if flags & LISTED and not own_axes else b""
    points = 0 if own_axes else 5
    if directory:  # which alone knows that the subfiles are stored last to first
        places = [512 + sum(map(len, subfiles[n + 1 :])) for n in range(count)]
        body = b"".join(reversed(subfiles))
        points = 512 + len(body)
        for place, subfile in zip(places, subfiles, strict=True):
            body += struct.pack(order + "IIf", place, len(subfile), 0)
    else:
        body += b"".join(subfiles)
    version, log_at = 0x4B if order == "<" else 0x4C, (512 + len(body)) * log
    fields = flags, version, exponent, points, 900, 100, count, 13, 5, log_at
    header = struct.pack(order + "BBxbIddIBxB217xI260x", *fields)
    return header + body + (struct.pack(order + "III52x", 68, 4096, 64) + b"a=1\0") * log


def old_spc(flags=0, count=1):
    content = struct.pack("<BBhfff208x", flags, 0x4D, 12, 5, 900, 100)
    for n in range(count):
        words = np.frombuffer(encoded(VALUES[n], 12 + n, flags, "<"), "<u2")
        swapped = words if flags & SHORT else words.reshape(-1, 2)[:, ::-1]
        content += struct.pack("<xb30x", 12 + n if count > 1 else 0) + swapped.tobytes()
    return content


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "a.spc").write_bytes(content)
        return tmp_path / "a.spc"

    return save


def points(path):
    return [(scan.mz.tolist(), scan.intensity.tolist()) for scan in read(path)]


def expected(count, axis=AXIS):
    return [(axis.tolist(), row.tolist()) for row in VALUES[:count]]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("listed", [0, LISTED])
@pytest.mark.parametrize("multi", [0, MULTI])
@pytest.mark.parametrize(("short", "exponent"), [(0, 12), (SHORT, 12), (0, FLOATS)])
def test_spectra_on_one_axis(saved, monkeypatch, order, listed, multi, short, exponent):
    monkeypatch.setattr(spc, "BATCH_POINTS", 10)
    content = new_spc(listed | multi | short, exponent, order=order)
    assert points(saved(content)) == expected(3 if multi else 1, UNEVEN if listed else AXIS)
    if order == "<":
        theirs = SpcRaw.from_bytes_io(io.BytesIO(content))
        assert [y for _, y in points(saved(content))] == [s.yarray.tolist() for s in theirs.subs]


@pytest.mark.parametrize("exponent", [FLOATS, 12])
def test_a_single_spectrum_takes_its_exponent_from_the_main_header(saved, exponent):
    assert points(saved(new_spc(exponent=exponent, own=[0]))) == expected(1)


def test_one_subfile_may_hold_floats(saved):
    assert points(saved(new_spc(MULTI, own=(12, FLOATS, 13)))) == expected(3)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("directory", [False, True])
@pytest.mark.parametrize("short", [0, SHORT])
def test_each_subfile_keeps_its_own_axis(saved, monkeypatch, order, directory, short):
    monkeypatch.setattr(spc, "BATCH_POINTS", 9)
    path = saved(new_spc(MULTI | OWN_AXES | short, order=order, directory=directory))
    own = [((UNEVEN[: 5 - n] + n).tolist(), VALUES[n, : 5 - n].tolist()) for n in range(3)]
    assert points(path) == own
    assert [scan.time for scan in read(path)] == [60, 120, 300]


@pytest.mark.parametrize(("flags", "times"), [(0, [60, 90, 120]), (ORDERED, [60, 120, 300])])
def test_times_are_in_seconds(saved, monkeypatch, flags, times):
    monkeypatch.setattr(spc, "BATCH_POINTS", 10)
    assert [scan.time for scan in read(saved(new_spc(MULTI | flags)))] == times


@pytest.mark.parametrize("short", [0, SHORT])
def test_the_old_format(saved, short):
    assert points(saved(old_spc(short))) == expected(1)
    assert points(saved(gzip.compress(old_spc(short | MULTI, 3)))) == expected(3)


@pytest.mark.parametrize("name", ["RAMAN.SPC", "nCal_Qontor785_z005H12_100_1x3s.spc", "m_xyxy.spc"])
def test_spc_io_agrees_on_real_files(shared, name):
    path = shared / "formats" / "spc" / name
    theirs = SpcRaw.from_bytes_io(io.BytesIO(path.read_bytes()))
    assert [y for _, y in points(path)] == [sub.yarray.tolist() for sub in theirs.subs]


def test_a_file_that_spc_io_wrote(saved):
    theirs = SPC(xarray=EvenAxis(900, 100, 5))
    theirs.add_subfile(yarray=VALUES[0])
    theirs.log_book.text["a"] = "b"
    assert points(saved(theirs.to_spc_raw().to_bytes())) == expected(1)


def test_shimadzu_spc_is_refused_by_name(saved):
    assert "Shimadzu" in refusal(saved(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)))


@pytest.mark.parametrize(
    "content",
    [
        new_spc(),
        new_spc(MULTI | LISTED, log=False),
        new_spc(MULTI | OWN_AXES, log=False),
        new_spc(MULTI | OWN_AXES, directory=True, log=False),
        old_spc(),
    ],
    ids=range(5),
)
def test_a_file_cut_at_any_point_is_refused(saved, content):
    for size in {*range(0, len(content), 7), *range(len(content) - 100, len(content))}:
        assert any(word in refusal(saved(content[:size])) for word in ("cut", "empty", "is not"))


@pytest.mark.parametrize("flags", [MULTI, MULTI | OWN_AXES])
@pytest.mark.parametrize("at", [4, 24])
def test_a_wild_size_is_refused(saved, flags, at):
    content = bytearray(new_spc(flags))
    content[at : at + 4] = b"\xff" * 4
    assert refusal(saved(content))
