"""ms-plot's manners: where figures go, and what it says of bad input."""

from pathlib import Path

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from mstools.cli.details.plot_kinds import KINDS
from mstools.reports.charts.canvas import write_figure
from tests.cli.test_manners import on_terminal
from tests.plots.drawing import drawn, tsv

ROOT = Path(__file__).parents[2]
NO_HOME = "env -u XDG_CACHE_HOME -u XDG_CONFIG_HOME -u MPLCONFIGDIR HOME=/dev/null/home"


def braille(text):
    return sum("\u2800" < letter <= "\u28ff" for letter in text)


@pytest.mark.parametrize(
    ("format", "start", "home"),
    [("png", b"\x89PNG", ""), ("svg", b"<?xml", ""), ("pdf", b"%PDF", NO_HOME)],
    ids=["png", "svg", "pdf, with no home"],
)
def test_the_same_bytes_from_a_file_and_from_a_pipe(sh, format, start, home):
    write_figure(drawn("pca", sh.folder / "study.h5"), sh.folder / "a", format)
    assert sh(f"cat study.h5 | {home} ms-plot pca --format {format} > b").stderr == ""
    assert (sh.folder / "b").read_bytes() == (sh.folder / "a").read_bytes()
    assert (sh.folder / "b").read_bytes().startswith(start)


def test_a_curve_is_sketched_unless_it_goes_to_a_file(sh):
    code, shown = on_terminal(sh, "ms-plot spectra < study.csv")
    assert (code, braille(shown) > 100, "a (n = 45)" in shown) == (0, True, True)
    piped = sh("ms-plot roc top4.h5").stdout
    assert (braille(piped) > 30, "b (AUC 0." in piped, "\x1b" in piped) == (True, True, False)
    sh("ms-plot roc top4.h5 > roc.png")
    assert (sh.folder / "roc.png").read_bytes().startswith(b"\x89PNG")
    code, shown = on_terminal(sh, "ms-plot confusion top4.h5")
    assert (code, "give -o FILE" in shown) == (2, True)


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("pie study.h5", 2, "for a matrix, choose from spectra, pca, tsne, umap, heatmap, split;"),
        ("pie", 2, "there is no kind 'pie'; choose from spectra, steps,"),
        ("study.h5 pca", 2, "name the kind before study.h5; for a matrix, choose from spectra,"),
        ("beeswarm top4.h5", 1, "give the output of ms-explain MODEL PATH --contributions or,"),
        ("roc scores.tsv", 1, "for a table of scores, choose from compare, sweep"),
        ("roc top4.h5 --mz 5", 2, "roc does not take --mz, but --set, --level, --positive,"),
        ("roc top4.h5 --threshold 0.5", 2, "--threshold needs --positive"),
        ("compare top4.h5 --metric size", 1, "top4.h5: there is no metric 'size'; choose from"),
        ("roc top4.h5 gone.h5", 1, "gone.h5: no such file"),
    ],
)
def test_bad_input(sh, line, code, message):
    assert message in sh.fails(f"ms-plot {line} -o out.png", code)
    assert not (sh.folder / "out.png").exists()


def test_an_installed_font_is_lent_for_letters_that_the_usual_one_lacks(sh, caplog):
    letter, pen = "\U00030000", TTGlyphPen(None)
    font = FontBuilder(1000)
    font.setupGlyphOrder([".notdef", "rare"])
    font.setupCharacterMap({ord(letter): "rare"})
    font.setupGlyf({name: pen.glyph() for name in (".notdef", "rare")})
    font.setupHorizontalMetrics(dict.fromkeys((".notdef", "rare"), (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Rare", "styleName": "Regular", "psName": "Rare"})
    font.setupOS2()
    font.setupPost()
    (sh.folder / "fonts").mkdir()
    font.save(sh.folder / "fonts/rare.ttf")
    tsv(sh.folder / "p.tsv", ["label", "prediction"], [["a", "a"], [letter, "a"]])
    write_figure(drawn("confusion", sh.folder / "p.tsv"), sh.folder / "a.pdf", "pdf")
    assert "no installed font has" in caplog.text
    assert sh("XDG_DATA_HOME=$PWD ms-plot confusion p.tsv -o a.pdf").stderr == ""
    assert b"Rare" in (sh.folder / "a.pdf").read_bytes()


def test_files_of_version_1_are_drawn():
    for path in sorted((ROOT / "tests/stored/version1").glob("*.h5")):
        assert drawn("split", path).axes[0].get_xlabel() == "Spectra"


def test_the_manual_names_every_kind():
    page, manual = ((ROOT / name).read_text("utf-8") for name in ("docs/plots.md", "man/ms-plot.1"))
    assert [kind for kind in KINDS if f"`{kind}`" not in page] == []
    assert [kind for kind in KINDS if f"\\fB{kind}\\fR" not in manual.replace("\\-", "-")] == []
