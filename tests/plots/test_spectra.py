"""Figures of matrices and raw files."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA
from sklearn.manifold import _t_sne
from sklearn.metrics import silhouette_score

from mstools.core.errors import MsError
from mstools.core.parallel import unseen_progress
from mstools.reports.charts.ticks import spaced
from mstools.reports.charts.traces import STRIPS, extremes
from mstools.reports.inputs import planes, tsne
from mstools.steps.chain import shrunk
from mstools.store.matrix_file import write_matrix
from tests.plots.drawing import ODD, drawn, legend, words
from tests.shell import MatrixFile
from tests.studies import planned, selected, study


def stored(path, matrix):
    write_matrix(path, matrix)
    return path


def points(page):
    """Return a projection's points, and their colours."""
    lines = page.axes[0].lines
    colours = [line.get_color() for line in lines for _ in line.get_xdata()]
    return np.vstack([line.get_xydata() for line in lines]), colours


@pytest.mark.parametrize("sparse", [False, True])
def test_sticks_are_class_means_and_deviations(tmp_path, sparse):
    rows = study(zeros=0.6, classes=7, groups=21)
    rows = replace(rows, labels=np.array(ODD)[np.unique(rows.labels, return_inverse=True)[1]])
    page = drawn("spectra", stored(tmp_path / "m.h5", rows.matrix(sparse)))
    for axes, name in zip(page.axes, sorted(ODD), strict=True):
        own = rows.x[rows.labels == name]
        own = own[:, own.any(axis=0)]
        pale, full = (line.get_ydata()[1::3] for line in axes.lines)
        assert np.allclose([full, pale - full], [own.mean(axis=0), own.std(axis=0, ddof=1)])
    assert {f"{name} (n = 9)" for name in ODD} <= {*words(page)}


def test_selected_bands_are_marked_on_the_whole_spectrum(made):
    chosen = MatrixFile(made / "chosen.h5").positions.tolist()
    for page in (
        drawn("spectra", made / "chosen.h5"),
        drawn("spectra", made / "study.csv", mark=str(made / "chosen.h5")),
    ):
        assert [own.xy[0] for own in page.axes[0].texts] == chosen
        assert len({*page.axes[0].lines[-1].get_xdata()}) == 30


@given(st.integers(0, 1000))
def test_thinning_loses_no_peak(seed):
    random = np.random.default_rng(seed)
    x, y = np.sort(random.random(10_000)), random.normal(size=10_000)
    peaks = np.arange(seed, 10_000, 1000)
    y[peaks] = random.choice([-9, 9], len(peaks))
    kept = extremes(x, y)
    assert {*peaks} <= {*kept}
    assert len(kept) <= 2 * STRIPS + 4


@given(st.lists(st.floats(0, 10), min_size=1))
def test_names_are_kept_apart(places):
    assert (np.diff(spaced(np.sort(places), 1, 0), prepend=-1) > 0.999).all()


def test_steps_find_the_raw_spectrum_again(sh):
    sh("ms-bin study.csv | ms-norm --tic --sqrt -o after.h5")
    x = MatrixFile(sh.folder / "study.h5").x[5]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(sh.folder)
        for before in ([], ["study.h5"], ["study.csv"]):
            page = drawn("steps", *before, "after.h5", row=5)
            stages = [axes.lines[0].get_ydata() for axes in page.axes]
            assert np.allclose(stages, [x, x / x.sum(), np.sqrt(x / x.sum())])
    with pytest.raises(MsError, match=r"study\.csv is not where it was"):
        drawn("steps", sh.folder / "after.h5")


def test_chromatograms_and_maps_of_runs(sh):
    sh("ms-simulate --groups 2 --replicates 1 --scans 5 -o s")
    sh("ms-bin --samples s/samples.csv -o s.h5")
    matrix = MatrixFile(sh.folder / "s.h5")
    ion = matrix.positions[matrix.x.sum(axis=0).argmax()]
    near = abs(matrix.positions - ion) < 0.15
    for options, columns in (
        ({}, slice(None)),
        ({"mz": [ion], "tolerance": 0.15}, near),
        ({"mark": str(ion), "tolerance": 0.15e6 / ion, "ppm": True}, near),
    ):
        for page in (
            drawn("chromatogram", sh.folder / "s.h5", **options),
            drawn("chromatogram", samples=str(sh.folder / "s/samples.csv"), **options),
        ):
            x, y = np.vstack([line.get_xydata() for line in page.axes[0].lines]).T
            assert np.allclose([x, y], [matrix.obs["rt"], matrix.x[:, columns].sum(axis=1)], 1e-5)
            assert legend(page) == ["case", "control"]
    page = drawn("chromatogram", sh.folder / "s", label_from="{label}-*")
    assert legend(page) == ["sim0"]
    maps = [axes.collections[0].get_array() for axes in drawn("rt-map", sh.folder / "s.h5").axes]
    assert np.allclose(np.hstack(maps).max(axis=0), matrix.x.max(axis=1))


def test_pca_is_that_of_scikit_learn(made):
    x, page = MatrixFile(made / "study.h5").x, drawn("pca", made / "study.h5")
    expected = PCA(2, svd_solver="full").fit(x)
    ours, theirs = (np.sort(abs(own), axis=0) for own in (points(page)[0], expected.transform(x)))
    assert np.allclose(ours, theirs, atol=1e-3)
    assert f"{expected.explained_variance_ratio_[0]:.1%}" in page.axes[0].get_xlabel()


def test_random_labels_do_not_come_apart_unless_that_is_asked_for(tmp_path):
    matrix = study(40, 1, 2000).matrix()
    path = stored(tmp_path / "m.h5", selected(matrix, 30))
    assert silhouette_score(*points(drawn("pca", path))) < 0.1
    page = drawn("pca", path, fitted=True)
    assert silhouette_score(*points(page)) > 0.4
    assert "shaped by the labels" in page.get_label()
    with pytest.raises(MsError, match="shaped by its own labels"):
        drawn("heatmap", stored(tmp_path / "small.h5", shrunk(selected(matrix, 30))))
    path = stored(tmp_path / "test.h5", shrunk(selected(planned(matrix, test=0.25), 30)))
    assert len(points(drawn("pca", path))[0]) == 10


@pytest.mark.parametrize("kind", ["tsne", "umap"])
def test_neighbours_stay_together(tmp_path, kind):
    if kind == "umap":
        pytest.importorskip("umap")
    path = stored(tmp_path / "m.h5", study(90, 1, classes=3, effect=8).matrix())
    assert silhouette_score(*points(drawn(kind, path))) > 0.6


def test_tsne_descends_the_divergence_of_scikit_learn():
    random = np.random.default_rng(0)
    scores, places = random.normal(size=(60, 5)), random.normal(0, 10, (60, 2))
    expected = _t_sne._joint_probabilities(squareform(pdist(scores)) ** 2, 20, 0)
    affinities = tsne.affinities_of(scores, 20)
    assert np.allclose(affinities, squareform(expected), 1e-3)
    _, slope = _t_sne._kl_divergence(places.ravel(), expected, 1, 60, 2)
    ours = tsne.gradient(places.astype(np.float32), affinities, 1)
    assert np.allclose(ours.ravel(), slope, atol=1e-5)


@pytest.mark.parametrize("count", [4, 5, 12])
def test_tsne_of_a_handful_stays_on_the_page(count):
    scores = np.random.default_rng(0).normal(size=(count, 2))
    assert abs(tsne.exact_tsne(scores, (count - 1) / 3, unseen_progress)).max() < 300


def test_components_of_many_rows_and_columns_are_nearly_exact(monkeypatch):
    values = planes.centred(study(60, 1, 200, classes=3, effect=8).matrix().rows)
    exact = planes.components(values, 2, 0)
    monkeypatch.setattr(planes, "_EXACT_PCA", 10)
    for ours, expected in zip(planes.components(values, 2, 0), exact, strict=True):
        assert np.allclose(ours, expected, atol=0.01 * expected.max())


def test_a_sample_keeps_a_rare_class(tmp_path):
    rows = study(1000, 1)
    rows.labels[:] = ["a"] * 998 + ["b"] * 2
    _, colours = points(drawn("pca", stored(tmp_path / "m.h5", rows.matrix()), points=50))
    assert sorted(np.unique(colours, return_counts=True)[1]) == [2, 48]


def test_a_heat_map_shows_z_scores_class_by_class(made):
    matrix = MatrixFile(made / "study.h5")
    x = matrix.x[np.argsort(matrix.obs["label"], kind="stable")][:, [4, 1]]
    cells = drawn("heatmap", made / "study.h5", mark="104,101").axes[0].collections[0].get_array()
    assert np.allclose(cells.T, (x - x.mean(axis=0)) / x.std(axis=0), atol=1e-4)


def test_splits_count_each_class(made):
    for level, expected in (("spectrum", [30, 15]), ("group", [10, 5])):
        page = drawn("split", made / "top4.h5", level=level)
        assert [[bar.get_width() for bar in axes.patches] for axes in page.axes] == [
            [n] * 12 for n in expected
        ]
