"""Trimming, scaling scans and DIA tensors, against sums written out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mstools.core.errors import MsError
from tests.binning.running import Binned
from tests.builders import Scan, write_mzml, write_mzxml
from tests.readers.reading import shrink_sizes

MZ = np.array([100.5, 101.5, 102.5, 103.5])
WINDOWS = [425.5, 412.5, 437.5]


def run_of(values):
    return [Scan(MZ, row, time=float(time)) for time, row in enumerate(values)]


def dia_run(cycles=7, seed=0, windows=WINDOWS):
    """Return the scans, and their values as cycles by windows by bins."""
    values = np.random.default_rng(seed).integers(1, 99, (cycles, len(windows), 4)).astype(float)
    scans = []
    for cycle in values:
        scans.append(Scan(MZ, np.full(4, 1e6)))
        pairs = zip(windows, cycle, strict=True)
        scans += [Scan(MZ, row, level=2, precursor=at) for at, row in pairs]
    return scans, values


@given(st.integers(2, 60), st.integers(0, 49), st.integers(0, 50), st.booleans())
def test_trimming_by_share(tmp_path_factory, count, start, end, scaled):
    values = np.random.default_rng(count).integers(1, 99, (count, 4)).astype(float)
    path = write_mzml(tmp_path_factory.mktemp("run") / "a.mzML", run_of(values))
    kept = values[count * start // 100 : count - count * end // 100]
    kept = kept / kept.max(axis=1, keepdims=True) if scaled else kept
    options = {"width": 1, "trim": (start / 100, end / 100), "scan_max": scaled}
    np.testing.assert_allclose(Binned(path, **options).x, kept, rtol=1e-6)
    np.testing.assert_allclose(Binned(path, per="file", **options).x[0], kept.mean(0), rtol=1e-6)


@pytest.mark.parametrize("in_parts", [False, True])
def test_a_cut_off_trims_only_the_ends(tmp_path, monkeypatch, in_parts):
    if in_parts:
        shrink_sizes(monkeypatch, part=2000)
    values = np.outer([1, 2, 10, 3, 20, 10, 9, 1], [1, 2, 3, 4.0])
    path = write_mzml(tmp_path / "a.mzML", run_of(values))
    found = Binned(path, width=1, trim_below=100)
    assert (found.obs["spectrum"], found.x.tolist()) == ([2, 3, 4, 5], values[2:6].tolist())
    assert set(found.obs) == set(Binned(path, width=1).obs)
    found = Binned(path, width=1, trim_below=100, per="window", window=4)
    assert found.x.tolist() == [values[2:4].mean(0).tolist(), values[4:6].mean(0).tolist()]
    with pytest.raises(MsError, match="the highest total is 200"):
        Binned(path, trim_below=201)


def test_a_table_of_samples_is_not_trimmed(tmp_path):
    (tmp_path / "t.csv").write_text("label,100,101,102\na,1,2,3\nb,4,5,6\n")
    with pytest.raises(MsError, match="samples, not a run"):
        Binned(tmp_path / "t.csv", trim=(0.5, 0))


@pytest.mark.parametrize(("name", "write"), [("a.mzML", write_mzml), ("a.mzXML", write_mzxml)])
def test_a_tensor_holds_each_windows_stretches(tmp_path, name, write):
    scans, values = dia_run()
    found = Binned(write(tmp_path / name, scans), dia=3, per="file", ms_level=2, range=(100, 105))
    stretches = [values[:3].mean(0), values[3:5].mean(0), values[5:].mean(0)]
    expected = np.pad(np.stack(stretches, 1)[np.argsort(WINDOWS)], [(0, 0), (0, 0), (0, 1)])
    np.testing.assert_allclose(found.x.reshape(found.recipe.shape), expected, rtol=1e-6)


def test_runs_that_make_no_tensor_are_named(sh):
    scans = dia_run()[0]
    write_mzml(sh.folder / "a.mzML", scans)
    write_mzml(sh.folder / "other.mzML", dia_run(windows=[412.5, 500])[0])
    write_mzml(sh.folder / "bare.mzML", [replace(scan, precursor=None) for scan in scans])
    write_mzml(sh.folder / "dda.mzML", dia_run(1, windows=[500, 610, 500, 720, 333])[0])
    done = sh.run("ms-bin --range 100:104 --dia 2 --keep-going {bare,dda,a,other}.mzML -o m.h5")
    assert done.returncode == 3
    assert "bare.mzML: its scans state no isolation window" in done.stderr
    assert "other.mzML: the precursor 500 is in no" in done.stderr
    for name, cycles, words in [("a", 8, "give --dia 7 or less"), ("dda", 2, "do not come round")]:
        with pytest.raises(MsError, match=words):
            Binned(sh.folder / f"{name}.mzML", dia=cycles, range=(100, 104))
    assert "needs the fragments' --range" in sh.fails("ms-bin --dia 2 a.mzML", 2)
    assert "a tensor" in sh.fails("ms-norm --savgol 3,1 m.h5")
    assert "w412.5_c1_mz103.5" in sh("ms-export m.h5").stdout
    sh("ms-bin --range 100:104 --dia 3 other.mzML -o other.h5")
    assert "--dia" in sh.fails("ms-cat m.h5 other.h5")
