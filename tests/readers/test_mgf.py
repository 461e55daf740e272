import gzip

import numpy as np
import pytest

from mstools import readers
from tests.builders import Scan, random_scans, replacing
from tests.readers.reading import assert_same_points, read, refusal, shrink_sizes

SCANS = [*random_scans(), Scan([], [], 6.0)]
DIALECTS = {
    "plain": str,
    "windows line ends": replacing("\n", "\r\n"),
    "old mac line ends": replacing("\n", "\r"),
    "byte order mark": lambda text: "\ufeff" + text,
    "no last line end": str.rstrip,
    "tabs": replacing(r"(?<=\d) ", "\t"),
    "indented and padded": replacing("\n", " \n\n  "),
    "comments": replacing("\n", "\n# END IONS\n; 1 2\n! a\n/ b\n"),
    "a charge in PEPMASS": replacing("PEPMASS=500.25", "PEPMASS=500.25 1200.5 2+"),
    "a float charge in a third column": replacing(r"(\n\d\S* \S+)", r"\1 1.0"),
    "some annotated peaks": replacing(r"(\n\d\S*1 \S+)", r'\1 2+ "y3-H2O"'),
    "markers in a title": replacing("TITLE=", "TITLE=END IONS BEGIN IONS \udcb5 1=2 "),
    "a global header": lambda text: "COM=a search\nMASS=Monoisotopic\n\n" + text,
}


def as_mgf(scans, fields=""):
    return "".join(
        f"BEGIN IONS\nTITLE=scan {number}\nPEPMASS=500.25\nRTINSECONDS={scan.time}\n{fields}"
        + "".join(f"{mz} {y}\n" for mz, y in zip(scan.mz, scan.intensity, strict=True))
        + "END IONS\n"
        for number, scan in enumerate(scans)
    )


@pytest.fixture
def write(tmp_path):
    def write(text, name="run.mgf"):
        data = text.encode(errors="surrogateescape")
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return write


def test_spectra_equal_those_of_pyteomics(write):
    from pyteomics import mgf

    with mgf.MGF(str(path := write(as_mgf(SCANS)))) as file:
        theirs = [
            Scan(s["m/z array"], s["intensity array"], s["params"]["rtinseconds"]) for s in file
        ]
    assert_same_points(read(path), theirs)
    assert [scan.time for scan in read(path)] == [scan.time for scan in theirs]


@pytest.mark.parametrize("name", ["run.mgf", "run.mgf.gz"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_reads_alike(write, monkeypatch, dialect, name):
    path = write(DIALECTS[dialect](as_mgf(SCANS)), name)
    assert_same_points(read(path), SCANS)
    shrink_sizes(monkeypatch, chunk=50)
    assert_same_points(read(path, rt_range=(1, 9)), SCANS[1:])


def test_all_spectra_count_at_the_default_level(sh, write):
    write(as_mgf([Scan([100.5, 101.5], [1, 2]), Scan([101.5], [4])], "CHARGE=2+\n"))
    assert sh.matrix("ms-bin run.mgf --width 1").x.tolist() == [[1, 2], [0, 4]]


@pytest.mark.parametrize(
    "header, fields, polarity",
    [
        ("", "", None),
        ("", "CHARGE=2\n", None),
        ("", "CHARGE=0+\n", None),
        ("", "CHARGE=1+ and 1-\n", None),
        ("", "CHARGE=2+,3+\n", "+"),
        ("", "charge=-1\n", "-"),
        ("CHARGE=1-\n", "", "-"),
        ("CHARGE=2+ and 3+\n", "CHARGE=1-\n", "-"),
        ("", "CHARGE=1+\nIONMODE=Negative\n", "-"),
    ],
)
def test_polarity_is_taken_only_where_it_is_explicit(write, header, fields, polarity):
    assert {scan.polarity for scan in read(write(header + as_mgf(SCANS, fields)))} == {polarity}


@pytest.mark.parametrize(
    "line, seconds",
    [
        ("RTINSECONDS=25-30", 25),
        ("RTINSECONDS=1.5e2,160", 150),
        ("RTINMINUTES=2", 120),
        ("", np.nan),
    ],
)
def test_the_first_stated_time_counts(write, line, seconds):
    path = write(as_mgf(SCANS).replace("RTINSECONDS=0.0", line))
    np.testing.assert_equal(read(path)[0].time, seconds)


def test_stated_levels_are_kinds_of_scan(write):
    path = write(as_mgf(SCANS[:2], "MSLEVEL=1\n") + as_mgf(SCANS[2:], "MSLEVEL=2\n"))
    assert_same_points(read(path, ms_level=1, scan_filter="mslevel=2"), SCANS[2:])


def test_peaks_outside_any_spectrum_are_left_out_with_a_warning(sh, write):
    assert_same_points(read(write("1224\n2942.0 3092\n" + as_mgf(SCANS))), SCANS)
    assert "left out" in sh("ms-bin run.mgf -o m.h5").stderr


def test_a_cut_is_refused_unless_it_falls_between_spectra(write):
    text = as_mgf(random_scans(2, 4))
    for size in range(len("BEGIN IONS"), len(text)):
        if not text[:size].rstrip().endswith("END IONS"):
            assert "cut short" in refusal(write(text[:size])), size


@pytest.mark.parametrize(
    "edit, problem",
    [
        (replacing("END IONS\n", "", 1), "no END IONS"),
        (replacing("BEGIN IONS\n(TITLE=scan 2)", r"\1"), "no BEGIN IONS"),
        (replacing("END IONS", "100,5 3\nEND IONS", 1), "'100,5 3'"),
        (replacing("END IONS", "100.5\nEND IONS", 1), "'100.5'"),
        (replacing("END IONS", "NaN 3\nEND IONS", 1), "'NaN 3'"),
        (replacing("TITLE=scan 3", "TITLE=\0\0\0"), "zeros"),
    ],
)
def test_a_broken_file_is_refused_with_its_fault(write, edit, problem):
    assert problem in refusal(write(edit(as_mgf(SCANS))))


def test_every_part_keeps_the_global_charge(write, monkeypatch):
    shrink_sizes(monkeypatch)
    path = write("CHARGE=1-\n" + as_mgf(SCANS))
    assert len(readers.parts(readers.detect(path), path)) > 2
    assert [scan.polarity for scan in read(path)] == ["-"] * len(SCANS)
