"""The README's pipe on real data."""

import pytest

from tests.studies import overall


@pytest.mark.parametrize(
    ("study", "options", "rows", "at_least"),
    [
        ("breast-seldi", "", 167, 0.5),
        ("swab-desi", "", 455, 0.65),
        ("faahko-lcms", "--per file", 12, 0),
        ("pancreas-maldi", "", 16, 0),
        ("tma-imzml", "", 40, 0),
        ("bladder-maldi-msi", "", 3152, 0.9),
        ("covid-maldi", "", 362, 0.85),
        ("species-maldi", "", 96, 0.9),
        ("serum-raman", "--axis raman --axis-file wave_number.txt", 465, 0.6),
    ],
)
def test_from_a_sample_sheet_to_scores_and_answers(sh, shared, study, options, rows, at_least):
    sheet = shared / "data" / study / "samples.csv"
    sh(
        f"ms-bin --samples {sheet} {options} | ms-norm --tic | "
        "ms-select --method ttest --top 200 | ms-split --folds 5 | ms-train -o model.h5"
    )
    pooled = (row for row in sh.table("ms-eval model.h5") if not row["subset"])
    scores = {row["metric"]: row for row in pooled if row["level"] == "spectrum"}
    assert int(scores["n"]["value"]) == rows
    assert float(scores["balanced_accuracy"]["value"]) >= at_least
    answers = sh.table(f"ms-predict model.h5 --samples {sheet}")
    assert len(answers) == rows
    assert "no" not in {answer["seen"] for answer in answers}


def test_one_slide_classifies_the_other(sh, shared):
    sheet = shared / "data/bladder-maldi-msi/samples.csv"
    sh(f"ms-bin --samples {sheet} | ms-split --leave-out slide | ms-train --model pca-lda -o m.h5")
    assert float(overall(sh.table("ms-eval m.h5"), "balanced_accuracy")["value"]) >= 0.9
