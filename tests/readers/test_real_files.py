"""Public instrument files, against what independent readers found in them."""

import csv

import numpy as np
import pytest

from mstools.core.errors import MsError
from tests.binning.running import Binned
from tests.readers.reading import read


def cases(shared, format):
    with open(shared / "formats/expected.tsv", encoding="utf-8") as table:
        rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        chosen = [row for row in rows if row["format"] == format]
    assert chosen
    return chosen


@pytest.mark.parametrize("format", ["mzml", "imzml", "andi_netcdf"])
def test_real_files_hold_what_other_readers_found(shared, subtests, format):
    for case in cases(shared, format):
        with subtests.test(case["file"]):
            path = shared / "formats" / case["file"]
            if case["n_spectra"] in ("NA", "0"):
                with pytest.raises(MsError, match=r"no spectra|no mass spectra|older"):
                    Binned(path)
            else:
                check(path, case)


def check(path, case):
    scans = read(path, ms_level=1)
    mz = np.concatenate([scan.mz for scan in scans])
    intensity = np.concatenate([scan.intensity for scan in scans]).astype(float)
    found = {
        "n_spectra": len(scans),
        "n_points": len(mz),
        "x_min": mz.min(),
        "x_max": mz.max(),
        "total_intensity": intensity.sum(),
        "weighted_mean_x": mz @ intensity / intensity.sum(),
        "first_rt_s": scans[0].time,
        "last_rt_s": scans[-1].time,
    }
    expected = {name: float(case[name]) for name in found if case[name] != "NA"}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=2e-7)
    assert ("".join(sorted({scan.polarity or "" for scan in scans})) or "NA") == case["polarities"]
    mean = Binned(path, width=0.5, per="file", polarity="both").x
    assert mean.sum(dtype=float) * len(scans) == pytest.approx(intensity.sum(), rel=1e-5)
