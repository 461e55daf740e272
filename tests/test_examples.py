"""The papers' Makefiles run, at small sizes, on a simulated study."""

import csv
import shlex
from pathlib import Path

import pytest

from tests.networks.published import tiny
from tests.shell import Shell

EXAMPLES = Path(__file__).parents[1] / "examples"
TINY = "--epochs 1 --param threads=1"
# Variables and targets, then the tables that they must make.
RUNS = {
    "down-selection": ("BIN='--width 1' SPLIT='--test 0.3'", ["scores"]),
    "raman-alhk": (
        "BIN='--width 1' SPLIT='--folds 3' BANDS=720,750,780,790 "
        "TUNE='--search K=1,2 --inner-folds 2' out/scores.tsv",
        ["scores"],
    ),
    "msmce": (
        f"BIN='--width 1' SPLIT='--folds 2' MODELS=lda BACKBONES=resnet50 "
        f"TRAIN='{TINY} --param shrink=16' all backbones",
        ["scores", "resnet50.scores"],
    ),
    "ms1former": (
        f"BIN='--width 1 --per file --trim 0.4:0' SPLIT='--folds 2' MODELS=logistic WIDTHS=2 "
        f"TRAIN='{TINY}' EXTERNAL=other/samples.csv network widths external mspectraai",
        ["network", "widths", "external", "mspectraai"],
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_protocol_runs(tmp_path, name):
    sh, (arguments, tables) = Shell(tmp_path), RUNS[name]
    sh("ms-simulate --groups 16 --replicates 1 --scans 3 -o 'my study'")
    sh("ms-simulate --groups 4 --replicates 1 --scans 3 --seed 1 -o other")
    makefile = shlex.quote(str(EXAMPLES / f"{name}.mk"))
    sh(f"make -f {makefile} SAMPLES='my study/samples.csv' OUT=out {arguments}")
    for table in tables:
        with open(tmp_path / f"out/{table}.tsv") as file:
            assert "auc" in {row["metric"] for row in csv.DictReader(file, delimiter="\t")}


def test_the_imaging_protocol_runs(tmp_path):
    sh, makefile = Shell(tmp_path), shlex.quote(str(EXAMPLES / "fact-imaging.mk"))
    sh("ms-simulate --image 6x4 --groups 6 -o slides")
    make = (
        f"make -f {makefile} SAMPLES=slides/samples.csv REGIONS='slides/{{slide}}.geojson' OUT=out "
        "SPLIT='--train 3 --test 2 --validation 1 --repeats 2' MODELS=pca-lda "
        f"TRAIN='{TINY} --weights {tiny('clap')}'"
    )
    sh(f"{make} all pretraining")
    for table in ("fact.pretraining", "fact.pretraining.published"):
        with open(tmp_path / f"out/{table}.tsv") as file:
            metrics = {row["metric"] for row in csv.DictReader(file, delimiter="\t")}
        assert {"auc", "friedman_p", "wilcoxon_greater_p"} <= metrics
    assert sh(f"{make} -n foundation labels DREAMS=weights.pt").stdout.count("ms-pretrain") >= 3
