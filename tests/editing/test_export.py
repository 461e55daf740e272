"""CSV, TSV and imzML."""

import hashlib
import re
from dataclasses import replace

import numpy as np
import pytest
from pyimzml.ImzMLParser import ImzMLParser

from mstools.core.errors import MsError
from mstools.core.formulas import escaped, unescaped
from mstools.core.grid import Grid
from mstools.editing.delimited import lines
from mstools.store.imzml import write_imzml
from tests.editing.matrices import matrix_of, parsed, save, values
from tests.shell import MatrixFile
from tests.studies import selected

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1", "-1+1", "+", " =1", "'=1"]
PIXELS = {"x": np.array([1, 2, 3, 1]), "y": np.array([1, 1, 1, 2])}


def table(matrix, separator=",", with_values=True):
    return parsed(b"".join(lines(matrix, separator, with_values)).decode(), separator)


@pytest.mark.parametrize(("name", "sparse"), [("t.csv", False), ("t.TSV", True)])
def test_ms_bin_reads_a_table_back_exactly(sh, name, sparse):
    bits = np.random.default_rng(0).integers(0, 2**32, (20, 300), np.uint32).view(np.float32)
    x = np.where(np.isfinite(bits) & (values(20, 300, zeros=0.6) > 0), bits, 0)
    described = {
        "label": ["Contrôle", 'a "b", c', "", "007"] * 5,
        "group": ["NA", "p;1"] * 10,
        "2020": ["1"] * 20,
        "X7": ["2"] * 20,
        "5 years": ["3"] * 20,
    }
    save(sh.folder / "m.h5", x, sparse=sparse, grid=Grid("width", 0.1, -20, 300), **described)
    sh(f"ms-export m.h5 -o {name}; ms-bin {name} | ms-export > again.csv")
    again = sh.matrix("ms-bin again.csv")
    np.testing.assert_array_equal(again.x, x)
    np.testing.assert_array_equal(again.positions, MatrixFile(sh.folder / "m.h5").positions)
    assert (again.obs["label"], again.obs["group"]) == (described["label"], described["group"])


@pytest.mark.parametrize("separator", [",", "\t"])
def test_formulas_stay_text_and_numbers_stay_numbers(separator):
    notes = [*FORMULAS, "-1.5", "-2e-3", "a=b"]
    x = -np.ones((len(notes), 2), np.float32)
    header, *rows = table(matrix_of(x, -3, rt=x[:, 0] / 4, **{"=name": notes}), separator)
    assert header == ["file", "spectrum", "rt", "'=name", "group", "-2.5", "-1.5"]
    assert [row[3] for row in rows] == [*("'" + note for note in FORMULAS), *notes[-3:]]
    assert {(row[2], *row[5:]) for row in rows} == {("-0.25", "-1", "-1")}
    assert [unescaped(escaped(note)) for note in [*notes, "'a", "'-1"]] == [*notes, "'a", "'-1"]


def test_features_have_names_and_gaps_are_empty():
    grid = Grid("features", count=3, points=np.arange(3.0), names=["P1;P2", "null", "=x"])
    x = np.array([[np.nan, 0, 10], [1.5, np.nan, np.nan]], np.float32)
    found = table(matrix_of(x, grid=grid, sample=["null", "b.0"], error_ppm=x[:, 0]))
    assert [row[2:4] + row[5:] for row in found] == [
        ["sample", "error_ppm", "P1;P2", "null", "'=x"],
        ["null", "", "", "0", "10"],
        ["b.0", "1.5", "1.5", "", ""],
    ]
    chosen = selected(matrix_of(np.nan_to_num(x), grid=grid), 1, "abundance")
    assert table(chosen)[0][3:] == ["'=x"]


@pytest.mark.parametrize("top", [7, 2**24 + 2, 3e9, 10.5])
def test_whole_numbers_have_no_decimals(top):
    (row,) = table(matrix_of(np.array([[100, -3, top]], np.float32)))[1:]
    assert row[-3:-1] == ["100", "-3"] and np.float32(row[-1]) == np.float32(top)


def test_derived_columns_are_numbered():
    matrix = replace(matrix_of(values(2, 2)), positions=np.full(2, np.nan))
    assert table(matrix)[0][-2:] == ["feature1", "feature2"]


def test_annotations_go_through_a_spreadsheet_and_back(sh):
    described = {"file": ["-a.mzML"] * 4, "group": list("ppqq"), "rt": np.arange(4.0)} | PIXELS
    save(sh.folder / "m.h5", values(4), label=list("+-+-"), **described)
    save(sh.folder / "bare.h5", values(4), **described)
    assert sh("ms-export --annotations --format tsv m.h5 | tee a.tsv").stdout.splitlines()[:2] == [
        "file\tspectrum\tlabel\tgroup\trt\tx\ty",
        "'-a.mzML\t0\t'+\tp\t0\t1\t1",
    ]
    assert sh.matrix("ms-label bare.h5 --samples a.tsv").obs == MatrixFile(sh.folder / "m.h5").obs


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("sparse", "mode"), [(False, "continuous"), (True, "processed")])
def test_pyimzml_and_ms_bin_read_an_image(sh, sparse, mode):
    x = values(4, 12, zeros=0.5)
    x[1], x[0, [0, -1]] = 0, 1
    save(sh.folder / "m.h5", x, sparse=sparse, binning={"polarity": "-"}, **PIXELS)
    sh("ms-export m.h5 -o i.imzML")
    with ImzMLParser(sh.folder / "i.imzML") as image:
        assert image.coordinates == [(1, 1, 1), (2, 1, 1), (3, 1, 1), (1, 2, 1)]
        assert (image.polarity, image.imzmldict["max count of pixels x"]) == ("negative", 3)
        for number, row in enumerate(x):
            filled = np.flatnonzero(row) if sparse else np.arange(12)
            np.testing.assert_array_equal(image.getspectrum(number), [filled + 100.5, row[filled]])
    xml, ibd = (sh.folder / "i.imzML").read_text(), (sh.folder / "i.ibd").read_bytes()
    assert f'name="{mode}"' in xml
    assert hashlib.sha1(ibd).hexdigest().upper() in xml
    assert re.search(r'identifier" value="(.*?)"', xml)[1].replace("-", "") == ibd[:16].hex()
    again = sh.matrix("ms-bin i.imzML --width 1")
    np.testing.assert_array_equal(again.x, x)
    assert again.obs["digest"] == MatrixFile(sh.folder / "m.h5").obs["digest"]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({}, "whole numbers x and y"),
        (PIXELS | {"x": np.arange(4) / 2}, "whole numbers x and y"),
        (PIXELS | {"y": np.ones(4)}, "several rows lie at x=1, y=1"),
        (PIXELS | {"binning": {"axis": "raman"}}, "only mass spectra"),
    ],
)
def test_what_is_no_image_is_refused(tmp_path, options, problem):
    with pytest.raises(MsError, match=problem):
        write_imzml(str(tmp_path / "i.imzML"), matrix_of(values(4), **options))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("width", [6, 600], ids=["the .ibd fits", "neither fits"])
def test_a_full_disk_leaves_both_old_files(sh, width):
    save(sh.folder / "m.h5", values(4, width), **PIXELS)
    sh("echo old | tee i.imzML > i.ibd")
    assert "free some space" in sh.fails("ulimit -f 2; ms-export m.h5 -o i.imzML")
    assert {path.read_text() for path in sh.folder.glob("i.*")} == {"old\n"}


def test_the_ibd_never_replaces_the_input(sh):
    save(sh.folder / "m.ibd", values(4), **PIXELS)
    assert "is also an input" in sh.fails("ms-export m.ibd -o m.imzML")


def test_a_real_image_keeps_its_values_and_labels(sh, shared):
    before = sh.matrix(f"ms-bin --samples {shared}/data/tma-imzml/samples.csv | tee m.h5")
    sh("ms-export m.h5 -o i.imzML; ms-export m.h5 --annotations -o a.csv")
    after = sh.matrix("ms-bin i.imzML | ms-label --samples a.csv --on x,y")
    np.testing.assert_array_equal(after.x, before.x)
    assert after.obs | {"file": None} == before.obs | {"file": None}
