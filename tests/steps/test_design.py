"""Replicates, batches, blanks, QCs and gaps."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.impute import SimpleImputer

from mstools.core.errors import MsError
from mstools.core.grid import Grid
from mstools.core.recipe import Step
from mstools.core.roles import with_roles
from mstools.core.table import Text, numbers, text
from mstools.editing.label import edited, edits_of
from mstools.prediction.answers import Predictor
from mstools.steps import quality, statistics
from mstools.steps.chain import extended, learning_from
from mstools.steps.drift import Curve
from tests.editing.matrices import cells, matrix_of, values
from tests.studies import Study, planned, probabilities_in, study, trained

both = pytest.mark.parametrize("sparse", [False, True])
BATCH = Step("batch", {"column": "batch", "fewest": 10})
DRIFT = Step("drift", {"order": "order"})
AVERAGE = Step("average", {"column": "group"})


def matrix(data, sparse=False):
    named = {name: column.tolist() for name, column in data.named.items()}
    made = matrix_of(data.x, sparse=sparse, **named)
    return replace(made, obs=with_roles(made.obs))


def table(x, **columns):
    count = x.shape[1]
    grid = Grid("features", count=count, points=np.arange(count), names=list("abcdefgh"[:count]))
    return matrix_of(x.astype(np.float32), grid=grid, **columns)


def edit(made, *options):
    return edited(made, edits_of(options, None), None, [], False)


def answers(bundle, data):
    found = Predictor(bundle).of_matrix(matrix(data))
    return text(found, "reason").tolist(), numbers(found, "p_a")


@pytest.mark.parametrize("method", ["mean", "median", "half-min"])
def test_imputing_in_pieces(method, monkeypatch):
    monkeypatch.setattr(statistics, "HELD_VALUES", 60)
    x = np.where(values(30, 7, seed=1) > 3, values(30, 7), np.nan)
    x[:, 5] = np.nan
    if method == "half-min":
        expected = np.where(np.isnan(x), np.nan_to_num(np.fmin.reduce(x)) / 2, x)
    else:
        expected = SimpleImputer(strategy=method, keep_empty_features=True).fit_transform(x)
    found = extended(table(x), [Step("impute", {"method": method})])
    np.testing.assert_allclose(found.rows.array(), expected, rtol=1e-6)


@both
def test_averaging_keeps_labels_and_groups_apart(sparse):
    data = study(6, 4, zeros=0.6)[np.random.default_rng(0).permutation(24)]
    data = replace(data, columns={"well": np.full(24, "w"), "n": np.arange(24).astype(str)})
    step = Step("average", {"column": "Well"})
    found = extended(planned(matrix(data, sparse), folds=2), [step])
    assert (found.rows.count, found.plan, cells(found, "n")) == (6, None, [""] * 6)
    keys = zip(cells(found, "label"), cells(found, "group"), strict=True)
    members = [(data.labels == label) & (data.groups == group) for label, group in keys]
    np.testing.assert_allclose(found.rows.array(), [data.x[m].mean(0) for m in members], rtol=1e-6)
    assert found.obs["replicates"].tolist() == [m.sum() for m in members]


@pytest.mark.parametrize("column", ["group", "label"])
def test_labels_never_decide_which_rows_are_averaged(column):
    data = study()
    data.labels[0] = "b"
    with pytest.raises(MsError, match="give the labels away"):
        extended(matrix(data), [Step("average", {"column": column})])


def test_the_labels_of_new_rows_do_not_change_their_answers():
    bundle, new = trained(extended(matrix(study(effect=1)), [AVERAGE]), "lda"), study(4, seed=1)
    before = answers(bundle, new)[1]
    new.labels[0] = "b"
    np.testing.assert_array_equal(answers(bundle, new)[1], before)


def test_averaging_skips_gaps():
    x = np.array([[1, np.nan, np.nan], [3, 4, np.nan]])
    np.testing.assert_array_equal(extended(table(x), [AVERAGE]).rows.array(), [[2, 4, np.nan]])


def test_averaged_groups_that_shared_a_spectrum_stay_together():
    data = study(10)
    data.x[3], data.x[6] = data.x[0], data.x[4]
    units = planned(extended(matrix(data), [AVERAGE]), folds=2).plan.units
    assert units.tolist() == [0, 0, 0, *range(1, 8)]


def test_every_averaged_replicate_is_recognised_under_another_name():
    old, strangers = study(6, effect=1), study(6, seed=1)
    bundle = trained(extended(matrix(old), [AVERAGE]), "lda")

    def seen(x, pool):
        rows = np.arange(len(x))
        new = Study(x, np.full(len(x), "a"), np.char.add("new", (rows // pool).astype(str)))
        return set(text(Predictor(bundle).of_matrix(matrix(new)), "seen").tolist())

    assert (
        seen(old.x, 1) == seen(np.hstack([old.x, strangers.x]).reshape(36, -1), 2) == {"spectrum"}
    )
    assert seen(strangers.x, 3) == {"no"}


@pytest.mark.parametrize("step", [AVERAGE, Step("snr")])
def test_rows_are_not_merged_or_judged_after_a_learned_step(step):
    with pytest.raises(MsError, match=f"put --{step.name} before"):
        extended(matrix(study()), [Step("ttest", {"top": 3}), step])


def test_new_files_are_averaged_alike(sh):
    study(effect=1).write(sh.folder / "old.csv")
    new = study(4, effect=1, seed=1)
    new.x[0] = new.x[9:] = 0
    new.write(sh.folder / "new.csv")
    sh("ms-bin old.csv | ms-norm --tic --average group --sqrt | ms-train --model lda -o model.h5")
    raw = sh.table("ms-predict model.h5 new.csv")
    assert [row["status"] for row in raw] == ["ok", "ok", "ok", "rejected"]
    assert raw == sh.table("ms-bin new.csv | ms-norm --tic --average group | ms-predict model.h5")


def batched(groups=60, seed=0, names="ABC", size=3.0, **options):
    data = study(groups, 2, seed=seed, **options)
    codes = np.arange(groups).repeat(2) * len(names) // groups
    shifts = np.random.default_rng(seed + 9).normal(0, size, (len(names), data.x.shape[1]))
    x = np.where(data.x != 0, data.x + shifts[codes] - 40, 0).astype(np.float32)
    return replace(data, x=x, columns={"batch": np.array(list(names))[codes]})


@both
@pytest.mark.parametrize("logs", [False, True])
def test_clear_batch_effects_are_removed_as_by_centring_and_scaling(sparse, logs):
    import pandas as pd

    random = np.random.default_rng(0)
    codes = np.arange(600) % 2
    x = random.normal(np.where(codes, 1, -1)[:, None], np.where(codes, 2, 0.5)[:, None], (600, 4))
    x[random.random(x.shape) < 0.2] = np.nan
    frame = pd.DataFrame(x)
    within = frame - frame.groupby(codes).transform("mean")
    pooled = np.sqrt((within**2).sum() / (frame.count() - 2))
    expected = (within / frame.groupby(codes).transform("std") * pooled + frame.mean()).to_numpy()
    x, expected = (np.nan_to_num(np.exp(v) if logs else v) for v in (x, expected))
    columns = {"batch": codes.astype(str).tolist(), "group": np.arange(600).astype(str).tolist()}
    found = extended(matrix_of(x.astype(np.float32), sparse=sparse, **columns), [BATCH])
    np.testing.assert_allclose(found.rows.array(), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kind", ["shifted", "skewed", "zeros"])
def test_unequal_class_shares_give_chance_on_random_labels(kind):
    data = batched(120, names="ABCD", size=3 * (kind == "shifted"), zeros=0.6 * (kind == "zeros"))
    rich = np.isin(data.columns["batch"][::2], ["A", "C"])
    truth = (np.random.default_rng(1).random(120) < np.where(rich, 0.85, 0.15)).repeat(2)
    x = np.exp(1.5 * (data.x + 30)) if kind == "skewed" else data.x
    made = planned(matrix(replace(data, x=x, labels=np.where(truth, "a", "b"))), folds=3)

    def score(steps):
        bundle = trained(extended(made, steps), "forest", "n_estimators=60")
        calls = bundle.validation.cv[0].argmax(axis=1) == 0
        return (calls[truth].mean() + (~calls[~truth]).mean()) / 2

    assert 0.37 < score([BATCH]) < 0.63
    assert kind != "shifted" or score([]) > 0.75


def test_held_out_batches_are_corrected_from_their_own_rows():
    data = batched(effect=2, size=8)
    bundle = trained(extended(planned(matrix(data), leave_out="batch"), [BATCH]))
    assert (bundle.validation.cv[0].argmax(axis=1) == (data.labels == "b")).mean() > 0.9


def test_new_batches_must_be_named_and_large_enough():
    old, new = batched(effect=2), batched(12, seed=1, names="N", effect=2, size=8)
    bundle = trained(extended(matrix(old), [BATCH]))
    assert answers(bundle, old[:1])[1] == pytest.approx(answers(bundle, old)[1][0])
    reasons, found = answers(bundle, new)
    assert not any(reasons)
    assert ((found > 0.5) == (new.labels == "a")).mean() > 0.9
    np.testing.assert_array_equal(answers(bundle, replace(new, labels=new.labels[::-1]))[1], found)
    assert "'N' is new and has 9 groups, fewer than 10" in answers(bundle, new[:18])[0][0]
    assert "its batch is not named" in answers(bundle, replace(new, columns={}))[0][0]


def test_a_new_batch_must_be_complete(sh):
    batched().write(sh.folder / "old.csv")
    new = replace(batched(12, seed=1, names="N"), columns={})
    new[:22].write(sh.folder / "1.csv")
    new[22:].write(sh.folder / "2.csv")
    (sh.folder / "s.csv").write_text("file,batch\n1.csv,N\n2.csv,N\n")
    sh("ms-bin old.csv | ms-norm --batch batch | ms-train --model lda -o model.h5")
    whole = sh.table("ms-predict model.h5 --samples s.csv")
    assert {row["status"] for row in whole} == {"ok"}
    binned = sh.table("ms-bin --samples s.csv | ms-predict model.h5")
    np.testing.assert_array_equal(probabilities_in(whole), probabilities_in(binned))
    assert sh("ms-predict model.h5 --samples s.csv 1.csv").stdout.count("incomplete") == 22
    (sh.folder / "2.csv").write_text("")
    done = sh.run("ms-predict model.h5 --samples s.csv")
    assert (done.returncode, done.stdout.count("incomplete")) == (3, 22)


def test_batches_that_cannot_be_corrected_are_refused():
    data = batched()
    with pytest.raises(MsError, match="batch 'a' coincides with the class 'a'"):
        extended(matrix(replace(data, columns={"batch": data.labels})), [BATCH])
    with pytest.raises(MsError, match="put --batch before --standardize"):
        extended(matrix(data), [Step("standardize"), BATCH])


def test_changing_the_batches_refits_the_step():
    data = batched()
    merged = edit(extended(matrix(data), [BATCH]), ("set", "batch=one"))
    np.testing.assert_allclose(merged.rows.array(), data.x, rtol=1e-6)


@both
def test_signal_to_noise(sparse):
    x = np.random.default_rng(0).normal(50, [[1], [4], [0], [0]], (4, 5000)).astype(np.float32)
    x[:2, 99], x[3] = 150, 0
    found = extended(matrix_of(x, sparse=sparse), [Step("snr")])
    np.testing.assert_allclose(found.obs["snr"], [100, 25, 0, 0], rtol=0.05)
    assert found.recipe.steps == ()
    assert edit(found, ("drop", "snr<30")).rows.count == 1


@both
def test_an_outlying_replicate_can_be_dropped(sparse, monkeypatch):
    monkeypatch.setattr(quality, "HELD_VALUES", 300)
    data = study()[:-1]
    data.x[4], data.x[7] = data.x[30], 5 * data.x[7]
    found = extended(matrix(data, sparse), [Step("outliers", {"column": "group"})])
    unit = (data.x / np.linalg.norm(data.x, axis=1)[:, None])[:57].reshape(19, 3, -1)
    away = np.linalg.norm(unit - np.median(unit, axis=1)[:, None], axis=2).ravel()
    np.testing.assert_allclose(
        found.obs["outlier"], [*away / np.median(away), np.nan, np.nan], 1e-4
    )
    assert set(range(59)) - set(edit(found, ("drop", "outlier>3")).obs["spectrum"]) == {4}


def test_controls_are_marked_by_label_or_role():
    obs = {"label": Text.of(["QC", "Blank", "a", "b", "control"])}
    obs = with_roles(obs | {"Role": Text.of(["", "", "Pooled QC", "Sample", ""])})
    assert text(obs, "role").tolist() == ["qc", "blank", "qc", "Sample", ""]
    assert obs["label"].names == ["b", "control"]


def test_controls_are_never_a_class(sh):
    data = study()
    labels = np.array(["QC", "qc", "QC", "Blank", "BLANK", "blank", *data.labels[6:]])
    replace(data, labels=labels).write(sh.folder / "s.csv")
    assert sh("ms-bin s.csv | tee m.h5 | ms-split | ms-train --model lda -o model.h5").stderr == ""
    rows = sh.table("ms-predict model.h5 s.csv")
    assert [name for name in rows[0] if name.startswith("p_")] == ["p_a", "p_b"]
    assert [row["status"] for row in rows[:7]] == ["rejected"] * 6 + ["ok"]
    assert len(sh.matrix("ms-label m.h5 --drop label=QC --rename a=blank").x) == 57


def test_a_fit_gets_no_control_of_a_held_out_group():
    made = matrix_of(values(5), label=["a", "b", "qc", "qc", "qc"], group=list("pqpqr"))
    frame = replace(made, obs=with_roles(made.obs)).restart_frame()
    learning = learning_from(frame, np.arange(5) == 0)
    assert learning.controls.obs["spectrum"].tolist() == [2, 4]
    assert learning_from(learning, np.ones(1, bool)).controls.rows.count == 2


def test_blank_and_qc_filters():
    nan = np.nan
    samples, blanks = [[9, 9, 9, 9, 0]] * 2, [[2, 4, nan, 0, 0], [4, 3, nan, 0, 0]]
    qcs = [[9, 7, 10, nan, 0], [10, 10, nan, nan, 0], [11, 13, 9, 5, 0], [10, 10, 11, 5, 0]]
    made = table(np.array(samples + blanks + qcs), role=["", ""] + ["blank"] * 2 + ["qc"] * 4)

    def kept(name, **params):
        return extended(made, [Step(name, params)]).positions.tolist()

    assert kept("blank-filter", ratio=3) == [0, 2, 3]
    assert [kept("qc-filter", percent=p) for p in (9, 24, 25)] == [[0], [0, 2], [0, 1, 2]]
    with pytest.raises(MsError, match="needs 1 row marked 'blank', and has 0"):
        extended(table(values(3)), [Step("blank-filter", {"ratio": 3})])


def test_the_drift_curve_is_rs_loess():
    order = np.array([1.0, 4, 9, 12, 18, 21, 27, 30])
    curve = Curve.of(order, np.array([[10, 9.5, 9.7, 8.6, 8.1, 8.4, 7.2, 7.5]]).T)
    # From R's loess(y ~ x, span = 0.75, degree = 1, surface = "direct").
    expected = [9.88446704, 9.10571137, 8.63785953, 7.71756334]
    np.testing.assert_allclose(curve.at(np.array([2.0, 10, 15, 25]))[:, 0], expected, rtol=1e-6)


def drifting(batch, slope, seed=0):
    """Return a run with a QC in every fifth place, and its values without drift."""
    data, order = study(31, 1, effect=2, seed=seed), np.arange(31)
    qc = order % 5 == 0
    true = np.where(qc[:, None], 10, data.x)
    true[:, -1] = 0
    x = (true * (1 + slope * (order[:, None] - 15) * np.linspace(-1, 1, 30))).astype(np.float32)
    columns = {"order": order.astype(str), "batch": np.full(31, batch)}
    return Study(x, np.where(qc, "QC", data.labels), data.groups, columns), true


@pytest.mark.parametrize("batch", ["", "A"])
def test_drift_in_training_and_in_new_runs(batch):
    old, true = drifting(batch, 0.02)
    corrected = extended(matrix(old), [DRIFT])
    np.testing.assert_allclose(corrected.rows.array(), true, rtol=1e-5)
    bundle = trained(planned(corrected, folds=3))
    new, samples = drifting(batch and "B", -0.03)[0], old.labels != "QC"
    np.testing.assert_allclose(answers(bundle, new)[1], answers(bundle, old)[1], atol=1e-4)
    assert all("fewer than 5 QCs" in reason for reason in answers(bundle, new[samples])[0])
    assert any(answers(bundle, old[samples])[0]) == (not batch)
