"""Cut and damaged files end in one clear line: no traceback, no warning, no partial result."""

import os

import numpy as np
import pytest

from mstools.core.errors import MsError
from tests.binning.running import Binned
from tests.builders import (
    ZLIB,
    Packing,
    Scan,
    random_scans,
    write_andi,
    write_imzml,
    write_mzml,
    write_mzmlb,
    write_mzxml,
)
from tests.readers.reading import refusal, shrink_sizes

pytestmark = pytest.mark.filterwarnings("error")
SCANS = random_scans(3, 8)
NUMPRESS = Packing(numpress="linear"), Packing(numpress="slof")
SINGLE = Packing("f4"), Packing("f4")
WRITERS = {
    "plain.mzML": lambda path: write_mzml(path, SCANS, *SINGLE),
    "indexed.mzML": lambda path: write_mzml(path, SCANS, ZLIB, ZLIB, groups=True, indexed=True),
    "numpress.mzML": lambda path: write_mzml(path, SCANS, *NUMPRESS),
    "run.mzML.gz": lambda path: write_mzml(path, SCANS),
    "plain.mzXML": lambda path: write_mzxml(path, SCANS, 32),
    "run.mzXML.gz": lambda path: write_mzxml(path, SCANS, deflated=True),
    "run.mzMLb": lambda path: write_mzmlb(path, SCANS, compression="gzip"),
    "image.imzML": lambda path: write_imzml(path, SCANS),
    "image.ibd": lambda path: write_imzml(path.with_suffix(".imzML"), SCANS, *SINGLE),
    "fixed.cdf": lambda path: write_andi(path, SCANS, "i4", scale=0.05, experiment_type="Centroid"),
    "records.cdf": lambda path: write_andi(path, SCANS, "f4", unlimited=True),
}
TRIALS = 60


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_cut_at_any_point_is_refused(tmp_path, name):
    victim = tmp_path / name
    path = WRITERS[name](victim)
    whole = victim.read_bytes()
    end = len(whole.rstrip()) if name.endswith("ML") else len(whole)
    # Every place near the end, where a cut is the easiest to miss.
    for size in sorted({*range(0, end, 1 + end // 150), *range(end - 100, end)}, reverse=True):
        os.truncate(victim, size)
        assert any(word in refusal(path) for word in ("cut short", "empty", "is not")), size


@pytest.mark.parametrize("name", ["indexed.mzML", "plain.mzXML", "image.imzML"])
def test_a_cut_is_noticed_when_the_file_is_read_in_parts(tmp_path, monkeypatch, name):
    shrink_sizes(monkeypatch)
    whole = (path := WRITERS[name](tmp_path / name)).read_bytes()
    for size in range(400, len(whole) - 1, 97):
        path.write_bytes(whole[:size])
        assert "cut short" in refusal(path), size


@pytest.mark.parametrize("name", WRITERS)
def test_damaged_bytes_give_an_error_that_names_the_file_or_finite_rows(tmp_path, name):
    victim, rng = tmp_path / name, np.random.default_rng(0)
    path = WRITERS[name](victim)
    whole = victim.read_bytes()
    for trial in range(TRIALS):
        data = bytearray(whole)
        for at in rng.integers(len(data), size=rng.integers(1, 4)):
            junk = [rng.bytes(1), rng.bytes(4), b"\xff\x7f\xa0\x7f", b"<", b'"', b"9", b"\x02", b""]
            chosen = junk[rng.integers(len(junk))]
            data[at : at + max(len(chosen), 1)] = chosen
        victim.write_bytes(data)
        try:
            rows = Binned(path, per=("spectrum", "file")[trial % 2], range=(0, 1000)).x
        except MsError as error:
            assert error.file == str(path)
        else:
            assert np.isfinite(rows).all()


@pytest.mark.parametrize("name", ["run.mzML.gz", "image.ibd"])
def test_the_command_names_a_cut_file_and_writes_nothing(sh, tmp_path, name):
    victim = tmp_path / name
    path = WRITERS[name](victim)
    victim.write_bytes(victim.read_bytes()[:-30])
    message = sh.fails(f"ms-bin {path.name} -o m.h5")
    assert message.startswith(f"ms-bin: {path.name}: ") and "cut short" in message
    assert not (tmp_path / "m.h5").exists()


def test_a_hole_of_zeros_is_refused(tmp_path):
    data = bytearray((path := write_mzml(tmp_path / "a.mzML", random_scans(9))).read_bytes())
    data[4096:8192] = bytes(4096)
    path.write_bytes(data)
    assert "zeros" in refusal(path)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("array", ["mz", "intensity"])
@pytest.mark.parametrize("write, name", [(write_mzml, "a.mzML"), (write_imzml, "a.imzML")])
def test_a_value_that_is_no_number_is_refused_with_its_spectrum(
    tmp_path, monkeypatch, write, name, array, value
):
    shrink_sizes(monkeypatch)
    scans = random_scans()
    getattr(scans[4], array)[2] = value
    with pytest.raises(MsError, match=f"{name}: spectrum 4 holds NaN or infinity"):
        Binned(write(tmp_path / name, scans))


def test_nan_in_netcdf_is_one_line(sh, tmp_path):
    write_andi(tmp_path / "a.cdf", [Scan([100], [1]), Scan([100], [np.nan])])
    assert "a.cdf: spectrum 1 holds NaN" in sh.fails("ms-bin a.cdf -o m.h5")


@pytest.mark.parametrize("per", ["spectrum", "file"])
def test_values_beyond_float32_are_refused(tmp_path, per):
    path = write_mzml(tmp_path / "a.mzML", [Scan([100, 101], [1, 1e300])])
    with pytest.raises(MsError, match="too large"):
        Binned(path, per=per)


def test_a_wild_position_is_refused_before_memory_is_spent(tmp_path):
    path = write_mzml(tmp_path / "a.mzML", [Scan([100, 1e12], [1, 1])])
    with pytest.raises(MsError, match="--range"):
        Binned(path)
    assert Binned(path, range=(0, 1000)).x.sum() == 1
