"""Files that a release wrote, from a simulated study, open in every later one.

Beside each is what that release made of it. Never write these files again.
"""

import csv
import shutil
from pathlib import Path

import h5py
import pytest

import mstools

STORED = Path(__file__).parent / "stored"
BUNDLES = sorted(path for path in STORED.glob("*/*.h5") if path.stem != "matrix")


def rows_of(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize("bundle", BUNDLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_bundle_gives_the_answers_that_it_gave(monkeypatch, bundle):
    monkeypatch.chdir(bundle.parent)
    found, then = mstools.predict(bundle, "new.csv"), rows_of(bundle.with_suffix(".tsv"))
    for name in then[0]:
        cells = [row[name] for row in then]
        if name.startswith("p_") or name == "distance":
            margin = 0.011 if name == "distance" else 1e-4
            assert found[name] == pytest.approx([*map(float, cells)], abs=margin)
        else:
            assert [*map(str, found[name])] == cells
    assert "balanced_accuracy" in mstools.scores(bundle)["metric"]


def test_a_newer_bundle_is_refused(sh):
    shutil.copy(STORED / "version2/lda.h5", sh.folder)
    with h5py.File(sh.folder / "lda.h5", "r+") as file:
        file["uns/mstools/version"][()] = "99"
    assert "format version 99 is newer" in sh.fails(f"ms-predict lda.h5 {STORED}/version2/new.csv")


@pytest.mark.parametrize("version", ["version1", "version2"])
def test_a_matrix_keeps_its_values_and_trains(sh, version):
    folder = STORED / version
    assert (
        sh(f"ms-export {folder}/matrix.h5 --fitted").stdout == (folder / "matrix.csv").read_text()
    )
    scores = [
        [row["value"] for row in sh.table(line) if row["metric"] == "auc"]
        for line in (
            f"ms-train {folder}/matrix.h5 --model lda | ms-eval",
            f"ms-eval {folder}/lda.h5",
        )
    ]
    assert scores[0] == scores[1] != []


def test_a_state_lists_its_answers_and_takes_more(sh):
    folder = STORED / "version2"
    shutil.copy(folder / "state.sqlite", sh.folder / "seen")
    then = (folder / "state.tsv").read_text()
    assert sh("TZ=UTC ms-info seen --answers").stdout == then
    assert len(sh.table(f"ms-predict {folder}/auto.h5 {folder}/new.csv --state seen")) == 8
    assert sh("TZ=UTC ms-info seen --answers").stdout.startswith(then)
