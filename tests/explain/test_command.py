"""ms-explain as users run it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from mstools.core.errors import MsError
from mstools.explain.known import read_known
from mstools.explain.markers import markers_of
from mstools.simulation.mzml import write_mzml
from mstools.simulation.study import Sample
from mstools.store.bundle_file import read_bundle, write_bundle
from tests.explain.studies import PLANTED, planted
from tests.shell import Shell
from tests.studies import trained
from tests.test_stored import BUNDLES

POSITIONS = {str(100 + column) for column in PLANTED}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    sh = Shell(tmp_path_factory.mktemp("explain"))
    planted().write(sh.folder / "study.csv")
    new = planted(40, seed=1).write(sh.folder / "new.csv")
    new[1:2].write(sh.folder / "one.csv")
    replace(new, x=new.x * 0)[:2].write(sh.folder / "empty.csv")
    sh("ms-bin study.csv | ms-split --folds 3 | tee study.h5 | ms-train --model pls-da -o model.h5")
    return sh.folder


@pytest.fixture
def study(sh, folder):
    shutil.copytree(folder, sh.folder, dirs_exist_ok=True)
    return sh


def column(table, name):
    return [row[name] for row in table]


def test_ten_planted_markers_are_found_among_2000(study):
    table = study.table("ms-explain model.h5 study.csv --top 10")
    assert set(column(table, "position")) == POSITIONS
    assert column(table, "rank") == [str(rank) for rank in range(1, 11)]
    for row in table:
        falls = row["position"] == "290"
        assert (row["direction"], row["class"]) == ("down" if falls else "up", "b")
        assert float(row["fold_change"]) == pytest.approx(0.85 if falls else 1.15, abs=0.06)
        assert row["low"] == row["high"]
    assert column(table, "stable").count("yes") >= 8
    for line in ("ms-explain - < model.h5", "ms-explain model.h5 - < study.h5"):
        other = study.table(f"{line} --top 10")
        assert column(other, "position") == column(table, "position")
        for name in ("importance", "fdr"):
            values = [np.array(column(own, name), float) for own in (other, table)]
            np.testing.assert_allclose(*values, rtol=1e-4)
    (mirrored,) = study.table("ms-explain model.h5 --top 1 --positive a")
    assert (mirrored["class"], mirrored["direction"] == table[0]["direction"]) == ("a", False)
    assert float(mirrored["fold_change"]) * float(table[0]["fold_change"]) == pytest.approx(1, 1e-4)


def test_one_spectrum_s_contributions_are_its_own(study):
    table = study.table("ms-explain model.h5 one.csv --top all")
    assert len(table) == 2000 and {*column(table, "class"), table[0]["prediction"]} == {"b"}
    assert table[0]["position"] in POSITIONS and table[0]["stable"] == "yes"
    each = study.table("ms-explain model.h5 new.csv --per spectrum --top 2")
    assert column(each, "rank") == ["1", "2"] * 40
    assert column(each[2:4], "contribution") == column(table[:2], "contribution")
    long = study.table("ms-explain model.h5 new.csv --contributions --top 3")
    assert column(long, "rank") == [rank for rank in "123" for _ in range(40)]
    own = next(row for row in table if row["position"] == long[1]["position"])
    assert [long[1][key] for key in ("contribution", "z")] == [own["contribution"], own["z"]]
    assert np.mean(abs(np.array(column(long[:40], "contribution"), float))) == pytest.approx(
        float(long[0]["importance"]), 1e-4
    )


def test_permutation_scores_only_held_out_groups(study):
    assert "learned from all" in study.fails("ms-explain model.h5 study.csv --method permutation")
    for source in ("new.csv", "--data study.h5"):
        table = study.table(
            f"ms-explain model.h5 {source} --method permutation --top 10 --draws 2 -j 1"
        )
        assert len(set(column(table, "position")) & POSITIONS) >= 9
    both = study("ms-explain model.h5 new.csv study.csv --method permutation --top 1 --draws 1")
    assert "not scoring 100 rows" in both.stderr


def test_known_positions_name_the_markers(study):
    lines = "My list\n\nName;M/Z\n=<b>x</b>;150,2\nband;289-291\nnowhere;5\n"
    (study.folder / "known.csv").write_text(lines)
    line = "ms-explain model.h5 --top 10 --annotate known.csv"
    named = {r["position"]: (r["annotation"], r["error"]) for r in study.table(line) if r["error"]}
    assert named == {"150": ("'=<b>x</b>", "-0.2"), "290": ("band", "0")}
    assert sum(bool(row["error"]) for row in study.table(f"{line} --tolerance 1")) == 3


@pytest.mark.parametrize(
    ("content", "problem"),
    [("mz\nabc\n", "line 2"), ("mz;name\n1,004;x\n", "comma"), ("a\n", "no column")],
)
def test_a_faulty_list_of_known_positions_is_refused(tmp_path, content, problem):
    (tmp_path / "known.csv").write_text(content)
    with pytest.raises(MsError, match=problem):
        read_known(str(tmp_path / "known.csv"))


def test_a_feature_table_keeps_its_names(sh):
    data, names = planted(40, 200, 3), [f"s{number}" for number in range(40)]
    lines = [["Protein IDs", *(f"LFQ intensity {name}" for name in names)]]
    lines += [[f"P{number}", *map(str, row)] for number, row in enumerate(data.x.T)]
    (sh.folder / "t.txt").write_text("".join("\t".join(line) + "\n" for line in lines))
    rows = "".join(
        f"t.txt,{name},{label}\n" for name, label in zip(names, data.labels, strict=True)
    )
    (sh.folder / "sheet.csv").write_text("file,sample,label\n" + rows)
    sh("ms-bin --samples sheet.csv | ms-train --model pls-da -o model.h5")
    table = sh.table("ms-explain model.h5 sheet.csv --top 10")
    assert set(column(table, "name")) == {f"P{number}" for number in PLANTED}


def test_shrunk_components_go_back_to_positions(study):
    shrink = "ms-select --method pca --top 30 --shrink"
    study(f"ms-bin study.csv | {shrink} | ms-train --model pls-da -o m.h5")
    for source in ("", "study.csv"):
        table = study.table(f"ms-explain m.h5 {source} --top 10")
        assert len(set(column(table, "position")) & POSITIONS) >= 8


@pytest.mark.parametrize("name", ["logistic", "forest", "xgboost", "svm-rbf"])
def test_an_older_bundle_is_explained_without_the_fitting_libraries(sh, caplog, name):
    (bundle,) = (path for path in BUNDLES if path.stem == name and path.parent.name == "version1")
    done = sh(f"PYTHONPROFILEIMPORTTIME=1 ms-explain {bundle} {bundle.with_name('study.csv')}")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported and not imported & {"sklearn", "xgboost", "torch", "scipy"}
    assert "rough guess" not in done.stderr
    alone = markers_of(read_bundle(bundle), 3)["position"].tolist()
    assert "rough guess" in caplog.text
    assert {float(line.split("\t")[1]) for line in done.stdout.splitlines()[1:4]} & {*alone}


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("study.h5", 1, "a matrix, not a bundle"),
        ("model.h5 gone.csv", 1, "gone.csv: no such file"),
        ("model.h5 --positive c", 1, "one of a, b"),
        ("model.h5 study.csv --trace", 1, "no retention times"),
        ("model.h5 study.h5 --trace", 1, "raw LC-MS files"),
        ("model.h5 empty.csv", 1, "no signal"),
        ("model.h5 --method treeshap", 2, "use linear"),
        ("model.h5 --method permutation", 2, "held-out"),
        ("model.h5 --per spectrum", 2, "needs spectra"),
        ("model.h5 --top 0", 2, "--top"),
        ("model.h5 study.csv -o study.csv", 1, "input"),
    ],
)
def test_bad_input_gets_one_line(study, line, code, words):
    assert words in study.fails(f"ms-explain {line}", code)


def test_a_label_stays_text(sh):
    data = planted(20, 200, 3)
    odd = replace(data, labels=np.where(data.labels == "a", "$a", '腫瘍 <i>"b"'))
    write_bundle(sh.folder / "model.h5", trained(odd.matrix(), "pls-da"))
    assert sh.table("ms-explain model.h5")[0]["class"] == '腫瘍 <i>"b"'


def run_of(sick, seed):
    """Three ions share a bin: two masses, and the first at two times. Only one differs by class."""
    random, times = np.random.default_rng(seed), np.arange(100.0)
    ions = [(300.02, 30, 1), (300.02, 70, 1 + 4 * sick), (300.07, 50, 2), (450.55, 40, 3)]
    mz, apexes, heights = np.array(ions).T
    heights = 1e4 * heights * random.normal(1, 0.05, 4)
    curves = heights * np.exp(-0.5 * ((times[:, None] - apexes - random.normal(0, 1)) / 3) ** 2)
    mz = mz * (1 + random.normal(0, 2e-6, curves.shape))
    return Sample("", "", 0, times, mz, curves.round())


def test_a_bin_is_traced_to_the_ion_that_differs(sh):
    for number in range(8):
        write_mzml(sh.folder / f"{number}.mzML", run_of(number % 2, number))
    lines = "".join(f"{number}.mzML,{'ab'[number % 2]}\n" for number in range(8))
    (sh.folder / "sheet.csv").write_text("file,label\n" + lines)
    (sh.folder / "known.csv").write_text("mz,name\n300.0201,wanted\n")
    sh("ms-bin --samples sheet.csv --per file --width 0.1 | ms-train --model pls-da -o model.h5")
    ions = sh.table("ms-explain model.h5 sheet.csv --top 1 --trace --annotate known.csv")
    places = [(round(float(row["mz"]), 2), round(float(row["rt"]), -1)) for row in ions]
    assert places[0] == (300.02, 70) and sorted(places[1:]) == [(300.02, 30), (300.07, 50)]
    assert [float(row["fdr"]) < 0.01 for row in ions] == [True, False, False]
    assert float(ions[0]["fold_change"]) == pytest.approx(5, rel=0.1)
    assert float(ions[0]["area_a"]) == pytest.approx(1e4 * 3 * (2 * np.pi) ** 0.5, rel=0.1)
    assert [row["annotation"] == "wanted" for row in ions] == [mz < 300.05 for mz, _ in places]
    (sh.folder / "7.mzML").write_text("")
    done = sh.run("ms-explain model.h5 --samples sheet.csv --top 1 --chromatograms")
    assert done.returncode == 3 and "7.mzML" in done.stderr
    found = [float(line.split("\t")[-1]) for line in done.stdout.splitlines()[1:]]
    wanted = [run_of(number % 2, number).intensities[:, :3].sum(axis=1) for number in range(7)]
    np.testing.assert_allclose(found, np.concatenate(wanted))


def test_faahko_markers_are_the_enzyme_s_known_substrates(sh, shared):
    sheet = shared / "data/faahko-lcms/samples.csv"
    sh(f"ms-bin --samples {sheet} --per file | ms-norm --tic | ms-train -o model.h5")
    table = sh.table(f"ms-explain model.h5 {sheet} --top 10 --trace")
    raised = [row for row in table if float(row["fold_change"]) > 3 and float(row["fdr"]) < 0.05]
    # The ethanolamides of palmitic and stearic acid, protonated.
    assert {300, 328} <= {int(float(row["mz"])) for row in raised}
