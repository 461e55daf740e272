import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.shell import Shell

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def sh(tmp_path):
    """A shell in the test's own folder. Any temporary file left behind fails the test."""
    shell = Shell(tmp_path)
    yield shell
    assert shell.stray_files() == []


@pytest.fixture(scope="session")
def shared():
    """The folder of real studies and instrument files, which is not part of the repository."""
    folder = Path(os.environ.get("MSTOOLS_TEST_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("real data not found: set MSTOOLS_TEST_DATA")
    return folder.resolve()
