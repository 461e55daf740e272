"""Which inputs a folder or a sheet leads to, and what their paths say."""

import os

import pytest

from mstools.core.errors import MsError
from mstools.readers.inputs import find_inputs


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(*names, text="1 2\n3 4\n"):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return make


def names(*paths, sheet=None, **options):
    return [item.name for item in find_inputs(paths, sheet, **options)]


def test_a_vendor_folder_is_one_input_and_side_files_are_passed_over(tree):
    tree("s/b/0_A1/1/1SLin/fid", "s/b/0_A1/1/1SLin/acqu", "s/b/0_A1/1/1SLin/pdata/1/peaks.txt")
    tree("s/a.d/analysis.tdf", "s/a.d/analysis.tdf_bin", "s/a.d/notes/x.csv", "s/c.TXT.gz")
    tree("s/.hidden/x.txt", "s/._c.txt", "s/~$book.xlsx", "s/README.txt", "s/run_poslog.txt")
    tree("s/axis.txt", "s/photo.jpg", "s/image.ibd")
    tree("s/samples.csv", text="File;Label\nc.txt;a\n")
    expected = ["s/a.d", "s/b/0_A1/1/1SLin", "s/c.TXT.gz"]
    assert names("s", axis_file="axis.txt") == names("./s/", "s/a.d", axis_file="axis.txt")
    assert names("s", axis_file="axis.txt") == expected
    assert names("s/b/0_A1/1/1SLin/fid", "s/a.d/analysis.tdf") == expected[1::-1]


def test_a_run_beside_its_conversion_is_read_once(tree, caplog):
    tree("s/a.raw", "s/a.mzML", "s/a.mgf", "s/b.wiff", "s/b.mzXML", "s/c.d/analysis.tdf")
    tree("s/c.mzML.gz", "s/d.1.txt", "s/d.2.txt")
    assert names("s") == ["s/a.mzML", "s/b.mzXML", "s/c.mzML.gz", "s/d.1.txt", "s/d.2.txt"]
    assert "4 inputs" in caplog.text


def test_links_lead_to_each_file_once(tree):
    tree("s/a/1.txt")
    os.symlink("..", "s/a/up")
    os.symlink("a/1.txt", "s/z.txt")
    assert names("s") == ["s/a/1.txt"]


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("run.raw/_FUNC001.DAT", "Waters MassLynx data; convert it to mzML with ProteoWizard"),
        ("run.d/AcqData/MSScan.bin", "Agilent MassHunter data; convert it to mzML"),
        ("run.wiff", "SCIEX WIFF data; convert it to mzML"),
        ("run.d/half-copied.m", "s/run.d: a folder"),
    ],
)
def test_an_unreadable_acquisition_fails_alone_and_by_name(sh, tree, file, words):
    tree(f"s/{file}", "s/good.txt")
    assert words in sh.fails("ms-bin s -o m.h5")
    assert not (sh.folder / "m.h5").exists()
    assert words in sh.fails("ms-bin s --keep-going -o m.h5", 3)
    assert sh.matrix("cat m.h5").obs["file"] == ["s/good.txt"]


@pytest.mark.parametrize(
    ("pattern", "path", "cells"),
    [
        ("folder", "ill/p1/a.txt", {"label": "ill"}),
        ("{label}/{group}", "ill/p.one/a.txt", {"label": "ill", "group": "p.one"}),
        ("{label}/{group}", "ill/p1.mzML.gz", {"label": "ill", "group": "p1"}),
        ("{label}/{group}", "E. coli/0_A1/1/1SLin/fid", {"label": "E. coli", "group": "0_A1"}),
        ("*/{site}/", "a/north/b.txt", {"site": "north"}),
        ("{label}_{group}_*", "x/ill_007_rep_2.txt", {"label": "ill", "group": "007"}),
        ("{label}-{group}.txt", "ill-p_1.txt", {"label": "ill", "group": "p_1"}),
        ("{label}_{dose}", "ill_0.5.csv", {"label": "ill", "dose": "0.5"}),
        (r"(?P<label>[a-z]+)\d+\.", "ko15.CDF", {"label": "ko"}),
    ],
)
def test_columns_come_from_paths(tree, pattern, path, cells):
    tree(f"s/{path}")
    assert [item.cells for item in find_inputs(["s"], None, pattern)] == [cells]


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("{label}_{group}", "'ill_p1_rep2.txt' does not fit"),
        ("folder", "does not fit"),
        ("label", "names no column"),
        ("(?P<label>", "not valid"),
    ],
)
def test_a_pattern_that_does_not_fit_is_refused(tree, pattern, words):
    tree("s/ill_p1_rep2.txt")
    with pytest.raises(MsError, match=words):
        find_inputs(["s"], None, pattern)[0].size()


@pytest.mark.parametrize("paths", ["s", "s/ill s/well", "s/*/*.txt"])
def test_class_folders_label_alike_however_they_are_named(sh, tree, paths):
    tree("s/ill/a.txt", "s/well/b.txt")
    assert sh.matrix(f"ms-bin {paths} --label-from folder").obs["label"] == ["ill", "well"]


def test_the_sheet_wins_over_the_pattern(sh, tree):
    tree("s/ill/p1_3_4.txt", "s/well/p2_5_6.txt")
    tree("s/sheet.csv", text="file,label\nill/p1_3_4.txt,cured\nwell/p2_5_6.txt,\n")
    obs = sh.matrix("ms-bin --samples s/sheet.csv --label-from '{label}/{group}_{x}_{y}'").obs
    assert (obs["label"], obs["group"], obs["y"]) == (["cured", "well"], ["p1", "p2"], [4, 6])


def test_a_line_that_lists_a_folder_makes_its_files_one_group(sh, tree):
    tree("s/p1/1/a.txt", "s/p1/2/a.txt", "s/b.txt")
    tree("s/sheet.csv", text="file,label\np1,ill\nb.txt,well\n")
    obs = sh.matrix("ms-bin --samples s/sheet.csv").obs
    assert obs["file"] == ["p1/1/a.txt", "p1/2/a.txt", "b.txt"]
    assert (obs["label"], obs["group"]) == (["ill", "ill", "well"], ["p1", "p1", "b.txt"])
    tree("s/sheet.csv", text="file,label\np1,ill\np1/2/a.txt,well\n")
    assert "lines 2 and 3 both cover" in sh.fails("ms-bin --samples s/sheet.csv -o m.h5")


@pytest.mark.parametrize(
    "typed", [r".\raw\a1.txt", r"RAW\A1.TXT", r"D:\Data\Study\raw\a1.txt", r"\\nas\lab\raw\a1.txt"]
)
def test_a_path_typed_on_windows_is_found(tree, tmp_path, typed):
    tree("s/raw/a1.txt", "s/a1.txt")
    tree("s/sheet.csv", text=f"file,label\n{typed},ill\n")
    (item,) = find_inputs([], str(tmp_path / "s/sheet.csv"))
    assert os.path.samefile(item.path, "s/raw/a1.txt")


@pytest.mark.parametrize("target", ["s/1SLin/acqu", "s/axis.txt", "s/image.ibd"])
def test_no_file_of_an_input_can_be_the_output(sh, tree, target):
    tree("s/1SLin/fid", "s/1SLin/acqu", "s/axis.txt", "s/image.imzML", "s/image.ibd")
    assert "is also an input" in sh.fails(f"ms-bin s --axis-file axis.txt -o {target}")


def test_copies_under_two_groups_are_named(sh, tree):
    tree("a.txt", "b.txt", text="1 5\n2 6\n3 7\n4 8\n")
    tree("sheet.csv", text="file,label,group\na.txt,ill,p1\nb.txt,ill,p2\n")
    said = sh("ms-bin --samples sheet.csv -o m.h5").stderr
    assert "a.txt spectrum 0 (p1) and b.txt spectrum 0 (p2) are identical" in said


def test_going_on_past_a_file_that_fits_no_pattern(sh, tree):
    tree("s/ill/a.txt", "s/stray.txt", "s/well/b.txt")
    assert "stray.txt" in sh.fails("ms-bin s --label-from folder -o m.h5")
    assert "stray.txt" in sh.fails("ms-bin s --label-from folder --keep-going -o m.h5", 3)
    assert sh.matrix("cat m.h5").obs["label"] == ["ill", "well"]


def test_a_failed_lookup_is_no_patient(sh, tree):
    tree("a.txt")
    tree("sheet.csv", text="file,label,group\na.txt,ill,#N/A\n")
    assert "spreadsheet error #N/A" in sh.fails("ms-bin --samples sheet.csv -o m.h5")


@pytest.mark.parametrize(
    ("text", "axis_file", "is_sheet"),
    [
        ("file,label,group,x,y\na.imzML,tumour,p1,10,29\n", None, True),
        ("file,label\n1,0\n2,1\n", None, True),
        ("file,label,x,y\na.spc,tumour,400,29\n", None, False),
        ("file,label,x,y,mz,intensity\na.imzML,tumour,1,1,400,29\n", None, False),
        ("File\tcontrol group A.spc\n400\t1\n401\t2\n", None, False),
        ("file,label,V1,V2,V3\na.spc,tumour,1,2,3\n", "axis.txt", False),
    ],
)
def test_a_sheet_named_as_a_path_is_told_from_spectra(tree, text, axis_file, is_sheet):
    tree("t.csv", text=text)
    (item,) = find_inputs(["t.csv"], None, axis_file=axis_file)
    assert bool(item.error) == is_sheet
