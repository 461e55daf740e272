import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from mstools.core.table import Text
from mstools.prediction.tables import abridged
from mstools.store.bundle_file import write_bundle
from tests.studies import overall, probabilities_in, study, trained


def partly_failing(sh, line):
    done = sh.run(line)
    assert done.returncode == 3, done.stderr
    return list(csv.DictReader(io.StringIO(done.stdout), delimiter="\t")), done.stderr.splitlines()


def cells(table, name):
    return [row[name] for row in table]


def test_the_columns_are_the_documented_ones(lab):
    (row,) = lab.table("ms-predict model.h5 new/sim1-001-1.mzML")
    assert (
        " ".join(row)
        == "file spectrum group status reason prediction p_case p_control seen distance"
    )
    assert (row["status"], row["reason"], row["prediction"]) == ("ok", "", "control")


@pytest.mark.parametrize(("per", "rows"), [("file", 2), ("group", 4)])
def test_per_averages_the_answers_of_the_spectra(lab, per, rows):
    lab("ms-bin --samples old/samples.csv | ms-norm --tic | ms-train --model svm-rbf -o m.h5")
    each = lab.table("ms-predict m.h5 --samples new/samples.csv")
    pooled = lab.table(f"ms-predict m.h5 --samples new/samples.csv --per {per}")
    assert cells(pooled, per) == cells(each, per)[::rows]
    assert cells(pooled, "label") == cells(each, "label")[::rows]
    means = probabilities_in(each).reshape(-1, rows, 2).mean(axis=1)
    np.testing.assert_allclose(probabilities_in(pooled), means, atol=2e-6)


def test_bad_files_get_a_failed_line_in_their_place_and_exit_3(lab):
    lab("head -c 3000 new/sim1-001-1.mzML > cut.mzML")
    files = ["cut.mzML", "new/sim1-001-1.mzML", "gone.mzML", "new/sim1-002-1.mzML"]
    table, said = partly_failing(lab, f"ms-predict model.h5 {' '.join(files)}")
    assert cells(table, "file") == files
    assert cells(table, "status") == ["failed", "ok", "failed", "ok"]
    assert cells(table, "prediction") == ["", "control", "", "case"]
    assert said == [f"ms-predict: {row['file']}: {row['reason']}" for row in table[::2]]


@pytest.mark.parametrize("per", ["spectrum", "file", "group"])
def test_when_every_input_fails_the_table_still_comes(lab, per):
    # The sheet is an earlier run's output: its answers must not pass for new ones.
    rows = "file,label,group,prediction,p_case x.mzML,case,p,case,1 y.mzML,case,p,case,1"
    (lab.folder / "s.csv").write_text(rows.replace(" ", "\n"))
    table, said = partly_failing(lab, f"ms-predict model.h5 --samples s.csv --per {per}")
    assert cells(table, "file") == ["x.mzML", "y.mzML"] and len(said) == 2
    for row in table:
        assert [row[key] for key in ("status", "group", "label")] == ["failed", "p", "case"]
        assert row["prediction"] == row["p_case"] == row["p_control"] == ""


def test_a_failed_file_lowers_the_share_answered(lab):
    lab(": > new/sim1-001-1.mzML")
    assert lab.run("ms-predict model.h5 --samples new/samples.csv -o p.tsv").returncode == 3
    scores = lab.table("ms-eval p.tsv")
    assert (overall(scores, "answered")["value"], overall(scores, "n")["value"]) == ("0.875", "7")


def test_an_empty_spectrum_is_rejected_and_left_out_of_its_groups_answer(sh):
    write_bundle(sh.folder / "m.h5", trained(study().matrix()))
    new = study(2, seed=1)
    new.x[2:] = 0
    new.write(sh.folder / "new.csv")
    each = sh.table("ms-predict m.h5 new.csv")
    assert cells(each, "status") == ["ok"] * 2 + ["rejected"] * 4
    assert each[2]["prediction"] == "" and "no signal" in each[2]["reason"]
    pooled = sh.table("ms-predict m.h5 new.csv --per group")
    assert cells(pooled, "status") == ["ok", "rejected"]
    mean = probabilities_in(each[:2]).mean(axis=0)
    np.testing.assert_allclose(probabilities_in(pooled)[0], mean, atol=2e-6)


def test_a_file_below_the_tic_filter_is_rejected_which_is_no_failure(sh):
    data = study().write(sh.folder / "s.csv")
    replace(data, x=data.x / 100).write(sh.folder / "weak.csv")
    (row,) = sh.table("ms-bin s.csv --min-tic 100 | ms-train | ms-predict - weak.csv")
    assert row["status"] == "rejected" and "TIC" in row["reason"]


def test_only_patients_that_the_model_never_saw_can_be_scored(lab):
    table = lab.table("ms-predict model.h5 --samples old/samples.csv")
    held_out = cells(lab.table("ms-eval --predictions model.h5"), "file")
    assert cells(table, "seen") == ["no" if r["file"] in held_out else "spectrum" for r in table]
    for per, count in (("spectrum", 24), ("group", 12)):
        line = f"ms-predict model.h5 --samples old/samples.csv --per {per} | ms-eval"
        assert f"learned from {count} rows" in lab.fails(line)
    scores = lab.table("ms-predict model.h5 --samples new/samples.csv | ms-eval")
    assert overall(scores, "n", "group")["value"] == "4"


def test_training_spectra_are_known_under_any_name_and_range(lab):
    lab("ms-bin --samples old/samples.csv --range 200:800 | ms-train -o m.h5; mv old renamed")
    assert set(cells(lab.table("ms-predict m.h5 renamed"), "seen")) == {"spectrum"}
    assert set(cells(lab.table("ms-bin renamed | ms-predict m.h5"), "seen")) == {"spectrum"}


@pytest.mark.parametrize("column", ["group", "patient"])
def test_new_spectra_of_training_patients_are_known_by_their_group(sh, column):
    data = study()
    if column != "group":
        data = replace(data, groups=np.full(60, ""), columns={column: data.groups})
    first = np.arange(60) % 3 == 0
    data[~first].write(sh.folder / "old.csv")
    data[first].write(sh.folder / "new.csv")
    sh(f"ms-bin old.csv | ms-split --group {column} | ms-split --folds 2 | ms-train -o m.h5")
    table = sh.table("ms-predict m.h5 new.csv")
    assert cells(table, "seen") == ["group"] * 20
    assert cells(table, "group") == study().groups[first].tolist()
    assert set(cells(sh.table("ms-predict m.h5 new.csv --unrelated-groups"), "seen")) == {"no"}


def test_the_wrong_kind_of_input_is_refused(lab):
    assert "a matrix, not a bundle" in lab.fails("ms-predict 0.h5 new")
    assert "a bundle, not a matrix" in lab.fails("ms-predict model.h5 model.h5")
    assert "its own labels" in lab.fails("ms-predict model.h5 0.h5 --samples old/samples.csv", 2)


def test_the_users_columns_ride_along_to_ms_eval(sh):
    study(effect=3).write(sh.folder / "old.csv")
    columns = {"site": np.repeat(["north", "south"], 12), "p_value": np.full(24, "0.1")}
    replace(study(8, effect=3, seed=1), columns=columns).write(sh.folder / "new.csv")
    sh("ms-bin old.csv | ms-train -o m.h5")
    for per, count in (("spectrum", "12"), ("group", "4")):
        scores = sh.table(f"ms-predict m.h5 new.csv --per {per} | ms-eval --by site")
        sizes = {
            r["subset"]: r["value"]
            for r in scores
            if (r["metric"], r["level"]) == ("n", "spectrum")
        }
        assert (sizes["site=north"], sizes["site=south"]) == (count, count)


def test_a_screen_gets_no_idle_columns_and_one_probability_of_many():
    files = Text.of(["x.mzML", "y.mzML"])
    shares = dict(zip(("p_a", "p_b", "p_c", "p_d"), np.eye(4, 2) * [0.6, 0.7] + 0.05, strict=True))
    lines = {"file": files, "spectrum": np.zeros(2), "group": files} | shares
    assert list(abridged(lines)) == ["file", "probability"]
    np.testing.assert_allclose(abridged(lines)["probability"], [0.65, 0.75])
    lines = {"file": files, "spectrum": np.arange(2), "group": files[::-1], "p_a": np.ones(2)}
    assert list(abridged(lines)) == list(lines)
