"""ms-label and ms-predict on images."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from mstools.core.errors import MsError
from mstools.imaging.placement import Placement
from mstools.imaging.regions import Regions
from mstools.imaging.slides import slides_of
from mstools.imaging.smoothing import smoothed
from mstools.store.matrix_file import open_matrix
from tests.imaging.slides import LABELS, PATTERN, VALUES, coloured, polygons, square, table
from tests.shell import MatrixFile

NAMED = "--rename 1=a --rename 2=b --rename 3=c"


def test_label_images(sh):
    Image.fromarray(VALUES.astype(np.uint16)).save(sh.folder / "deep.tif")
    Image.fromarray(np.pad(VALUES.repeat(3, 0).repeat(2, 1), ((1, 9), (4, 0)))).save(
        sh.folder / "big.png"
    )
    colours = {"a": (255, 0, 0), "b": (0, 128, 0), "c": (0, 0, 1), ".": (255, 255, 255)}
    Image.fromarray(coloured(PATTERN, colours)).save(sh.folder / "rgb.png")
    for options in (
        f"deep.tif {NAMED}",
        f"big.png --scale 2,3 --offset 4,1 {NAMED}",
        "rgb.png --rename '#ff0000=a' --rename '#008000=b' --rename '#000001=c'",
    ):
        assert sh.matrix(f"ms-label a.h5 --regions {options}").obs["label"] == LABELS


def test_a_mask_goes_by_colour_not_by_palette_index(sh):
    mask = Image.fromarray((VALUES == 0).astype(np.uint8))
    mask.putpalette([255, 255, 255, 0, 0, 0])
    mask.save(sh.folder / "mask.png")
    assert sh.matrix("ms-label a.h5 --mask mask.png").obs["spectrum"] == [*np.flatnonzero(VALUES)]


def test_tables_of_pixels(sh):
    (sh.folder / "t.csv").write_text(
        table("Label Y X", lambda x, y, cell: (cell, y, x), separator=";")
    )
    assert sh.matrix("ms-label a.h5 --regions t.csv").obs["label"] == LABELS
    again = sh.matrix("ms-export l.h5 --annotations -o all.csv; ms-label s.h5 --regions all.csv")
    assert again.obs["label"] == MatrixFile(sh.folder / "l.h5").obs["label"]


def test_the_patient_or_else_the_slide_is_the_group(sh):
    lines = [f"s/sim0-00{n}.imzML,glass{n},{who}" for n, who in enumerate(["P", "P", ""], 1)]
    (sh.folder / "who.csv").write_text("\n".join(["file,slide,patient", *lines]))
    for line in ("ms-bin --samples who.csv", "ms-bin s/*.imzML | ms-label --samples who.csv"):
        assert sh.matrix(line).obs["group"][:: 24 * 16] == ["P", "P", "glass3"]
    given = sh.matrix("ms-label s.h5 --samples who.csv").obs["group"]
    assert given[:: 24 * 16] == ["sim0-001", "sim0-002", "sim0-003"]


def test_unannotated_pixels_are_predicted_but_not_trained_on(sh):
    rows = sh.table("ms-predict m.h5 l.h5")
    assert all(row["prediction"] for row in rows)
    assert {(bool(row["label"]), row["seen"]) for row in rows} == {
        (True, "spectrum"),
        (False, "group"),
    }
    sh("ms-label l.h5 --drop label= | ms-norm --tic | ms-train --model pca-lda -o few.h5")
    others = sh.table("ms-predict few.h5 l.h5")
    assert [float(row["p_case"]) for row in others] == pytest.approx(
        [float(row["p_case"]) for row in rows], abs=1e-4
    )


def test_segments_are_tissues_not_slides(sh):
    obs = sh.matrix("ms-label l.h5 --tissue auto --segment 2").obs
    pairs = [pair for pair in zip(obs["label"], obs["segment"], strict=True) if pair[0]]
    assert len(set(pairs)) == len({segment for _, segment in pairs}) == 2
    sh("mv .matrix.h5 g.h5")
    named = sh.matrix("ms-label g.h5 --label segment --rename 1=one --rename 2=").obs["label"]
    assert named == ["one" if segment == "1" else "" for segment in obs["segment"]]


def test_raw_image_with_tissue_and_smoothing(sh):
    totals = MatrixFile(sh.folder / "s.h5").x[: 24 * 16].sum(axis=1)
    tissue = totals > totals.max() / 4
    plain = sh.table("ms-predict m.h5 s/sim0-001.imzML")
    rows = sh.table("ms-predict m.h5 s/sim0-001.imzML --tissue auto --smooth 1.5")
    assert [(int(r["y"]) - 1, int(r["x"]) - 1) for r in rows] == [*np.ndindex(16, 24)]
    assert [r["reason"] for r in rows] == ["" if on else "off the tissue" for on in tissue]
    before, after = (np.array([float(r["p_case"]) for r in own]) for own in (plain, rows))
    sums, weights = (
        gaussian_filter(own.reshape(16, 24), 1.5, mode="constant", truncate=3).ravel()[tissue]
        for own in (before * tissue, 1.0 * tissue)
    )
    assert after[tissue] == pytest.approx(sums / weights, abs=1e-5)


def test_smoothing_stays_on_its_slide():
    obs = {"x": np.array([1, 2, 1, 2]), "y": np.ones(4), "z": np.array([1, 1, 2, 2])}
    values = np.array([[0.0], [0], [1], [1]])
    assert smoothed(values, slides_of(obs), np.ones(4, bool), 9) == pytest.approx(values)


REFUSED = [
    ("turned.png", {}, "its size is 5 by 8 pixels, but that of a.csv is 8 by 5;"),
    ("labels.png", {"scale": (2, 2)}, "its 8 by 5 pixels do not cover"),
    ("labels.png", {"scale": (0.25, 0.25)}, "most of its labels lie off the slide"),
    ("off.json", {}, "it has 1 polygon off the slide a.csv, such as 'b'"),
    ("over.json", {}, "polygons of 'a' and 'b' overlap on a.csv"),
    ("cut.json", {}, "it is not GeoJSON"),
    ("twice.csv", {}, "lines 2 and 3 have duplicate coordinates"),
    ("off.json", {"landmarks": "line.csv"}, "3 landmarks cannot place a slide"),
]


@pytest.mark.parametrize(("name", "placement", "message"), REFUSED)
def test_bad_annotations(sh, monkeypatch, name, placement, message):
    monkeypatch.chdir(sh.folder)
    Image.fromarray(VALUES.T.copy()).save("turned.png")
    for own, content in {
        "off.json": polygons(("a", square(0, 0, 3)), ("b", square(40, 0, 3))),
        "over.json": polygons(("a", square(0, 0, 3)), ("b", square(2, 2, 3))),
        "cut.json": polygons(("a", square(0, 0, 3)))[:-9],
        "twice.csv": "x,y,label\n1,1,a\n1,1,b\n",
        "line.csv": "x,y,image_x,image_y\n1,1,5,5\n2,2,9,9\n3,3,13,13\n",
    }.items():
        (sh.folder / own).write_text(content)
    expected = f"{placement.get('landmarks', name)}: {message}"
    with open_matrix(sh.folder / "a.h5") as matrix, pytest.raises(MsError, match=expected):
        Regions(Placement(**placement)).labelled(name, matrix.obs)


def test_a_refused_picture_leaves_no_output(sh):
    said = sh.fails("ms-label s.h5 --mask labels.png -o out.h5")
    assert "labels.png: it could belong to any of the slides" in said
    assert not (sh.folder / "out.h5").exists()


def test_clip_passes_over_polygons_off_the_slide(sh):
    (sh.folder / "r.json").write_text(polygons(("a", square(0, 0, 3)), ("b", square(40, 0, 3))))
    assert "".join(sh.matrix("ms-label a.h5 --regions r.json --clip").obs["label"]) == "a" * 9


def test_bad_imzml(sh):
    path = sh.folder / "s/sim0-001.imzML"
    path.write_text(path.read_text("utf-8").replace('x" value="2"', 'x" value="1"', 1), "utf-8")
    assert "sim0-001.imzML: it has duplicate coordinates" in sh.fails("ms-bin s/*1.imzML -o out.h5")
    sh("cp s/sim0-003.ibd s/sim0-002.ibd")
    assert "sim0-002.imzML: its .ibd file belongs to another" in sh.fails(
        "ms-plot ion s/*2.imzML --mz 138.2 -o out.png"
    )
    assert not [*sh.folder.glob("out.*")]
