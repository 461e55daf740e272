import pytest

from tests.shell import Shell

STAGES = [
    "ms-bin --samples old/samples.csv --per file --width 0.5",
    "ms-norm --tic",
    "ms-select --top 30",
    "ms-norm --sqrt --standardize",
    "ms-split --test 0.25",
]


@pytest.fixture(scope="package")
def prepared(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("prepared"))
    shell("ms-simulate -o old --groups 16 --replicates 2 --scans 2 --markers 30")
    shell("ms-simulate -o new --groups 4 --replicates 2 --scans 2 --markers 30 --seed 1")
    pipe = " | ".join(f"{stage} | tee {number}.h5" for number, stage in enumerate(STAGES))
    shell(f"{pipe} | ms-train --model logistic -o model.h5")
    return shell.folder


@pytest.fixture
def lab(sh, prepared):
    """A shell beside two mzML studies, a model of the old one, and each stage's matrix."""
    sh(f"cp -R '{prepared}'/* .")
    return sh
