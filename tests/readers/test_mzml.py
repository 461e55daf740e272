import gzip
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mstools import readers
from tests.builders import (
    DIALECTS,
    PLAIN,
    WAVELENGTH,
    ZLIB,
    Packing,
    Scan,
    cv,
    random_scans,
    replacing,
    write_mzml,
)
from tests.readers.reading import assert_same_points, read, refusal, shrink_sizes

SCANS = random_scans()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mzML"


@pytest.fixture(scope="module")
def pyteomics():
    from psims.controlled_vocabulary import ControlledVocabulary
    from pyteomics import mzml

    # Without a vocabulary, pyteomics downloads one.
    with gzip.open(files("psims.controlled_vocabulary.vendor") / "psi-ms.obo.gz") as obo:
        vocabulary = ControlledVocabulary.from_obo(obo, import_resolver=lambda url: None)

    def scans(path):
        with mzml.MzML(str(path), cv=vocabulary, use_index=False) as file:
            return [Scan(scan["m/z array"], scan["intensity array"]) for scan in file]

    return scans


@pytest.mark.filterwarnings("ignore:hdf5plugin")
@pytest.mark.parametrize("deflated", [False, True])
@pytest.mark.parametrize(
    "mz, intensity",
    [
        (("f8", None), ("f8", None)),
        (("f8", None), ("f4", None)),
        (("f4", None), ("f8", None)),
        (("f4", None), ("i4", None)),
        (("f8", None), ("i8", None)),
        (("f8", "linear"), ("f8", "pic")),
        (("f8", "linear"), ("f8", "slof")),
    ],
)
def test_arrays_equal_those_of_pyteomics(path, pyteomics, mz, intensity, deflated):
    write_mzml(path, SCANS, *(Packing(dtype, deflated, codec) for dtype, codec in (mz, intensity)))
    assert_same_points(read(path), pyteomics(path), 1e-12)
    assert_same_points(read(path), SCANS, 2e-4)


@pytest.mark.parametrize("name", ["run.mzML", "run.mzML.gz"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_way_of_writing_xml_reads_alike(tmp_path, monkeypatch, dialect, name):
    path = write_mzml(tmp_path / name, SCANS, ZLIB, indexed=True, edit=DIALECTS[dialect])
    assert_same_points(read(path, ms_level=1), SCANS)
    shrink_sizes(monkeypatch)
    assert_same_points(read(path, ms_level=1), SCANS)
    assert [scan.time for scan in read(path)] == [0, 1, 2, 3, 4, 5]


def test_shrunken_sizes_do_cut_the_file(path, monkeypatch):
    shrink_sizes(monkeypatch)
    write_mzml(path, SCANS)
    assert len(readers.parts(readers.detect(path), path)) > len(SCANS)


peaks = st.lists(st.tuples(st.floats(0, 1e5), st.floats(-1e9, 1e9)), max_size=12)
any_scan = st.builds(
    lambda peaks, **rest: Scan([mz for mz, _ in peaks], [y for _, y in peaks], **rest),
    peaks,
    time=st.floats(0, 1e4),
    level=st.integers(1, 3),
    polarity=st.sampled_from(["+", "-", None]),
)


@given(
    scans=st.lists(any_scan, min_size=1, max_size=8),
    packing=st.sampled_from([PLAIN, ZLIB]),
    groups=st.booleans(),
    dialect=st.sampled_from(list(DIALECTS)),
    sizes=st.tuples(st.integers(200, 9000), st.integers(1, 9000), st.integers(1, 40)),
    level=st.integers(1, 2),
)
def test_wanted_scans_come_back_however_the_file_is_cut(
    tmp_path, scans, packing, groups, dialect, sizes, level
):
    path = tmp_path / "run.mzML"
    write_mzml(path, scans, packing, packing, groups=groups, edit=DIALECTS[dialect])
    with pytest.MonkeyPatch.context() as patch:
        shrink_sizes(patch, *sizes)
        found = read(path, level, "+")
    wanted = [scan for scan in scans if scan.level == level and scan.polarity != "-"]
    assert_same_points(found, wanted)
    assert [(s.time, s.polarity) for s in found] == [(s.time, s.polarity) for s in wanted]


def test_scan_and_array_terms_may_sit_in_parameter_groups(path):
    scans = [
        Scan([100.5], [1], level=1, polarity="+", mode="profile"),
        Scan([101.5], [2], level=2, polarity="+"),
        Scan([102.5], [3], level=1, polarity="-"),
    ]
    write_mzml(path, scans, ZLIB, Packing("f4"), groups=True)
    assert_same_points(read(path, 1, "+"), scans[:1])
    assert_same_points(read(path, 2), scans[1:2])
    assert [read(path, 1, sign)[0].mode for sign in "+-"] == ["profile", "centroid"]


def test_an_undefined_parameter_group_is_refused(path):
    write_mzml(path, SCANS, groups=True, edit=replacing('id="g0"', 'id="other"'))
    assert "'g0'" in refusal(path)


def test_each_time_is_converted_by_its_own_unit(path):
    units = {"second": 90, "minute": 1.5, "millisecond": 90_000}
    scans = [Scan([100], [1], time, unit) for unit, time in units.items()]
    write_mzml(path, [*scans, Scan([100], [1], -0.5, "minute")])
    assert [scan.time for scan in read(path)] == [90, 90, 90, -30]


def test_an_unknown_time_unit_is_refused(path):
    write_mzml(path, [Scan([100], [1], 2, "day")])
    assert "unknown unit 'UO:0000033'" in refusal(path)


def test_uv_spectra_are_skipped_and_counted(sh, path):
    light = Scan([254.0], [9], level=None, mode=None, axis=WAVELENGTH)
    write_mzml(path, [light, Scan([100.5], [1], level=None), light])
    matrix = sh.matrix("ms-bin run.mzML --width 1")
    assert (matrix.x.tolist(), matrix.obs["spectrum"]) == ([[1]], [1])
    assert "skipped 2 spectra" in sh("ms-bin run.mzML -v -o m.h5").stderr


@pytest.mark.parametrize(
    "packing, edit",
    [
        (PLAIN, None),
        (ZLIB, None),
        (Packing(numpress="pic"), None),
        (PLAIN, replacing("<binary></binary>", "<binary/>")),
        (ZLIB, replacing("<binary>eJwDAAAAAAE=<", "<binary><")),
        (PLAIN, replacing("<binaryDataArrayList.*?</binaryDataArrayList>", "", 1)),
    ],
)
def test_spectra_without_peaks_are_empty(path, packing, edit):
    scans = [Scan([], []), Scan([100, 101], [1, 2]), Scan([], [])]
    assert_same_points(read(write_mzml(path, scans, packing, packing, edit=edit)), scans)


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param(replacing(r' encodedLength="\d+"', ""), id="no encodedLength"),
        pytest.param(replacing(r'Length="\d+"', 'Length="3"'), id="understated lengths"),
        pytest.param(replacing(r'id="scan=\d+"', 'id="A1 &amp; b>c"'), id="opaque ids"),
        pytest.param(replacing("<scan>", '<scan><userParam name="5 \udcb5l"/>'), id="latin-1"),
        pytest.param(replacing('<cvParam[^>]*MS:100051[45]"[^>]*>', ""), id="unnamed arrays"),
        pytest.param(replacing("</binary>", "&#13;\n</binary>"), id="escaped line ends"),
    ],
)
def test_faults_in_what_is_not_needed_do_no_harm(path, edit):
    assert_same_points(read(write_mzml(path, SCANS, ZLIB, ZLIB, edit=edit)), SCANS)


def test_a_wrong_and_incomplete_index_is_ignored(path):
    assert_same_points(read(write_mzml(path, SCANS, indexed=True)), SCANS)


def test_zeros_past_the_stated_length_are_padding(path):
    edit = replacing('defaultArrayLength="4"', 'defaultArrayLength="2"')
    write_mzml(path, [Scan([100, 101, 0, 0], [1, 2, 0, 0])], edit=edit)
    assert_same_points(read(path), [Scan([100, 101], [1, 2])])


@pytest.mark.parametrize("dtype", ["f4", "i4"])
@pytest.mark.parametrize("two_terms", [False, True])
def test_numpress_wins_over_the_type_beside_it(path, dtype, two_terms):
    packings = (Packing(dtype, True, codec, two_terms) for codec in ("linear", "pic"))
    assert_same_points(read(write_mzml(path, SCANS, *packings)), SCANS, 1e-7)


@pytest.mark.parametrize(
    "accession, name",
    [
        ("MS:1003780", "zstd compression"),
        ("MS:1003781", "byte-shuffled zstd compression"),
        ("MS:1003782", "dictionary-encoded zstd compression"),
        ("MS:1003089", "truncation, delta prediction and zlib compression"),
    ],
)
def test_an_unknown_codec_is_refused_by_name(path, accession, name):
    write_mzml(path, SCANS, edit=replacing(cv("MS:1000576", "no compression"), cv(accession, name)))
    assert name in refusal(path)


def test_unordered_and_repeated_peaks_accumulate(sh, path):
    write_mzml(path, [Scan([102.5, 100.5, 102.5, 101.5, 100.5], [16, 8, 4, 2, 1])])
    assert sh.matrix("ms-bin run.mzML --width 1").x.tolist() == [[9, 2, 20]]


@pytest.mark.parametrize("start", ["", "merged=1 "])
def test_waters_scans_are_told_apart_by_their_function(path, start):
    ids = [f"{start}function={n} process=0 scan=1" for n in (1, 12, 3, 1)]
    write_mzml(path, [Scan([100.5], [n], id=name) for n, name in enumerate(ids)])
    assert [scan.filter for scan in read(path)] == [f"function={n}" for n in (1, 12, 3, 1)]
    assert [scan.intensity[0] for scan in read(path, scan_filter="function=1")] == [0, 3]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_filter_strings_are_kept(path, dialect):
    filters = ["FTMS + p ESI Full ms [200.00-2000.00]", None, "ITMS + c SRM " + "[1-2], " * 30]
    write_mzml(path, [Scan([100], [1], filter=text) for text in filters], edit=DIALECTS[dialect])
    assert [scan.filter for scan in read(path)] == filters
    assert [scan.filter for scan in read(path, scan_filter="ftms")] == filters[:1]


def test_a_filter_string_may_sit_in_a_parameter_group(path):
    level = cv("MS:1000511", "ms level", 1)
    edit = replacing(level, level + cv("MS:1000512", "filter string", "ITMS - p"))
    write_mzml(path, SCANS, groups=True, edit=edit)
    assert [scan.filter for scan in read(path)] == ["ITMS - p"] * 6


def test_scans_that_are_not_wanted_are_not_decoded(path):
    scans = [Scan([1], [1], level=2), *SCANS]
    write_mzml(path, scans, edit=replacing("<binary>", "<binary>!", 1))
    assert_same_points(read(path, ms_level=1), SCANS)
    assert "base64" in refusal(path)


@pytest.mark.parametrize(
    "edit, problem",
    [
        (replacing('version="1.1.0"', 'version="1.0"'), "older than version 1.1"),
        (replacing("<spectrumList.*</spectrumList>", "<chromatogramList/>"), "no spectra"),
        (replacing("<spectrumList.*</spectrumList>", '<spectrumList count="0"/>'), "no spectra"),
        (replacing(r'ArrayLength="\d+"', 'ArrayLength="999"'), "of its 999 values"),
        (replacing(r'ArrayLength="\d+"', 'ArrayLength="9999999999"'), "limit"),
        (replacing(r'ArrayLength="\d+"', 'ArrayLength="-1"'), "limit"),
        (replacing("</spectrum>", "", 1), "do not pair up"),
        (replacing("MS:1000515", "MS:1000516"), "lacks"),
        (replacing("MS:1000523", "MS:1000001"), "number type"),
        (replacing('level" value="1"', 'level" value="two"'), "MS level"),
    ],
)
def test_a_broken_document_is_refused_with_its_fault(path, edit, problem):
    assert problem in refusal(write_mzml(path, SCANS, edit=edit))


def test_a_commented_out_spectrum_is_never_read(path, monkeypatch):
    write_mzml(path, SCANS, edit=replacing('(<spectrum index="2".*?</spectrum>)', r"<!--\1-->"))
    assert_same_points(read(path), SCANS[:2] + SCANS[3:])
    shrink_sizes(monkeypatch)
    assert "commented out" in refusal(path)


def test_entities_are_never_expanded(path, tmp_path):
    one = "AAAAAAAA8D8="
    (tmp_path / "outside.txt").write_text(one)
    doctype = '<!DOCTYPE mzML [<!ENTITY file SYSTEM "outside.txt"><!ENTITY e0 "ha">'
    doctype += "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12)) + "]><mzML "

    def write(old, new):
        def edit(text):
            return replacing(old, new)(text.replace("<mzML ", doctype))

        return write_mzml(path, [Scan([100], [1])], edit=edit)

    assert "never expanded" in refusal(write("scan=1", "&e12;"))
    assert "never expanded" in refusal(write(one, "&file;"))
    assert "base64" in refusal(write_mzml(path, [Scan([100], [1])], edit=replacing(one, "&file;")))


def test_rounded_single_precision_positions_keep_their_decimals(path):
    write_mzml(path, [Scan([100.3, 200.2], [1, 2])], Packing("f4"))
    assert np.array_equal(read(path)[0].mz, [100.3, 200.2])
