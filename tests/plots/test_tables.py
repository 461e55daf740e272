"""Figures of searches, networks, markers and drift."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from mstools.core.errors import MsError
from mstools.store.bundle_file import read_bundle, write_bundle
from tests.plots.drawing import ODD, drawn, legend, tsv, words
from tests.studies import study


def names(axes):
    return [own.get_text() for own in axes.get_yticklabels()]


def test_the_tables_of_a_search(sh):
    tables = " ".join(f"--write-{name} {name}" for name in ("trials", "choices", "sobol", "matrix"))
    sh(
        "ms-split --folds 3 chosen.h5 | ms-tune -j1 --search top=2,10 --search C=0.1,1 "
        f"--inner-folds 2 --sobol-samples 8 {tables} -o tuned.h5"
    )
    scores = [float(row["balanced_accuracy"]) for row in sh.table("cat trials")]
    for source in ("tuned.h5", "trials"):
        each, best = (
            line.get_ydata() for line in drawn("tuning", sh.folder / source).axes[0].lines
        )
        assert np.allclose([each, best[::2]], [scores, np.maximum.accumulate(scores)])
        cells = drawn("surface", sh.folder / source).axes[0].collections[0].get_array()
        assert np.allclose(cells.T.ravel(), scores)
    assert (
        drawn("surface", sh.folder / "choices", against=["C", "ttest.top"]).axes[0].get_xlabel()
        == "C"
    )
    widths = [bar.get_width() for bar in drawn("sobol", sh.folder / "sobol").axes[0].patches]
    rows = sh.table("cat sobol")
    assert widths == [float(row[name]) for name in ("first_order", "total") for row in rows]
    rows = [row for row in sh.table("cat matrix") if row["metric"] == "balanced_accuracy"]
    cells = drawn("crossing", sh.folder / "matrix").axes[0].collections[0].get_array()
    assert cells.tolist() == [[float(row[f"on_{n}"]) for n in "123"] for row in rows]


def test_three_settings(tmp_path):
    grid = enumerate(product([1, 2, 10], [0.5, 4], ["x", "y"]))
    rows = [[n + 1, *own, n / 20] for n, own in grid]
    path = tsv(tmp_path / "t.tsv", ["trial", "K", "T", "kind", "balanced_accuracy"], rows)
    best = drawn("surface", path).axes[0].collections[0].get_array()
    assert np.allclose(best * 20, [[1, 5, 9], [3, 7, 11]])
    assert {"K", "T", "kind", "10", "y"} <= {*words(drawn("cube", path))}
    with pytest.raises(MsError, match="three settings, not 1"):
        drawn("cube", path, against=["K"])


def test_training_curves(made, tmp_path):
    keys = "training_loss", "validation_loss", "training_accuracy", "validation_accuracy"
    values = np.random.default_rng(0).random((5, 4))
    account = {
        "kept_epoch": 3,
        "epochs": [dict(zip(keys, own, strict=True)) for own in values.tolist()],
    }
    bundle = read_bundle(made / "top4.h5")
    write_bundle(tmp_path / "n.h5", replace(bundle, model=replace(bundle.model, training=account)))
    lines = [line for axes in drawn("training", tmp_path / "n.h5").axes for line in axes.lines]
    assert np.allclose([line.get_ydata() for line in lines], values.T)
    assert lines[1].get_markevery() == [2]
    with pytest.raises(MsError, match="logistic is no network"):
        drawn("training", made / "top4.h5")


def test_the_tables_of_ms_explain(sh, caplog):
    sh("ms-explain top12.h5 --top all -o markers.tsv")
    sh("ms-explain top12.h5 study.h5 --contributions --top 3 -o each.tsv")
    rows = sh.table("cat markers.tsv")
    for source in ("markers.tsv", "top12.h5"):
        axes = drawn("importances", sh.folder / source, top=3).axes[0]
        assert names(axes) == [row["position"] for row in rows[:3]]
        widths = [bar.get_width() for bar in axes.patches]
        assert np.allclose(widths, [float(row["importance"]) for row in rows[:3]], 1e-5)
    first = drawn("volcano", sh.folder / "markers.tsv").axes[0].lines[-1].get_xydata()[0]
    assert np.allclose(
        first, [float(rows[0]["log2_fold_change"]), -np.log10(float(rows[0]["fdr"]))]
    )
    drawn("volcano", sh.folder / "top12.h5")
    assert not caplog.text
    drawn("volcano", tsv(sh.folder / "first.tsv", rows[0], [row.values() for row in rows[:20]]))
    assert "--top all" in caplog.text
    rows = sh.table("cat each.tsv")
    expected = sorted((int(row["rank"]) - 1, float(row["contribution"])) for row in rows)
    spots = drawn("beeswarm", sh.folder / "each.tsv").axes[0].collections[0].get_offsets()
    assert sorted((round(y), x) for x, y in spots.tolist()) == expected
    cells = drawn("heatmap", sh.folder / "each.tsv").axes[0].collections[0].get_array()
    assert np.sort(cells).ravel().tolist() == [value for _, value in expected]


def test_markers_are_named_as_typed_in_a_table_that_a_spreadsheet_saved(tmp_path):
    lines = [f"{n + 1};;0,{9 - n};{name}\r\n" for n, name in enumerate(ODD) if ";" not in name]
    (path := tmp_path / "m.csv").write_text(
        "Markers\r\nRank;Position;Importance;Name\r\n" + "".join(lines), "utf-8-sig"
    )
    page = drawn("importances", path)
    assert {name for name in ODD if ";" not in name} <= {*words(page)}
    assert page.axes[0].patches[0].get_width() == 0.9


def test_drift(tmp_path):
    header = ["day", "model", "spectra", "rejected", "shift_ppm", "distance", "alert"]
    rows = [
        ["2025-03-02", "_m", 8, 0.5, 3, "", "$many$ rejected"],
        ["2025-03-01", "_m", 9, 0, -1, "", ""],
    ]
    page = drawn("drift", tsv(tmp_path / "d.tsv", header, rows))
    assert [list(axes.lines[0].get_ydata()) for axes in page.axes] == [[9, 8], [0, 0.5], [-1, 3]]
    assert legend(page) == ["_m", "alert"]
    assert "2025-03-02 ($many$ rejected)" in words(page)[-1]
    rows[0][0] = "03/02/2025"
    with pytest.raises(MsError, match="other than dates"):
        drawn("drift", tsv(tmp_path / "d.tsv", header, rows))


def test_ms_explain_s_tables_name_their_axis_and_classes(sh):
    study(12, 1, classes=3, effect=4).write(sh.folder / "r.csv")
    sh("ms-bin r.csv --axis raman | ms-train --model pls-da -o m.h5")
    sh("ms-explain m.h5 r.csv --contributions --top 9 -o each.tsv")
    for kind in ("importances", "heatmap", "beeswarm"):
        axes = drawn(kind, sh.folder / "each.tsv").axes[0]
        assert axes.get_ylabel() == "Raman shift (cm⁻¹)"
    assert {name.split(": ")[1] for name in names(axes)} == {"a", "b", "c"}


def test_a_sample_sheet_stands_for_its_files(tmp_path):
    for name in "xy":
        (tmp_path / f"{name}.txt").write_text("".join(f"{100 + n} {n}\n" for n in range(30)))
    sheet = tsv(tmp_path / "sheet.tsv", ["file", "label"], [["x.txt", "a"], ["y.txt", "b"]])
    assert legend(drawn("spectra", sheet)) == ["a (n = 1)", "b (n = 1)"]
