import uuid

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyimzml.compression import NoCompression, ZlibCompression
from pyimzml.ImzMLParser import ImzMLParser
from pyimzml.ImzMLWriter import ImzMLWriter

from tests.builders import (
    DIALECTS,
    IDENTITY,
    PLAIN,
    ZLIB,
    Packing,
    Scan,
    random_scans,
    replacing,
    write_imzml,
)
from tests.readers.reading import assert_same_points, read, refusal, shrink_sizes

SCANS = random_scans(time=None)
ON_ONE_AXIS = [Scan(SCANS[0].mz, SCANS[0].intensity + number) for number in range(6)]
PIXELS = [(1, 1), (2, 1), (3, 1), (1, 2), (2, 2), (3, 2)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "image.imzML"


def write_with_pyimzml(path, scans, **options):
    with ImzMLWriter(str(path), **options) as writer:
        for scan, pixel in zip(scans, PIXELS, strict=True):
            writer.addSpectrum(scan.mz, scan.intensity, pixel)


@pytest.mark.filterwarnings("ignore:Accession")
@pytest.mark.parametrize("mz", [np.float32, np.float64])
@pytest.mark.parametrize("intensity", [np.float32, np.float64, np.int32])
@pytest.mark.parametrize("mode, scans", [("processed", SCANS), ("continuous", ON_ONE_AXIS)])
def test_pixels_equal_those_of_pyimzml(path, mode, scans, mz, intensity):
    write_with_pyimzml(path, scans, mode=mode, mz_dtype=mz, intensity_dtype=intensity)
    with ImzMLParser(str(path)) as parser:
        expected = [Scan(*parser.getspectrum(number)) for number in range(6)]
    assert_same_points(found := read(path, ms_level=1), expected)
    assert [scan.pixel for scan in found] == PIXELS


@pytest.mark.parametrize("mz", [NoCompression(), ZlibCompression()])
def test_arrays_that_pyimzml_compressed_are_inflated(path, mz):
    write_with_pyimzml(path, SCANS, mz_compression=mz, intensity_compression=ZlibCompression())
    assert_same_points(read(path), SCANS)


@given(
    lengths=st.lists(st.integers(0, 9), min_size=1, max_size=9),
    continuous=st.booleans(),
    packing=st.sampled_from([PLAIN, ZLIB, Packing("f4"), Packing("i4")]),
    dialect=st.sampled_from(list(DIALECTS)),
    sizes=st.tuples(st.integers(200, 9000), st.integers(1, 9000), st.integers(1, 40)),
)
def test_pixels_come_back_however_the_file_is_cut(
    tmp_path, lengths, continuous, packing, dialect, sizes
):
    lengths = [lengths[0]] * len(lengths) if continuous else lengths
    scans = [
        Scan(100 + np.arange(size) + (0 if continuous else n), np.arange(size) + n, pixel=(n, 7))
        for n, size in enumerate(lengths)
    ]
    path = tmp_path / "image.imzML"
    write_imzml(path, scans, packing, packing, continuous=continuous, edit=DIALECTS[dialect])
    with pytest.MonkeyPatch.context() as patch:
        shrink_sizes(patch, *sizes)
        found = read(path, ms_level=1)
    assert_same_points(found, scans)
    assert [scan.pixel for scan in found] == [scan.pixel for scan in scans]


def test_the_stored_size_overrules_a_wrong_float_type_with_a_warning(sh, path):
    write_imzml(path, SCANS, PLAIN, Packing("f4"), edit=replacing("MS:1000521", "MS:1000523"))
    assert_same_points(read(path), SCANS)
    [message] = sh("ms-bin image.imzML -o m.h5").stderr.splitlines()
    assert "image.imzML" in message and "32-bit" in message


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param(
            replacing('IMS:1000031" name="processed', 'IMS:1000030" name="continuous'),
            id="wrong mode",
        ),
        pytest.param(
            replacing(r'(offset" value=")(\d+)', lambda m: f"{m[1]}{int(m[2]):.4e}"), id="exponents"
        ),
        pytest.param(replacing("<mzML [^>]*>", '<mzML xmlns="urn:other" a:b="c">'), id="root"),
        pytest.param(replacing('level" value="1"', 'level" value="0"'), id="level 0"),
        pytest.param(replacing("<cvParam[^>]*IMS:1000104[^>]*>", ""), id="no encoded length"),
    ],
)
def test_each_pixel_is_found_despite_a_writers_habit(path, edit):
    assert_same_points(read(write_imzml(path, SCANS, edit=edit), ms_level=1), SCANS)


@pytest.mark.parametrize("offset", ["NA", "-2147483000", "16.5"])
def test_an_invalid_offset_is_refused_with_its_pixel(path, offset):
    edit = replacing(r'(index="4".*?offset" value=")\d+', rf"\g<1>{offset}")
    assert "pixel x=2, y=2" in refusal(write_imzml(path, SCANS, edit=edit))


def test_offsets_past_four_gigabytes_are_followed(path):
    scans = [Scan([100.5], [7])]
    write_imzml(path, scans, edit=replacing('offset" value="24"', f'offset" value="{2**32 + 8}"'))
    assert "cut short" in refusal(path)
    with open(path.with_suffix(".ibd"), "r+b") as ibd:
        ibd.seek(2**32 + 8)
        ibd.write(PLAIN.pack([9]))
    assert_same_points(read(path), [Scan([100.5], [9])])
    path.with_suffix(".ibd").unlink()


def test_a_pixel_without_a_position_is_refused(path):
    write_imzml(path, SCANS, edit=replacing("IMS:1000051", "IMS:1000052", 1))
    assert "no position y" in refusal(path)


def test_a_missing_ibd_is_named(sh, path):
    write_imzml(path, SCANS).with_suffix(".ibd").unlink()
    assert "image.imzML: image.ibd is missing" in sh.fails("ms-bin image.imzML -o m.h5")


def test_a_foreign_ibd_is_refused(sh, path):
    write_imzml(path, SCANS)
    other = write_imzml(path.with_name("other.imzML"), SCANS, identity=uuid.UUID(int=5))
    other.with_suffix(".ibd").replace(path.with_suffix(".ibd"))
    assert "another image" in sh.fails("ms-bin image.imzML -o m.h5")


def test_an_identifier_in_windows_byte_order_matches(path):
    ibd = write_imzml(path, SCANS).with_suffix(".ibd")
    ibd.write_bytes(IDENTITY.bytes_le + ibd.read_bytes()[16:])
    assert_same_points(read(path), SCANS)
