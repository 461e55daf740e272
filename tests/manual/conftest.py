import json
import os
import re
import shutil

import pytest

from mstools.models import NETWORKS, network_named
from tests.manual.pages import ROOT
from tests.manual.warm import serving
from tests.shell import Shell

# Options that are appended to the command lines that start so, to keep them small.
ADDED = {
    "ms-": "-j 1",
    "ms-simulate (?!.*--groups)": "--groups 12 --replicates 1 --scans 2",
    "ms-eval .*--data(?!.*--leave-out)": "--permutations 2",
    "ms-train .*--init": "--epochs 1 --param threads=1",
    "ms-(train|tune) .*--model forest(?!.*n_estimators)": "--param n_estimators=5",
    "ms-tune .*--method msea": "--population 4 --generations 2",
    "ms-tune .*--write-sobol": "--sobol-samples 8",
}
PUBLISHED = [name for name in NETWORKS if "weights" in network_named(name).settings]


@pytest.fixture(scope="session")
def commands(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    with serving(folder):
        yield folder


def warmed(sh, commands):
    path = os.pathsep.join(map(str, [commands, ROOT / "tests/manual/stand_ins", sh.env["PATH"]]))
    sh.env |= {"PATH": path, "HOME": str(sh.folder), "HF_HUB_OFFLINE": "1"}
    sh.env["ADDED"] = json.dumps(ADDED)
    return sh


def shrink_networks(sh, text):
    """Make tiny the networks that this text may train."""
    if not set(NETWORKS) & (words := set(re.findall(r"[\w-]+", text))):
        return
    from tests.networks.sizes import small

    added = dict(ADDED)
    for name in NETWORKS if words & set(PUBLISHED) else set(NETWORKS) - set(PUBLISHED):
        sizes = [f"--param {each}" for each in small(name) if "pretrain_epochs" not in each]
        added[f"ms-.*(train|tune) .*--model {name}( |$)"] = " ".join(["--epochs 1", *sizes])
        added[f"ms-train .*--model {name}( |$)"] = "--param pretrain_epochs=1"
    sh.env["ADDED"] = json.dumps(added)


@pytest.fixture
def warm(sh, commands):
    """A shell in an empty folder, whose commands start at once."""
    return warmed(sh, commands)


@pytest.fixture(scope="session")
def study_folder(tmp_path_factory, commands):
    sh = warmed(Shell(tmp_path_factory.mktemp("study")), commands)
    sh("ms-simulate --groups 12 --replicates 1 --scans 2 -o study")
    sh("ms-simulate --groups 2 --replicates 1 --scans 2 --seed 1 -o incoming")
    sheet = sh.folder / "study/samples.csv"
    lines = zip(sheet.read_text().splitlines(), ["site", *"AAAAAABBBBBB"], strict=True)
    sheet.write_text("".join(f"{line},{site}\n" for line, site in lines))
    sh("ms-bin --samples study/samples.csv | tee study.h5 | ms-split | ms-train -o model.h5")
    return sh.folder


@pytest.fixture
def study(warm, study_folder):
    """Such a shell among study/, incoming/, study.h5 and model.h5."""
    shutil.copytree(study_folder, warm.folder, dirs_exist_ok=True)
    return warm
