import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import rankdata

from mstools.core.errors import MsError
from mstools.core.parallel import Workers
from mstools.core.table import Text
from mstools.evaluation import audit
from mstools.evaluation.confounders import kind_of_column
from mstools.evaluation.held_out import from_bundle
from mstools.store.bundle_file import write_bundle
from mstools.training.retrain import as_trained
from mstools.training.sites import each_left_out, left_out
from tests.studies import overall, planned, selected, study, trained


def findings(labels, groups=None, measures=None, seed=0, **columns):
    obs = {name: Text.of(map(str, cells)) for name, cells in (columns | {"label": labels}).items()}
    groups = np.arange(len(labels)) if groups is None else np.array(groups)
    return {own.name: own for own in audit.audit_rows(obs, groups, measures or {}, seed, True)}


def plain_score(labels, groups, values, ordered):
    """Call each patient's rows of one label by the other patients, one loop at a time."""
    cases = sorted({*zip(groups, labels, strict=True)})
    own = [values[(groups == group) & (labels == label)] for group, label in cases]
    ranks, reach = rankdata([each.mean() for each in own]), round(0.75 * math.sqrt(len(cases)))
    classes, rights = sorted({*labels}), {label: [] for label in labels}
    for n, (group, label) in enumerate(cases):
        right = []
        for value in own[n]:
            votes = []
            for name in classes:
                others = [m for m, case in enumerate(cases) if case[0] != group and case[1] == name]
                near = [
                    abs(ranks[m] - ranks[n]) <= reach if ordered else np.mean(own[m] == value)
                    for m in others
                ]
                votes.append(sum(near) / sum(case[1] == name for case in cases))
            best = np.isclose(votes, max(votes))
            right.append(best[classes.index(label)] / best.sum())
        rights[label].append(np.mean(right))
    return max(np.mean([np.mean(each) for each in rights.values()]), 1 / len(classes))


@pytest.mark.parametrize("seed", range(6))
def test_scores_equal_those_of_plain_loops(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(25, size=70)
    labels = np.where(random.random(70) < 0.85, groups % 3, random.integers(3, size=70))
    batch = np.where(random.random(70) < 0.6, labels, random.integers(4, size=70))
    tic = (labels + random.normal(0, 0.7, 70)).round() * 4
    found = findings(labels, groups, {"tic": tic}, batch=batch)
    assert found["batch"].score == pytest.approx(plain_score(labels, groups, batch, False))
    assert found["tic"].score == pytest.approx(plain_score(labels, groups, tic, True))
    assert found["batch"].score > 0.4


def test_the_p_value_is_that_of_all_arrangements():
    found = findings([*"aaaabbbb"], batch=[1] * 4 + [2] * 4)["batch"]
    assert found.score == 1
    assert found.p * 0.6 == pytest.approx(2 / math.comb(8, 4), abs=0.012)


def test_replicates_are_no_evidence():
    labels, batch = np.repeat([*"aabb"], 50), np.repeat([1, 1, 2, 2], 50)
    assert findings(labels, np.arange(4).repeat(50), batch=batch)["batch"].grade == audit.CLEAR
    assert findings(labels, batch=batch)["batch"].grade == audit.STRONG


def test_random_designs_seldom_raise_an_alarm():
    random, alarms = np.random.default_rng(0), 0
    for seed in range(100):
        measures = {"tic": random.normal(size=16), "shift": random.normal(size=16)}
        columns = {"batch": random.integers(3, size=16), "order": random.permutation(16)}
        found = findings([*"ab" * 8], None, measures, seed, **columns)
        alarms += any(own.grade != audit.CLEAR for own in found.values())
    assert alarms <= 7


@pytest.mark.parametrize(
    "cells",
    [
        lambda n: n,
        lambda n: f"{n},5",
        lambda n: f"run{n}",
        lambda n: f"2024-{1 + n // 15:02}-{1 + n % 15:02}",
        lambda n: f"{1 + n % 15}.{1 + n // 15}.2024",
        lambda n: f"{1 + n // 15}/{1 + n % 15}/2024 9:30",
    ],
)
def test_run_order_is_read_from_numbers_names_and_dates(cells):
    order = [*map(cells, range(60))]
    apart, mixed = (findings(own, RunOrder=order) for own in ([*"a" * 30, *"b" * 30], [*"ab" * 30]))
    assert (apart["RunOrder"].grade, mixed["RunOrder"].grade) == (audit.STRONG, audit.CLEAR)
    assert apart["RunOrder"].score > 0.96


def test_numbered_batches_are_not_taken_for_an_order():
    batch = np.arange(15).repeat(4)
    assert findings(batch % 2, batch=batch)["batch"].score == 1


def test_what_restates_the_label_is_told_from_what_confounds_it():
    labels, n = np.repeat(["case", "control"], 30), np.arange(60)
    nested = np.char.add(labels, (n % 2).astype(str))
    found = findings(
        labels,
        plate=nested,
        cst=nested,
        stage=n % 50 < 28,
        smoker=n % 50 < 28,
        age=n,
        patient_id=n,
        tumour_size=np.where(n < 30, n.astype(str), "NA"),
        comment=[f"c{n}" for n in n],
    )
    assert {name: own.grade for name, own in found.items()} == {
        **dict.fromkeys(("plate", "smoker", "age"), audit.STRONG),
        **dict.fromkeys(("cst", "stage"), audit.RESTATES),
    }


def test_names_are_judged_by_whole_words():
    for name in ("Batch", "batch_id", "BatchID", "runorder", "Injection order", "acq.date", "lab2"):
        assert kind_of_column(name) == "acquisition"
    for name in ("Chargennummer", "Messdatum", "Gerät", "hôpital", "Nº de lote", "实验批次"):
        assert kind_of_column(name) == "acquisition"
    for name in (
        "disorder",
        "Diagnose",
        "诊断日期",
        "platelets",
        "parasite",
        "tumour_site",
        "Date of diagnosis",
        "x",
    ):
        assert kind_of_column(name) != "acquisition"


def test_a_large_study_is_sampled_with_its_rare_class():
    labels = np.arange(50_000) < 30
    found = findings(labels, site=labels)["site"]
    assert (found.groups, found.grade) == (1030, audit.STRONG)


def in_sites(data, sites, offset=3):
    """Each site raises a feature of its own, and lowers another as much."""
    x, sites = data.x.copy(), np.repeat(sites, 3)
    x[np.arange(len(x)), 10 + sites] += offset
    x[np.arange(len(x)), 20 + sites] -= offset
    return replace(data, x=x, columns={"site": np.array([*"ABCD"])[sites]})


def test_plain_scoring_flags_a_label_that_follows_its_site_and_no_balanced_one(sh):
    for name, sites in (("bad", np.arange(24) % 4), ("good", np.arange(24) // 6)):
        matrix = planned(in_sites(study(24), sites).matrix(), folds=3)
        write_bundle(sh.folder / f"{name}.h5", trained(matrix, "lda"))
    good, bad = sh("ms-eval good.h5"), sh("ms-eval bad.h5")
    assert good.stderr == "" and "confounding" not in good.stdout
    assert len(bad.stderr.splitlines()) == 1 and "'site' alone predicts the label" in bad.stderr
    added = [line.split("\t")[1:6] for line in bad.stdout.splitlines() if "audit" in line]
    assert added[0] == ["cv", "group", "audit=site", "confounding", "1"]
    assert [own[3] for own in added] == ["confounding", "confounding_p"]
    listed = sh("ms-eval --predictions bad.h5 | ms-eval -q")
    assert listed.stderr == "" and listed.stdout.replace("predictions", "bad.h5") == bad.stdout


def test_the_tic_is_audited_as_it_was_before_normalising(sh):
    data = study(24)
    data.x[data.labels == "a"] *= 2
    data.write(sh.folder / "s.csv")
    line = "ms-bin s.csv | ms-norm --tic | ms-split --folds 2 | ms-train --model lda | ms-eval"
    assert "the total signal alone predicts" in sh(line).stderr


def test_a_plan_that_leaves_the_site_out_raises_no_alarm():
    matrix = planned(in_sites(study(24), np.arange(24) % 4).matrix(), leave_out="site")
    assert audit.audit(trained(matrix, "pls-da"), [], 0)[0].grade == audit.GUARDED


def test_leaving_sites_out_gives_what_such_a_plan_does_and_spares_the_test_set():
    matrix = selected(in_sites(study(24, effect=1), np.arange(24) // 6).matrix(), 8)
    first = planned(matrix, test=0.25, folds=2)
    wanted = trained(planned(matrix, external=first.plan.test, leave_out="site"), "pls-da")
    found = left_out(*as_trained(trained(first, "pls-da"), matrix, Workers()), "site", Workers())
    assert len(found.labels) == 54
    np.testing.assert_allclose(found.values, from_bundle(wanted)[0].values)


def test_sites_of_one_class_each_cannot_be_left_out():
    matrix = planned(in_sites(study(24), np.arange(24) % 2).matrix(), folds=2)
    bundle = trained(matrix, "pls-da")
    job = *as_trained(bundle, matrix, Workers()), None, audit.audit(bundle, [], 0), Workers()
    assert "fewer than two classes" in dict(each_left_out(*job))["site"]
    with pytest.raises(MsError, match="fewer than two classes"):
        dict(each_left_out(*job[:2], ["site"], *job[3:]))


def test_a_score_that_comes_from_the_site_falls_when_it_is_left_out(sh):
    in_sites(study(32), np.arange(32) % 4, offset=6).write(sh.folder / "s.csv")
    sh("ms-bin s.csv | ms-split -o s.h5 && ms-train --model pls-da s.h5 -o m.h5")
    scores = sh.table("ms-eval m.h5 --data s.h5 --leave-out site")
    assert float(overall(scores, "balanced_accuracy")["value"]) > 0.85
    left = {row["subset"]: row for row in scores if row["metric"] == "balanced_accuracy_left_out"}
    assert list(left) == ["site", "site=A", "site=B", "site=C", "site=D"]
    assert float(left["site"]["value"]) < 0.6
    assert not any(row["metric"] == "permutation_p" for row in scores)
