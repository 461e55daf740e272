"""Joining matrices."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from mstools.core.blocks import Sparse
from mstools.core.errors import MsError
from mstools.core.grid import Grid
from mstools.core.matrix import named_groups
from mstools.core.recipe import Step
from mstools.editing.joining import Source, joined
from mstools.steps.chain import extended, shrunk
from mstools.steps.replicates import as_remembered
from mstools.store.matrix_file import write_matrix
from tests.editing.matrices import cells, matrix_of, save, values
from tests.studies import planned, selected


@pytest.fixture
def cat(tmp_path):
    def join(*matrices, origin=None):
        names = [f"{letter}.h5" for letter in "abcd"[: len(matrices)]]
        for name, matrix in zip(names, matrices, strict=True):
            write_matrix(tmp_path / name, matrix)
        return joined([Source.of(name, tmp_path / name) for name in names], origin)

    return join


def batch(seed, **options):
    described = {"file": [f"{seed}-{n}" for n in range(4)], "label": list("abab")}
    return matrix_of(values(4, seed=seed), **described | options)


def features(*names):
    return Grid(
        "features", count=len(names), points=np.arange(len(names), dtype=float), names=names
    )


def test_joining_gives_what_binning_together_gives(sh):
    for name, start in (("a", 100), ("b", 300)):
        for number in (1, 2):
            peaks = (f"{start + 17 * n + number}.3 {n * n + number}\n" for n in range(5))
            (sh.folder / f"{name}{number}.txt").write_text("".join(peaks))
    steps = "ms-norm --tic --standardize"
    whole = sh.matrix(f"ms-bin --width 1 a?.txt b?.txt | {steps}")
    sh(f"ms-bin --width 1 a?.txt | {steps} -o a.h5")
    parts = sh.matrix(f"ms-bin --width 1 b?.txt | {steps} | ms-cat a.h5 -")
    np.testing.assert_array_equal(parts.x, whole.x)
    np.testing.assert_array_equal(parts.positions, whole.positions)
    assert parts.obs == whole.obs


@pytest.mark.parametrize(("start", "sparse"), [(100, False), (103, False), (80, True)])
@pytest.mark.parametrize("stored_sparse", [False, True])
def test_dense_and_sparse_rows_of_any_extent(cat, start, sparse, stored_sparse):
    matrix = cat(batch(0), batch(1, first=start, sparse=stored_sparse))
    low = min(start, 100)
    expected = np.zeros((8, max(start, 100) + 6 - low), np.float32)
    expected[:4, 100 - low : 106 - low] = values(4)
    expected[4:, start - low : start + 6 - low] = values(4, seed=1)
    np.testing.assert_array_equal(matrix.rows.array(), expected)
    assert matrix.positions.tolist() == [low + n + 0.5 for n in range(expected.shape[1])]
    assert {isinstance(block, Sparse) for block in matrix.rows.blocks()} == {sparse}


def test_columns_differ(cat):
    one, other = batch(0, Site=["A"] * 4, rt=np.arange(4.0)), batch(1, site=["B"] * 4)
    matrix = cat(one, other, origin="batch")
    assert cells(matrix, "Site") == [*"AAAABBBB"]
    assert cells(matrix, "rt") == [*"0123", "", "", "", ""]
    assert cells(matrix, "batch") == ["a.h5"] * 4 + ["b.h5"] * 4
    with pytest.raises(MsError, match="already"):
        cat(one, other, origin="site")


@pytest.mark.parametrize(
    ("other", "problem"),
    [
        (batch(1, grid=Grid("width", 0.5, 100, 6)), "--width 0.5, but a.h5 with --width 1"),
        (batch(1, grid=Grid("ppm", 1.0, 100, 6)), "--ppm 1, but"),
        (batch(1, binning={"range": (100.0, 106.0)}), "--range is 100:106, but not set in a.h5"),
        (batch(1, binning={"method": "max"}), "--method is max, but sum"),
        (batch(1, binning={"polarity": "both"}), "--polarity is both"),
        (extended(batch(1), [Step("tic")]), "step 1 is 'tic', but missing in a.h5"),
        (batch(1, label=list("ABAB")), "differ only in case"),
        (batch(1, first=10**8), "the limit is"),
    ],
)
def test_a_disagreement_is_named(cat, other, problem):
    with pytest.raises(MsError, match=problem):
        cat(batch(0), other)


def test_an_unstated_polarity_joins_one_sign_only(cat):
    unstated = batch(0, binning={"axis_file": "mz.txt"})
    plus, minus = (batch(n, binning={"polarity": sign}) for n, sign in ((1, "+"), (2, "-")))
    assert cat(unstated, plus).recipe.binning.polarity == "+"
    with pytest.raises(MsError, match=r"c.h5: its --polarity is -, but \+"):
        cat(unstated, plus, minus)


def test_axes_and_features_must_be_the_same(cat):
    axis = Grid("kept", count=6, points=np.arange(1.0, 7))
    with pytest.raises(MsError, match="positions are not those of a"):
        cat(batch(0, grid=axis), batch(1, grid=replace(axis, points=axis.points + 0.01)))
    with pytest.raises(MsError, match="features are not those of a"):
        cat(batch(0, grid=features(*"uvwxyz")), batch(1, grid=features(*"vuwxyz")))
    gaps = np.array([[1, np.nan], [0, 2]], np.float32)
    one, other = (
        matrix_of(gaps, grid=features("p", "q"), file=[n, n], sparse=n == "b") for n in "ab"
    )
    np.testing.assert_array_equal(cat(one, other).rows.array(), np.tile(gaps, (2, 1)))


def test_plans_are_dropped_and_steps_refitted(cat, caplog):
    first = selected(planned(batch(0), test=0.5), 2)
    matrix = cat(first, selected(batch(1), 2))
    both = selected(matrix_of(np.vstack([values(4), values(4, seed=1)]), label=list("ab" * 4)), 2)
    np.testing.assert_equal(matrix.recipe.steps[0].state, both.recipe.steps[0].state)
    np.testing.assert_array_equal(matrix.rows.array(), both.rows.array())
    assert matrix.plan is None
    assert "plan is dropped" in caplog.text


def test_a_row_that_two_inputs_hold_is_kept_once(cat, caplog):
    matrix = cat(batch(0), batch(1), batch(0))
    np.testing.assert_array_equal(matrix.rows.array(), np.vstack([values(4), values(4, seed=1)]))
    assert "left out 4 rows" in caplog.text
    with pytest.raises(
        MsError, match=r"b.h5: spectrum 2 of 0-2 has the label 'b', but 'a' in a.h5"
    ):
        cat(batch(0), batch(0, label=list("abbb")))
    with pytest.raises(MsError, match="has the group 'p'"):
        cat(batch(0), batch(0, group=list("pqrs")))


def test_copies_under_other_names_and_shared_groups_are_reported(cat, caplog):
    matrix = cat(batch(0, group=list("pqrs")), batch(0, file=list("wxyz"), group=list("stuv")))
    assert "hold 4 spectra under different names" in caplog.text
    assert "name 1 group alike, each now one patient: s" in caplog.text
    assert len(set(planned(matrix, folds=2).plan.units.tolist())) == 3


def test_different_files_of_one_name_are_not_one_patient(cat, caplog):
    def study(seed):
        names, groups = ["1.mzML", "t.csv", "2.mzML", f"own{seed}"], ["1.mzML", "t.csv:1"]
        return batch(seed, file=names, group=[*groups, f"P{seed}", f"own{seed}"])

    matrix = cat(study(0), study(1), study(0))
    assert cells(matrix, "group") == [
        *("a.h5/1.mzML", "a.h5/t.csv:1", "P0", "own0"),
        *("b.h5/1.mzML", "b.h5/t.csv:1", "P1", "own1"),
    ]
    assert named_groups(matrix.obs).tolist() == [False, False, True, False] * 2
    assert "different files share 3 names" in caplog.text


def test_parts_of_one_file_stay_one_patient(cat):
    halves = (matrix_of(values(2, seed=n), spectrum=np.arange(2) + 2 * n) for n in (0, 1))
    assert cells(cat(*halves), "group") == ["run.mzML"] * 4


def test_shrunk_matrices_join_if_they_learned_the_same(cat):
    def with_unlabelled(seed):
        x = np.vstack([values(4), values(1, seed=seed)])
        matrix = matrix_of(x, file=[*"pqrs", f"new{seed}"], label=[*"abab", ""])
        return shrunk(selected(matrix, 2))

    one, other = with_unlabelled(1), with_unlabelled(2)
    matrix = cat(one, other)
    assert matrix.fitted_on().tolist() == [True] * 4 + [False] * 2
    np.testing.assert_array_equal(matrix.rows.array()[:5], one.rows.array())
    np.testing.assert_array_equal(matrix.positions, one.positions)
    with pytest.raises(MsError, match="fitted on other rows"):
        cat(one, shrunk(selected(batch(3), 2)))
    with pytest.raises(MsError, match="ran on other bins"):
        cat(one, shrunk(selected(batch(0, first=101), 2)))


def test_averages_remember_the_spectra_of_every_input(cat):
    parts = [batch(n, label=list("aabb"), group=[f"{g}{n}" for g in "ppqq"]) for n in (0, 1)]
    matrix = cat(*(extended(part, [Step("average", {"column": "group"})]) for part in parts))
    digests = np.concatenate([part.obs["digest"] for part in parts])
    found = as_remembered(digests, matrix.recipe.steps[0])
    np.testing.assert_array_equal(found, matrix.obs["digest"].repeat(2))


def test_an_input_that_is_replaced_meanwhile_is_refused(cat, tmp_path):
    matrix = cat(batch(0), batch(1))
    save(tmp_path / "new.h5", values(4, seed=2))
    (tmp_path / "new.h5").replace(tmp_path / "b.h5")
    with pytest.raises(MsError, match=r"b.h5: it was replaced"):
        matrix.rows.array()


def test_rows_are_streamed(cat, tmp_path):
    narrow, far = matrix_of(values(4000, 500)), batch(1, first=10**5)
    matrix = cat(narrow, far)
    tracemalloc.start()
    write_matrix(tmp_path / "out.h5", matrix)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_more_inputs_than_open_files_and_the_one_at_fault_is_named(sh):
    for number in range(40):
        save(sh.folder / f"{number:02}.h5", values(1, seed=number), file=[f"f{number}"])
    matrix = sh.matrix("ulimit -n 24; ms-cat <(cat 00.h5) 0[1-9].h5 [1-3]?.h5")
    assert matrix.obs["file"] == [f"f{number}" for number in range(40)]
    assert "ms-cat: gone.h5: no such" in sh.fails("cat 00.h5 | ms-cat - gone.h5 01.h5")
