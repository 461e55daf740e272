import pytest

from tests.shell import Shell


@pytest.fixture(scope="package")
def made(tmp_path_factory):
    """A folder with a simulated study, its matrix and a bundle. Tests only read it."""
    shell = Shell(tmp_path_factory.mktemp("made"))
    shell("ms-simulate --groups 12 --replicates 2 -o study")
    shell("ms-bin --samples study/samples.csv -o m.h5")
    shell("ms-split --folds 3 m.h5 | ms-train -o model.h5")
    return shell.folder
