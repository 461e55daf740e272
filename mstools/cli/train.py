"""ms-train"""

from typing import TYPE_CHECKING

import click

from mstools.cli.shell import Command, Function, Run, input_argument
from mstools.models import DEFAULT_MODEL, MODELS

if TYPE_CHECKING:
    from mstools.core.bundle import Bundle


def model_options(function: Function) -> Function:
    for option in (
        click.option(
            "--resample",
            type=click.Choice(["smote", "over", "under"]),
            help="Balance the classes of each fit's training rows: by SMOTE, by repeating rows or "
            "by dropping rows. With --param resample_factor=F, change one class by that factor.",
        ),
        click.option(
            "--param",
            multiple=True,
            metavar="KEY=VALUE",
            help="Set a parameter of the model, such as C=0.1 or class_weight=none. "
            "May be repeated.",
        ),
        click.option(
            "--model",
            type=click.Choice(list(MODELS)),
            default=DEFAULT_MODEL,
            metavar="NAME",
            help=f"One of {', '.join(MODELS)} (default: {DEFAULT_MODEL}).",
        ),
    ):
        function = option(function)
    return function


def assignments(param: tuple[str, ...], resample: str | None) -> list[str]:
    return [*param, f"resample={resample}"] if resample else list(param)


def write(run: Run, bundle: "Bundle") -> None:
    from dataclasses import replace

    from mstools.store.bundle_file import write_bundle
    from mstools.store.pipes import output

    with output(run.output) as target:
        write_bundle(target, replace(bundle, history=(*bundle.history, run.line)))


@click.command("ms-train", cls=Command)
@input_argument
@model_options
def command(
    run: Run, source: str, model: str, param: tuple[str, ...], resample: str | None
) -> None:
    """Fit a model, and predict each held-out row of the plan."""
    from mstools.models import model_named
    from mstools.store.matrix_file import open_matrix
    from mstools.store.pipes import seekable
    from mstools.training.fits import import_libraries
    from mstools.training.resampling import check_resampling
    from mstools.training.train import train

    params = model_named(model).params(assignments(param, resample))
    check_resampling(params)
    run.check_output([source], binary=True)
    # In a pipe this is done while the commands before are still at work.
    import_libraries(model, params)
    with seekable(source) as path, open_matrix(path) as matrix:
        bundle = train(matrix, model, params, run.seed, run.workers)
    write(run, bundle)
