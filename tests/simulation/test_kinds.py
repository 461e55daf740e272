"""Simulated MALDI and Raman studies."""

import numpy as np
import pytest

from mstools.core.errors import UsageError
from mstools.core.parallel import unseen_progress
from mstools.simulation.folder import write_study
from mstools.simulation.study import Design


@pytest.mark.parametrize(("kind", "options"), [("maldi", ""), ("raman", "--axis raman")])
def test_the_listed_markers_are_the_peaks_that_differ(sh, kind, options):
    sh(f"ms-simulate --kind {kind} --groups 12 --markers 2 --effect 8 --sites 2 -o s")
    found = sh.matrix(f"ms-bin --samples s/samples.csv {options}")
    assert len(set(zip(found.obs["site"], found.obs["label"], strict=True))) == 4
    notes = (sh.folder / "s/README.txt").read_text().splitlines()[4:]
    assert len(notes) == 2
    for place, label in map(str.split, notes):
        near = found.x[:, abs(found.positions / float(place) - 1) < 0.003].max(axis=1)
        own = np.array(found.obs["label"]) == label
        assert np.median(near[own]) > 2 * np.median(near[~own])


def test_there_are_no_more_markers_than_peaks(tmp_path):
    design = Design(2, 4, 1, 1, markers=31, effect=2, seed=0, kind="raman")
    with pytest.raises(UsageError, match="has 30 peaks"):
        write_study(str(tmp_path / "s"), design, "", unseen_progress)
