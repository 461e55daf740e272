"""The reader of printed tables."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mstools.core.errors import MsError
from mstools.evaluation.tables import from_table, read_table
from mstools.readers import printed
from mstools.readers.printed import read_columns
from mstools.readers.records import read_records

WORDS = st.text("ab é", max_size=12) | st.sampled_from(['"', '"a"', '""', "#", "\r", "\t", "\n"])
NUMBERS = st.floats(allow_nan=False).map(repr) | st.sampled_from(["", " 2", ".5", "+1", "NA", "07"])


def read(path, content):
    path.write_bytes(content.encode())
    return read_columns(path, "x", "", lambda name: name == "p")


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.sampled_from(["1", "22", "", "#"]), WORDS, NUMBERS), min_size=1),
    st.sampled_from("\t,;"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_the_quick_reader_agrees_with_the_careful_one(tmp_path_factory, rows, separator, end):
    path = tmp_path_factory.getbasetemp() / "printed.txt"
    lines = [separator.join(row) for row in ["xyp", *rows]]
    try:
        found = read(path, end.join(lines))
    except MsError:
        return
    cells, _ = read_records(path, "x", "")
    assert [found[name].tolist() for name in "xy"] == [cells["x"], cells["y"]]
    wanted = [float(cell.replace("NA", "") or "nan") for cell in cells["p"]]
    np.testing.assert_array_equal(found["p"], wanted)


@pytest.mark.parametrize(
    "content",
    [
        '"","x","p"\r\n"1","a",0.5\r\n"2","\'=b",NA\r\n',
        "\ufeffx;p\na;0,5\n'=b;",
        ",x,p\n0,a,.5\n1,'=b,\n",
    ],
    ids=["R", "spreadsheet", "pandas"],
)
def test_tidy_tables_of_other_programs_take_the_quick_way(tmp_path, monkeypatch, content):
    monkeypatch.delattr(printed, "read_records")
    table = read(tmp_path / "t.csv", content)
    assert list(table) == ["x", "p"] and table["x"].tolist() == ["a", "=b"]
    np.testing.assert_array_equal(table["p"], [0.5, np.nan])


def test_a_bad_number_is_named_with_its_line_in_any_block(tmp_path):
    with pytest.raises(MsError, match="line 40002 has 'high' in column p"):
        read(tmp_path / "t.csv", "x,p\n" + f"{'a' * 30},0.5\n" * 40_000 + "b,high\n")


@pytest.mark.parametrize(
    "rows", ["a,1,1 b,0,1 Total,1,2", "Mean,.5,1 a,1,1 b,0,1", "1,a,1 2,b,1  3,SUM:,2"]
)
def test_a_line_of_totals_is_refused(tmp_path, rows):
    with pytest.raises(MsError, match="sums up the others"):
        read(tmp_path / "t.csv", f"x,y,p {rows} ".replace(" ", "\n"))


@pytest.mark.parametrize("rows", ["average,1,1 good,0,1 average,1,0", "AB,case,1 SD,control,0"])
def test_a_class_or_a_patient_may_have_such_a_name(tmp_path, rows):
    assert len(read(tmp_path / "t.csv", f"x,y,p {rows} ".replace(" ", "\n"))["p"]) > 1


def test_a_space_may_stand_in_p_class(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("label,prediction,P case,p value\nCase,Case,0.75,<0.05\nwell,well,0.25,ns\n")
    (rows,) = from_table(read_table(path), None, None)
    assert rows.classes == ["Case", "well"]
    assert rows.values.tolist() == [[[0.75, 0.25], [0.25, 0.75]]]
