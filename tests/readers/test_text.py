"""Spectra in text and spreadsheets, as people and instruments save them."""

import datetime
import gzip
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mstools import readers
from mstools.core.errors import MsError
from mstools.core.spectra import Wanted
from mstools.core.table import join, text
from tests.readers.reading import shrink_sizes

AXIS = np.arange(995.25, 1001, 0.5)
VALUES = np.random.default_rng(0).uniform(1, 3000, (9, len(AXIS))).round(2)
NAMES = [f"s{n}" for n in range(len(VALUES))]


def read(path, **wanted):
    """Return each spectrum's positions and intensities, and the columns as text."""
    batches = list(readers.read_whole(path, Wanted(**wanted)))
    spectra = [[a.tolist() for a in b.points.one(n)] for b in batches for n in range(len(b.points))]
    columns = join([batch.scans.columns for batch in batches])
    return spectra, {name: text(columns, name).tolist() for name in columns}


def expected(rows, axis=AXIS):
    return [[list(axis), list(row)] for row in rows]


def lines(rows, separator=",", cell=str):
    def shown(value):
        return value if isinstance(value, str) else cell(value)

    return "".join(separator.join(map(shown, row)) + "\n" for row in rows)


def saved(tmp_path, content, name="t.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def comma(value):
    return str(value).replace(".", ",")


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


STYLES = {
    "plain": lines,
    "tabs": lambda rows: lines(rows, "\t"),
    "semicolons": lambda rows: lines(rows, ";"),
    "padded": lambda rows: lines(rows, " ", "{:>12}".format),
    "comma and space": lambda rows: lines(rows, ", "),
    "decimal commas": lambda rows: lines(rows, ";", comma),
    "decimal commas and tabs": lambda rows: lines(rows, "\t", comma),
    "quoted decimal commas": lambda rows: lines(rows, ",", lambda v: f'"{comma(v)}"'),
    "thousands": lambda rows: lines(rows, "\t", "{:,.2f}".format),
    "german thousands": lambda rows: lines(rows, ";", german),
    "exponents": lambda rows: lines(rows, ",", "{:+.8E}".format),
    "crlf": lambda rows: lines(rows).replace("\n", "\r\n"),
    "cr": lambda rows: lines(rows).replace("\n", "\r"),
    "byte-order mark": lambda rows: "\ufeff" + lines(rows),
    "title": lambda rows: "Exported on 3 May\n\n" + lines(rows),
    "latin-1 title": lambda rows: ("# slit 50 µm\n" + lines(rows)).encode("latin-1"),
    "empty rows": lambda rows: lines(rows[:3]) + ",,\n\n" + lines(rows[3:]) + "\n,\n",
    "trailing separators": lambda rows: lines(rows).replace("\n", ",\n"),
    "no last newline": lambda rows: lines(rows).rstrip(),
    "gzip": lambda rows: gzip.compress(lines(rows).encode()),
}
PAIRS = list(zip(AXIS, VALUES[0], strict=True))
WIDE = [["id", *AXIS, "Label"], *([n, *row, "007"] for n, row in zip(NAMES, VALUES, strict=True))]
COLUMNS = [["m/z", *NAMES], *np.column_stack([AXIS, VALUES.T])]
STACKED = [
    [n, *pair] for n, row in zip(NAMES, VALUES, strict=True) for pair in zip(AXIS, row, strict=True)
]
TABLES = {
    "two columns": (PAIRS, 1, {}),
    "named": ([["mz", "intensity"], *PAIRS], 1, {}),
    "swapped": ([["Intensity", "m/z"], *(pair[::-1] for pair in PAIRS)], 1, {}),
    "peak list": ([["m/z", "Intensity", "S/N"], *([*pair, 3.5] for pair in PAIRS)], 1, {}),
    "rows": (WIDE, 9, {"id": NAMES, "label": ["007"] * 9}),
    "bare rows": ([AXIS, *VALUES], 9, {}),
    "columns": (COLUMNS, 9, {"sample": NAMES}),
    "bare columns": (COLUMNS[1:], 9, {}),
    "stacked": ([["sample", "mz", "intensity"], *STACKED], 9, {"sample": NAMES}),
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("table", TABLES)
def test_every_layout_reads_alike_however_it_is_saved(tmp_path, table, style):
    rows, count, columns = TABLES[table]
    assert read(saved(tmp_path, STYLES[style](rows))) == (expected(VALUES[:count]), columns)


@pytest.mark.parametrize("table", TABLES)
def test_a_workbook_reads_like_text(tmp_path, table):
    rows, count, columns = TABLES[table]
    book = openpyxl.Workbook()
    for row in [["Results"], [], *rows]:
        book.active.append(list(row))
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == (expected(VALUES[:count]), columns)


def test_a_workbook_that_is_cut_or_spans_too_many_cells_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(path := tmp_path / "t.xlsx")
    with pytest.raises(MsError, match="spans more than"):
        read(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(MsError, match="cut short"):
        read(path)


@given(
    st.lists(st.lists(st.floats(-1e30, 1e30), min_size=4, max_size=4), min_size=1, max_size=6),
    st.sampled_from("\t,;|"),
)
def test_any_number_is_read_exactly(tmp_path, rows, separator):
    table = [["id", 1.5, 2.5, 3.5, 4.5], *(["a", *row] for row in rows)]
    assert read(saved(tmp_path, lines(table, separator)))[0] == expected(rows, [1.5, 2.5, 3.5, 4.5])


@given(st.text('0123456789.,;\t \n\r"e-#xmz[]', max_size=80))
def test_any_text_is_read_or_refused_in_words(tmp_path, content):
    try:
        spectra, _ = read(saved(tmp_path, content))
    except MsError as error:
        assert error.problem and error.remedy
    else:
        assert all(len(positions) == len(values) for positions, values in spectra)


@pytest.mark.parametrize("style", ["plain", "crlf", "cr", "title", "padded"])
@pytest.mark.parametrize("part_bytes", [70, 333, 900])
def test_a_table_cut_into_parts_loses_and_repeats_no_row(tmp_path, monkeypatch, style, part_bytes):
    shrink_sizes(monkeypatch, part_bytes)
    for rows in (WIDE, COLUMNS):
        assert read(saved(tmp_path, STYLES[style](rows)))[0] == expected(VALUES)


@pytest.mark.parametrize(
    "cell", ["NaN", "inf", "n/a", "", "#DIV/0!", "about 995.25", "true", "[1]"]
)
@pytest.mark.parametrize(("row", "column"), [(1, 0), (1, 1), (5, 0), (-1, 0), (-1, 1)])
def test_a_cell_that_is_no_number_is_named(tmp_path, cell, row, column):
    rows = [["mz", "intensity"], *map(list, PAIRS)]
    rows[row][column] = cell
    with pytest.raises(MsError, match=f"line {row % len(rows) + 1}"):
        read(saved(tmp_path, lines(rows)))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([*WIDE, ["Total", *VALUES.sum(axis=0), ""]], "'Total', is no spectrum"),
        ([*WIDE, WIDE[1][:5]], "line 11 has 5 of 14 cells"),
        ([["id", "NaN", *WIDE[0][2:]], *WIDE[1:]], "'NaN' is no position"),
        (WIDE[1:], "not a header of positions"),
        (WIDE[:1], "no spectra"),
        (VALUES, "--axis-file"),
        ([["id", "f1", "f2"], *([n, 0.5, 0.7] for n in range(9))], "such as 'f2'"),
        ([[*pair, 1.5] for pair in PAIRS], "three columns have no header"),
        (np.add.outer(AXIS, AXIS), "both its first row and its first column"),
        ([[value] for value in AXIS], "only one column"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, rows, cause):
    with pytest.raises(MsError, match=cause):
        read(saved(tmp_path, lines(rows)))


def test_a_comma_that_could_be_either_mark_is_refused(tmp_path):
    with pytest.raises(MsError, match="decimals or thousands"):
        read(saved(tmp_path, "100\t1,234\n101\t2,345\n"))


def test_text_in_another_encoding_is_named(tmp_path):
    for encoding in ("utf-16", "cp1252"):
        with pytest.raises(MsError, match="save it as UTF-8"):
            read(saved(tmp_path, "label,100,101\nContrôle,1,2\n".encode(encoding)))


def test_headers_from_r_and_pandas(tmp_path):
    header = ",".join(f'"X{position}"' for position in AXIS)
    body = lines([f'"{name}"', *row] for name, row in zip(NAMES, VALUES, strict=True))
    for top in (f"{header}\n", f'"",{header}\n'):
        assert read(saved(tmp_path, top + body)) == (expected(VALUES), {"row": NAMES})
    numbered = [["", *range(len(VALUES))], *COLUMNS[1:]]
    assert read(saved(tmp_path, lines(numbered)))[0] == expected(VALUES)
    indexed = [["", "mz", "intensity"], *([n, *pair] for n, pair in enumerate(PAIRS))]
    assert read(saved(tmp_path, lines(indexed))) == (expected(VALUES[:1]), {})


def test_lines_above_columns_give_labels_and_groups(tmp_path):
    rows = [COLUMNS[0], ["Label", *"aabbccdde"], ["group", *"112233445"], *COLUMNS[1:]]
    columns = {"sample": NAMES, "label": list("aabbccdde"), "group": list("112233445")}
    assert read(saved(tmp_path, lines(rows))) == (expected(VALUES), columns)


def test_instrument_exports(tmp_path):
    labspec_map = [["", "", *AXIS], *([n, -n, *row] for n, row in enumerate(VALUES))]
    spectra, columns = read(saved(tmp_path, lines(labspec_map, "\t")))
    assert (spectra, columns["y"][2]) == (expected(VALUES), "-2")

    renishaw = [[int(name[1]), 7.5, *pair] for name, *pair in STACKED]
    for header in ("", "#X\t\t#Y\t\t#Wave\t\t#Intensity\n"):
        spectra, columns = read(saved(tmp_path, header + lines(renishaw, "\t")))
        assert (spectra, columns["x"][2], columns["y"][2]) == (expected(VALUES), "2", "7.5")

    top = "laser_powerlevel;100\nPixel;Wavelength;Raman Shift;Raw data #1;Dark Subtracted #1;\n"
    bwtek = [[0, " ", " ", 1.5, 2.5], *([1, 800.5, x, 9.5, y] for x, y in PAIRS)]
    bwtek = [[n, *row[1:], ""] for n, row in enumerate(bwtek)]
    assert read(saved(tmp_path, top + lines(bwtek, ";", comma))) == (expected(VALUES[:1]), {})

    ocean = "Pixels,2048\n" + lines(PAIRS) + ">>>>>End Spectral Data<<<<<\n"
    assert read(saved(tmp_path, ocean)) == (expected(VALUES[:1]), {})


@pytest.mark.parametrize(
    "axis", [lines([AXIS], "\t"), "shift\n" + lines(AXIS[:, None], ";", comma)]
)
@pytest.mark.parametrize("values", [VALUES, VALUES.T, VALUES[:1].T])
def test_the_axis_may_be_in_a_file_of_its_own(tmp_path, axis, values):
    saved(tmp_path, axis, "axis.txt")
    spectra, _ = read(saved(tmp_path, lines(values)), axis_file="axis.txt")
    assert spectra == expected(VALUES[: values.size // len(AXIS)])


@pytest.mark.parametrize(
    ("values", "cause"), [(VALUES[:, 1:], "do not fit"), (np.ones((12, 12)), "rows or its columns")]
)
def test_an_axis_file_must_fit_in_one_way(tmp_path, values, cause):
    saved(tmp_path, lines([AXIS]), "axis.txt")
    with pytest.raises(MsError, match=cause):
        read(saved(tmp_path, lines(values)), axis_file="axis.txt")


def warnings(path):
    return " ".join(w for spectra in readers.read_whole(path, Wanted()) for w in spectra.warnings)


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(list(row))
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


MORE_STYLES = {
    "sep line": lambda rows: "sep=;\r\n" + lines(rows, ";", comma),
    "decimal commas and spaces": lambda rows: lines(rows, " ", comma),
    "margin": lambda rows: "Results,,\n" + lines(["", "", *row] for row in rows),
    "comments": lambda rows: "# a: 1.5\n" + lines(rows[:4]) + "# paused\n" + lines(rows[4:]),
    "title over spaces": lambda rows: "Exported on 3 May 2024\n" + lines(rows, " "),
    "dos end": lambda rows: lines(rows) + "\x1a",
    "quoted": lambda rows: lines([f'"{cell}"' for cell in row] for row in rows),
}


@pytest.mark.parametrize("style", MORE_STYLES)
@pytest.mark.parametrize("table", TABLES)
def test_every_layout_survives_rarer_habits(tmp_path, table, style):
    rows, count, columns = TABLES[table]
    assert read(saved(tmp_path, MORE_STYLES[style](rows))) == (expected(VALUES[:count]), columns)


@pytest.mark.parametrize(
    "rows",
    [
        [["mz", "intensity", "charge"], ["Da", "cps", "e"], *([*pair, 1] for pair in PAIRS)],
        [["Intensity", "Raman shift"], ["a.u.", "cm-1"], *(pair[::-1] for pair in PAIRS)],
        [["Counts", "Wavenumber (cm-1)"], *(pair[::-1] for pair in PAIRS)],
        [["m/z", "Rel. Intensity", "S/N"], *([*pair, 3] for pair in PAIRS)],
        [["charge", "mz", "area"], *([n % 2, *pair] for n, pair in enumerate(PAIRS))],
        [["m/z", "I", "z"], *([*pair, n % 2] for n, pair in enumerate(PAIRS))],
        [['"mz"', '"intensity"'], *([f'"{n}"', *pair] for n, pair in enumerate(PAIRS, 1))],
        [[0, 1], *PAIRS],
        [["#Acq. time (s)=", 1], ["#Range 1.5=", 2], ["#AxisUnit[1]=", "1/cm"], *PAIRS],
        [["NPOINTS", 12], ["XYDATA"], *PAIRS, [], ["[Settings]"], *[["Accumulation", 3]] * 20],
        [["[Data]"], ["X-Axis", "Spec.Data 1"], ["rel. 1/cm", "CCD cts"], *PAIRS],
        [["Pixel", "Raman Shift", "Raw data #1"], [0, "", 5], *([1 + x, x, y] for x, y in PAIRS)],
    ],
)
@pytest.mark.parametrize("separator", ",\t")
def test_one_spectrum_under_any_header(tmp_path, rows, separator):
    path = saved(tmp_path, lines(rows, separator))
    assert (read(path), warnings(path)) == ((expected(VALUES[:1]), {}), "")


def test_a_column_that_is_passed_over_is_named(tmp_path):
    path = saved(tmp_path, lines([["mz", "signal", "treated"], *([*p, p[1] + 1] for p in PAIRS)]))
    assert warnings(path) == "'signal' is read, and not 'treated'"


@pytest.mark.parametrize("key", ["Sample Name", "sample_id", "patient"])
def test_stacked_spectra_are_told_apart_by_a_last_column(tmp_path, key):
    rows = [["mz", "intensity", key], *([*pair, name] for name, *pair in STACKED)]
    assert read(saved(tmp_path, lines(rows))) == (expected(VALUES), {key: NAMES})


@pytest.mark.parametrize(
    "header",
    [
        ["Raman shift", *"ABCDEFGHI"],
        ["cm-1", *map(str, range(101, 110))],
        ["", *map(str, range(101, 105))],
        ["m/z", "101", "102", "blank"],
    ],
)
def test_columns_may_be_named_by_letters_or_numbers(tmp_path, header):
    rows = [header, *(row[: len(header)] for row in COLUMNS[1:])]
    found = read(saved(tmp_path, lines(rows)))
    assert found == (expected(VALUES[: len(header) - 1]), {"sample": header[1:]})


def test_positions_repeated_beside_each_column_are_no_spectra(tmp_path):
    rows = [[x, a, x, b] for x, a, b in zip(AXIS, *VALUES[:2], strict=True)]
    for header in ([], [["X-Axis", "a", "X-Axis", "b"], ["rel. 1/cm", "cts"] * 2]):
        assert read(saved(tmp_path, lines(header + rows)))[0] == expected(VALUES[:2])


@pytest.mark.parametrize("corner", ["m/z", "id", ""])
@pytest.mark.parametrize("first", [1, 101])
@pytest.mark.parametrize("name", ["{}", "mz_{}", "{} cm-1"])
def test_rows_may_be_named_by_numbers(tmp_path, corner, first, name):
    rows = [[corner, *map(name.format, AXIS)], *([first + n, *row] for n, row in enumerate(VALUES))]
    assert read(saved(tmp_path, lines(rows)))[0] == expected(VALUES)


def test_rows_from_r_and_from_a_volume_map(tmp_path):
    rows = [[f'"X{x}"' for x in AXIS], *([f'"{n}"', *row] for n, row in enumerate(VALUES, 1))]
    assert read(saved(tmp_path, lines(rows, " ")))[0] == expected(VALUES)
    rows = [["", "", "", *AXIS], *([n, 1, 2.5, *row] for n, row in enumerate(VALUES))]
    spectra, columns = read(saved(tmp_path, lines(rows, "\t")))
    assert (spectra, columns["z"][0]) == (expected(VALUES), "2.5")


def test_decimal_commas_are_found_below_whole_numbers_and_beside_names(tmp_path):
    whole = lines(([n, 0] for n in range(100, 600)), ";")
    assert read(saved(tmp_path, whole + "600;1,234\n601;2,5\n"))[0][0][1][-2:] == [1.234, 2.5]
    assert read(saved(tmp_path, "100\t1,234\n" * 500 + "600\t2,5\n"))[0][0][1][0] == 1.234
    rows = [["id", *AXIS], *(["1.1", *row] for row in VALUES)]
    assert read(saved(tmp_path, lines(rows, ";", comma))) == (expected(VALUES), {"id": ["1.1"] * 9})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("mz,intensity\n" + lines([n, 5, 20, 3] for n in range(100, 120)), "more cells than"),
        (lines([["", 0, 1], *([n, *pair] for n, pair in enumerate(PAIRS))]), "only numbers the"),
        (lines([["mz", "rt", *NAMES[1:]], *COLUMNS[1:]]), "'rt' is no spectrum"),
        (lines([[*COLUMNS[0][:-1], "Mean"], *COLUMNS[1:]]), "'Mean' is no spectrum"),
        (lines([x, y, x + 0.25, y] for x, y in PAIRS), "several columns of positions"),
        (lines([["", *range(101, 110)], *COLUMNS[1:]]), "name the first column"),
        (
            lines([["mz", *range(101, 110)], *([50 + n, *[n % 3] * 9] for n in range(9))]),
            "a letter",
        ),
        (lines([COLUMNS[0], [AXIS[0], *[""] * 8, 1], *COLUMNS[2:]]), "line 2, column 2"),
        (lines([WIDE[0][:-1], *([*row[:-1], 99] for row in WIDE[1:])]), "one cell fewer"),
        (lines(PAIRS * 20) + "\0" * 50, "line 241"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, content, cause):
    with pytest.raises(MsError, match=cause):
        read(saved(tmp_path, content))


@pytest.mark.parametrize("separator", ", ")
def test_a_line_of_too_many_cells_is_refused(tmp_path, separator):
    with pytest.raises(MsError, match="limit of 2,000,000 cells"):
        read(saved(tmp_path, f"1{separator}" * 3_000_000))


def test_an_axis_file_beside_a_doubtful_or_headed_table(tmp_path):
    saved(tmp_path, lines([AXIS]), "axis.txt")
    assert read(saved(tmp_path, lines([AXIS, *VALUES])), axis_file="axis.txt")[0] == expected(
        VALUES
    )
    with pytest.raises(MsError, match="decimals or part two spectra"):
        read(saved(tmp_path, lines(VALUES[:1].T, ";", comma)), axis_file="axis.txt")


def test_a_workbook_with_numbers_as_text_dates_and_other_sheets(tmp_path):
    day = datetime.date(2024, 3, 1)
    rows = [["id", "day", *AXIS], *(["NA", day, *map(str, row)] for row in VALUES)]
    path = workbook(tmp_path, hidden=PAIRS, cases=rows, controls=PAIRS)
    assert read(path) == (expected(VALUES), {"id": ["NA"] * 9, "day": ["2024-03-01"] * 9})
    assert warnings(path) == "only its sheet 'cases' is read, and not controls"


def test_a_far_cell_is_noticed_however_it_is_written(tmp_path):
    source = workbook(tmp_path, a=PAIRS)
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(tmp_path / "far.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'<c r="B12" t="n">', b'<c r="XFD999999">'))
    with pytest.raises(MsError, match="spans more than"):
        read(tmp_path / "far.xlsx")


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "header", [[], ["mz", "intensity", "note"], ["sample", "mz", "intensity"], ["mz", "a", "b"]]
)
def test_spectra_pasted_together_are_not_summed(tmp_path, header, step):
    def saved_with(positions):
        cells = {"sample": "s1", "note": "ok"}
        rows = [[cells.get(name, x if name == "mz" else 7.5) for name in header] for x in positions]
        return saved(tmp_path, lines([header, *rows] if header else [[x, 7.5] for x in positions]))

    with pytest.raises(MsError, match="start again after 12 lines"):
        read(saved_with([*AXIS[::step], *AXIS[::step] + 0.125]))
    stitched, unsorted = [*AXIS, *AXIS + 4.125][::step], np.random.default_rng(0).permutation(AXIS)
    for positions in (stitched, list(unsorted)):
        assert read(saved_with(positions))[0][0][0] == positions
