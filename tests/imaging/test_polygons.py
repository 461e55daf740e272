"""From pixels to polygons and back, and polygons against matplotlib's test for points."""

import json

import numpy as np
import shapely
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from matplotlib.path import Path

from mstools.core.table import Text
from mstools.imaging.placement import Affine, Placement
from mstools.imaging.polygons import features_of, labels_within, read_polygons
from mstools.imaging.slides import slides_of
from tests.imaging.slides import LABELS, polygons, square

ABSENT = -2


def read(content, folder):
    (path := folder.getbasetemp() / "regions.geojson").write_text(content)
    return read_polygons(str(path))


def grid(width, height):
    y, x = np.indices((height, width)).reshape(2, -1) + 1
    return slides_of({"x": x, "y": y})[0]


@given(
    arrays(
        np.int32,
        array_shapes(min_dims=2, max_dims=2, max_side=12),
        elements=st.integers(-2, 2),
        fill=st.nothing(),
    ),
    st.sampled_from([1, 25, 0.35]),
    st.floats(0, 7),
    st.sampled_from([1, -1, 2.5]),
)
def test_exported_polygons_label_the_same_pixels(tmp_path_factory, codes, step, turn, stretch):
    y, x = np.nonzero(codes != ABSENT)
    labels = Text(codes[y, x], ["a", "b", "c"])
    # A stage's step can be told only from positions that have neighbours.
    assume(
        labels.filled.any()
        and (step == 1 or (codes != ABSENT).any(0).all() & (codes != ABSENT).any(1).all())
    )
    (slide,) = slides_of({"x": (x + 3) * step, "y": (y - 2) * step})
    turned = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    place = Affine(turned * [40, 40 * stretch], np.array([900.0, -17.0]))
    found = read(json.dumps([*features_of(slide, labels, place, {})]), tmp_path_factory)
    assert labels_within(found, slide, place, False).tolist() == labels.tolist()
    upright = features_of(slide, labels, Placement().of(slide, [slide]), {})
    assert all(shapely.geometry.shape(feature["geometry"]).is_valid for feature in upright)


@given(st.integers(0, 10_000))
def test_pixels_within_a_polygon_are_those_of_matplotlib(tmp_path_factory, seed):
    random, slide = np.random.default_rng(seed), grid(31, 19)
    angles = (np.arange(12) + random.random(12)) * np.pi / 6
    star = np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(6, 30, (12, 1))
    ring = star + np.array([150, 70])
    place = Placement((3, 4), (100, 30)).of(slide, [slide])
    found = read(polygons(("a", ring.tolist())), tmp_path_factory)
    expected = Path(ring).contains_points((slide.points - 0.5) * (3, 4) + (100, 30))
    assert (labels_within(found, slide, place, False).filled == expected).all()


def test_a_centre_on_a_shared_edge_gets_one_label(tmp_path_factory):
    slide = grid(8, 3)
    found = read(polygons(("a", square(0, 0, 3.5)), ("b", square(3.5, 0, 3.5))), tmp_path_factory)
    labels = labels_within(found, slide, Placement().of(slide, [slide]), False)
    assert labels.tolist()[:8] == [*"aaabbbb", ""]


def test_an_outline_that_crosses_itself_is_mended(tmp_path_factory):
    slide = grid(8, 3)
    found = read(polygons(("a", [[0, 0], [8, 3], [8, 0], [0, 3]])), tmp_path_factory)
    assert labels_within(found, slide, Placement().of(slide, [slide]), False).filled[8:16].all()


def test_round_trip_through_the_commands(sh):
    (sh.folder / "marks.csv").write_text(
        "X;Y;Image X;Image Y\n1;1;500;20\n8;1;500;90,7\n1;5;420;20\n"
    )
    for placed in ("", "--scale 12.5,7 --offset -3,40", "--landmarks marks.csv"):
        sh(f"ms-export p.tsv {placed} -o r.geojson")
        assert sh.matrix(f"ms-label a.h5 --regions r.geojson {placed}").obs["label"] == LABELS


def test_export_has_qupaths_form_and_keeps_text(sh):
    name = '=1+1 "é" </b>'
    (sh.folder / "one.csv").write_text(
        "x,y,prediction\n2,1,\"'" + name.replace('"', '""') + '"\n', "utf-8"
    )
    (feature,) = json.loads(sh("ms-export one.csv --format geojson --scale 10").stdout)["features"]
    assert shapely.geometry.shape(feature["geometry"]).equals(shapely.box(10, 0, 20, 10))
    classification = {"name": name, "color": [0, 114, 178]}
    assert feature["properties"] == {"objectType": "annotation", "classification": classification}
