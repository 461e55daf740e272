"""The man pages, completions and docs say what the commands do."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import tomllib
from contextlib import suppress
from pathlib import Path

import h5py
import pytest

from mstools.cli.umbrella import COMMANDS
from mstools.models import MODELS
from mstools.steps import STEPS
from tests.shell import MatrixFile, Shell

ROOT = Path(__file__).parents[1]
NAMES = ["mstools", *(f"ms-{name}" for name in COMMANDS)]


def read(name):
    return (ROOT / name).read_text("utf-8")


def fenced(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read(name), re.M | re.S)


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="module")
def study_folder(tmp_path_factory):
    sh = Shell(tmp_path_factory.mktemp("manual"))
    sh("ms-simulate --groups 12 --replicates 1 --scans 2 -o study")
    sh("ms-simulate --groups 2 --replicates 1 --scans 2 --seed 1 -o incoming")
    sheet = sh.folder / "study/samples.csv"
    lines = zip(sheet.read_text().splitlines(), ["site", *"AAAAAABBBBBB"], strict=True)
    sheet.write_text("".join(f"{line},{site}\n" for line, site in lines))
    sh("ms-bin --samples study/samples.csv | tee study.h5 | ms-split | ms-train -o model.h5")
    return sh.folder


@pytest.fixture
def study(sh, study_folder):
    """A shell among the files that the examples name."""
    shutil.copytree(study_folder, sh.folder, dirs_exist_ok=True)
    return sh


def test_generated_files_are_current():
    expected = runpy.run_path(str(ROOT / "docs/generate.py"))["generated"]()
    assert {*ROOT.glob("man/*"), *ROOT.glob("completions/*/*")} == set(expected)
    stale = [path.name for path, text in expected.items() if path.read_text("utf-8") != text]
    assert not stale, "run `make generate`"


def test_every_command_is_a_script():
    assert set(tomllib.loads(read("pyproject.toml"))["project"]["scripts"]) == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_page_is_complete_and_renders(name):
    page = read(f"man/{name}.1")
    for section in ("NAME", "DESCRIPTION", "EXAMPLES", "EXIT STATUS", "SEE ALSO"):
        assert f"\n.SH {section}\n" in page
    for section in ("SYNOPSIS", "OPTIONS"):
        assert f'\n.SH {section}\n.\\" BEGIN generated {section.lower()}\n' in page
    need("groff")
    done = subprocess.run(
        ["groff", "-man", "-Tutf8", "-ww", "-z"], input=page, text=True, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("name", NAMES)
def test_page_examples_run(study, name):
    examples = re.findall(r"^\.EX\n(.*?)^\.EE", read(f"man/{name}.1"), re.M | re.S)
    assert examples
    for example in examples:
        study("set -e\n" + example.replace(r"\-", "-").replace(r"\(aq", "'").replace(r"\e", "\\"))


def test_readme_pipe_runs(study):
    (study.folder / "model.h5").unlink()
    printed = study("set -e\n" + fenced("README.md", "sh")[0]).stdout
    assert "balanced_accuracy" in printed
    assert printed.count("\tok\t") == 4


def test_links_lead_to_files():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_specification_names_every_step_and_model():
    text = read("docs/file-formats.md")
    assert [name for name in (*STEPS, *MODELS) if f"`{name}`" not in text] == []


def test_specified_digests_are_those_in_the_files(study):
    code = {}
    exec("\n".join(fenced("docs/file-formats.md", "python")), code)
    for name in ("study.h5", "model.h5"):
        with h5py.File(study.folder / name) as file:
            assert code["text_digest"](file) == file["uns/mstools/digest"].asstr()[()]
    matrix = MatrixFile(study.folder / "study.h5")
    first = int(matrix.positions[0] / 0.1)
    assert [code["row_digest"](row.tolist(), first) for row in matrix.x] == matrix.obs["digest"]


# What is typed before Tab, and the last word after it.
COMPLETED = {
    "ms-bin --kee": "--keep-going",
    "ms-bin --per w": "window",
    "ms-bin --per=w": "--per=window",
    "ms-bin --polarity b": "both",
    "ms-bin --samples sh": "sheet.csv",
    "ms-bin --samples=sh": "--samples=sheet.csv",
    "ms-bin --width sh": "sh",
    "ms-bin --keep-going sheet.csv my": "my run.mzML",
    "ms-norm --sqrt --tic --sq": "--sqrt",
    "ms-train --model pc": "pca-lda",
    "ms-predict sheet.csv my": "my run.mzML",
    "ms-simulate -o s": "study",
    "mstools pred": "predict",
    "mstools select --method t": "ttest",
    "mstools bin --method i": "interp",
    "mstools eval --js": "--json",
    "mstools info sh": "sheet.csv",
}


def typed_into(sh, command, setup):
    """Type each line, Tab and Enter at a terminal. The commands only note their last word."""
    stand_ins = [f'{name}() {{ printf "%s\\n" "${{@: -1}}" >> .words; }}' for name in NAMES]
    (sh.folder / ".setup").write_text("\n".join([setup, *stand_ins]))
    keys = ". ./.setup\n" + "".join(f"{line}\t\n" for line in COMPLETED) + "exit\n"
    ours, theirs = os.openpty()
    env = sh.env | {"HOME": str(sh.folder), "TERM": "xterm", "INPUTRC": os.devnull}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command, cwd=sh.folder, env=env, start_new_session=True, **streams):
        os.close(theirs)
        os.write(ours, keys.encode())
        # Reading fails, or gives nothing, once the shell has gone.
        with suppress(OSError):
            while os.read(ours, 4096):
                pass
        os.close(ours)
    return (sh.folder / ".words").read_text().splitlines()


def completed_by_bash(sh, folder):
    return typed_into(sh, ["bash", "--norc", "-i"], f'for f in {folder}/ms*; do . "$f"; done')


def completed_by_zsh(sh, folder):
    return typed_into(sh, ["zsh", "-fi"], f"fpath+=({folder}); autoload compinit; compinit -uD")


def completed_by_fish(sh, folder):
    script = f"set -p fish_complete_path {folder}"
    for line in COMPLETED:
        script += f"\nset found (complete -C '{line}' | string split -f1 \\t) {line.split()[-1]}"
        script += "\necho $found[1]"
    return sh(f"HOME=$PWD fish -c {shlex.quote(script)}").stdout.splitlines()


@pytest.mark.parametrize(
    ("shell", "completed_by"),
    [("bash", completed_by_bash), ("zsh", completed_by_zsh), ("fish", completed_by_fish)],
)
def test_completion(sh, shell, completed_by):
    need(shell)
    (sh.folder / "study").mkdir()
    for name in ("sheet.csv", "my run.mzML"):
        (sh.folder / name).touch()
    words = completed_by(sh, shlex.quote(str(ROOT / "completions" / shell)))
    assert dict(zip(COMPLETED, (word.rstrip("/") for word in words), strict=True)) == COMPLETED
