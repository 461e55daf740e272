"""Sample sheets as people save them."""

from pathlib import Path

import openpyxl
import pytest

from mstools.core.errors import MsError
from mstools.core.table import text
from mstools.readers.sheet import read_sheet

CLEAN = "file,label,group,site\nraw/a.txt,case,007,Köln\nraw/b.txt,control,NA,\n"
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace("file,label,group", "File,LABEL,Group"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "Samples, by file name\n\n" + CLEAN,
    "windows paths": CLEAN.replace("/", "\\"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "short row": CLEAN.replace("NA,", "NA"),
}


def contents(path):
    return [
        (
            Path(entry.path).relative_to(path.parent).as_posix(),
            *(text(entry.columns, name).tolist()[0] for name in ("label", "group", "site")),
        )
        for entry in read_sheet(str(path))
    ]


EXPECTED = [("raw/a.txt", "case", "007", "Köln"), ("raw/b.txt", "control", "NA", "")]


@pytest.mark.parametrize("style", SAVED)
def test_a_sheet_reads_alike_however_it_is_saved(tmp_path, style):
    (tmp_path / "s.csv").write_bytes(SAVED[style].encode())
    assert contents(tmp_path / "s.csv") == EXPECTED


def test_a_workbook_is_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    for line in ["Samples", "", *CLEAN.splitlines()]:
        book.active.append(line.split(","))
    book.save(tmp_path / "s.xlsx")
    assert contents(tmp_path / "s.xlsx") == EXPECTED


def test_a_merged_cell_counts_for_all_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["file", "group"], ["a", 7], ["b"], ["c", 8]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "s.xlsx")
    assert [row[2] for row in contents(tmp_path / "s.xlsx")] == ["7", "7", "8"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"name,label\na,b\n", "no column is named 'file'"),
        (b"file,label\n", "no rows"),
        (b"file,label\n,a\n", "line 2 names no file"),
        (b"file,label,Label\na,b,c\n", "two columns are named 'label'"),
        (b"file,label\na,b,c\n", "line 2 has more cells"),
        (b"file,group\na,1\n./a,2\n", "lines 2 and 3 both list a"),
        (b"file,group,spectrum\na,1,0\na,2,0\n", "both list the same spectrum"),
        (b"file,spectrum\na,first\n", "'spectrum' holds 'first'"),
        (b'file,label\na,"b\nc,d\n', "quotes"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_faulty_sheet_is_named_with_its_cause(tmp_path, content, cause):
    (tmp_path / "s.csv").write_bytes(content)
    with pytest.raises(MsError, match=f"s.csv: .*{cause}"):
        read_sheet(str(tmp_path / "s.csv"))


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("b.txt,Case,p2", "labels 'Case' and 'case' differ only in case"),
        ("b.txt,control,P 1", "groups 'P 1' and 'p1' differ only in case or spaces"),
        ("c.txt,control,p2", "line 3 lists c.txt, which is not there"),
    ],
)
def test_slips_that_would_corrupt_a_score_stop_binning(sh, second, cause):
    for name in "ab":
        (sh.folder / f"{name}.txt").write_text("100 1\n101 2\n")
    (sh.folder / "s.csv").write_text(f"file,label,group\na.txt,case,p1\n{second}\n")
    assert cause in sh.fails("ms-bin --samples s.csv -o m.h5")
    assert not (sh.folder / "m.h5").exists()
