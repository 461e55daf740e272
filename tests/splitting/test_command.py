from dataclasses import replace

import numpy as np
import pytest

from mstools.store.matrix_file import open_matrix
from tests.editing.matrices import save
from tests.studies import study


def split(sh, data, options=""):
    """Return the plan, and what ms-split said."""
    save(sh.folder / "s.h5", data.x, **{name: cells.tolist() for name, cells in data.named.items()})
    said = sh(f"ms-split {options} -o m.h5 < s.h5").stderr
    with open_matrix(sh.folder / "m.h5") as matrix:
        return matrix.plan, said


def refusal(sh, data, options=""):
    save(sh.folder / "s.h5", data.x, **{name: cells.tolist() for name, cells in data.named.items()})
    message = sh.fails(f"ms-split s.h5 {options} -o out.h5")
    assert not (sh.folder / "out.h5").exists()
    return message


def test_the_default_is_five_folds_in_silence(sh):
    plan, said = split(sh, study())
    assert np.bincount(plan.folds[0]).tolist() == [12] * 5
    assert not plan.test.any() and not said


def test_with_no_groups_it_says_what_counts_as_a_patient(sh):
    plan, said = split(sh, replace(study(), groups=np.array([f"run.mzML:{n}" for n in range(60)])))
    assert "each row counts as one patient" in said
    assert len(set(plan.units)) == 60


def test_a_spectrum_listed_under_two_groups_joins_them(sh):
    data = study()
    data.x[30] = data.x[0]
    plan, said = split(sh, data, "--repeats 10")
    assert (plan.folds[:, [0, 1, 2, 30, 31, 32]] == plan.folds[:, :1]).all()
    assert "shared a spectrum" in said


def test_when_copies_leave_too_few_groups_the_refusal_says_so(sh):
    data = study()
    data.x[::3] = data.x[0]
    assert "same spectrum" in refusal(sh, data)


def test_group_takes_another_column_and_warns_if_that_cuts_patients(sh):
    columns = {"family": np.arange(60) // 6, "vial": np.arange(60) // 2}
    data = replace(study(), columns={name: cells.astype(str) for name, cells in columns.items()})
    plan, said = split(sh, data, "--group family")
    assert (plan.units == columns["family"]).all() and not said
    assert "cuts up 20 groups" in split(sh, data, "--group vial")[1]


def test_hopeless_studies_are_refused(sh):
    assert "only one class, 'a'" in refusal(sh, study(classes=1))
    assert "4 groups cannot fill 5 folds; use --folds 4" in refusal(sh, study(4))
    assert "no row has a label" in refusal(sh, replace(study(), labels=np.full(60, "")))
    gaps = replace(study(), columns={"site": np.array(["", "x", "y"] * 20)})
    assert "'site' is empty in 20" in refusal(sh, gaps, "--leave-out site")


@pytest.mark.parametrize(
    "options", ["--folds 1", "--test 1", "--folds 3 --leave-one-out", "--leave-one-out --repeats 2"]
)
def test_senseless_options_are_usage_errors(sh, options):
    assert "ms-split --help" in sh.fails(f"ms-split {options}", 2)
