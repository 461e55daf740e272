"""Networks through the commands."""

import json
import shutil
import signal
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest

from tests.binning.test_runs import dia_run
from tests.builders import write_mzml
from tests.networks.sizes import options
from tests.networks.test_training import peaky
from tests.shell import Shell
from tests.studies import overall, probabilities_in

TRAIN = f"ms-train {options('msmce-resnet50', threads='auto')} --epochs 2"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    sh = Shell(tmp_path_factory.mktemp("networks"))
    peaky(20, 8).write(sh.folder / "old.csv")
    peaky(12, 8, seed=1).write(sh.folder / "new.csv")
    sh("ms-bin old.csv | ms-norm --tic | ms-split --test 4 -o old.h5")
    sh(f"{TRAIN} -j 2 old.h5 -o model.h5")
    return sh.folder


@pytest.fixture
def lab(sh, folder):
    shutil.copytree(folder, sh.folder, dirs_exist_ok=True)
    return sh


def test_raw_files_give_the_held_out_answers_for_any_j(lab):
    held = lab.table("ms-eval --predictions model.h5")
    assert held == lab.table(f"{TRAIN} -j 1 old.h5 | ms-eval --predictions")
    answers = [row for row in lab.table("ms-predict model.h5 old.csv") if row["seen"] == "no"]
    np.testing.assert_allclose(probabilities_in(answers), probabilities_in(held), atol=1e-5)


def test_info(lab):
    facts = json.loads(lab("ms-info --json --batch-size 64 model.h5").stdout)
    assert facts["operations_per_spectrum"] > facts["parameters"] > 10_000
    assert facts["training_memory"]["bytes"] > 20 * facts["parameters"]
    assert [epoch["epoch"] for epoch in facts["epochs"]] == [1, 2]
    assert facts["epochs"][0].keys() > {"training_loss", "validation_accuracy"}


def test_an_embedding_remembers_what_its_network_saw(lab):
    lab("ms-predict --embed model.h5 old.csv -o seen.h5")
    new = lab.matrix("ms-predict --embed model.h5 new.csv | tee new.h5")
    assert (new.x.shape, any(new.obs["fitted_on"])) == ((36, 128), False)
    assert "to be scored" in lab.fails("ms-split -q seen.h5 | ms-train")
    lab("ms-split --test-where fitted_on=0 seen.h5 | ms-train | ms-eval")
    lab("ms-label --keep fitted_on=0 seen.h5 | ms-split --folds 2 | ms-train | ms-eval")
    assert "--fitted" in lab.fails("ms-export seen.h5")
    lab("ms-split --folds 3 new.h5 | ms-train -o second.h5")
    assert overall(lab.table("ms-eval second.h5"), "n")["value"] == "36"
    assert sum(row["seen"] != "no" for row in lab.table("ms-predict second.h5 seen.h5")) == 48
    assert "ms-predict --embed" in lab.fails("ms-predict second.h5 new.csv")
    assert "is for networks" in lab.fails("ms-predict --embed second.h5 new.h5", 2)


def test_groups_named_after_embedding_are_remembered_too(lab):
    again = peaky(20, 8)
    again = replace(again, x=again.x * np.linspace(1, 1.1, 96), columns={"patient": again.groups})
    replace(again, groups=np.full(60, "")).write(lab.folder / "again.csv")
    lab("ms-predict --embed model.h5 again.csv -o again.h5")
    for grouped in (
        "ms-split --group patient again.h5",
        "ms-label --group patient again.h5 | ms-split",
    ):
        assert "to be scored" in lab.fails(f"{grouped} -q | ms-train")


def test_a_permutation_test(lab):
    scores = lab.table("ms-eval -q -j 2 model.h5 --data old.h5 --permutations 2")
    assert float(overall(scores, "permutation_p")["value"]) > 0.33


def test_a_bundle_predicts_on_a_processor_without_bfloat16(lab):
    lab(f"ms-train -q {options('lstm')} --epochs 1 --precision bfloat16 old.h5 -o lstm.h5")
    here, there = (
        probabilities_in(lab.table(f"{limit} ms-predict lstm.h5 new.csv"))
        for limit in ("", "ONEDNN_MAX_CPU_ISA=AVX2")
    )
    np.testing.assert_allclose(here, there, atol=0.02)


def test_without_pytorch(lab):
    (lab.folder / "hidden").mkdir()
    (lab.folder / "hidden/torch.py").write_text("raise ModuleNotFoundError")
    lab.env["PYTHONPATH"] = str(lab.folder / "hidden")
    lab("ms-train old.h5 | ms-eval && ms-eval model.h5")
    for line in (f"{TRAIN} old.h5", "ms-predict model.h5 new.csv"):
        assert "pip install '.[deep]'" in lab.fails(line)


def test_wrong_options(lab):
    assert "no device 'cuda:99'" in lab.fails(f"{TRAIN} --device cuda:99 old.h5")
    assert "is for networks" in lab.fails("ms-train --epochs 3 old.h5", 2)
    assert "sampling=weighted" in lab.fails(f"{TRAIN} --resample over old.h5", 2)


def test_an_interrupted_run_goes_on(lab):
    line = f"ms-train {options('mspectraai', vote='soft')} --epochs 600 old.h5"
    resumable = f"{line} --checkpoint progress -o resumed.h5"
    with subprocess.Popen(["bash", "-c", f"exec {resumable}"], cwd=lab.folder, env=lab.env) as job:
        while job.poll() is None and not any(lab.folder.glob("progress/fit-*")):
            time.sleep(0.01)
        job.send_signal(signal.SIGINT)
    assert (job.returncode, (lab.folder / "resumed.h5").exists()) == (130, False)
    assert "going on after epoch" in lab(resumable).stderr
    assert not any((lab.folder / "progress").iterdir())
    whole = lab.table(f"{line} | ms-eval --predictions")
    assert lab.table("ms-eval --predictions resumed.h5") == whole


def test_a_files_answer_is_its_share_of_votes(lab):
    lab(f"ms-train {options('mspectraai')} old.h5 -o votes.h5")
    calls = [row["prediction"] for row in lab.table("ms-predict votes.h5 new.csv")]
    shares = probabilities_in(lab.table("ms-predict votes.h5 new.csv --per group"))
    np.testing.assert_allclose(shares[:, 1], (np.reshape(calls, (-1, 3)) == "b").mean(1), 1e-5)


def test_tuning(lab):
    tune = f"ms-tune {options('mspectraai')} --search learning_rate=1e-9,0.01 --inner-folds 2"
    lab(f"{tune} old.h5 --write-choices chosen.tsv -o tuned.h5")
    assert lab.table("cat chosen.tsv")[0]["learning_rate"] == "0.01"


def test_resnet18_from_dia_runs_to_answers(sh):
    for number in range(40):
        scans = dia_run(8, number)[0]
        for scan in (scan for scan in scans if scan.precursor == 425.5):
            scan.intensity[1] += 500 * (number % 2)
        (folder := sh.folder / ("old" if number < 32 else "new") / "ab"[number % 2]).mkdir(
            parents=True, exist_ok=True
        )
        write_mzml(folder / f"{number}.mzML", scans)
    sh("ms-bin old --label-from folder --dia 4 --range 100:132 | ms-norm --max -o old.h5")
    sh(f"ms-train {options('resnet18', learning_rate=0.01)} --epochs 12 old.h5 -o model.h5")
    assert [row["prediction"] for row in sh.table("ms-predict model.h5 new")] == list("aaaabbbb")
    assert "whole tensor" in sh.fails("ms-select --top 40 old.h5 | ms-train --model resnet18")
