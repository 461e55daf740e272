"""No detour through ms-label, ms-cat or ms-export launders a leak."""

from dataclasses import replace

import numpy as np
import pytest

from mstools.core.errors import MsError
from mstools.editing.label import edited, edits_of
from mstools.steps.chain import shrunk
from mstools.store.matrix_file import open_matrix
from tests.editing.matrices import matrix_of, parsed, values
from tests.shell import MatrixFile, Shell
from tests.studies import planned, selected, study, trained

SELECT = "ms-select --top 30"
SHRINK = "ms-select --top 30 --shrink"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Random labels, on which a leak would score highly; `shrunk.h5` saw only site 0."""
    sh, data = Shell(tmp_path_factory.mktemp("random")), study(40, 2, 1500)
    columns = {"site": (np.arange(80) // 40).astype(str), "truth": data.labels}
    columns["other"] = np.array(list("aaaabbbb") * 10)
    replace(data, columns=columns).write(sh.folder / "s.csv")
    sh(f"ms-bin s.csv | tee m.h5 | {SELECT} -o selected.h5")
    lines = (f"s.csv,{n},{data.labels[n]}\n" for n in range(40))
    (sh.folder / "half.csv").write_text("file,spectrum,label\n" + "".join(lines))
    sh(f"ms-label m.h5 --rename a,b= | ms-label --samples half.csv | {SHRINK} -o shrunk.h5")
    return sh.folder


def test_export_and_binning_again_does_not_carry_the_selection(sh, made):
    assert "from before 'ttest top=30'" in sh(f"ms-export {made}/selected.h5 -o e.csv").stderr
    again, unselected = sh.matrix("ms-bin e.csv"), MatrixFile(made / "m.h5")
    np.testing.assert_array_equal(again.x, unselected.x)
    assert again.obs["group"] == unselected.obs["group"]


def test_fitted_values_leave_only_when_asked_for(sh, made):
    assert "--fitted" in sh.fails(f"ms-norm --sqrt {made}/shrunk.h5 | ms-export -o e.csv")
    assert not (sh.folder / "e.csv").exists()
    done = sh(f"ms-export --fitted {made}/shrunk.h5")
    header, *rows = parsed(done.stdout)
    assert "will be too high" in done.stderr
    assert [row[header.index("fitted_on")] for row in rows] == ["1"] * 40 + ["0"] * 40
    np.testing.assert_array_equal(
        np.array([row[-30:] for row in rows], np.float32), MatrixFile(made / "shrunk.h5").x
    )


def test_a_shrunk_matrix_does_not_join_a_plain_one(sh, made):
    assert "missing in" in sh.fails(f"ms-cat {made}/m.h5 - < {made}/shrunk.h5")
    assert "shrunk here, but not in" in sh.fails(f"ms-cat {made}/selected.h5 {made}/shrunk.h5")
    assert "but not here" in sh.fails(f"cat {made}/shrunk.h5 | ms-cat - {made}/selected.h5")


def test_relabelling_and_filtering_after_selection_is_as_before_it(sh, made):
    change = "ms-label --label other --keep site=1"
    late = sh.matrix(f"{change} {made}/selected.h5 | tee late.h5")
    early = sh.matrix(f"{change} {made}/m.h5 | {SELECT} | tee early.h5")
    np.testing.assert_array_equal(late.x, early.x)
    np.testing.assert_array_equal(late.positions, early.positions)
    with open_matrix(sh.folder / "late.h5") as one, open_matrix(sh.folder / "early.h5") as other:
        scored = [trained(planned(matrix, folds=4)).validation.cv for matrix in (one, other)]
    np.testing.assert_array_equal(*scored)


def test_a_shrunk_matrix_remembers_through_sheets_regrouping_and_joins(sh, made):
    marks = "".join(f"{n},0\n" for n in range(80))
    (sh.folder / "s.csv").write_text("spectrum,fitted_on\n" + marks)
    sh(
        f"ms-label {made}/shrunk.h5 --samples s.csv --on spectrum --label other --group spectrum"
        " | tee a.h5 | ms-cat | ms-split -o s.h5"
    )
    assert "--shrink" in sh.fails("ms-train s.h5")
    assert "must remember them" in sh.fails("ms-label a.h5 --keep site=1")


def test_a_model_from_an_edited_matrix_knows_the_rows_that_chose_its_features(sh, made):
    (sh.folder / "new.csv").write_text("group,label\ns0p20,a\ns0p21,b\ns0p22,a\ns0p23,b\n")
    edit = "--rename a,b= --drop spectrum=78,79 | ms-label --samples new.csv --on group"
    sh(f"ms-label {made}/shrunk.h5 {edit} | ms-train --model lda -o model.h5")
    seen = [row["seen"] for row in sh.table(f"ms-predict model.h5 {made}/s.csv")]
    assert seen == ["spectrum"] * 48 + ["no"] * 32


def test_a_seen_patients_unlabelled_row_is_not_freed_by_regrouping():
    described = {"label": [*"abab", "", ""], "group": [*"pqrs", "p", "t"], "truth": [*"ababab"]}
    matrix = shrunk(selected(matrix_of(values(6), **described), 2))
    edits = edits_of([("group", "spectrum"), ("label", "truth")], None)
    matrix = edited(matrix, edits, None, [], False)
    assert matrix.fitted_on().tolist() == [True] * 5 + [False]
    with pytest.raises(MsError, match="--shrink"):
        trained(planned(matrix, folds=2))


def test_exported_training_rows_are_recognised_by_their_default_groups(sh):
    rows = (f"{'ab'[n % 2]},{n + 1},{n % 5 + 1},3,{n % 2 + 1},7" for n in range(10))
    (sh.folder / "t.csv").write_text("\n".join(["label,1,2,3,4,5", *rows]))
    sh("ms-bin t.csv | ms-norm --tic -o m.h5 && ms-train m.h5 --model lda -o model.h5")
    sh("ms-export m.h5 -o exported.csv")
    assert {row["seen"] for row in sh.table("ms-predict model.h5 exported.csv")} == {"group"}


def test_a_formula_stays_text_in_a_table_of_answers(sh):
    rows = (f"{('=1+1', '+/+')[n % 2]},q{n},{n + 1},3,{n % 2 * 9},7,1" for n in range(12))
    header, *rows = ["label,group,1,2,3,4,5", *rows]
    (sh.folder / "t.csv").write_text("\n".join([header, *rows[:8]]))
    (sh.folder / "new.csv").write_text("\n".join([header, *rows[8:]]))
    sh("ms-bin t.csv | ms-train --model logistic -o model.h5")
    assert [row["label"] for row in sh.table("ms-predict model.h5 new.csv")] == ["'=1+1", "+/+"] * 2
    scores = sh.table("ms-predict model.h5 new.csv | ms-eval")
    assert next(row["value"] for row in scores if row["metric"] == "accuracy") == "1"
