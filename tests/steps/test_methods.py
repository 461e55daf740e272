"""The methods of ms-select beyond abundance and the t-test."""

import json

import anndata
import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_selection import VarianceThreshold

from mstools.core.errors import MsError
from mstools.core.grid import Grid
from mstools.core.recipe import Step
from mstools.steps import components, relief
from mstools.steps.chain import extended, shrunk
from mstools.steps.positions import positions_in
from mstools.store.compact import packed_axis, unpacked_axis
from mstools.store.matrix_file import open_matrix, write_matrix
from tests.editing.matrices import matrix_of, values
from tests.studies import probabilities_in, study

both = pytest.mark.parametrize("sparse", [False, True])
# From skrebate 0.8.4: ReliefF(n_neighbors=3) on study(24, 1, 5, effect=1.5), as float64.
SKREBATE = [0.12829108, 0.09579256, 0.06326751, 0.04830204, 0.0831816]


def after(matrix, name, **params):
    return extended(matrix, [Step(name, params)])


def weights(data, neighbours, sparse=False):
    return relief.relief_weights(data.matrix(sparse).restart_frame(), neighbours)


@both
def test_variance_and_prevalence(sparse):
    data = study(zeros=0.6)
    kept = VarianceThreshold(24).fit(data.x.astype(float)).get_support()
    assert 0 < kept.sum() < 30
    found = after(data.matrix(sparse), "variance", threshold=24)
    np.testing.assert_array_equal(found.rows.array(), data.x[:, kept])
    found = after(data.matrix(sparse), "prevalence", threshold=0.4)
    np.testing.assert_array_equal(found.positions, data.positions[(data.x != 0).sum(0) >= 24])


@both
def test_relieff_gives_skrebates_weights(sparse):
    np.testing.assert_allclose(weights(study(24, 1, 5, effect=1.5), 3, sparse), SKREBATE, atol=1e-6)


@pytest.mark.parametrize("targets", [1000, 9])
def test_relieff_follows_its_definition_with_unequal_classes_and_replicates(targets, monkeypatch):
    monkeypatch.setattr(relief, "MOST_TARGETS", targets)
    data = study(14, 2, 300, classes=3, effect=1)
    x, expected = data.x / np.ptp(data.x, axis=0).astype(float), 0
    for row in range(0, 28) if targets > 28 else np.linspace(0, 27, 9).round().astype(int):
        own = data.labels == data.labels[row]
        for name in "abc":
            apart = abs(x[(data.labels == name) & (data.groups != data.groups[row])] - x[row])
            share = -1 if name == data.labels[row] else (data.labels == name).sum() / (~own).sum()
            expected += share * apart[apart.sum(axis=1).argsort()[:2]].mean(axis=0)
    np.testing.assert_allclose(weights(data, 2), expected / min(targets, 28), atol=1e-6)


def test_relieff_needs_enough_rows_and_always_keeps_a_feature():
    matrix = study(6, 1).matrix()
    with pytest.raises(MsError, match=r"class 'a' has 3 training rows.*--neighbours 2 or fewer"):
        after(matrix, "relieff", top=3, neighbours=3)
    assert after(matrix, "relieff", threshold=1).rows.width == 1


@both
@pytest.mark.parametrize("iterating", [1, 40])
@pytest.mark.parametrize(("features", "size"), [(25, 3), (200, 5), (12, 0.8), (200, 0.8)])
def test_pca_gives_scikit_learns_scores(features, size, sparse, iterating, monkeypatch):
    monkeypatch.setattr(components, "_WORTH_ITERATING", iterating)
    data = study(features=features, zeros=0.3)
    data.x[:, 2] = 0
    expected = PCA(size, svd_solver="full").fit_transform(data.x.astype(float))
    found = after(data.matrix(sparse), "pca", components=size)
    np.testing.assert_allclose(found.rows.array(), expected, atol=1e-4)
    assert np.isnan(found.positions).all()


def test_iterating_finds_no_more_components_than_there_are(monkeypatch):
    monkeypatch.setattr(components, "_WORTH_ITERATING", 1)
    x = np.tile(values(4, 50), (15, 1))
    found = after(matrix_of(x), "pca", components=8).rows.array()
    np.testing.assert_allclose(found, PCA(3).fit_transform(x.astype(float)), atol=1e-4)


def test_fusion_appends_the_chosen_bands_to_the_components_of_all_features():
    data = study(effect=4)
    bands = {"positions": "101.2,104,120:125", "tolerance": 0.5}
    fused = after(data.matrix(), "fusion", components=4, top=2, **bands)
    scores = after(data.matrix(), "pca", components=4).rows.array()
    np.testing.assert_array_equal(fused.rows.array(), np.hstack([scores, data.x[:, [1, 4]]]))
    assert fused.recipe.names(fused.positions) == ["PC1", "PC2", "PC3", "PC4", "at_101", "at_104"]
    fewer = after(fused, "ttest", top=2)
    assert set(fewer.recipe.names(fewer.positions)) < {"PC1", "at_101", "at_104"}


def test_a_list_takes_the_bin_that_holds_each_position():
    matrix = matrix_of(values(2, 10), grid=Grid("width", 0.1, 1000, 10))
    found = after(matrix, "list", positions="100.3,100.09,100.7:100.9", tolerance=0.05)
    assert found.positions.tolist() == [100.05, 100.35, 100.75, 100.85]
    assert shrunk(found).kept is None
    assert not shrunk(found).fitted_on().any()
    with pytest.raises(MsError, match=r"no feature lies at 102, 5:6 "):
        after(matrix, "list", positions="100.3,102,5:6", tolerance=0.05)
    with pytest.raises(MsError, match=r"lies at 100.22 \(within 200ppm"):
        after(matrix, "list", positions="100.06,100.22", tolerance=200, ppm=True)


@pytest.mark.parametrize(
    "content",
    ["# mine\n101.5\n104\n", "rank\tposition\n1\t101.5\n2\t104\n", "MZ;n\n101,5;a\n104;b"],
)
def test_positions_are_read_from_lists_and_tables(tmp_path, content):
    (tmp_path / "list").write_text(content)
    assert positions_in(str(tmp_path / "list")) == "101.5,104"


def test_derived_columns_go_through_every_command(sh):
    study(effect=3).write(sh.folder / "s.csv")
    sh("ms-bin s.csv | ms-select --method fusion --components 2 --bands 101,120 --top 1 -o m.h5")
    assert anndata.read_h5ad(sh.folder / "m.h5").var_names.tolist() == ["PC1", "PC2", "at_101"]
    facts = json.loads(sh("ms-info --json m.h5").stdout)
    assert (facts["derived"], facts["positions"]) == (2, [101, 101])
    assert sh("ms-export --fitted m.h5").stdout.splitlines()[0].endswith(",PC1,PC2,at_101")
    sh("ms-train m.h5 --model lda -o model.h5")
    raw, binned = (sh.table(f"ms-predict model.h5 {name}") for name in ("s.csv", "m.h5"))
    np.testing.assert_array_equal(probabilities_in(raw), probabilities_in(binned))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "--top K"),
        ("--top 3 --neighbours 2", "does not go with --method ttest"),
        ("--method variance --top 3 --threshold 1", "not both"),
        ("--method prevalence --threshold 80", "at most 1"),
        ("--positions 9:3", "is no position"),
    ],
)
def test_wrong_usage(sh, options, words):
    assert words in sh.fails(f"ms-select {options} m.h5", 2)


@pytest.mark.parametrize("digits", [4, 30])
def test_a_packed_axis_is_exact(digits):
    points = np.random.default_rng(0).uniform(-50, 900, 500).round(digits)
    for axis in (points, np.sort(points), points[:1]):
        np.testing.assert_array_equal(unpacked_axis(packed_axis(axis)), axis)


def test_shrinking_saves_what_the_down_selection_paper_reports(tmp_path):
    points = (np.linspace(10, 40, 11167) ** 2).round(4)
    named = {"label": list("ab") * 506, "group": [f"sample{n}" for n in range(1012)]}
    matrix = matrix_of(values(1012, 11167), grid=Grid("kept", count=11167, points=points), **named)
    write_matrix(whole := tmp_path / "whole.h5", matrix)
    for top, saving in ((1000, 0.90), (10, 0.998)):
        small = shrunk(after(matrix, "abundance", top=top))
        write_matrix(path := tmp_path / f"{top}.h5", small)
        assert path.stat().st_size <= (1 - saving) * whole.stat().st_size
    with open_matrix(path) as read:
        np.testing.assert_array_equal(read.recipe.grid.points, points)
        np.testing.assert_array_equal(read.rows.array(), small.rows.array())
    assert anndata.read_h5ad(path).obs["group"].tolist() == named["group"]
