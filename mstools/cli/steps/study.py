"""Steps that draw on a study's design: its gaps, replicates, batches and controls."""

import click

from mstools.cli.steps import StepOption

OPTIONS = [
    StepOption(
        "--impute",
        type=click.Choice(["half-min", "median", "mean", "zero"]),
        step=lambda method: ("impute", {"method": method}),
        help="Fill a feature table's gaps from each feature's other values. Learned.",
    ),
]
