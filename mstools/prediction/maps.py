"""What ms-predict does to the answers of an image as a whole."""

import numpy as np

from mstools.core.table import Table, Text, numbers, text
from mstools.evaluation.predictions import answer_columns
from mstools.imaging.slides import slides_of
from mstools.imaging.smoothing import smoothed
from mstools.imaging.tissue import on_tissue
from mstools.prediction.tables import STATUSES, blanked

TOTAL = "total ion current"  # a column that is never printed


def without_background(table: Table, rule: float | str) -> Table:
    status = text(table, "status").coded_by(STATUSES)
    off = ~on_tissue(table, numbers(table, TOTAL), rule) & (status == 0)
    reasons = Text(off.astype(np.int32) - 1, ["off the tissue"])
    return table | {
        "status": Text(status + off, STATUSES),
        "reason": text(table, "reason").or_else(reasons),
        "prediction": blanked(text(table, "prediction"), off),
    }


def with_smoothing(table: Table, sigma: float, classes: list[str]) -> Table:
    """Rejected pixels stay rejected, and have no say in their neighbours' answers."""
    fine = text(table, "status").coded_by(STATUSES) == 0
    values = np.column_stack([numbers(table, f"p_{name}") for name in classes])
    answers = answer_columns(classes, smoothed(values, slides_of(table), fine, sigma))
    return table | answers | {"prediction": blanked(text(answers, "prediction"), ~fine)}
