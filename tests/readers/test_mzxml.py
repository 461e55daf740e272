import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.builders import DIALECTS, Scan, random_scans, replacing, write_mzxml
from tests.readers.reading import assert_same_points, read, refusal, shrink_sizes
from tests.readers.test_mzml import any_scan

SCANS = random_scans()
TREE = [
    Scan(scan.mz, scan.intensity, scan.time, level=level, polarity=sign)
    for scan, level, sign in zip(SCANS, (1, 2, 3, 2, 1, 2), "++++--", strict=True)
]
EDITS = {
    name: DIALECTS[name] for name in DIALECTS if "comment" not in name and name != "value first"
} | {
    "comments": replacing("(<scan |<peaks )", r'<!-- <scan msLevel="1"> -->\1', 2),
    "latin-1": lambda text: text.replace("UTF-8", "ISO-8859-1").replace(
        "</dataProcessing>", "<comment>5 \udcb5l</comment></dataProcessing>"
    ),
    "version 2": replacing("contentType", "pairOrder"),
    "version 1": replacing("</?mzXML[^>]*>|<indexOffset>.*</indexOffset>", ""),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mzXML"


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("deflated", [False, True])
@pytest.mark.parametrize("bits", [32, 64])
def test_scans_equal_those_of_pyteomics(path, bits, deflated, nested):
    from pyteomics import mzxml

    write_mzxml(path, TREE, bits, deflated, nested=nested)
    with mzxml.MzXML(str(path), use_index=False) as file:
        theirs = sorted(file, key=lambda scan: int(scan["num"]))
    ours = read(path)
    assert_same_points(ours, [Scan(s["m/z array"], s["intensity array"]) for s in theirs])
    assert [(s.level, s.polarity) for s in ours] == [(s["msLevel"], s["polarity"]) for s in theirs]
    assert [s.time for s in ours] == pytest.approx([60 * s["retentionTime"] for s in theirs])


@given(
    scans=st.lists(any_scan, min_size=1, max_size=8),
    deflated=st.booleans(),
    nested=st.booleans(),
    sizes=st.tuples(st.integers(100, 3000), st.integers(1, 3000), st.integers(1, 40)),
    level=st.integers(1, 2),
)
def test_nested_scans_keep_their_own_peaks_however_the_file_is_cut(
    tmp_path, scans, deflated, nested, sizes, level
):
    path = write_mzxml(tmp_path / "run.mzXML", scans, 64, deflated, nested=nested)
    with pytest.MonkeyPatch.context() as patch:
        shrink_sizes(patch, *sizes)
        found = read(path, level, "+")
    wanted = [scan for scan in scans if scan.level == level and scan.polarity != "-"]
    assert_same_points(found, wanted)
    assert [(s.time, s.polarity) for s in found] == [(s.time, s.polarity) for s in wanted]


@pytest.mark.parametrize("name", ["run.mzXML", "run.mzXML.gz", "run.xml"])
@pytest.mark.parametrize("dialect", EDITS)
def test_every_way_of_writing_xml_reads_alike(tmp_path, monkeypatch, dialect, name):
    path = write_mzxml(tmp_path / name, TREE, nested=True, edit=EDITS[dialect])
    assert_same_points(read(path), TREE)
    shrink_sizes(monkeypatch, part=3000)
    assert_same_points(read(path), TREE)


@pytest.mark.parametrize(
    "contents",
    [["int-m/z"], ["m/z", "intensity"], ["intensity", "S/N", "m/z"], ["m/z-int", "charge"]],
)
def test_peaks_may_be_paired_either_way_or_apart(path, contents):
    assert_same_points(read(write_mzxml(path, TREE, contents=contents, nested=True)), TREE)


def test_peaks_default_to_plain_single_precision_pairs(path):
    write_mzxml(path, [Scan([100.5], [3])], 32, edit=replacing("<peaks [^>]*>", "<peaks>"))
    [scan] = read(path)
    assert (scan.mz.tolist(), scan.intensity.tolist()) == ([100.5], [3])
    assert scan.intensity.dtype.isnative


@pytest.mark.parametrize(
    "duration, seconds",
    [
        ("PT90.5S", 90.5),
        ("PT1.5M", 90),
        ("PT1H2M3.25S", 3723.25),
        ("P1DT1S", 86401),
        ("P0Y0M0DT0H1M1S", 61),
        ("-PT2S", -2),
        ("PT9.5e-05S", 9.5e-5),
        ("90", np.nan),
        ("P1M", np.nan),
    ],
)
def test_durations_become_seconds(path, duration, seconds):
    write_mzxml(path, SCANS, edit=replacing("PT0.0S", duration))
    np.testing.assert_equal([scan.time for scan in read(path)], [seconds, 1, 2, 3, 4, 5])


@pytest.mark.parametrize(
    "flag, own, mode",
    [
        ("1", None, "centroid"),
        ("true", None, "centroid"),
        ("0", None, "profile"),
        ("1", "profile", "profile"),
        ("", None, "unknown"),
    ],
)
def test_a_scan_inherits_the_mode_of_the_processing(path, flag, own, mode):
    edit = replacing("<dataProcessing>", f'<dataProcessing centroided="{flag}">')
    assert read(write_mzxml(path, [Scan([100], [1], mode=own)], edit=edit))[0].mode == mode


def test_kinds_of_scan_are_told_by_the_filter_line_or_else_the_scan_type(path):
    write_mzxml(path, [Scan([100], [1], filter=text) for text in ("FTMS + p", "ITMS + p")])
    assert [scan.filter for scan in read(path, scan_filter="ITMS")] == ["ITMS + p"]
    scans = [Scan([100], [1], filter=text) for text in ("Full", "calibration")]
    write_mzxml(path, scans, edit=replacing("filterLine", "scanType"))
    assert [scan.filter for scan in read(path)] == ["Full", "calibration"]


def test_a_scan_with_an_empty_level_is_no_mass_spectrum(path):
    scans = [Scan([254], [9], level=""), Scan([100], [1]), Scan([101], [2], level=None)]
    assert_same_points(read(write_mzxml(path, scans), ms_level=1), scans[1:])


@pytest.mark.parametrize(
    "peaks", ["", '<peaks xsi:nil="true"/>', '<peaks precision="32">AAAAAAAAAAA=</peaks>']
)
def test_scans_without_peaks_are_empty(path, peaks):
    scans = [Scan([], []), Scan([100], [1]), Scan([], [])]
    write_mzxml(path, scans, edit=replacing("<peaks[^>]*></peaks>", peaks))
    assert_same_points(read(path), scans)


def test_scans_that_are_not_wanted_are_not_decoded(path):
    write_mzxml(path, TREE, edit=replacing("</peaks>", "!</peaks>", 1))
    assert len(read(path, ms_level=2)) == 3
    assert "base64" in refusal(path)


@pytest.mark.parametrize(
    "edit, problem",
    [
        (replacing("<scan .*</scan>", ""), "no spectra"),
        (replacing("m/z-int", "m/z ruler"), "'m/z ruler'"),
        (replacing('"none"', '"lzma"'), "'lzma'"),
        (replacing('precision="64"', 'precision="16"'), "'16'"),
        (replacing("m/z-int", "m/z"), "lacks"),
        (replacing('msLevel="1"', 'msLevel="one"'), "MS level"),
        (replacing(r'peaksCount="\d+"', 'peaksCount="999"'), "values"),
        (replacing("<peaks.*?</peaks>", "", 1), "no <peaks>"),
        (replacing("(<peaks.*?</peaks>)", r"\1\1"), "two lists"),
        (replacing('<scan num="5"', '<scab num="5"'), "does not follow"),
        (lambda text: re.sub("(<peaks.*)\n(</scan>)", r"\2\1", text), "does not follow"),
    ],
)
def test_a_broken_document_is_refused_with_its_fault(path, edit, problem):
    assert problem in refusal(write_mzxml(path, TREE, nested=True, edit=edit))
