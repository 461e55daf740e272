"""A wheel, installed away from the checkout, holds all that a user needs."""

import os
import shlex
import shutil
import site
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.shell import Shell

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A new environment with the wheel in it. It borrows the dependencies, to need no network."""
    sh = Shell(tmp_path_factory.mktemp("install"))
    prefix, python = sh.folder / "env", shlex.quote(sys.executable)
    venv.create(prefix, symlinks=True)
    sh(f"{python} -m pip wheel --no-index --no-deps --no-build-isolation {shlex.quote(str(ROOT))}")
    sh(f"{python} -m pip --python env/bin/python install --no-index --no-deps *.whl")
    # The borrowed folder's own .pth files, which lead to the checkout, are not followed.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(prefix)}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return prefix


@pytest.fixture
def installed(sh, prefix):
    sh.env["PATH"] = f"{prefix / 'bin'}{os.pathsep}{os.defpath}"
    for name in ("PYTHONPATH", "MANPATH"):
        sh.env.pop(name, None)
    return sh


def test_pipe_runs(installed, prefix):
    assert str(prefix) in installed("python -c 'import mstools; print(mstools.__file__)'").stdout
    installed("mstools simulate --groups 10 --replicates 1 --scans 1 -o study")
    installed(
        "ms-bin --samples study/samples.csv | ms-norm --tic | ms-select --top 20 |"
        "ms-split --folds 2 | ms-train -o model.h5"
    )
    assert "auc" in {row["metric"] for row in installed.table("ms-eval model.h5")}
    assert [row["status"] for row in installed.table("ms-predict model.h5 study")] == ["ok"] * 10


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("man", "man/man1"),
        ("completions/bash", "bash-completion/completions"),
        ("completions/zsh", "zsh/site-functions"),
        ("completions/fish", "fish/vendor_completions.d"),
    ],
)
def test_pages_and_completions_are_installed(prefix, source, target):
    assert sorted(os.listdir(prefix / "share" / target)) == sorted(os.listdir(ROOT / source))


@pytest.mark.skipif(not shutil.which("man", path=os.defpath), reason="man is not installed")
def test_man_finds_the_page(installed, prefix):
    assert installed("man -w ms-bin").stdout.strip() == str(prefix / "share/man/man1/ms-bin.1")
