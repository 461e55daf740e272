"""Many files, many processes."""

import numpy as np
import pytest

from tests.builders import random_scans, write_andi, write_imzml, write_mzml
from tests.cluster import crashing
from tests.shell import MatrixFile


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Small files that share a task, and one large enough to be cut into parts."""
    folder = tmp_path_factory.mktemp("study")
    runs = [random_scans(2, seed=seed) for seed in range(29)] + [random_scans(60, 12_000)]
    for number, scans in enumerate(runs):
        write, suffix = [(write_imzml, "imzML"), (write_andi, "cdf"), (write_mzml, "mzML")][
            number % 3
        ]
        write(folder / f"{number:03}.{suffix}", scans)
    assert (folder / "029.mzML").stat().st_size > 1 << 23
    return folder, runs


@pytest.mark.parametrize("per, combine", [("spectrum", list), ("file", np.mean)])
def test_any_number_of_jobs_gives_the_same_matrix(sh, study, per, combine):
    folder, runs = study
    alone, together = (sh.matrix(f"ms-bin {folder} --per {per} -j {jobs}") for jobs in (1, 3))
    assert np.array_equal(alone.x, together.x)
    np.testing.assert_equal(alone.obs, together.obs)
    totals = np.hstack([combine([scan.intensity.sum() for scan in run]) for run in runs])
    np.testing.assert_allclose(together.x.sum(axis=1, dtype=float), totals, 1e-6)


def test_one_bad_file_stops_the_run_unless_told_to_keep_going(sh, tmp_path):
    write_mzml(tmp_path / "a.mzML", random_scans(2))
    write_mzml(tmp_path / "cut.mzML", random_scans(2), edit=lambda text: text[:-200])
    (tmp_path / "empty.mzML").touch()
    line = "ms-bin cut.mzML a.mzML empty.mzML gone.mzML -o m.h5"
    assert "gone.mzML" in sh.fails("ms-bin a.mzML gone.mzML -o m.h5")
    assert "cut.mzML" in sh.fails(line.replace("gone.mzML", ""))
    assert not (tmp_path / "m.h5").exists()
    done = sh.run(f"{line} --keep-going")
    assert done.returncode == 3
    named = [message.split(": ")[1] for message in done.stderr.splitlines()]
    assert named == ["cut.mzML", "empty.mzML", "gone.mzML"]
    assert MatrixFile(tmp_path / "m.h5").obs["file"] == ["a.mzML", "a.mzML"]


def test_keeping_going_with_nothing_left_is_a_failure(sh, tmp_path):
    assert "all 2 inputs failed" in sh.fails("ms-bin a.mzML b.mzML --keep-going -o m.h5")
    assert not (tmp_path / "m.h5").exists()


def test_workers_of_an_abandoned_trial_end_before_the_next_ones_start(sh, study):
    """Left to the garbage collector, ending them would kill their successors too."""
    script = f"""
import gc
from mstools.binning.defaults import Request
from mstools.binning.study import bin_study, spool_folder
from mstools.core.parallel import Workers
from mstools.core.recipe import Binning
from mstools.readers.inputs import find_inputs

def collecting(results, total, title):
    for result in results:
        gc.collect()
        yield result

gc.disable()
inputs, workers = find_inputs([{str(study[0])!r}], None), Workers(2, collecting)
with spool_folder() as folder:
    print(bin_study(inputs, Request(Binning(min_tic=0)), folder, workers, False).matrix.rows.count)
"""
    (sh.folder / "script.py").write_text(script)
    assert sh("python script.py").stdout == "118\n"


def test_describing_a_file_that_crashes_its_library_is_one_line(sh):
    sh.env["PYTHONPATH"] = crashing.libraries(sh.folder)
    crashing.raw_file(sh.folder / "a.raw")
    assert "a.raw: it crashed the library" in sh.fails("ms-info a.raw")
