"""Files that a release wrote, from a simulated study, open in every later one.

Beside each is what that release made of it. Never write these files again.
"""

import csv
import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored"
BUNDLES = sorted(path for path in STORED.glob("*/*.h5") if path.stem != "matrix")


def rows_of(path, delimiter):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


@pytest.mark.parametrize("bundle", BUNDLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_bundle_gives_the_answers_that_it_gave(sh, bundle):
    shutil.copy(bundle.with_name("new.csv"), sh.folder)
    found = sh.table(f"ms-predict {bundle} new.csv")
    for row, then in zip(found, rows_of(bundle.with_suffix(".tsv"), "\t"), strict=True):
        for name, cell in then.items():
            if name.startswith("p_"):
                assert float(row[name]) == pytest.approx(float(cell), abs=1e-4)
            elif name == "distance":
                assert float(row[name]) == pytest.approx(float(cell), abs=0.011)
            else:
                assert row[name] == cell
    assert any(row["metric"] == "balanced_accuracy" for row in sh.table(f"ms-eval {bundle}"))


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
