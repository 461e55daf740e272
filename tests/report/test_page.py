from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mstools.evaluation.held_out import from_bundle
from mstools.evaluation.tables import from_table, read_table
from mstools.reports.report.mistakes import mistakes
from mstools.reports.report.verdict import verdict
from mstools.store.bundle_file import read_bundle, write_bundle
from tests.report.reading import Page, page_of, scored
from tests.studies import overall, planned, study, trained

STORED = Path(__file__).parents[1] / "stored" / "version1"


def headline(data, **plan):
    result, scores = scored(trained(planned(data.matrix(), **plan or {"folds": 3}), "pls-da"))
    return next(verdict([result], scores)).words


def test_the_verdict_claims_no_more_than_the_study_shows():
    good = study(40, effect=3)
    assert "does better than chance on patients" in headline(good)
    assert "does not show" in headline(study(40))
    assert "only a little better" in headline(study(2000, features=6, effect=0.25))
    assert "not confirmed on the test set" in headline(good, folds=3, test=2)
    batches = replace(good, columns={"batch": np.where(good.labels == "a", "1", "2")})
    assert "confounding: the column 'batch'" in headline(batches)


def test_the_mistakes_are_those_of_the_held_out_predictions_and_a_long_list_is_cut():
    bundle = trained(planned(study(200, effect=0.3).matrix(), folds=2), "pls-da")
    (rows,), (table,) = from_bundle(bundle), mistakes(scored(bundle)[0])
    own = rows.values[0, np.arange(600), rows.labels].reshape(200, 3)
    assert f"{(own.mean(axis=1) < 0.5).sum()} of 200 answers" in table.caption
    assert f"The first 30 of {(own.min(axis=1) < 0.5).sum()} " in table.note
    worst = own.mean(axis=1).argmin()
    assert table.lines[0] == [
        *(f"s0p{worst}", "ab"[worst % 2], "ba"[worst % 2], "100% of 3"),
        *(f"{own[worst].mean():.3f}", str(3 * worst + own[worst].argmin())),
    ]


def test_the_commands_make_the_same_page_again(sh):
    data = study(24, effect=2)
    data = replace(data, columns={"site": np.repeat([*"ABC"], 24)})
    data.write(sh.folder / "it's.csv")
    sh("""ms-bin "it's.csv" > s.h5 && ms-norm --tic -qon.h5 < s.h5 && mv n.h5 moved.h5""")
    sh(
        "ms-split --test 6 --folds 2 moved.h5 | "
        "ms-tune --model pls-da --search components=1,2 --inner-folds 2 -j 1 > m.h5"
    )
    line = "ms-eval m.h5 --positive b --data s.h5 --permutations 0 -j 1 --report r.html"
    scores, page = sh.table(line), Page.at(sh.folder / "r.html")
    for held_out in ("cv", "test"):
        row = overall(scores, "balanced_accuracy", "group", held_out)
        ends = (float(row[key]) for key in ("value", "low", "high"))
        assert "{:.3f} (95% interval {:.3f} to {:.3f})".format(*ends) in page.text("verdict")
    assert "With each site left out" in page.text("methods")
    assert "A grid search over components=1,2" in page.text("methods")
    assert "Tuning of m.h5" in page.text("figures") and "Best so far" in page.text("figures")
    assert "calibrated by temperature scaling" in page.text("recipe")
    assert len(page.lines("reporting")) == 21
    assert {line[0] for line in page.lines("markers")[1:7]} & {"100", "101", "104", "105"}

    again = sh.table(f"rm *.h5; set -e; {page.script}")
    assert [row | {"model": "m.h5"} for row in again] == scores
    for section in ("verdict", "scores", "confounding", "misclassified", "methods", "reporting"):
        assert Page.at(sh.folder / "reproduced.html").text(section) == page.text(section)


def test_models_are_compared_and_the_same_input_gives_the_same_bytes(sh):
    for name, effect in (("good", 3), ("poor", 0)):
        matrix = planned(study(40, effect=effect).matrix(), folds=2)
        write_bundle(sh.folder / f"{name}.h5", trained(matrix, "pls-da"))
    sh("ms-eval poor.h5 good.h5 --report a.html -j 2 -o scores.tsv")
    sh("ms-eval poor.h5 good.h5 --report b.html -j 1")
    assert (sh.folder / "a.html").read_bytes() == (sh.folder / "b.html").read_bytes()
    assert (sh.folder / "scores.tsv").read_text() == sh("ms-eval poor.h5 good.h5").stdout
    page = Page.at(sh.folder / "a.html")
    assert "good.h5 beats poor.h5 in AUC" in page.text("verdict")
    assert page.lines("comparisons")[1][:2] == ["poor.h5", "good.h5"]
    assert page.text("data").count("120 spectra from 40 patients") == 1


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("label,score a,1 a,2 b,3 b,1.5", "the AUC is 0.750"),
        ("label,prediction a,a a,b", "too few patients or classes"),
        ("label,status,p_a a,ok,.9 b,ok,.1 b,rejected, b,failed,", "answered 50.0% of the rows"),
    ],
)
def test_a_table_is_reported_with_gaps_for_what_it_cannot_say(sh, lines, said):
    (sh.folder / "p.csv").write_text(lines.replace(" ", "\n"))
    sets = from_table(read_table(sh.folder / "p.csv"), None, None)
    page = page_of(None, sets)
    assert said in page.text("verdict") and "does not say whether" in page.text("verdict")
    assert "[Authors to fill in: the preprocessing, the model" in page.text("methods")


def test_a_piped_table_is_named_as_needed(sh):
    sh(r"printf 'label,prediction\na,a\nb,b\n' | ms-eval --report r.html -j 1")
    assert "need predictions.tsv" in Page.at(sh.folder / "r.html").text("commands")


def test_the_default_model_is_not_said_to_do_without_preprocessing_or_a_search():
    page = page_of(trained(planned(study(effect=2).matrix(), folds=2), "auto"))
    for section in ("methods", "reporting"):
        assert "chosen within each fit" in page.text(section)
        assert "not processed" not in page.text(section)
    assert "not searched for" not in page.text("reporting")
    assert "follow each peak alone" in page.text("markers")


def test_a_network_of_version_1_is_said_to_lack_what_it_does():
    page = page_of(read_bundle(STORED / "lstm.h5"))
    assert "trained for 3 epochs on 24 rows" in page.text("methods")
    assert "Training of m.h5" in page.text("figures") and "epoch kept" in page.text("figures")
    assert "not calibrated" in page.text("methods")
    assert "holds no markers" in page.text("markers")
    assert "TIC and the axis are not recorded" in page.text("confounding")


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("m.html --report m.html", 1, "is also an input; give --report another name"),
        ("--report p.csv m.html", 1, "is not a page"),
        ("m.html --report no/r.html", 1, "its folder does not exist"),
        ("m.html --report r.html -o ./r.html", 2, "a file each"),
        ("m.html --report r.html --positive c", 1, "no class 'c'"),
    ],
)
def test_nothing_is_lost_or_half_written(sh, options, code, message):
    for name in ("m.html", "p.csv"):
        (sh.folder / name).write_text("label,prediction\na,a\nb,b\n")
    assert message in sh.fails(f"ms-eval {options}", code)
    assert [path.read_text()[:5] for path in sh.folder.glob("?.*")] == ["label"] * 2
