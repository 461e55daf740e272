"""What ms-predict does to the answers of an image as a whole."""

import numpy as np

from mstools.core.errors import MsError
from mstools.core.matrix import TOTAL
from mstools.core.table import Table, numbers, text
from mstools.evaluation.predictions import answer_columns
from mstools.imaging.slides import slides_of
from mstools.imaging.smoothing import smoothed
from mstools.imaging.tissue import on_tissue
from mstools.prediction.gating import UNLIKE
from mstools.prediction.tables import STATUSES, blanked, rejected


def without_background(table: Table, rule: float | str) -> Table:
    """Off the tissue, it says nothing that a pixel is unlike the training spectra."""
    status, totals = text(table, "status").coded_by(STATUSES), numbers(table, TOTAL)
    if (np.isnan(totals) & (status == 0)).any():
        raise MsError("its TIC is lost", "give --tissue raw files, or a matrix from ms-bin")
    unlike = numbers(table, UNLIKE) == 1
    off = ~on_tissue(table, totals, rule) & ((status == 0) | (unlike & (totals != 0)))
    return rejected(table, off, "off the tissue") | {UNLIKE: unlike & ~off}


def with_smoothing(table: Table, sigma: float, classes: list[str]) -> Table:
    """Rejected pixels stay rejected, and have no say in their neighbours' answers."""
    fine = text(table, "status").coded_by(STATUSES) == 0
    values = np.column_stack([numbers(table, f"p_{name}") for name in classes])
    answers = answer_columns(classes, smoothed(values, slides_of(table), fine, sigma))
    return table | answers | {"prediction": blanked(text(answers, "prediction"), ~fine)}
