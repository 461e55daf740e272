"""ms-pretrain"""

from typing import Any

import click

from mstools.cli.shared.shell import Command, Run, input_argument
from mstools.cli.train import assignments, checkpoint_option, network_options, runtime_of, write
from mstools.models import NETWORKS


@click.command("ms-pretrain", cls=Command)
@input_argument
@click.option(
    "--model",
    type=click.Choice(list(NETWORKS)),
    default="fact",
    metavar="NAME",
    help="Any network of ms-train (default: fact).",
)
@click.option(
    "--loss",
    type=click.Choice(["triplet", "simclr"]),
    help="Draw each class together, or two views of each spectrum (default: simclr for "
    "clap-simclr and where no row has a label, else triplet).",
)
@network_options
@checkpoint_option
def command(
    run: Run,
    source: str,
    model: str,
    loss: str | None,
    device: str,
    checkpoint: str | None,
    **options: Any,
) -> None:
    """Pretrain a network for ms-train --init, also on rows with no label."""
    from mstools.models import need_torch, network_named
    from mstools.store.matrix_file import open_matrix
    from mstools.store.pipes import seekable

    given, network = assignments(model, options), network_named(model)
    asked = {network.setting(each.partition("=")[0])[0] for each in given}
    params = network.params(given)
    if "freeze" in asked:
        raise click.UsageError("freeze is for ms-train --init")
    if {"epochs", "pretrain_epochs"} <= asked:
        raise click.UsageError("--epochs stands for pretrain_epochs; give only one")
    if "epochs" in asked:
        params["pretrain_epochs"] = params["epochs"]
    runtime = runtime_of(run, device, checkpoint)
    run.check_output([source, params.get("weights", source)], binary=True)
    need_torch(model)
    from mstools.training.pretrain import pretrain

    with seekable(source) as path, open_matrix(path) as matrix:
        labelled = matrix.labels.filled.any()
        if loss or params["pretrain"] == "none" or not (labelled or "pretrain" in asked):
            params["pretrain"] = loss or ("triplet" if labelled else "simclr")
        bundle = pretrain(matrix, model, params, run.seed, runtime)
    write(run, bundle, runtime)
