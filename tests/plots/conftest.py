import shutil

import pytest

from mstools.store.bundle_file import write_bundle
from mstools.store.matrix_file import write_matrix
from tests.shell import Shell
from tests.studies import planned, selected, study, trained


@pytest.fixture(scope="package")
def made(tmp_path_factory):
    """A simulated study: its table, matrices, two bundles, and what ms-eval says of those."""
    sh = Shell(tmp_path_factory.mktemp("plots"))
    rows = study(30, effect=1.0).write(sh.folder / "study.csv")
    matrix = planned(rows.matrix(), folds=3, repeats=2)
    write_matrix(sh.folder / "study.h5", matrix)
    write_matrix(sh.folder / "chosen.h5", selected(matrix, 4))
    for top in (4, 12):
        write_bundle(sh.folder / f"top{top}.h5", trained(selected(matrix, top)))
    sh("ms-eval top4.h5 top12.h5 -o scores.tsv")
    return sh.folder


@pytest.fixture
def sh(sh, made):
    shutil.copytree(made, sh.folder, dirs_exist_ok=True)
    return sh
