"""JCAMP-DX in each of its encodings and containers."""

import gzip
import re
from itertools import groupby, pairwise

import jcamp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mstools import readers
from mstools.core.spectra import Wanted
from tests.readers.reading import read, refusal

pytestmark = pytest.mark.filterwarnings("error")
VALUES = [0, 0, 0, 512, 515, 518, 521, -55, -55, 50, 5, 7, 7, 7, 7, 123456, -9, 58, 58, 3, 2, 1]
AXIS = 900 - 2.5 * np.arange(len(VALUES))


def lettered(number, plus, minus):
    digits = str(abs(number))
    return (minus if number < 0 else plus)[int(digits[0])] + digits[1:]


def squeezed(number):
    return lettered(number, "@ABCDEFGHI", " abcdefghi")


def differences(row):
    steps = (lettered(b - a, "%JKLMNOPQR", " jklmnopqr") for a, b in pairwise(row))
    return [squeezed(row[0]), *steps]


def repeated(tokens):
    for token, run in groupby(tokens):
        count = len(list(run))
        yield token + (lettered(count, " STUVWXYZs", "") if count > 1 else "")


ENCODINGS = {
    "AFFN": lambda row: (f" {value}" for value in row),
    "AFFN with commas": lambda row: (f",{value}" for value in row),
    "exponents": lambda row: (f" {value:.9E}" for value in row),
    "PAC": lambda row: (f"{value:+}" for value in row),
    "SQZ": lambda row: map(squeezed, row),
    "SQZ DUP": lambda row: repeated(map(squeezed, row)),
    "DIF": differences,
    "DIF DUP": lambda row: repeated(differences(row)),
}


def block(table, title="a", **labels):
    lines = [f"##{name}= {value}" for name, value in labels.items() if value is not None]
    return "\n".join(
        [f"##TITLE= {title}", "##JCAMP-DX= 5.01 $$ a remark", *lines, table, "##END=\n"]
    )


def even_lines(encoding, values=VALUES, checked=True):
    size = 6 + (checked and "DIF" in encoding)
    starts = [*range(0, len(values), 6)]
    if size == 7 and starts[-1] < len(values) - 1:
        starts.append(len(values) - 1)
    rows = ((1800 - 5 * at, ENCODINGS[encoding](values[at : at + size])) for at in starts)
    return "\n".join(f"{x}{''.join(tokens)}" for x, tokens in rows)


def even(encoding="DIF DUP", values=VALUES, checked=True, **labels):
    count = len(values)
    usual = {"XUNITS": "1/CM", "XFACTOR": 0.5, "YFACTOR": 0.25, "NPOINTS": count, "FIRSTX": 900}
    usual |= {"LASTX": 900 - 2.5 * (count - 1), "DELTAX": -2.5}
    return block(
        "##XYDATA= (X++(Y..Y))\n" + even_lines(encoding, values, checked), **usual | labels
    )


def peaks(table="50, 1.5; 51, 2.5", form="(XY..XY)", **labels):
    return block(f"##PEAK TABLE= {form}\n{table}", **labels)


def linked(*blocks):
    return block("".join(blocks), "all", BLOCKS=len(blocks))


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "a.jdx").write_bytes(content.encode("latin-1"))
        return tmp_path / "a.jdx"

    return save


def points(path):
    return [(scan.mz.tolist(), scan.intensity.tolist()) for scan in read(path)]


def warnings(path):
    return " ".join(w for spectra in readers.read_whole(path, Wanted()) for w in spectra.warnings)


EXPECTED = (AXIS.tolist(), [value / 4 for value in VALUES])


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_same_spectrum(saved, encoding, newline):
    path = saved(even(encoding, title="50 \xb5m").replace("\n", newline))
    assert (points(path), warnings(path)) == ([EXPECTED], "")


@given(
    st.lists(st.sampled_from([0, 5, -5, 57]) | st.integers(-(2**31), 2**31), min_size=2),
    st.sampled_from(sorted(ENCODINGS)),
)
def test_any_integers_come_back(saved, values, encoding):
    assert points(saved(even(encoding, values)))[0][1] == [value / 4 for value in values]


@pytest.mark.parametrize("encoding", ["AFFN", "PAC", "SQZ", "DIF", "DIF DUP"])
def test_the_jcamp_package_agrees(saved, encoding):
    theirs = jcamp.readfile(str(path := saved(even(encoding))))
    np.testing.assert_allclose(points(path)[0], [theirs["x"], theirs["y"]])


@pytest.mark.parametrize("name", ["BRUKER1.JCM", "ISAS_MS1.DX", "tannic_acid.jdx"])
def test_the_jcamp_package_agrees_on_real_files(shared, name):
    theirs = jcamp.readfile(str(path := shared / "formats" / "jcamp" / name))
    np.testing.assert_allclose(points(path)[0], [theirs["x"], theirs["y"]], rtol=1e-5)
    assert not warnings(path)


def test_habits_of_other_writers(saved):
    assert points(saved(even("DIF", checked=False))) == [EXPECTED]
    assert points(saved(even(LASTX=None))) == points(saved(even(NPOINTS=None))) == [EXPECTED]
    assert points(saved(even().replace("\n1800", "\n1.800E+03"))) == [EXPECTED]
    assert points(saved(even().replace("##XF", "  ##x_f") + "\x1a")) == [EXPECTED]
    path = saved(even().replace("A\n##END", "@\n##END"))
    assert points(path) == [EXPECTED] and "closing check" in warnings(path)
    path.write_bytes(gzip.compress(even().encode()))
    assert points(path) == [EXPECTED]


def test_unknown_values_are_left_out(saved):
    path = saved(even("AFFN").replace("1800 0", "1800 ?"))
    assert points(path) == [(EXPECTED[0][1:], EXPECTED[1][1:])] and "'?'" in warnings(path)


@pytest.mark.parametrize(
    ("table", "form"),
    [
        ("50, 10; 51, 20", "(XY..XY)"),
        ("50,10 51,20", "(XY..XY)"),
        ("50\t1.0E1\n5.1e+1\t200E-1", "(XY..XY)"),
        ("(50, 10)\n(51, 20)", "(XY)"),
        ("50, 10, 0.5\n51, 20, 0.5", "(XYW..XYW)"),
    ],
)
@pytest.mark.parametrize("count", [2, None])
def test_listed_points(saved, table, form, count):
    labels = {"NPOINTS": count, "XFACTOR": 2, "YFACTOR": 3, ".IONIZATION MODE": "ESI-"}
    (scan,) = read(saved(peaks(table, form, **labels)))
    assert (scan.mz.tolist(), scan.intensity.tolist()) == ([100, 102], [30, 60])
    assert (scan.mode, scan.polarity) == ("centroid", "-")


@pytest.mark.parametrize(("separator", "count"), [(", ", 2), (", ", None), ("\t", 2), (";", 2)])
def test_decimal_commas(saved, separator, count):
    table = f"##XYPOINTS= (XY..XY)\n176,25{separator}3282,795\n176,5{separator}-1,5"
    content = block(table, NPOINTS=count, FIRSTX="176,25", YFACTOR="1,0")
    assert points(saved(content)) == [([176.25, 176.5], [3282.795, -1.5])]
    assert points(saved(re.sub(r"(\d)\.(\d)", r"\1,\2", even("exponents")))) == [EXPECTED]


def test_npoints_that_disagrees_is_reported(saved):
    path = saved(even(NPOINTS=len(VALUES) + 4))  # as if the check values were points
    assert points(path) == [EXPECTED] and "22 points, but its ##NPOINTS is 26" in warnings(path)
    for line in ("1770", "1710"):
        assert "NPOINTS is 22" in refusal(saved(re.sub(f"\n{line}.*", "", even("AFFN"))))
    assert "2 points, but its ##NPOINTS is 3" in refusal(saved(peaks(NPOINTS=3)))


def test_lines_that_disagree_with_the_header_are_reported(saved):
    assert "disagree with ##FIRSTX" in warnings(saved(even(LASTX=800)))


def test_a_compound_file_gives_each_spectrum_with_its_title(saved):
    content = linked(even(), block("##ATOMLIST= 1 C"), even(title="b", YFACTOR=1), peaks())
    for path in map(saved, (content, content.removesuffix("##END=\n"))):
        assert points(path) == [EXPECTED, (EXPECTED[0], VALUES)]
    titles = [s.scans.columns["title"].tolist() for s in readers.read_whole(path, Wanted())]
    assert titles == [["a"], ["b"]] and "peak tables are passed over" in warnings(path)


def test_dark_and_reference_spectra_are_no_samples(saved):
    titles = [f"EXPORT: {kind} SPECTRUM" for kind in ("PROCESSED", "DARK", "REFERENCE")]
    path = saved(linked(*(even(title=title, ORIGIN="OCEANOPTICS EXPORT") for title in titles)))
    assert points(path) == [EXPECTED] and "dark and reference" in warnings(path)


def test_blocks_on_different_axes_are_not_mixed(saved):
    path = saved(linked(even(XUNITS="NANOMETERS", YFACTOR=1), even()))
    assert "different axes: 1/CM, NANOMETERS" in refusal(path)
    batches = readers.read_whole(path, Wanted(scan_filter="1/cm"))
    assert [batch.points.intensities.tolist() for batch in batches] == [[], EXPECTED[1]]


def test_ntuples_of_peaks_keep_their_times(saved):
    pages = (
        "##PAGE= T= 1.5\n##NPOINTS= 2\n##DATA TABLE= (XY..XY), PEAKS\n50, 1; 51, 2\n"
        "##PAGE= T= 2\n##DATA TABLE= (XY..XY), PEAKS\n60, 3\n##END NTUPLES= MASS SPECTRUM"
    )
    labels = {"SYMBOL": "X, Y, T", "UNITS": "M/Z, , MINUTES", "FACTOR": "1, 10, 1"}
    path = saved(block(pages, NTUPLES="MASS SPECTRUM", VAR_DIM="2, 2, 2", **labels))
    assert points(path) == [([50, 51], [10, 20]), ([60], [30])]
    assert [scan.time for scan in read(path)] == [90, 120]


def test_ntuples_of_curves(saved):
    pages = "\n".join(
        f"##PAGE= N=1\n##DATA TABLE= (X++({y}..{y})), XYDATA\n{even_lines('DIF')}" for y in "RIR"
    )
    labels = {"SYMBOL": "X, R, I, N", "FIRST": "900,,,1", "LAST": f"{AXIS[-1]},,,3"}
    path = saved(block(pages, FACTOR="0.5, 0.25, 9, 1", VAR_DIM="22, 22, 22, 3", **labels))
    assert (points(path), warnings(path)) == ([EXPECTED] * 2, "")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (even("DIF").replace("N12", "N13"), "check value on the line that starts 1770"),
        (even("AFFN").replace("512", "5!2"), "not a number"),
        (even("AFFN").replace("512", "5.1.2"), "not a number"),
        (even("SQZ").replace("1800@", "1800T"), "repeat count"),
        (even("SQZ").replace("1800@", "1800@s99999999999"), "limit"),
        (even("SQZ").replace("1800@", "1800J"), "starts with a difference"),
        (even(YFACTOR="big"), "##YFACTOR is 'big'"),
        (even(XFACTOR=0), "##XFACTOR is zero"),
        (even(LASTX=None, DELTAX=None), "neither ##LASTX nor ##DELTAX"),
        (peaks("50, 1.5; 51"), "no intensity"),
        (peaks(form="(XYM..XYM)"), "of the form"),
        (block("##ATOMLIST= 1 C"), "no spectra"),
    ],
)
def test_a_fault_is_named(saved, content, cause):
    assert cause in refusal(saved(content))


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_TABLES", "MAX_POINTS"])
def test_limits(saved, monkeypatch, limit):
    monkeypatch.setattr(f"mstools.readers.jcamp.{limit}", 2)
    assert "limit" in refusal(saved(linked(peaks(), peaks(), peaks())))


@pytest.mark.parametrize("content", [even(), peaks() + "\n", linked(peaks(), peaks(title="b"))])
def test_a_file_cut_before_its_last_spectrum_ends_is_refused(saved, content):
    end = content.rindex("##END", 0, -10 if "BLOCKS" in content else None)
    for size in range(end + len("##END")):
        assert refusal(saved(content[:size])), size
