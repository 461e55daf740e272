"""Bruker flex folders. Expected masses come from the forward formula, mass to flight time."""

import numpy as np
import pytest
from pyteomics import mzxml

from mstools import readers
from mstools.core.spectra import Wanted
from tests.readers.reading import read, refusal
from tests.readers.test_real_files import cases

pytestmark = pytest.mark.filterwarnings("error")
SAMPLES = np.random.default_rng(0).integers(-5, 70_000, 400)
SETTINGS = {"DELAY": 20_000, "DW": 50, "ML1": 2.5e6, "ML2": 270.5, "ML3": -0.01, "POLARI": 1}
TIMES = 20_000 + 50 * np.arange(400)
POLYNOMIAL = "V1.0CHPCData  Order 1 vCoeff V1.0VectorDouble 2 0.05 1e-004  c2 0 c0 0"


def write_flex(folder, samples=SAMPLES, order="<", name="acqu", newline="\n", **changes):
    settings = {"BYTORDA": int(order == ">"), "TD": len(samples), "ML1_raw": 1} | SETTINGS | changes
    lines = ["##TITLE= XMASS Parameter file", "##.SPECTROMETER TYPE=  TOF"]
    lines += ["##.IONIZATION MODE=  LD+", "##$CMT1= <5 µl>", "##$D= (0..3)", "0 0 0 0"]
    lines += [f"##${key}= {value} " for key, value in settings.items() if value is not None]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(newline.join([*lines, "##END="]).encode("latin-1"))
    (folder / "fid").write_bytes(np.asarray(samples, f"{order}i4").tobytes())
    return folder


def flight_times(mz, start=270.5, c1=2.5e6, c2=-0.01, c3=0, offset=0):
    mass = mz + offset
    return start + np.sqrt(1e12 / c1 * mass) + c2 * mass + c3 * mass**1.5


def calibrator(kind, *constants):
    """The second set is an earlier calibration, which must not be used."""
    first, earlier = (" ".join(map(str, numbers)) for numbers in (constants, [7] * len(constants)))
    name = f"V1.0C{kind}CalibrationConstants"
    return f"<V3.0CCalibrator 1 1 0 0 {name} {first} 2 {name} {earlier} 2  >"


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"order": ">"},
        {"name": "acqus"},
        {"name": "ACQU"},
        {"newline": "\r\n"},
        {"ML2": "270,5"},
    ],
)
def test_samples_and_their_masses(tmp_path, variant):
    (scan,) = read(write_flex(tmp_path, **variant))
    assert scan.intensity.tolist() == SAMPLES.tolist()
    np.testing.assert_allclose(flight_times(scan.mz), TIMES, 1e-13)
    assert (scan.level, scan.polarity, scan.mode) == (1, "+", "profile")


def test_each_folder_gets_its_own_calibration(tmp_path):
    for c2 in (0, -0.01, 0.02, 0):
        (scan,) = read(write_flex(tmp_path, ML3=c2))
        np.testing.assert_allclose(flight_times(scan.mz, c2=c2), TIMES, 1e-13)


@pytest.mark.parametrize(("stated", "polarity"), [(0, "-"), (None, None)])
def test_polarity_is_not_taken_from_the_ionization_mode(tmp_path, stated, polarity):
    assert read(write_flex(tmp_path, POLARI=stated))[0].polarity == polarity


def test_the_delay_keeps_its_fraction(tmp_path):
    stated = calibrator("TOF", 20_000.8, 50, 270.5, 2.5e6, -0.01)
    (scan,) = read(write_flex(tmp_path, NTBCal=stated))
    np.testing.assert_allclose(flight_times(scan.mz), TIMES + 0.8, 1e-13)


def test_ctof2_constants_replace_ml1_to_ml3(tmp_path):
    constants = 300.0, 2.4e6, 0.3, "-2.5e-003", -5.0
    (scan,) = read(write_flex(tmp_path, NTBCal=calibrator("TOF2", 20_000.6, 50, *constants)))
    np.testing.assert_allclose(flight_times(scan.mz, *map(float, constants)), TIMES + 0.6, 1e-12)
    assert abs(flight_times(scan.mz) / TIMES - 1).min() > 1e-3


def test_samples_from_before_the_ions_set_off_are_dropped(tmp_path):
    constants = 3900, 1.2e6, 6.0, -0.06, -34.0
    (scan,) = read(write_flex(tmp_path, NTBCal=calibrator("TOF2", 48, 100, *constants)))
    np.testing.assert_allclose(flight_times(scan.mz, *constants), np.arange(3948, 40_000, 100))
    assert scan.intensity.tolist() == SAMPLES[39:].tolist()


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        (calibrator("TOF2", 20_000, 50, 300, 2.4e6, 0.3), "no usable NTBCal"),
        (calibrator("TOF2", 20_000, 50, 300, 2.4e6, 0.3, -9, 0), "calibration is unusable"),
        (calibrator("TOF3", 20_000, 50, 300, 2.4e6, 0.3, 0, 0, 1), "its CTOF3 calibration"),
    ],
)
def test_a_higher_order_calibration_never_falls_back_on_the_quadratic(tmp_path, stated, words):
    assert words in refusal(write_flex(tmp_path, NTBCal=stated))


def test_high_precision_calibration_holds_within_its_limits(tmp_path):
    plain = read(write_flex(tmp_path))[0].mz
    stated = f"< {POLYNOMIAL}\nminMass 1500 maxMass 3000 bUse 1 endCHPCData >"
    write_flex(tmp_path, HPClUse="yes", HPClOrd=1, HPCStr=stated)
    shift = plain - read(tmp_path)[0].mz
    inside, far = abs(plain - 2250) <= 750, abs(plain - 2250) > 760
    np.testing.assert_allclose(shift[inside], 0.05 + 1e-4 * plain[inside])
    assert far.any() and not shift[far].any()
    assert next(readers.read_whole(tmp_path, Wanted())).error_ppm == 1
    for use, order, text in (
        ("no", 1, stated),
        ("yes", 0, "<>"),
        ("yes", 1, stated.replace("bUse 1", "bUse 0")),
    ):
        write_flex(tmp_path, HPClUse=use, HPClOrd=order, HPCStr=text)
        assert read(tmp_path)[0].mz.tolist() == plain.tolist()


@pytest.mark.parametrize("mark", [{"SPType": 2}, {"SPType": 1}, {"TLift": 310.5}])
def test_fragment_spectra_are_passed_over_or_refused(tmp_path, mark):
    (spectra,) = readers.read_whole(write_flex(tmp_path, **mark), Wanted(ms_level=1))
    assert spectra.scans.levels.tolist() == [2] and not len(spectra.points)
    assert "LIFT" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"TD": 399}, "too long"),
        ({"TD": 10**10}, "the limit is"),
        ({"TD": None}, "no usable TD"),
        ({"BYTORDA": 2}, "impossible"),
        ({"ML1": None}, "not a time-of-flight"),
        ({"ML1": 0}, "unusable"),
        ({"ML2": "nan"}, "unusable"),
        ({"ML3": -50}, "unusable"),
        ({"DW": 0}, "unusable"),
        ({"name": "proc"}, "no acqu or acqus"),
        ({"HPClUse": "yes", "HPClOrd": 3, "HPCStr": "<>"}, "missing from acqu"),
    ],
)
def test_refusals(tmp_path, changes, words):
    assert words in refusal(write_flex(tmp_path, **changes))


@pytest.mark.parametrize("name", ["fid", "acqu"])
def test_a_cut_at_any_point_is_refused(tmp_path, name):
    whole = (write_flex(tmp_path, SAMPLES[:20]) / name).read_bytes()
    for size in range(len(whole)):
        (tmp_path / name).write_bytes(whole[:size])
        assert "cut short" in refusal(tmp_path), size


def test_real_folders_hold_what_other_readers_found(shared):
    for case in cases(shared, "bruker_flex"):
        fids = sorted((shared / "formats" / case["file"]).rglob("fid"))
        scans = [scan for fid in fids for scan in read(fid.parent)]
        mz = np.concatenate([scan.mz for scan in scans])
        intensity = np.concatenate([scan.intensity for scan in scans])
        found = len(mz), mz.min(), mz.max(), intensity.sum(), mz @ intensity / intensity.sum()
        names = "n_points", "x_min", "x_max", "total_intensity", "weighted_mean_x"
        assert found == pytest.approx([float(case[name]) for name in names], rel=1e-8)


def test_high_precision_masses_match_the_vendors_export(shared):
    (scan,) = read(shared / "formats/bruker_flex/hpc/0_A20/1/1SRef")
    with mzxml.read(str(shared / "formats/mzxml/hpc.mzXML")) as file:
        exported = next(file)
    np.testing.assert_allclose(scan.mz[scan.intensity > 0], exported["m/z array"], 1e-6)
