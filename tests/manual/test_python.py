"""Each public function gives what its command gives, and leaves its process alone."""

import inspect
import json
import re

import h5py
import numpy as np
import pandas as pd
import pytest

import mstools
from mstools import MsError
from tests.builders import Scan, write_mzml
from tests.manual.conftest import shrink_networks
from tests.manual.pages import read
from tests.shell import MatrixFile
from tests.studies import study as simulated

FUNCTIONS = [name for name in mstools.__all__ if name != "MsError"]


@pytest.fixture
def sh(sh, monkeypatch):
    monkeypatch.chdir(sh.folder)
    monkeypatch.setattr("tempfile.tempdir", str(sh.scratch))
    return sh


def assert_as_printed(columns, printed):
    assert list(pd.DataFrame(columns)) == list(printed[0])
    for name, column in columns.items():
        cells = [row[name] for row in printed]
        if column.dtype == object:
            assert column.tolist() == cells
        else:
            np.testing.assert_allclose(
                column, [float(cell or "nan") for cell in cells], 1e-5, 1e-12
            )


def assert_same_matrix(one, other, but=()):
    one, other = MatrixFile(one), MatrixFile(other)
    for name in but:
        del one.obs[name], other.obs[name]
    np.testing.assert_equal(vars(one), vars(other))


def test_spectra_are_those_that_were_written(sh):
    scans = [
        Scan(np.array([100.5, 200.25]), np.array([1.0, 2.0]), time=3.0),
        Scan(np.array([50.125]), np.array([7.0]), level=2, time=4.0),
        Scan(np.array([101.0, 102.0]), np.array([5.0, 6.0]), time=5.0),
    ]
    path = write_mzml(sh.folder / "run.mzML", scans)
    for scan, (mz, intensity, about) in zip(scans, mstools.read_spectra(path), strict=True):
        np.testing.assert_equal([mz, intensity], [scan.mz, scan.intensity])
        assert (about["ms_level"], about["rt"]) == (scan.level, scan.time)
    assert [own.annotations["spectrum"] for own in mstools.read_spectra(path, ms_level=1)] == [0, 2]
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(MsError, match=r"run\.mzML"):
        list(mstools.read_spectra(path))


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("--samples study/samples.csv", {"samples": "study/samples.csv"}),
        ("incoming --ppm 500 --window 20", {"paths": "incoming", "ppm": 500, "window": 20}),
        (
            "study --width 2 --range 100:500 --per file --method max --label-from '*-{group}-*'",
            {"paths": ["study"], "width": 2, "range": [100, 500], "per": "file", "method": "max"}
            | {"label_from": "*-{group}-*"},
        ),
    ],
)
def test_binning_equals_ms_bin(study, line, options):
    assert mstools.bin_files(**options, output="ours.h5") == []
    study(f"ms-bin {line} -o theirs.h5")
    assert_same_matrix("ours.h5", "theirs.h5")
    study("ms-cat ours.h5 theirs.h5")  # which takes only equal recipes
    with h5py.File("ours.h5") as file:
        study(*json.loads(file["uns/mstools/history"][()]))
    assert_same_matrix("ours.h5", "theirs.h5")


def test_a_bad_file_stops_binning_unless_it_is_to_go_on(study):
    (study.folder / "incoming/cut.mzML").write_text("<mzML>")
    with pytest.raises(MsError, match=r"cut\.mzML"):
        mstools.bin_files("incoming", output="m.h5")
    assert not (study.folder / "m.h5").exists()
    (failure,) = mstools.bin_files("incoming", output="m.h5", keep_going=True)
    assert failure.file == "incoming/cut.mzML"
    assert len(mstools.read_matrix("m.h5").values) == 4


def test_a_matrix_reads_as_it_is_exported_and_lets_no_selection_out(study):
    study("ms-select --top 7 study.h5 -o kept.h5; ms-select --top 7 --shrink study.h5 -o small.h5")
    for fitted, option in ((False, ""), (True, "--fitted")):
        ours = mstools.read_matrix("kept.h5", fitted=fitted)
        study(f"ms-export kept.h5 {option} -o theirs.csv")
        theirs = pd.read_csv("theirs.csv")
        for name, column in ours.annotations.items():
            assert theirs.pop(name).tolist() == column.tolist()
        np.testing.assert_equal(ours.values, theirs.to_numpy(np.float32))
        np.testing.assert_equal(ours.positions, theirs.columns.to_numpy(float))
        sparse = mstools.read_matrix("kept.h5", fitted=fitted, sparse=True).values
        np.testing.assert_equal(sparse.toarray(), ours.values)
    with pytest.raises(MsError, match="shrink"):
        mstools.read_matrix("small.h5")
    with pytest.raises(MsError, match="shaped by learned steps"):
        mstools.write_matrix("laundered.h5", *ours[:3])


@pytest.mark.parametrize("zeros", [0, 0.6])
def test_arrays_give_the_matrix_of_their_table(warm, zeros):
    data = simulated(features=60, zeros=zeros).write(warm.folder / "table.csv")
    warm("ms-bin table.csv -o theirs.h5")
    sheet = pd.DataFrame({"Label": data.labels, "group": data.groups})
    mstools.write_matrix("ours.h5", data.x[:, ::-1], data.positions[::-1], sheet)
    assert_same_matrix("ours.h5", "theirs.h5", but=["file"])
    warm("ms-split ours.h5 | ms-train --model lda -o model.h5 && ms-eval model.h5 --report r.html")
    assert set(mstools.predict("model.h5", "table.csv")["seen"]) == {"spectrum"}


def test_missing_annotations_are_empty_and_make_no_class(sh):
    sheet = {"label": pd.array(["a", None, "QC"], "string"), "group": [1.0, np.nan, 2.0]}
    mstools.write_matrix("m.h5", np.ones((3, 2)), [1, 2], sheet)
    annotations = mstools.read_matrix("m.h5").annotations
    assert annotations["label"].tolist() == ["a", "", ""]
    assert annotations["group"].tolist() == ["1", "m.h5:1", "2"]


def test_a_bundle_reads_as_the_commands_print_it(study):
    scores = mstools.scores("model.h5", positive="case", by="site")
    assert_as_printed(scores, study.table("ms-eval model.h5 --positive case --by site"))
    assert_as_printed(mstools.held_out("model.h5"), study.table("ms-eval model.h5 --predictions"))
    markers = mstools.markers("model.h5", top=7, positive="control")
    assert_as_printed(markers, study.table("ms-explain model.h5 --top 7 --positive control"))


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("incoming --no-gate", {"paths": ["incoming"], "gate": False}),
        ("study.h5 --min-confidence 0.7", {"paths": "study.h5", "min_confidence": 0.7}),
        (
            "--samples study/samples.csv --per group",
            {"samples": "study/samples.csv", "per": "group"},
        ),
    ],
)
def test_answers_equal_ms_predict(study, line, options):
    assert_as_printed(
        mstools.predict("model.h5", **options), study.table(f"ms-predict model.h5 {line}")
    )


def test_noise_is_rejected_and_a_bad_file_fails_alone(study):
    noise = Scan(np.linspace(100, 999, 500), np.random.default_rng(0).random(500))
    write_mzml(study.folder / "incoming/noise.mzML", [noise])
    (study.folder / "incoming/cut.mzML").write_text("<mzML>")
    answers = mstools.predict("model.h5", "incoming")
    assert answers["status"].tolist() == ["failed", "rejected", *["ok"] * 4]
    assert_as_printed(answers, study.table("ms-predict model.h5 incoming || [ $? = 3 ]"))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("read_matrix('model.h5')", "model.h5: this is a bundle"),
        ("scores('nothing.h5')", "nothing.h5: no such file"),
        ("scores('model.h5', positive='ill')", "no class 'ill'"),
        ("markers('model.h5', positive='ill')", "no class 'ill'"),
        ("markers('model.h5', top=-1)", "top cannot be -1"),
        ("predict('model.h5')", "no input is named"),
        ("predict('model.h5', 'study', per='patient')", "per cannot be 'patient'"),
        ("predict('model.h5', 'study', min_confidence=90)", "below 1"),
        ("bin_files('study', output='m.h5', per='files')", "per cannot be 'files'"),
        ("bin_files('study', output='m.h5', width=0)", "width cannot be 0"),
        ("bin_files('study', output='m.h5', width=1, ppm=5)", "not both"),
        ("bin_files('study', output='m.h5', range=(9, 1))", "the lower first"),
        ("bin_files(samples='study/samples.csv', output='study/samples.csv')", "also an input"),
        ("write_matrix('m.h5', [[1, 2]], [1, 2, 3])", r"shape \(1, 2\)"),
        ("write_matrix('m.h5', [[1, 1e39]], [1, 2])", "too large"),
        ("write_matrix('m.h5', [[1, 2]], [1, 1])", "same position"),
        ("write_matrix('m.h5', [['a']], [1])", "not numbers"),
        ("write_matrix('m.h5', [[1]], [1], {'label': ['a', 'b']})", "'label' has the shape"),
        ("write_matrix('m.h5', [[1], [2]], [1], {'group': ['P1', 'p1']})", "differ only in case"),
    ],
)
def test_a_mistake_is_named(study, call, cause):
    with pytest.raises(MsError, match=cause):
        eval(f"mstools.{call}")
    assert not (study.folder / "m.h5").exists()


SCRIPT = """
import os, signal, sys
import mstools
assert not {"numpy", "click"} & set(sys.modules)
import numpy, psutil, torch

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    threads, children = torch.get_num_threads(), psutil.Process().children()
    return dict(os.environ), os.getcwd(), handlers, numpy.geterr(), threads, children

torch.set_num_threads(3)
before = state()
list(mstools.read_spectra("study/sim0-001-1.mzML"))
mstools.bin_files("incoming", output="new.h5")
mstools.write_matrix("own.h5", *mstools.read_matrix("new.h5")[:3])
for model in ("model.h5", "network.h5"):
    mstools.scores(model), mstools.held_out(model), mstools.markers(model)
    mstools.predict(model, ["incoming", "new.h5"], device="cpu")
assert state() == before and not {"click", "rich"} & set(sys.modules)
"""


def test_a_script_is_left_alone(study):
    shrink_networks(study, line := "ms-split --test 0.3 study.h5 | ms-train --model mspectraai")
    study(f"{line} -o network.h5")
    (study.folder / "script.py").write_text(SCRIPT)
    done = study("python script.py")
    assert (done.stdout, done.stderr) == ("", "")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_documented(name):
    function = getattr(mstools, name)
    entries = re.findall(r"^([\w, ]+) : ", inspect.getdoc(function), re.M)
    assert set(inspect.signature(function).parameters) <= set(", ".join(entries).split(", "))
    assert f"`{name}(" in read("docs/python.md")
