"""A file that crashes its reader, or shrinks under it, fails alone."""

import csv
import io
import os

import pytest

from mstools import readers
from mstools.binning.defaults import Request
from mstools.binning.study import bin_study, spool_folder
from mstools.core.parallel import Workers
from mstools.core.recipe import Binning
from mstools.readers.inputs import find_inputs
from tests.cluster import crashing
from tests.shell import MatrixFile

COUNT = 300


def write_texts(folder, count):
    folder.mkdir()
    for n in range(count):
        lines = (f"{100 + at} {1 + (at * (n + 1)) % 311}\n" for at in range(40))
        (folder / f"{n:03}{'ab'[n % 2]}.txt").write_text("".join(lines))


@pytest.fixture
def files(sh):
    """Many files that share tasks, with a crashing one first, in the middle and last."""
    sh.env["PYTHONPATH"] = crashing.libraries(sh.folder)
    write_texts(folder := sh.folder / "in", COUNT)
    crashing.raw_file(folder / "0.raw")
    crashing.raw_file(folder / "100-shrinks.raw")
    crashing.large_run(folder / "999.d")
    return folder


@pytest.mark.parametrize("jobs", [1, 2])
def test_binning_goes_on(sh, files, jobs):
    done = sh.run(f"ms-bin in --keep-going -j {jobs} -o m.h5")
    assert done.returncode == 3
    assert [line.split(";")[0] for line in done.stderr.splitlines()] == [
        "ms-bin: in/0.raw: it crashed the library that reads it (SIGSEGV)",
        "ms-bin: in/100-shrinks.raw: it shrank or vanished while being read",
        "ms-bin: in/999.d: it crashed the library that reads it (SIGABRT)",
    ]
    made, clean = MatrixFile(sh.folder / "m.h5"), sh.matrix("ms-bin in/*.txt")
    assert made.obs == clean.obs
    assert made.x.tobytes() == clean.x.tobytes()


@pytest.mark.parametrize("arguments", ["in/0.raw", "in/000a.txt in/0.raw --width 1"])
def test_the_file_is_named_when_binning_stops(sh, files, arguments):
    assert "in/0.raw: it crashed" in sh.fails(f"ms-bin {arguments} -o m.h5")


def test_the_others_are_answered(sh, files):
    rows = "".join(f"in/{n:03}{'ab'[n % 2]}.txt,{'ab'[n % 2]}\n" for n in range(COUNT))
    (sh.folder / "s.csv").write_text("file,label\n" + rows)
    sh("ms-bin --samples s.csv | ms-train --model knn -o model.h5")
    done = sh.run("ms-predict model.h5 in")
    lines = list(csv.DictReader(io.StringIO(done.stdout), delimiter="\t"))
    assert (done.returncode, len(lines)) == (3, COUNT + 3)
    failed = [line["file"] for line in lines if line["status"] == "failed"]
    assert failed == ["in/0.raw", "in/100-shrinks.raw", "in/999.d"]
    alone = sh.run("ms-predict model.h5 in/0.raw -j 1")
    assert (alone.returncode, alone.stdout.count("failed")) == (3, 1)


@pytest.mark.parametrize(
    ("mishap", "problem"),
    [
        (lambda path: os.truncate(path, 70), "shrank or vanished"),
        (os.remove, "shrank or vanished"),
        (int, "its reader failed (ValueError"),
    ],
)
def test_what_is_left_of_a_text_file_is_no_spectrum(tmp_path, monkeypatch, mishap, problem):
    write_texts(tmp_path / "in", 3)
    read = readers.read_whole

    def meddled(path, wanted):
        if "001" in path:
            mishap(path)
        yield from read(path, wanted)

    monkeypatch.setattr(readers, "read_whole", meddled)
    inputs = find_inputs([str(tmp_path / "in")], None)
    with spool_folder() as folder:
        study = bin_study(inputs, Request(Binning()), folder, Workers(), True)
    (failure,) = study.failures
    assert (failure.file, study.matrix.rows.count) == (inputs[1].name, 2)
    assert problem in failure.problem
