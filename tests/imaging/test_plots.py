"""ms-plot, judged by the dots and words that it draws."""

import matplotlib
import numpy as np
import pytest
from PIL import Image

from mstools.reports.colours import shades
from mstools.reports.maps.panels import write_sheet
from tests.imaging.slides import COLOURS, PATTERN, VALUES, answers, coloured, panels, words
from tests.plots.drawing import drawn


def viridis(shares):
    return matplotlib.colormaps["viridis"](shares, bytes=True)[..., :3].astype(int)


def test_each_pixel_is_drawn_in_its_place_without_matplotlib(sh):
    loaded = sh("PYTHONPROFILEIMPORTTIME=1 ms-plot map < p.tsv > map.png").stderr
    assert not [name for name in ("matplotlib", "scipy", "h5py") if name in loaded]
    assert np.array_equal(panels(sh.folder / "map.png"), [coloured(PATTERN)])


def test_probability_under_a_mask(sh):
    Image.fromarray(VALUES != 2).save(sh.folder / "mask.tif")
    sh("ms-plot map p.tsv --class a --mask mask.tif -o map.png")
    expected = viridis(np.tile(np.arange(8) / 7, (5, 1)))
    expected[VALUES == 0], expected[VALUES == 2] = COLOURS["."], 255
    assert abs(panels(sh.folder / "map.png")[0] - expected).max() <= 6


def test_models_beside_the_annotation_and_a_turned_picture(sh):
    (sh.folder / "q.tsv").write_text(answers(PATTERN[::-1], "elsewhere/a.imzML"))
    turned = coloured(PATTERN.T).repeat(20, 0).repeat(20, 1)
    Image.fromarray(turned).save(sh.folder / "a.tif")
    (sh.folder / "marks.csv").write_text("x,y,image_x,image_y\n1,1,10,10\n8,1,10,150\n1,5,90,10\n")
    sh("ms-export p.tsv --landmarks marks.csv -o a.geojson")
    beside = "--regions a.geojson --image '{slide}.tif' --landmarks marks.csv"
    sh(f"ms-plot map p.tsv q.tsv {beside} -o map.png")
    expected = [coloured(own) for own in (PATTERN, PATTERN[::-1], PATTERN, PATTERN)]
    assert np.array_equal(panels(sh.folder / "map.png"), expected)


def test_inputs_of_different_slides_leave_no_empty_panel(sh):
    (sh.folder / "q.tsv").write_text(answers(PATTERN[::-1], "b.imzML"))
    sh("ms-plot map p.tsv q.tsv -o map.png")
    assert np.array_equal(
        panels(sh.folder / "map.png"), [coloured(PATTERN), coloured(PATTERN[::-1])]
    )


def test_a_bundle_shows_held_out_answers_beside_the_labels(sh):
    sheet = drawn("map", sh.folder / "m.h5", slide="sim0-002")
    titles = [panel.title for row in sheet.rows for panel in row]
    assert titles == ["sim0-002.imzML (held out)", "sim0-002.imzML: annotation"]
    assert list(sheet.legend) == ["case", "control"]


def test_users_text_stays_text(sh):
    names = ["$a^2$", "<b>&amp;", "_first", "\x1b[31mred"]
    lines = [f"{x}\t1\t{name}\t$x$\n" for x, name in enumerate(names)]
    (sh.folder / "odd.tsv").write_text("x\ty\tprediction\tslide\n" + "".join(lines))
    sh("ms-plot map odd.tsv --title '$t$' -o map.svg")
    write_sheet(drawn("map", sh.folder / "odd.tsv"), sh.folder / "map.pdf", "pdf", "$t$")
    assert set(words(sh.folder / "map.svg")) == {*names[:3], r"\x1b[31mred", "$x$", "$t$"}
    assert (sh.folder / "map.pdf").read_bytes().startswith(b"%PDF")


def test_ions_of_a_matrix_and_of_the_raw_file(sh):
    y, x = np.indices(PATTERN.shape) + 1
    for given in ("a.h5 --mark 500,600.1", "a.csv --mz 500,600.1 --tolerance 200ppm"):
        sh(f"ms-plot ion {given} -o ion.png")
        assert abs(panels(sh.folder / "ion.png") - viridis([x / 8, y / 5])).max() <= 6


def test_shades_are_viridis():
    shares = np.linspace(0, 1, 256)
    assert abs(shades(shares)[:, :3] - viridis(shares)).max() <= 5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("map twice.tsv", "twice.tsv: a.imzML has duplicate coordinates"),
        ("map p.tsv --class z", "p.tsv: it has no probabilities of a class 'z'; choose from a"),
        ("map a.h5", "a.h5: it has no predictions, labels or segments"),
        ("ion a.h5 --mz 700", "a.h5: it has no column at 700"),
        ("ion a.csv --mz 550", "a.csv: there is no signal at 550 ± 0.25"),
        ("map total.tsv", "total.tsv: its last row, 'Total', sums up the others"),
    ],
)
def test_bad_input(sh, line, message):
    (sh.folder / "twice.tsv").write_text(answers() + answers().splitlines(True)[-1])
    (sh.folder / "total.tsv").write_text(answers() + "Total\t\t\t20\t180\t120\n")
    assert message in sh.fails(f"ms-plot {line} -o out.png")
    assert not (sh.folder / "out.png").exists()


def test_a_file_that_is_read_is_never_replaced(sh):
    assert "is also an input" in sh.fails("ms-plot ion s --mz 138.2 --format png -o s/sim0-002.ibd")
    assert "is also an input" in sh.fails("ms-plot map p.tsv --mask labels.png -o labels.png")
