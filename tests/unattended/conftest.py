import pytest

from tests.shell import Shell
from tests.unattended.instrument import acquire


@pytest.fixture(scope="package")
def prepared(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("prepared"))
    for number in range(40):
        acquire(shell.folder / "study" / "ab"[number % 2] / f"{number}.txt", number)
    shell(
        "ms-bin study --label-from folder | ms-norm --tic | ms-split --folds 4 | tee study.h5 | "
        "ms-train --model lda -o model.h5"
    )
    return shell.folder


@pytest.fixture
def lab(sh, prepared):
    """A shell beside a model, and the empty folder `out` of a simulated instrument."""
    sh(f"cp '{prepared}'/*.h5 . && mkdir out")
    return sh
