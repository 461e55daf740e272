"""Pretraining, fine-tuning and distillation, none of which may leak."""

import json
from dataclasses import replace

import numpy as np
import pytest

from mstools.core.errors import MsError
from mstools.core.parallel import Workers
from mstools.core.table import Text
from mstools.models import network_named
from mstools.store.bundle_file import read_bundle
from mstools.training.fits import Runtime
from mstools.training.pretrain import pretrain
from mstools.training.starts import fine_tune, inherited
from tests.networks.sizes import options, small
from tests.networks.test_training import peaky, score, trained
from tests.studies import overall, planned, probabilities_in, selected

NAME = "mspectraai"


def pretrained(matrix, name=NAME, **params):
    given = small(name, **{"pretrain": "triplet", "pretrain_epochs": 2} | params)
    return pretrain(matrix, name, network_named(name).params(given), 0, Runtime())


def tuned(matrix, earlier, *params, unrelated=False):
    chosen = inherited(earlier, None, lambda name: ["epochs=2", "threads=1", *params])
    return fine_tune(matrix, earlier, (*chosen, 0), Workers(), Runtime(), unrelated)


def partly_labelled(groups=24, **columns):
    """Each patient's last row has no label, and nor has any row of the last two patients."""
    data = peaky(groups, 1)
    labels = data.labels.copy()
    labels[2::3] = labels[-6:] = ""
    return replace(data, labels=labels, columns=columns)


def with_pixels(matrix):
    places = np.arange(matrix.rows.count)
    return replace(matrix, obs=matrix.obs | {"x": places, "y": places})


@pytest.mark.parametrize("loss", ["triplet", "simclr"])
def test_no_row_of_a_scored_group_reaches_its_fit(loss):
    def answers(data):
        matrix = planned(selected(data.matrix(), 40), folds=3)
        earlier = pretrained(matrix, pretrain=loss)
        return matrix.plan, tuned(matrix, earlier, "vote=soft").validation.cv[0]

    plan, before = answers(data := partly_labelled())
    fold = plan.folds[0] == 0
    changed = np.isin(plan.units, plan.units[fold]) & ~fold
    changed[np.flatnonzero(fold)[0]] = True
    after = answers(replace(data, x=np.where(changed[:, None], data.x * 50, data.x)))[1]
    np.testing.assert_array_equal(before[fold & ~changed], after[fold & ~changed])
    assert (before != after)[plan.folds[0] == 1].any()


def test_unlabelled_rows_go_with_their_groups():
    matrix = planned(partly_labelled().matrix(), test=4, validation=2)
    bundle, skipping = (pretrained(matrix, validation=0.2, unlabelled=u) for u in ("class", "skip"))
    counts = [
        (own.model.training["training_rows"], own.model.training["validation_rows"])
        for own in (bundle, skipping)
    ]
    assert counts == [(16 * 3 + 6, 6), (16 * 2, 4)]
    tested = np.isin(matrix.plan.units, matrix.plan.units[matrix.plan.test])
    np.testing.assert_array_equal(bundle.validation.trained_on, ~tested)


def test_a_site_that_is_left_out_gives_no_unlabelled_rows():
    sites = np.array(["north"] * 6 + ["south"] * 6)
    matrix = planned(partly_labelled(site=np.tile(sites, 6)).matrix(), leave_out="site")
    for start, name in zip(pretrained(matrix).starts, matrix.plan.fold_names, strict=True):
        np.testing.assert_array_equal(start.rows, np.tile(sites, 6) != name)


def test_a_test_cohort_gives_no_unlabelled_rows():
    cohort = np.arange(72) >= 60
    matrix = planned(partly_labelled().matrix(), external=cohort)
    np.testing.assert_array_equal(pretrained(matrix).validation.trained_on, ~cohort)


@pytest.mark.parametrize("named", ["in slide", "where labelled", "by file", "no pixels"])
def test_rows_of_no_known_patient_stay_with_their_slide_or_file(named):
    slides, data = np.repeat(["A", "B", "C"], 24), partly_labelled()
    loose, files = data.labels == "", np.char.add(slides, ".imzML")
    columns = {
        "in slide": {"slide": slides},
        "where labelled": {"slide": np.where(loose, "", slides), "file": files},
    }.get(named, {"file": files})
    groups = np.where(loose, files if named == "no pixels" else slides, data.groups)
    data = replace(data, groups=groups, columns=columns)
    placed = (lambda matrix: matrix) if named == "no pixels" else with_pixels
    split = planned(placed(data.matrix()), external=data.groups == "s0p0")
    tuned(split, own := pretrained(split))
    np.testing.assert_array_equal(own.validation.trained_on[loose], slides[loose] != "A")
    # Another matrix, in which the same slides have other spectra.
    earlier = pretrained(placed(data[loose].matrix()), pretrain="simclr")
    with pytest.raises(MsError, match="groups to be scored"):
        tuned(split, earlier)
    tuned(split, earlier, unrelated=True)


def test_a_patient_column_is_remembered_whichever_side_groups_by_it(sh):
    for name, gain in (("one", 1), ("two", np.linspace(1, 1.1, 96))):
        data = peaky(12, 8, 1)
        data = replace(data, x=data.x * gain, columns={"Patient": data.groups})
        replace(data, groups=np.full(12, "")).write(sh.folder / f"{name}.csv")
        sh(f"ms-bin {name}.csv -o {name}.h5")
    sh("ms-split --group patient --folds 2 one.h5 | ms-train | ms-train --distill - one.h5 -o s.h5")
    assert {row["seen"] for row in sh.table("ms-predict s.h5 two.csv")} == {"group"}
    sh(f"ms-pretrain {options(NAME)} --epochs 1 one.h5 -o start.h5")
    for line in (
        "ms-label --group patient two.h5 | ms-split | ms-train --init start.h5",
        "ms-predict --embed start.h5 two.h5 | ms-split --group patient | ms-train",
    ):
        assert "groups to be scored" in sh.fails(line)


def test_what_was_pretrained_on_cannot_be_scored_through_any_detour():
    matrix = peaky(12, 1).matrix()
    earlier, other = pretrained(matrix), peaky(12, 1, seed=1).matrix()
    for bundle in (earlier, pretrained(planned(matrix, 1, folds=3)), tuned(other, earlier)):
        with pytest.raises(MsError, match="groups to be scored"):
            tuned(planned(matrix, folds=3), bundle)
    assert tuned(planned(other, folds=3), earlier).validation.earlier.groups[0] == "s0p0"


def test_thinned_labels_can_follow_pretraining_on_all():
    matrix, scheme = peaky(20, 1).matrix(), {"test": 4, "train": 9, "validation": 2, "repeats": 3}
    earlier = pretrained(planned(matrix, **scheme))
    assert len(tuned(planned(matrix, **scheme, thin=0.5), earlier).validation.fold_training) == 3


def test_a_frozen_backbone_keeps_its_weights_and_its_head_learns():
    data = peaky(200, 8, 2)
    matrix = planned(data.matrix(), test=0.5)
    quick = {"learning_rate": 0.005, "batch_size": 16}
    earlier = pretrained(matrix, "lstm", pretrain_epochs=8, **quick)
    frozen = tuned(matrix, earlier, "freeze=backbone", "learning_rate=0.01", "epochs=30")
    assert score(frozen, data) > 0.9
    for bundle, same in ((frozen, True), (tuned(matrix, earlier), False)):
        state = earlier.model.state
        assert all(np.array_equal(bundle.model.state[key], state[key]) for key in state) == same


def test_published_statistics_are_replaced_even_when_frozen():
    data = peaky(20, 1, bins=128)
    model = trained(data.matrix(), "clap", freeze="backbone", epochs=1, validation=0).model
    means = data.x.reshape(-1, 64).mean(axis=0) * model.state["gain"]
    np.testing.assert_allclose(model.state["body.0.norm.running_mean"], means, rtol=1e-4)


def test_what_cannot_be_pretrained_is_refused():
    matrix = peaky(12, 1).matrix()
    with pytest.raises(MsError, match="needs two classes"):
        pretrained(replace(matrix, obs=matrix.obs | {"label": Text.repeat("a", 36)}))
    with pytest.raises(MsError, match="cannot be frozen"):
        trained(matrix, NAME, freeze="backbone")
    with pytest.raises(MsError, match="made with hidden=32"):
        tuned(matrix, pretrained(matrix), "hidden=64")


def test_from_pretraining_to_answers(sh):
    partly_labelled().write(sh.folder / "old.csv")
    sh("ms-bin old.csv | ms-split -q --folds 2 | tee raw.h5 | ms-norm --feature-min-max -o old.h5")
    sh(f"ms-pretrain {options('fact', pretrain_epochs=1)} old.h5 -o start.h5")
    facts = json.loads(sh("ms-info --json start.h5").stdout)
    assert (facts["training"]["loss"], len(facts["epochs"])) == ("triplet", 1)
    assert "only pretrained" in sh.fails("ms-eval start.h5")
    assert "only pretrained" in sh.fails("ms-predict start.h5 old.csv")
    # The bundle brings its steps along.
    sh("ms-train -q --init start.h5 --epochs 1 raw.h5 -o model.h5")
    assert overall(sh.table("ms-eval model.h5"), "n")["value"] == "44"
    answers = sh.table("ms-predict model.h5 old.csv")
    assert {row["seen"] for row in answers} == {"spectrum"}
    assert "cannot be repeated" in sh.fails("ms-eval model.h5 --data old.h5 --permutations 2")


def test_a_student_learns_its_teachers_calls_and_remembers_its_rows(sh):
    peaky(20, 8).write(sh.folder / "old.csv")
    new = peaky(30, 8, seed=1)
    replace(new, labels=np.full(90, "")).write(sh.folder / "new.csv")
    sh("ms-bin old.csv | ms-norm --tic | ms-train --model svm-rbf -o slow.h5")
    said = sh("ms-bin new.csv | ms-train --model pca-lda --distill slow.h5 -o quick.h5").stderr
    facts = json.loads(sh("ms-info --json quick.h5").stdout)
    assert f"agrees with svm-rbf on {facts['teacher']['agreement']:.1%} of 90 rows" in said
    assert (facts["steps"], facts["teacher"]["held_out"]) == (["tic"], "groups")
    slow, quick = (sh.table(f"ms-predict {name}.h5 old.csv") for name in ("slow", "quick"))
    assert (probabilities_in(slow).argmax(1) == probabilities_in(quick).argmax(1)).mean() > 0.95
    assert {row["seen"] for row in quick} == {"spectrum"}
    assert "teacher's calls" in sh.fails("ms-eval quick.h5")


def test_agreement_is_that_of_a_student_who_did_not_see_the_rows(sh):
    """Noise can be learned by heart, but not foretold."""
    peaky(40, 0, 1).write(sh.folder / "a.csv")
    sh("ms-bin a.csv | tee a.h5 | ms-train --model knn --param k=1 -o slow.h5")
    facts = json.loads(sh("ms-train -q --distill slow.h5 a.h5 | ms-info --json").stdout)
    assert facts["teacher"]["agreement"] < 0.75


def test_a_student_keeps_its_teachers_steps_and_its_test_set(sh):
    sh("ms-simulate --image 8x6 --groups 6 -o slides")
    sh(
        "ms-bin slides/*.imzML | ms-label --regions 'slides/{slide}.geojson' | "
        "ms-split -q --test 2 | tee all.h5 | ms-select --top 9 | ms-train -o slow.h5"
    )
    sh("ms-train -q --distill slow.h5 --model lda all.h5 -o quick.h5")
    slow, quick = (read_bundle(sh.folder / f"{name}.h5") for name in ("slow", "quick"))
    np.testing.assert_equal(slow.recipe.steps[0].state, quick.recipe.steps[0].state)
    unseen = [row for row in sh.table("ms-predict quick.h5 all.h5") if row["seen"] == "no"]
    assert len(unseen) == 2 * 48
