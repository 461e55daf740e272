"""Feature tables with the columns that MaxQuant, MZmine and xcms write."""

import re

import numpy as np
import openpyxl
import pytest

from mstools import readers
from mstools.core.errors import MsError
from mstools.core.spectra import Wanted

GAP = np.nan
MAXQUANT = [
    "Protein IDs|Fasta headers|Peptides a 1|Intensity|Intensity a 1|Intensity b|LFQ intensity a 1"
    "|LFQ intensity b|Only identified by site|Reverse|Potential contaminant|id|Site positions",
    'P1;P2|5\'-"end" kinase, long|3|30|10|20|1.5E+07|0||||0|',
    "REV__P3||1|3|1|2|1|2||+||1|",
    "CON__P4||1|3|1|2|1|2|||+|2|",
    "P5||1|3|1|2|1|2|+|||3|",
    "P6||2|7|0|7|NaN|8.5||||4|12",
]
XCMS = "mzmed,mzmin,mzmax,rtmed,rtmin,rtmax,npeaks,KO,WT"
ONE, TWO = "200.1,200,200.2,90,80,99,3,2,1", "305.5,305,306,150,140,160,1,0,1"


def read(tmp_path, lines, name="t.txt"):
    if lines:
        (tmp_path / name).write_text("\n".join(lines).replace("|", "\t") + "\n")
    (spectra,) = readers.read_whole(tmp_path / name, Wanted())
    assert spectra.independent
    assert spectra.points.positions.tolist() == list(range(len(spectra.features["name"])))
    features = {name: column.tolist() for name, column in spectra.features.items()}
    return spectra.scans.columns["sample"].tolist(), features, spectra.points.grid()


def test_maxquant_gives_lfq_intensities_without_decoys(tmp_path):
    book = openpyxl.Workbook()
    for line in MAXQUANT:
        book.active.append(line.split("|"))
    book.save(tmp_path / "t.xlsx")
    from_r = [re.sub(" ", ".", MAXQUANT[0]), *MAXQUANT[1:]]
    trimmed = [line.rstrip("|") for line in MAXQUANT]
    long = [*MAXQUANT[:-1], MAXQUANT[-1].replace("P6|", 'P6|"' + "x" * 200_000 + '"')]
    for lines in (MAXQUANT, from_r, trimmed, long, None):
        samples, features, values = read(tmp_path, lines, "t.txt" if lines else "t.xlsx")
        assert samples == ["a.1" if lines is from_r else "a 1", "b"]
        assert features == {"name": ["P1;P2", "P6"]}
        np.testing.assert_array_equal(values, [[1.5e7, GAP], [GAP, 8.5]])


@pytest.mark.parametrize(
    ("columns", "samples", "values"),
    [
        ("Intensity|Intensity a|Intensity b|iBAQ a|Peptides", ["a", "b"], [2, 3]),
        ("Peptides|Score|Intensity|iBAQ|id", ["Intensity"], [3]),
        (
            "Reporter intensity corrected 1|Reporter intensity corrected 2|Reporter intensity 1"
            "|Reporter intensity count 1|Intensity",
            ["1", "2"],
            [1, 2],
        ),
        ("Ratio H/L|Intensity H|Intensity a|Intensity L a|Intensity H a", ["L a", "H a"], [4, 5]),
    ],
)
def test_maxquant_without_lfq(tmp_path, columns, samples, values):
    found = read(tmp_path, [f"Protein IDs|{columns}", "P1|1|2|3|4|5"])
    assert (found[0], found[2].ravel().tolist()) == (samples, values)


@pytest.mark.parametrize(
    "lines",
    [
        [
            "row ID,row m/z,row retention time,best ion,a.mzML Peak height,a.mzML Peak area,"
            "b.mzML Peak area,",
            '7,200.1,1.5,"[M+H]+, 2",1,10.5,0.0,',
            "9,305.5,2.5,,1,20,30,",
        ],
        [
            "row ID;row m/z;row retention time;a.mzML Peak height;b.mzML Peak height",
            "7;200,1;1,5;10,5;0",
            "9;305,5;2,5;20;30",
        ],
        [
            "id,area,rt,mz_range:min,mz,datafile:a.mzML:feature_state,datafile:a.mzML:height,"
            "datafile:a.mzML:area,datafile:b.mzML:rt,datafile:b.mzML:area",
            "7,99,1.5,200,200.1,DETECTED,1,1.05E1,,",
            "9,99,2.5,305,305.5,DETECTED,1,20,2.4,30",
        ],
    ],
)
def test_mzmine_gives_times_in_seconds(tmp_path, lines):
    samples, features, values = read(tmp_path, lines)
    assert samples == ["a.mzML", "b.mzML"]
    assert features == {"name": ["7", "9"], "mz": [200.1, 305.5], "rt": [90, 150]}
    np.testing.assert_array_equal(values, [[10.5, 20], [GAP, 30]])


@pytest.mark.parametrize(
    ("header", "line"),
    [
        (f'"",{XCMS},ms_level,a,b', '"{name}",{peak},1,{values}'),
        (f"{XCMS},peakidx,a,b", '"{name}",{peak},"c(1, 2)",{values}'),
        (f'"",name,fold,tstat,pvalue,{XCMS},metlin,a,b', "1,{name},2,3,0.1,{peak},url,{values}"),
        (f'"",{XCMS.replace("med", "")},a,b,isotopes,pcgroup', "{name},{peak},{values},[1][M]+,5"),
        (f"Row.names,a,b,{XCMS},note", "{name},{values},{peak},seen"),
    ],
)
@pytest.mark.parametrize("separator", ",| ")
def test_xcms_keeps_zeros_and_leaves_out_its_own_columns(tmp_path, header, line, separator):
    lines = [
        header,
        line.format(name="FT1", peak=ONE, values="10.5,NA"),
        line.format(name="FT2", peak=TWO, values="0,30"),
    ]
    samples, features, values = read(tmp_path, [text.replace(",", separator) for text in lines])
    assert samples == ["a", "b"]
    assert features == {"name": ["FT1", "FT2"], "mz": [200.1, 305.5], "rt": [90, 150]}
    np.testing.assert_array_equal(values, [[10.5, 0], [GAP, 30]])


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (MAXQUANT[:1], "no features"),
        ([*MAXQUANT, "P7||2|7|0|7|1"], "line 7 has 7 of 13 cells"),
        ([*MAXQUANT, MAXQUANT[1]], "a name of their own"),
        ([line.replace("8.5", "high") for line in MAXQUANT], "line 6, column 'LFQ intensity b'"),
        ([XCMS, ONE], "no column of intensities"),
        (["mz,mzmin,rt,into,maxo,sample", "1,1,2,3,4,1"], "before grouping"),
    ],
)
def test_a_faulty_feature_table_is_refused(tmp_path, lines, cause):
    with pytest.raises(MsError, match=cause):
        read(tmp_path, lines)


def test_a_peak_list_is_no_feature_table(tmp_path):
    (tmp_path / "t.csv").write_text("id,mz,rt,height,area\n1,100.5,1,5,9\n2,101.5,2,6,9\n")
    (spectra,) = readers.read_whole(tmp_path / "t.csv", Wanted())
    assert (spectra.features, spectra.points.intensities.tolist()) == (None, [5, 6])


def test_a_row_of_totals_is_no_feature(tmp_path):
    header = "row ID,row m/z,row retention time,a.mzML Peak area"
    with pytest.raises(MsError, match="its last row, 'Total', is no feature"):
        read(tmp_path, [header, "1,100,1,5", "2,200,2,6", "Total,300,3,11"])
