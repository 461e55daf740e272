"""Choosing scans by time and filter, and never mixing unlike ones in silence."""

import json

import pytest

from mstools.binning.kinds import filter_kind
from mstools.core.errors import MsError
from tests.binning.running import Binned
from tests.builders import random_scans, write_mzml


@pytest.fixture
def waters(sh):
    scans = random_scans(6)
    for number, scan in enumerate(scans):
        scan.id = f"function={(1, 1, 12)[number % 3]} process=0 scan={number}"
    return write_mzml(sh.folder / "w.mzML", scans)


def test_lock_spray_scans_need_a_choice(sh, waters):
    with pytest.raises(MsError, match="'function=1', 'function=12', and one may be the lock"):
        Binned(waters, per="file")
    assert Binned(waters, scan_filter="function=1").obs["spectrum"] == [0, 1, 3, 4]
    assert len(Binned(waters, scan_filter="function").x) == 6
    facts = json.loads(sh("ms-info w.mzML --json").stdout)
    assert (facts["filters"], facts["whole"]) == (["function=1 (4)", "function=12 (2)"], True)


def test_a_time_range_is_half_open_and_travels_with_the_model(sh, waters):
    (sh.folder / "s.csv").write_text("file,spectrum,label\nw.mzML,1,a\nw.mzML,3,b\n")
    sh("ms-bin --samples s.csv --rt-range 1:4 --scan-filter function=1 | ms-train -o model.h5")
    assert [row["spectrum"] for row in sh.table("ms-predict model.h5 w.mzML")] == ["1", "3"]
    with pytest.raises(MsError, match="no scan fits --rt-range"):
        Binned(waters, rt_range=(60, 70))


def test_only_lasting_differences_make_another_kind_of_scan():
    full = "FTMS + p NSI Full ms [200.00-2000.00]"
    assert filter_kind(full) == filter_kind("FTMS - p NSI Full lock ms [200.00-2000.00]")
    assert filter_kind(full) != filter_kind("ITMS + p NSI Full ms [200.00-2000.00]")
    assert filter_kind(full) != filter_kind("FTMS + p NSI Full ms [100.00-200.00]")
    assert filter_kind("ITMS + c d Full ms2 810.79@cid35.00 [210-1635]") == "ITMS c d Full ms2"


def test_two_analysers_in_one_run_are_reported(sh, shared):
    run = shared / "formats/mzml/small.mzML"
    assert "unlike scans" in sh(f"ms-bin {run} -o m.h5").stderr
    assert sh(f"ms-bin {run} --scan-filter ftms -o m.h5").stderr == ""
    assert len(sh.matrix("cat m.h5").x) == 7
