"""ms-train"""

import click

from mstools.cli.shell import Command, Run, input_argument
from mstools.models import DEFAULT_MODEL, MODELS


@click.command("ms-train", cls=Command)
@input_argument
@click.option(
    "--model",
    type=click.Choice(list(MODELS)),
    default=DEFAULT_MODEL,
    metavar="NAME",
    help=f"One of {', '.join(MODELS)} (default: {DEFAULT_MODEL}).",
)
@click.option(
    "--param",
    multiple=True,
    metavar="KEY=VALUE",
    help="Set a parameter of the model, such as C=0.1 or class_weight=none. May be repeated.",
)
def command(run: Run, source: str, model: str, param: tuple[str, ...]) -> None:
    """Fit a model, and predict each held-out row of the plan."""
    from dataclasses import replace
    from importlib import import_module

    from mstools.models import model_named
    from mstools.store.bundle_file import write_bundle
    from mstools.store.matrix_file import open_matrix
    from mstools.store.pipes import output, seekable
    from mstools.training.train import train

    params = model_named(model).params(param)
    run.check_output([source], binary=True)
    # In a pipe this is done while the commands before are still at work, and workers inherit it.
    import_module(model_named(model).library)
    with seekable(source) as path, open_matrix(path) as matrix:
        bundle = train(matrix, model, params, run.seed, run.workers)
    with output(run.output) as target:
        write_bundle(target, replace(bundle, history=(*bundle.history, run.line)))
