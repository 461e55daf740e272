"""Sheets, renames and filters."""

from pathlib import Path

import numpy as np
import pytest

from mstools.core.errors import MsError, UsageError
from mstools.editing.label import edited, edits_of
from tests.editing.matrices import cells, matrix_of, save, values
from tests.studies import planned


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files(*names, **options):
    return matrix_of(values(len(names)), file=list(names), **options)


def attach(matrix, lines, on="", only_listed=False, name="s.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(lines)
    return edited(matrix, [], name, on.split(), only_listed)


def change(matrix, *options):
    return edited(matrix, edits_of([each.split(" ", 1) for each in options], None), None, [], False)


def clinic():
    return matrix_of(
        values(5),
        label=["I", "II", "III", "", "I"],
        group=["007", "7", "NA", "p4", "p4"],
        site=["A", "B", "A,B", "", "C"],
        age=["9", "10", "", "61,5", "-3"],
        rt=np.array([1.5, 60, 61, np.nan, 0]),
        **{"length <25": ["yes", "no", "no", "no", "yes"]},
    )


def test_a_sheet_attached_later_gives_what_ms_bin_gives(sh):
    sh("ms-simulate --groups 4 --replicates 2 --scans 2 -o study")
    early = sh.matrix("ms-bin --samples study/samples.csv")
    sh("ms-bin study -o m.h5; mv study/samples.csv .; rm -r study")
    late = sh.matrix("ms-label --samples samples.csv < m.h5")
    np.testing.assert_array_equal(late.x, early.x)
    assert [late.obs[n] for n in ("label", "group")] == [early.obs[n] for n in ("label", "group")]


@pytest.mark.parametrize(
    ("names", "listed"),
    [
        (("a.mzML", "b.mzML"), ("./a.mzML", "b.mzML")),
        (("/gone/raw/a.mzML", "/gone/raw/b.mzML"), ("../raw/a.mzML", "b.mzML")),
        (("a.mzML", "b.mzML"), (r"C:\data\a.mzML", r"data\b.mzML")),
        (("d/t/1.mzML", "d/n/1.mzML"), ("t/1.mzML", "n/1.mzML")),
        (("a.mzML", "old/a.mzML"), ("a.mzML", "old/a.mzML")),
        (("d/p1/0_A1/1SLin", "d/p2/0_A1/1SLin"), ("p1", "p2")),
    ],
)
def test_paths_written_from_another_folder_match(names, listed):
    matrix = attach(files(*names), f"File;Label\n{listed[1]};y\n{listed[0]};x\n")
    assert cells(matrix, "label") == ["x", "y"]


def test_a_listed_folder_is_one_patient_unless_a_group_is_given():
    matrix = files("p/1.txt", "p/2.txt", "p/3.txt", group=["p/1.txt", "p/2.txt", "Ann"])
    assert cells(attach(matrix, "file,label\np,x\n"), "group") == ["p", "p", "Ann"]


@pytest.mark.parametrize(
    ("names", "lines", "problem"),
    [
        (("t/1.mzML", "n/1.mzML"), "file,label\n1.mzML,x\n", "could be any of n/1.mzML, t/1"),
        (("1.mzML",), "file,label\nt/1.mzML,x\nn/1.mzML,y\n", "lines 2 and 3 both cover 1.mzML"),
        (("t/1.mzML",), "file,label\nt/1.mzML,x\nt,y\n", "lines 2 and 3 both cover"),
        (("t/1.mzML",), "file,label\nn/1.mzML,x\n", "none of its lines matches"),
        (("data.mzML",), "file,label\na.mzML,x\n", "none of its lines matches"),
        (("a", "b"), "file,label\na,Tumor\nb,tumor\n", "differ only in case"),
        (("a", "b"), "file,group\na,P 1\nb,P1\n", "differ only in case"),
        (("a",), "sample,label\na,x\n", "--on sample"),
    ],
)
def test_a_doubtful_sheet_is_refused(names, lines, problem):
    with pytest.raises(MsError, match=problem):
        attach(files(*names), lines)


def test_another_days_file_of_the_same_name_is_not_labelled():
    for day in ("day1", "day2"):
        Path(day).mkdir()
        Path(day, "a.mzML").touch()
    with pytest.raises(MsError, match="none of its lines"):
        attach(files("day1/a.mzML"), "file,label\na.mzML,x\n", name="day2/s.csv")
    both = attach(files("day1/a.mzML", "day2/a.mzML"), "file,label\na.mzML,x\n", name="day2/s.csv")
    assert cells(both, "label") == ["", "x"]


@pytest.mark.parametrize(
    ("lines", "on"),
    [
        ("file,spectrum,label\nrun.mzML,2,b\nrun.mzML,9,c\nrun.mzML,0,a\n", ""),
        ("file,x,y,label\nrun.mzML,1,2,b\nrun.mzML,9,9,c\nrun.mzML,1,1,a\n", ""),
        ("file,sample,label\nrun.mzML,NA,b\nrun.mzML,7.0,c\nrun.mzML,007,a\n", ""),
        ("Y,X,label\n2,1.0,b\n9,9,c\n1,1,a\n", "x y"),
        ("spectrum,label\n2,b\n9,c\n0,a\n", "spectrum"),
        ("Sample;label\nNA;b\n7.0;c\n007;a\n", "SAMPLE"),
    ],
)
def test_lines_pick_rows_and_the_rest_is_reported(lines, on, caplog):
    pixels = {"x": np.array([1, 2, 1]), "y": np.array([1, 1, 2])}
    matrix = matrix_of(values(3), sample=["007", "7", "NA"], **pixels)
    assert cells(attach(matrix, lines, on), "label") == ["a", "", "b"]
    assert "no row matches 1 line: 3" in caplog.text
    assert "does not list 1 row" in caplog.text
    np.testing.assert_array_equal(attach(matrix, lines, on, True).rows.array(), values(3)[[0, 2]])


def test_picks_that_could_mean_several_spectra_are_refused():
    pixels = {"x": np.ones(2, int), "y": np.ones(2, int)}
    with pytest.raises(MsError, match="matches rows of 2 files"):
        attach(files("a", "b", **pixels), "x,y,label\n1,1,t\n", "x y")
    with pytest.raises(MsError, match="picks several spectra"):
        attach(files("a", "a", **pixels), "file,x,y,label\na,1,1,t\n")
    with pytest.raises(MsError, match="lines 2 and 3 both list p4"):
        attach(clinic(), "group,label\np4,a\np4,b\n", "group")
    with pytest.raises(MsError, match="averages"):
        attach(files("a", binning={"per": "file"}), "file,spectrum,label\na,0,t\na,1,n\n")
    with pytest.raises(MsError, match="none of its lines"):
        attach(files("a", "a", sample=["s1", "s2"]), "file,sample,label\na,s3,t\n")


def test_filled_cells_win_and_measured_columns_stay(caplog):
    lines = "group,label,SITE,rt,digest,stage\np4,II,,1,1,late\n007,,D,1,1,\n"
    matrix = attach(clinic(), lines, "group")
    assert cells(matrix, "label") == ["I", "II", "III", "II", "II"]
    assert cells(matrix, "site") == ["D", "B", "A,B", "", "C"]
    assert cells(matrix, "stage") == ["", "", "", "late", "late"]
    assert list(matrix.obs) == [*clinic().obs, "stage"]
    assert [cells(matrix, n) for n in ("rt", "digest")] == [
        cells(clinic(), n) for n in ("rt", "digest")
    ]
    assert "replaces the label of 1 row" in caplog.text


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        (["keep label=I,III"], [0, 2, 4]),
        (["keep site=A,B"], [2]),
        (["keep Group == 007"], [0]),
        (["drop label="], [0, 1, 2, 4]),
        (["keep label!=I"], [1, 2, 3]),
        (["keep age>9"], [1, 3]),
        (["keep age<=-3"], [4]),
        (["drop age>=61.5"], [0, 1, 2, 4]),
        (["keep rt>1", "keep rt<6.1e1"], [0, 1]),
        (["keep rt=60,"], [1, 3]),
        (["keep length <25=yes"], [0, 4]),
        (["drop group=NA,p4", "keep group>=7"], [0, 1]),
        (["rename II=I", "keep label=I"], [0, 1, 4]),
        (["keep label=I", "rename II=I"], [0, 4]),
    ],
)
def test_filters(options, rows):
    matrix = change(clinic(), *options)
    assert matrix.obs["spectrum"].tolist() == rows
    np.testing.assert_array_equal(matrix.rows.array(), values(5)[rows])
    assert sorted(matrix.obs["group"].names) == matrix.obs["group"].present()


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        (["rename I,II=early"], ["early", "early", "III", "", "early"]),
        (["rename I=II", "rename II=I"], ["II", "I", "III", "", "II"]),
        (["rename I=", "rename =other"], ["", "II", "III", "other", ""]),
        (["label site", "rename A,B=both"], ["A", "B", "both", "", "C"]),
        (["set Label=x"], ["x"] * 5),
    ],
)
def test_labels(options, labels):
    assert cells(change(clinic(), *options), "label") == labels


@pytest.mark.parametrize(
    ("option", "error", "problem"),
    [
        ("keep colour=red", MsError, "no column 'colour'; choose from file"),
        ("keep site=Z", MsError, "no row is left"),
        ("drop site=a", MsError, "write 'A'"),
        ("keep site>1", MsError, "'A', which is not a number"),
        ("keep rt=soon", MsError, "holds numbers"),
        ("rename I=ii", MsError, "differ only in case"),
        ("group site", MsError, None),
        ("keep rt>len('a')", UsageError, "no condition"),
        ("keep rt>=nan", UsageError, "no condition"),
        ("keep open('made', 'w')", UsageError, "no condition"),
        ("rename I=\udcff", UsageError, "not UTF-8"),
        ("rename I", UsageError, "OLD=NEW"),
        ("set Fitted_On=0", UsageError, "cannot be set"),
        ("set digest=0", UsageError, "cannot be set"),
        ("set group=", UsageError, "needs a group"),
    ],
)
def test_refusals(option, error, problem):
    with pytest.raises(error, match=problem):
        change(change(clinic(), "rename =I") if option == "group site" else clinic(), option)
    assert not Path("made").exists()


def test_the_plan_goes_only_when_rows_labels_or_groups_change(caplog):
    matrix = planned(matrix_of(values(4), label=list("abab"), group=list("pqrs")), folds=2)
    for harmless in ("set site=A", "drop label=c", "group group"):
        assert change(matrix, harmless).plan is matrix.plan
    assert "plan is dropped" not in caplog.text
    for option in ("rename a=c", "drop group=p", "group label"):
        assert change(matrix, option).plan is None
    assert caplog.text.count("plan is dropped") == 3


def test_options_act_in_the_order_typed(sh):
    save(sh.folder / "m.h5", values(3), label=list("abc"), site=list("xyz"))
    line = "ms-label --drop label=a m.h5 --label=site --drop label=z --rename y=w --group site"
    obs = sh.matrix(line).obs
    assert (obs["label"], obs["group"]) == (["w"], ["y"])
    assert "is also an input" in sh.fails("touch s.csv; ms-label m.h5 --samples s.csv -o s.csv")
