"""ms-train"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mstools.cli.shell import Command, Function, Run, device_option, input_argument
from mstools.models import DEFAULT_MODEL, MODELS, NETWORKS

if TYPE_CHECKING:
    from mstools.core.bundle import Bundle

# Options that stand for a --param.
_SHORTHANDS = ("resample", "epochs", "batch_size", "precision")


def model_options(function: Function) -> Function:
    for option in (
        device_option,
        click.option(
            "--precision",
            type=click.Choice(["auto", "float32", "bfloat16"]),
            help="A network's arithmetic (default: bfloat16 where the hardware has it).",
        ),
        click.option(
            "--batch-size",
            type=click.IntRange(2),
            metavar="N",
            help="Give a network at most N rows at a time.",
        ),
        click.option(
            "--epochs",
            type=click.IntRange(1),
            metavar="N",
            help="Train a network for at most N epochs.",
        ),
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
            type=click.Choice([*MODELS, *NETWORKS]),
            default=DEFAULT_MODEL,
            metavar="NAME",
            help=f"One of {', '.join(MODELS)} (default: {DEFAULT_MODEL}), or a network: "
            f"{', '.join(NETWORKS)}.",
        ),
    ):
        function = option(function)
    return function


def assignments(model: str, options: dict[str, Any]) -> list[str]:
    """Take --param and its shorthands out of a command's options."""
    given = {key: value for key in _SHORTHANDS if (value := options.pop(key)) is not None}
    if model in NETWORKS and "resample" in given:
        raise click.UsageError("networks do not --resample; give --param sampling=weighted")
    if model not in NETWORKS and (stray := [key for key in given if key != "resample"]):
        raise click.UsageError(f"--{stray[0].replace('_', '-')} is for networks, not {model}")
    return [*options.pop("param"), *(f"{key}={value}" for key, value in given.items())]


def write(run: Run, bundle: "Bundle") -> None:
    from dataclasses import replace

    from mstools.store.bundle_file import write_bundle
    from mstools.store.pipes import output

    with output(run.output) as target:
        write_bundle(target, replace(bundle, history=(*bundle.history, run.line)))


@click.command("ms-train", cls=Command)
@input_argument
@model_options
@click.option(
    "--checkpoint",
    type=click.Path(file_okay=False, readable=False),
    metavar="FOLDER",
    help="Keep a network's progress in FOLDER, and go on from what an interrupted run left there.",
)
def command(
    run: Run, source: str, model: str, device: str, checkpoint: str | None, **options: Any
) -> None:
    """Fit a model, and predict each held-out row of the plan."""
    from mstools.models import configurable
    from mstools.store.matrix_file import open_matrix
    from mstools.store.pipes import seekable
    from mstools.training.fits import Runtime, import_libraries
    from mstools.training.networks.checkpoints import Checkpoints
    from mstools.training.resampling import check_resampling
    from mstools.training.train import train

    params = configurable(model).params(assignments(model, options))
    check_resampling(params)
    if checkpoint and model not in NETWORKS:
        raise click.UsageError(f"--checkpoint is for networks, not {model}")
    if checkpoint and Path(checkpoint).resolve() == Path(run.output).resolve():
        raise click.UsageError("--checkpoint and -o need names of their own")
    run.check_output([source], binary=True)
    # In a pipe this is done while the commands before are still at work.
    import_libraries(model, params)
    runtime = Runtime(device, Checkpoints(checkpoint) if checkpoint else None)
    with seekable(source) as path, open_matrix(path) as matrix:
        bundle = train(matrix, model, params, run.seed, run.workers, runtime)
    write(run, bundle)
    if runtime.checkpoints:
        runtime.checkpoints.clear()
