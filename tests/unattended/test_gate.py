from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles

from mstools.binning.accumulate import Binned
from mstools.binning.vitals import identified
from mstools.core.blocks import Dense
from mstools.core.grid import Grid
from mstools.core.matrix import VITALS
from mstools.core.recipe import Binning, Recipe, Step
from mstools.core.table import text
from mstools.models.gate import coarse, of_values
from mstools.prediction.answers import Predictor
from mstools.steps.chain import extended
from tests.builders import random_scans, write_mzml
from tests.studies import overall, planned, study, trained
from tests.unattended.instrument import AXIS, PEAKS, acquire, signal


def test_strangers_get_a_reason_and_no_class(lab):
    random = np.random.default_rng(0)
    strangers = {
        "noise": (random.random(len(AXIS)), "blank"),
        "blank": (signal(100, PEAKS[:0]), "blank"),
        "specimen": (signal(100, random.uniform(2100, 5900, 30)), "peaks are unlike"),
        "saturated": (signal(100).clip(max=60), "cut flat"),
        "short": (signal(100)[:1400], "too little of the model's range"),
    }
    for name, (values, _) in strangers.items():
        acquire(lab.folder / f"out/{name}.txt", values=values)
    for seed in range(100, 140):
        acquire(lab.folder / f"out/{seed}.txt", seed, gain=10 ** random.uniform(-2, 2))
    rows = {row["file"][4:-4]: row for row in lab.table("ms-predict model.h5 out")}
    for name, (_, reason) in strangers.items():
        row = rows.pop(name)
        assert (row["status"], row["prediction"]) == ("rejected", "")
        assert reason in row["reason"]
    assert all(row["prediction"] == "ab"[int(seed) % 2] for seed, row in rows.items())
    assert all(float(row["distance"]) < 1 for row in rows.values())
    assert {row["status"] for row in lab.table("ms-predict model.h5 out --no-gate")} == {"ok"}


def test_a_matrix_is_judged_as_its_raw_files_are(lab):
    acquire(lab.folder / "out/a.txt", 100)
    acquire(lab.folder / "out/b.txt", values=signal(101).clip(max=60))
    raw = lab.table("ms-predict model.h5 out")
    assert [row["status"] for row in raw] == ["ok", "rejected"]
    assert lab.table("ms-bin out | ms-norm --tic | ms-predict model.h5") == raw


def test_another_polarity_or_list_of_peaks_is_rejected_and_no_failure(sh):
    sh("ms-simulate -o old --groups 8 --replicates 1 --scans 2")
    sh("ms-bin --samples old/samples.csv --polarity + | ms-train --model knn -o model.h5")
    write_mzml(sh.folder / "negative.mzML", random_scans(polarity="-"))
    (row,) = sh.table("ms-predict model.h5 negative.mzML")
    assert (row["status"], "polarity +" in row["reason"]) == ("rejected", True)


def test_a_file_or_group_of_mostly_strangers_is_rejected(lab):
    random = np.random.default_rng(0)
    for name, good in (("p1", 1), ("p2", 2)):
        for number in range(3):
            values = signal(100) if number < good else random.random(len(AXIS))
            acquire(lab.folder / f"out/a/{name}/{number}.txt", values=values)
    line = "ms-predict model.h5 out --label-from '{label}/{group}'"
    rows = lab.table(f"{line} --per group")
    assert [(row["status"], bool(row["reason"])) for row in rows] == [
        ("rejected", True),
        ("ok", False),
    ]
    assert float(overall(lab.table(f"{line} | ms-eval"), "answered")["value"]) == 0.5


def test_noise_among_the_training_spectra_does_not_open_the_gate():
    random = np.random.default_rng(0)
    data = replace(study(60, 1), x=np.array([signal(n) for n in range(60)], np.float32))
    data.x[:8] = random.random((8, len(AXIS))) * 30
    new = replace(data, x=(random.random(data.x.shape) * 30).astype(np.float32))
    answers = Predictor(trained(data.matrix(), "knn")).of_matrix(new.matrix())
    assert text(answers, "status").tolist().count("rejected") >= 57


@pytest.mark.parametrize("features", [2, 7, 18, 3000])
@pytest.mark.parametrize(("groups", "zeros"), [(8, 0), (60, 0), (60, 0.7)])
def test_new_patients_pass_even_if_there_are_no_peaks(features, groups, zeros):
    shares = []
    for seed in range(4):
        data = study(groups + 40, 2, features, effect=1.5, zeros=zeros, seed=seed)
        new = data[2 * groups :]
        predictor = Predictor(trained(data[: 2 * groups].matrix(), "knn"))
        answers = predictor.of_matrix(new[new.x.any(axis=1)].matrix())
        shares.append(text(answers, "reason").filled.mean())
    assert np.mean(shares) <= 0.05


def test_the_distance_is_the_angle_to_a_subspace():
    data = study(40, features=64, effect=2)
    gate, new = trained(data.matrix(), "knn").gate, study(5, 1, 64, seed=1).x
    angles = [subspace_angles(gate.shapes.T, np.sqrt(row)[:, None])[0] for row in new]
    np.testing.assert_allclose(
        of_values(gate, Dense(new))["shape"], np.log(np.tan(angles)), atol=1e-3
    )


def test_test_rows_shape_neither_the_gate_nor_the_calibration():
    data = study(30, effect=1)
    matrix = planned(data.matrix(), test=0.3)
    data.x[matrix.plan.test] = np.random.default_rng(0).random((matrix.plan.test.sum(), 30))
    before = trained(replace(study(30, effect=1).matrix(), plan=matrix.plan))
    after = trained(replace(data.matrix(), plan=matrix.plan))
    assert vars(before.calibration) == vars(after.calibration)
    np.testing.assert_equal(vars(before.gate), vars(after.gate))


@given(st.integers(1, 6), st.sampled_from([1, 5, 70, 5000]), st.floats(0, 1), st.integers(0, 99))
def test_dense_and_sparse_rows_are_measured_alike(count, width, zeros, seed):
    random = np.random.default_rng(seed)
    x = (random.integers(-1, 5, (count, width)) * (random.random((count, width)) > zeros)).astype(
        "f4"
    )
    dense, sparse = (identified(Binned(block, 7)) for block in (Dense(x), Dense(x).sparse()))
    np.testing.assert_equal(dense, sparse)
    for row, *vitals in zip(x, *(dense[name] for name in VITALS), strict=True):
        filled = np.flatnonzero(row) + 7
        ends = filled[[0, -1]] if len(filled) else [np.nan] * 2
        np.testing.assert_equal(
            vitals,
            [row.sum(), row.max(initial=0), (row == row.max()).sum() * (row.max() > 0), *ends],
        )
    roots = [np.concatenate([*coarse(block)]) for block in (Dense(x), Dense(x).sparse())]
    np.testing.assert_array_equal(*roots)


def test_only_the_range_that_a_crop_leaves_must_be_covered(lab):
    acquire(lab.folder / "out/a.txt", values=signal(100)[:1100])
    acquire(lab.folder / "out/b.txt", values=signal(100)[:700])
    lab("ms-norm --crop 2500:4000 --tic study.h5 | ms-train --model knn -o model.h5")
    assert [row["status"] for row in lab.table("ms-predict model.h5 out")] == ["ok", "rejected"]


def test_noise_is_rejected_even_after_shrinking(lab):
    acquire(lab.folder / "out/a.txt", 100)
    acquire(lab.folder / "out/b.txt", values=np.random.default_rng(0).random(len(AXIS)))
    lab("ms-split --test 0.2 study.h5 | ms-select --method pca --top 2 --shrink -o small.h5")
    assert "too few features" in lab("ms-train small.h5 --model knn -o model.h5").stderr
    assert [row["status"] for row in lab.table("ms-predict model.h5 out")] == ["ok", "rejected"]


def test_a_gap_in_a_feature_table_is_no_stranger():
    data = replace(study(60, 1), x=np.array([signal(n)[::20] for n in range(60)], np.float32))
    grid = Grid("features", count=100, points=data.positions, names=[*map(str, range(100))])
    matrix = replace(data.matrix(), recipe=Recipe(Binning(), grid))
    bundle = trained(extended(matrix, [Step("impute", {"method": "median"})]), "knn")
    data.x[:, :20] = np.nan
    assert text(Predictor(bundle).of_matrix(matrix), "status").present() == ["ok"]
