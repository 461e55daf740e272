"""ms-train"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from mstools.cli.shared.shell import (
    STDIO,
    Command,
    Function,
    Run,
    device_option,
    input_argument,
    scheduler_option,
)
from mstools.core.errors import about
from mstools.models import AUTO, MODELS, NETWORKS, need_classes

if TYPE_CHECKING:
    from mstools.core.bundle import Bundle
    from mstools.training.fits import Runtime

# Options that stand for a --param.
_SHORTHANDS = ("resample", "epochs", "batch_size", "precision", "weights")
checkpoint_option = click.option(
    "--checkpoint",
    type=click.Path(file_okay=False, readable=False),
    metavar="FOLDER",
    help="Keep a network's progress in FOLDER, and go on from what an interrupted run left there.",
)


def network_options(function: Function) -> Function:
    for option in (
        device_option,
        click.option(
            "--precision",
            type=click.Choice(["auto", "float32", "bfloat16"]),
            help="A network's arithmetic (default: bfloat16 where the hardware has it).",
        ),
        click.option(
            "--weights",
            type=click.Path(readable=False),
            metavar="SOURCE",
            help="A foundation model's published weights: a name on the Hugging Face hub, a folder "
            "or a file; or 'random'.",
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
            "--param",
            multiple=True,
            metavar="KEY=VALUE",
            help="Set a parameter of the model, such as class_weight=none. May be repeated.",
        ),
    ):
        function = option(function)
    return function


def model_options(default: str) -> Callable[[Function], Function]:
    return lambda function: _with_model_options(function, default)


def _with_model_options(function: Function, default: str) -> Function:
    for option in (
        click.option(
            "--resample",
            type=click.Choice(["smote", "over", "under"]),
            help="Balance the classes of each fit's training rows: by SMOTE, by repeating rows or "
            "by dropping rows. With --param resample_factor=F, change one class by that factor.",
        ),
        network_options,
        click.option(
            "--model",
            type=click.Choice([*MODELS, *NETWORKS]),
            default=default,
            metavar="NAME",
            help=f"One of {', '.join(MODELS)} (default: {default}), or a network: "
            f"{', '.join(NETWORKS)}.",
        ),
    ):
        function = option(function)
    return function


def assignments(model: str, options: dict[str, Any]) -> list[str]:
    """Take --param and its shorthands out of a command's options."""
    given = {key: value for key in _SHORTHANDS if (value := options.pop(key, None)) is not None}
    if model in NETWORKS and "resample" in given:
        raise click.UsageError("networks do not --resample; give --param sampling=weighted")
    if model == AUTO and "resample" in given:
        raise click.UsageError("auto weighs the classes itself, and does not --resample")
    if model not in NETWORKS and (stray := [key for key in given if key != "resample"]):
        raise click.UsageError(f"--{stray[0].replace('_', '-')} is for networks, not {model}")
    return [*options.pop("param"), *(f"{key}={value}" for key, value in given.items())]


def runtime_of(run: Run, device: str, checkpoint: str | None) -> "Runtime":
    from mstools.training.fits import Runtime
    from mstools.training.networks.checkpoints import Checkpoints

    if checkpoint and Path(checkpoint).resolve() == Path(run.output).resolve():
        raise click.UsageError("--checkpoint and -o need names of their own")
    return Runtime(device, Checkpoints(checkpoint) if checkpoint else None, run.workers.progress)


def import_early(model: str, params: dict[str, Any]) -> None:
    """In a pipe, this is done while the commands before are still at work."""
    from mstools.training.fits import import_libraries

    if model == "xgboost" and "sklearn" not in sys.modules:
        # XGBoost works without scikit-learn, whose import is three quarters of its own.
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        import_libraries(model, {})
        del sys.modules["sklearn"]
    import_libraries(model, params)


def write(run: Run, bundle: "Bundle", runtime: "Runtime | None" = None) -> None:
    from dataclasses import replace

    from mstools.store.bundle_file import write_bundle
    from mstools.store.pipes import output

    with output(run.output) as target:
        write_bundle(target, replace(bundle, history=(*bundle.history, run.line)))
    if runtime and runtime.checkpoints:
        runtime.checkpoints.clear()


@click.command("ms-train", cls=Command)
@input_argument
@model_options(AUTO)
@checkpoint_option
@click.option(
    "--init",
    type=click.Path(readable=False),
    metavar="BUNDLE",
    help="Fine-tune the network in BUNDLE, from ms-pretrain or ms-train. With --param "
    "freeze=backbone, train only a new head.",
)
@click.option(
    "--unrelated-groups",
    is_flag=True,
    help="Groups and slides named like those that --init saw are other ones.",
)
@click.option(
    "--distill",
    type=click.Path(readable=False),
    metavar="BUNDLE",
    help="Learn the calls of the model in BUNDLE, not the labels, and report the agreement.",
)
@scheduler_option
def command(
    run: Run,
    source: str,
    model: str,
    device: str,
    checkpoint: str | None,
    init: str | None,
    unrelated_groups: bool,
    distill: str | None,
    **options: Any,
) -> None:
    """Fit a model, and predict each held-out row of the plan."""
    from mstools.models import configurable
    from mstools.store.matrix_file import open_matrix
    from mstools.store.pipes import input_name, seekable
    from mstools.training.resampling import check_resampling
    from mstools.training.train import train

    if init and distill:
        raise click.UsageError("give --init or --distill, not both")
    if unrelated_groups and not init:
        raise click.UsageError("--unrelated-groups is for --init")
    earlier = _earlier(run, init or distill, source, device)
    if earlier and distill:
        with about(input_name(distill)):
            need_classes(earlier.model)
    named = click.get_current_context().get_parameter_source("model") != ParameterSource.DEFAULT
    if earlier and init:
        from mstools.training.starts import fine_tune, inherited

        with about(input_name(init)):
            model, params = inherited(
                earlier, model if named else None, lambda name: assignments(name, options)
            )
    else:
        model = model if named else _default_model(options, bool(distill))
        params = configurable(model).params(assignments(model, options))
    check_resampling(params)
    if checkpoint and model not in NETWORKS:
        raise click.UsageError(f"--checkpoint is for networks, not {model}")
    runtime = runtime_of(run, device, checkpoint)
    run.check_output([source, init or distill or source, params.get("weights", source)], True)
    import_early(model, params)
    chosen = model, params, run.seed
    with seekable(source) as path, open_matrix(path) as matrix:
        if not earlier:
            bundle = train(matrix, *chosen, run.workers, runtime)
        elif init:
            bundle = fine_tune(matrix, earlier, chosen, run.workers, runtime, unrelated_groups)
        else:
            from mstools.training.distil import distil

            bundle = distil(matrix, earlier, chosen, run.workers, runtime)
    write(run, bundle, runtime)
    if (teacher := bundle.teacher) and not run.quiet:
        run.say(
            f"{model} agrees with {teacher['model']} on {teacher['agreement']:.1%} of "
            f"{teacher['rows']:,} rows ({teacher['balanced_agreement']:.1%} with classes weighed "
            f"alike), when {teacher['held_out']} are held out"
        )


def _default_model(options: dict[str, Any], distilling: bool) -> str:
    """auto takes no setting but the classes' weights, and a student is meant to be quick."""
    keys = {each.partition("=")[0].strip().lower().replace("-", "_") for each in options["param"]}
    return "logistic" if distilling or options["resample"] or keys - {"class_weight"} else AUTO


def _earlier(run: Run, name: str | None, source: str, device: str) -> "Bundle | None":
    if not name:
        return None
    if name == source == STDIO:
        raise click.UsageError("the bundle comes from standard input, so name the matrix")
    from mstools.core.compute import Compute
    from mstools.prediction.sources import load_bundle

    return load_bundle(name, Compute(device, threads=run.jobs))
