"""Tab completes in each shell, once it is set up as docs/setup.md says."""

import os
import shlex
import shutil
import subprocess
import tomllib
from contextlib import suppress

import pytest

from tests.manual.pages import ROOT, read, spans_in
from tests.manual.warm import COMMANDS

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
    stand_ins = [f'{name}() {{ printf "%s\\n" "${{@: -1}}" >> .words; }}' for name in COMMANDS]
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


def completed_by_bash(sh, setup):
    return typed_into(sh, ["bash", "--norc", "-i"], setup)


def completed_by_zsh(sh, setup):
    return typed_into(sh, ["zsh", "-fi"], f"{setup}; autoload compinit; compinit -uD")


def completed_by_fish(sh, script):
    for line in COMPLETED:
        script += f"\nset found (complete -C '{line}' | string split -f1 \\t) {line.split()[-1]}"
        script += "\necho $found[1]"
    return sh(f"HOME=$PWD fish -c {shlex.quote(script)}").stdout.splitlines()


@pytest.mark.parametrize(
    ("shell", "completed_by"),
    [("bash", completed_by_bash), ("zsh", completed_by_zsh), ("fish", completed_by_fish)],
)
def test_completion(sh, shell, completed_by):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (sh.folder / "study").mkdir()
    for name in ("sheet.csv", "my run.mzML"):
        (sh.folder / name).touch()
    wheel = tomllib.loads(read("pyproject.toml"))["tool"]["hatch"]["build"]["targets"]["wheel"]
    place = wheel["shared-data"][f"completions/{shell}"]
    shutil.copytree(ROOT / "completions" / shell, sh.folder / "env" / place)
    (setup,) = (span for span in spans_in("docs/setup.md") if f"ENV/{place}" in span)
    words = completed_by(sh, setup.replace("ENV", str(sh.folder / "env")))
    assert dict(zip(COMPLETED, (word.rstrip("/") for word in words), strict=True)) == COMPLETED
