"""Raw files and their matrix get the same answers, or the matrix is refused."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

from mstools.core.recipe import Step
from mstools.core.table import take
from mstools.models import MODELS
from mstools.prediction.answers import Predictor
from mstools.steps.chain import extended
from mstools.store.bundle_file import read_bundle, write_bundle
from tests.models.libraries import params_of
from tests.prediction.conftest import STAGES
from tests.studies import probabilities_in, selected, study, trained

BIN = STAGES[0].replace("old/", "new/")


def test_the_training_matrix_at_every_stage_answers_as_its_raw_files(lab):
    raw = lab.table("ms-predict model.h5 --samples old/samples.csv")
    for number in range(len(STAGES)):
        assert lab.table(f"ms-predict model.h5 {number}.h5") == raw
    validation = read_bundle(lab.folder / "model.h5").validation
    held_out = probabilities_in(raw)[validation.plan.test]
    np.testing.assert_allclose(held_out, validation.test, rtol=1e-5)


def test_a_new_matrix_at_every_stage_answers_as_its_raw_files(lab):
    raw = lab.table("ms-predict model.h5 --samples new/samples.csv")
    assert [row["prediction"] for row in raw] == [row["label"] for row in raw]
    for done in range(len(STAGES)):
        pipe = " | ".join([BIN, *STAGES[1 : done + 1]])
        assert lab.table(f"{pipe} | ms-predict model.h5") == raw


def test_a_shrunk_matrix_is_taken_only_by_its_own_model(lab):
    lab("ms-select 1.h5 --top 30 --shrink | tee small.h5 | ms-train -o small-model.h5")
    raw = lab.table("ms-predict small-model.h5 --samples old/samples.csv")
    assert lab.table("ms-predict small-model.h5 small.h5") == raw
    assert "fitted on other rows" in lab.fails("ms-predict model.h5 small.h5")


def test_a_matrix_is_cut_or_padded_to_the_models_bins(lab):
    lab(f"{STAGES[0]} --range 200:800 | ms-norm --tic | ms-train -o narrow.h5")
    lab(f"{STAGES[0]} --range 0:2000 | ms-norm --tic | ms-train -o wide.h5")
    raw = lab.table("ms-predict narrow.h5 --samples old/samples.csv")
    assert lab.table("ms-predict narrow.h5 0.h5") == raw
    assert "its range" in lab.fails("ms-predict narrow.h5 1.h5")
    raw = lab.table("ms-predict wide.h5 --samples old/samples.csv")
    assert lab.table("ms-predict wide.h5 0.h5") == lab.table("ms-predict wide.h5 1.h5") == raw


@pytest.mark.parametrize(
    ("pipe", "difference"),
    [
        (BIN.replace("0.5", "1"), "--width 1"),
        (BIN.replace("file", "spectrum"), "--per is spectrum"),
        (f"{BIN} --method max", "--method is max"),
        (f"{BIN} --range 200:800", "range"),
        ("ms-norm 0.h5 --max", "step 1 is 'max'"),
        ("ms-select 1.h5 --top 31", "top=31"),
        ("ms-norm 3.h5 --log", "step 5 is 'log'"),
    ],
)
def test_a_matrix_of_another_recipe_is_refused(lab, pipe, difference):
    refusal = lab.fails(f"{pipe} | ms-predict model.h5")
    assert "another recipe" in refusal and difference in refusal


@pytest.mark.parametrize(
    "array", ["model.state.weights", "model.columns", "recipe.steps.3.state.mean"]
)
def test_a_tampered_bundle_fails_its_self_check(lab, array):
    if array == "model.columns":
        lab("ms-train 1.h5 -o model.h5")
    with h5py.File(lab.folder / "model.h5", "r+") as file:
        values = file["uns/mstools/arrays"][array]
        values[...] = np.roll(values[...], 1, axis=0)
    assert "model.h5: the bundle fails its self-check" in lab.fails("ms-predict model.h5 new")


@pytest.mark.parametrize("name", MODELS)
def test_predicting_imports_no_library_that_fits(lab, name):
    data = study().write(lab.folder / "s.csv")
    write_bundle(lab.folder / "m.h5", trained(selected(data.matrix(), 9), name, *params_of(name)))
    done = lab("PYTHONPROFILEIMPORTTIME=1 ms-predict m.h5 s.csv")
    imported = {line.split()[-1].split(".")[0] for line in done.stderr.splitlines()}
    assert "numpy" in imported and done.stdout.count("\tok\t") == 60
    assert not imported & {"sklearn", "scipy", "xgboost"}


def test_an_average_of_other_replicates_is_still_recognised():
    matrix, average = study(20, 3, effect=1).matrix(), [Step("average", {"column": "group"})]
    matrix.obs["digest"] = np.arange(60) + 1
    later = np.arange(60) % 3 > 0
    fewer = replace(matrix, rows=matrix.rows.subset(later), obs=take(matrix.obs, later))
    predictor = Predictor(trained(extended(matrix, average), "knn"), unrelated_groups=True)
    assert predictor.of_matrix(extended(fewer, average))["seen"].present() == ["spectrum"]
