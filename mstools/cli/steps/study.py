"""Steps that draw on a study's design: its gaps, replicates, batches and controls."""

import click

from mstools.cli.shared.types import Positive
from mstools.cli.steps import Made, StepOption, whole, with_fields

DEFAULT_NEW_BATCH = 10


def _batch(column: str, fewest: str = str(DEFAULT_NEW_BATCH)) -> Made:
    return "batch", {"column": column, "fewest": whole(fewest, "MIN", 2)}


def _drift(order: str, batch: str = "") -> Made:
    return "drift", {"order": order} | ({"batch": batch} if batch else {})


def _qc_filter(percent: float) -> Made:
    if percent < 1:
        raise click.UsageError("--qc-filter takes a percentage, such as 30")
    return "qc-filter", {"percent": percent}


OPTIONS = [
    StepOption("--snr", help="Add the row column 'snr', the signal-to-noise ratio."),
    StepOption(
        "--outliers",
        metavar="COLUMN",
        step=lambda column: ("outliers", {"column": column}),
        help="Add the row column 'outlier': the distance from the replicates that share this "
        "column, where 1 is usual.",
    ),
    StepOption(
        "--average",
        metavar="COLUMN",
        step=lambda column: ("average", {"column": column}),
        help="Average the rows that share this column and a group.",
    ),
    StepOption(
        "--blank-filter",
        type=Positive(),
        metavar="RATIO",
        step=lambda ratio: ("blank-filter", {"ratio": ratio}),
        help="Keep the features whose mean is at least RATIO times that in the blanks. Learned.",
    ),
    StepOption(
        "--qc-filter",
        type=Positive(),
        metavar="PERCENT",
        step=_qc_filter,
        help="Keep the features that vary by at most PERCENT in the pooled QCs. Learned.",
    ),
    with_fields(
        "--drift",
        "ORDER[,BATCH]",
        _drift,
        "Correct the drift of the pooled QCs over the column ORDER, within each value of "
        "the column BATCH (default: 'batch', if there is one). Learned.",
    ),
    with_fields(
        "--batch",
        "COLUMN[,MIN]",
        _batch,
        "Give each batch the same mean and spread. A new batch needs MIN groups "
        f"(default: {DEFAULT_NEW_BATCH}). Learned.",
    ),
    StepOption(
        "--impute",
        type=click.Choice(["half-min", "median", "mean", "zero"]),
        step=lambda method: ("impute", {"method": method}),
        help="Fill a feature table's gaps from each feature's other values. Learned.",
    ),
]
