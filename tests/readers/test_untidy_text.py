"""Lines that are not what their place suggests are read rightly or refused, never dropped."""

import numpy as np
import pytest

from mstools.core.errors import MsError
from mstools.readers.inputs import find_inputs
from mstools.readers.sheet import read_sheet
from tests.readers.test_text import AXIS, VALUES, expected, lines, read

PAIRS = np.column_stack([AXIS, VALUES[0]]).tolist()
DOWN = np.column_stack([AXIS, VALUES.T]).tolist()
ACROSS = [AXIS.tolist(), *VALUES.tolist()]
NAMED = [[name, *row] for name, row in zip(["id", *"abcdefghi"], ACROSS, strict=True)]
NUMBERED = [list(range(len(AXIS))), *VALUES.tolist()]
INDEXED = [[name, *row] for name, row in zip(["", *range(9)], NUMBERED, strict=True)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lines([[*PAIRS[0], "base peak"], *PAIRS[1:]]), "line 1 starts with numbers"),
        (lines(PAIRS[:1], "\t") + lines(PAIRS[1:]), "line 1 starts with numbers"),
        (lines([[*DOWN[0], "first peak"], *DOWN[1:]]), "line 1"),
        (lines([*ACROSS, VALUES.sum(axis=0).round(2)]), "sum of the others"),
        (lines([*NAMED, ["", *VALUES.mean(axis=0).round(2)]]), "mean of the others"),
        (lines([*NAMED, ["Median (n=9)", *np.median(VALUES, axis=0)]]), "is no spectrum"),
        (lines(ACROSS * 2), "header is repeated"),
        (lines(NAMED) + "j", "line 11 has 1 of"),
        ("Wavenumber,Sample A\n" + lines(PAIRS).replace(".", ","), "decimal points"),
    ],
)
def test_refused(tmp_path, content, cause):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(MsError, match=cause):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("content", "axis_file", "rows"),
    [
        ("# " + lines(ACROSS), None, 9),
        (lines(NAMED) + "\nexported on Monday\n", None, 9),
        (lines(PAIRS) + "# 1,2\n", None, 1),
        (lines(PAIRS[:5], "\t") + lines(PAIRS[5:6], "\t\t") + lines(PAIRS[6:], "\t"), None, 1),
        (lines(NUMBERED), "axis.txt", 9),
        (lines(INDEXED), "axis.txt", 9),
        (lines(PAIRS), "absent.txt", 1),
    ],
)
def test_read(tmp_path, content, axis_file, rows):
    (tmp_path / "t.csv").write_text(content)
    (tmp_path / "axis.txt").write_text(lines([AXIS.tolist()]))
    assert read(tmp_path / "t.csv", axis_file=axis_file)[0] == expected(VALUES[:rows])


@pytest.mark.parametrize("values", [VALUES, VALUES[:2].T])
def test_values_alone_need_their_axis_file(tmp_path, values):
    (tmp_path / "t.csv").write_text(lines(values.tolist()))
    with pytest.raises(MsError, match=r"no axis\.txt beside it"):
        read(tmp_path / "t.csv", axis_file="axis.txt")


def test_a_trailing_comma_in_a_header_hides_no_unquoted_one(tmp_path):
    (sheet := tmp_path / "s.csv").write_text("file,label,group,\na,b,p1\nc,tumour, grade 2,p2\n")
    with pytest.raises(MsError, match="line 3 has more cells"):
        read_sheet(str(sheet))
    sheet.write_text("file,label,group,\na,b,p1,\nc,d,p2,measure again\n")
    assert len(read_sheet(str(sheet))) == 2


def test_data_that_resemble_side_files_are_found(tmp_path):
    (tmp_path / "long.csv").write_text("file,label,mz,intensity\na,b,100.5,3\n")
    (tmp_path / "tumour_log.mzML").touch()
    assert len(find_inputs([str(tmp_path)], None)) == 2
