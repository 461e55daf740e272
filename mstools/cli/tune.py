"""ms-tune"""

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any

import click

from mstools.cli.shared.shell import STDIO, Command, Function, Run, input_argument, scheduler_option
from mstools.cli.train import assignments, import_early, model_options, write

TABLES = {
    "trials": "the final search's trials, in the order tried",
    "choices": "what the final fit and each fold chose",
    "sobol": "each setting's first-order and total Sobol index",
    "matrix": "the hyperparameter cross-validation matrix, which takes a search for each pair of "
    "splits",
}
# Options, and the method that each belongs to.
_OWN = {"points": "grid", "trials": "random", "population": "msea", "generations": "msea"}


def _count(name: str, least: int, text: str) -> Callable[[Function], Function]:
    return click.option(name, type=click.IntRange(least, 100_000), metavar="N", help=text)


def _table_options(function: Function) -> Function:
    for name, what in reversed(TABLES.items()):
        text, path = f"Write to FILE {what}.", click.Path(readable=False)
        function = click.option(f"--write-{name}", type=path, metavar="FILE", help=text)(function)
    return function


@click.command("ms-tune", cls=Command)
@input_argument
@model_options("logistic")
@click.option(
    "--search",
    multiple=True,
    metavar="KEY=VALUES",
    help="Try A,B,C or LO:HI or LO:HI:log for a parameter of the model, or for top, width, merge "
    "or STEP.PARAM. May be repeated (default: the model's own space).",
)
@click.option(
    "--method",
    type=click.Choice(["grid", "random", "msea"]),
    default="grid",
    help="Try every combination (default), draw some at random, or evolve them.",
)
@_count(
    "--points",
    2,
    "Values that the grid takes from a range (default: 5, or all whole numbers of a short one).",
)
@_count("--trials", 1, "Candidates that random draws (default: 50).")
@_count("--population", 2, "Individuals in each generation of msea (default: 20).")
@_count("--generations", 1, "Generations of msea (default: 10).")
@_count("--inner-folds", 2, "Folds within each fit, if it has no validation groups (default: 5).")
@click.option(
    "--metric",
    type=click.Choice(["balanced_accuracy", "accuracy"]),
    help="The score to raise (default: balanced_accuracy).",
)
@click.option(
    "--positive",
    metavar="CLASS",
    help="The class of sensitivity and specificity (default: of two, the later in the alphabet).",
)
@_table_options
@_count("--sobol-samples", 8, "Base samples of the Sobol indices, a power of 2 (default: 128).")
@scheduler_option
def command(
    run: Run,
    source: str,
    model: str,
    device: str,
    search: tuple[str, ...],
    sobol_samples: int | None,
    **options: Any,
) -> None:
    """Search for the best settings within each fit, and write a model."""
    from mstools.core.search import Search
    from mstools.models import configurable
    from mstools.store.matrix_file import open_matrix
    from mstools.store.pipes import seekable
    from mstools.training.fits import Runtime
    from mstools.training.resampling import check_resampling
    from mstools.training.tuning import crossing, sobol, tables
    from mstools.training.tuning.space import default_space
    from mstools.training.tuning.tuner import explain, set_up, tune

    given = assignments(model, options)
    targets = {name: path for name in TABLES if (path := options.pop(f"write_{name}"))}
    options = {key: value for key, value in options.items() if value is not None}
    _check_options(options, sobol_samples, "sobol" in targets)
    params = configurable(model).params(given)
    fixed = {configurable(model).setting(each.partition("=")[0])[0] for each in given}
    searched = {each.partition("=")[0].strip().lower() for each in search}
    if both := sorted(key for key in fixed if key.lower() in searched):
        raise click.UsageError(f"{both[0]} is both fixed and searched")
    if "resample" not in searched:
        check_resampling(
            params | dict.fromkeys(searched & {"resample_factor", "smote_neighbours"}, 1)
        )
    writers = _writers(run, source, targets)
    import_early(model, params | ({"resample": "any"} if "resample" in searched else {}))

    with seekable(source) as path, open_matrix(path) as matrix:
        space = list(search) or default_space(model, matrix.rows.width, fixed)
        study, tuner = set_up(
            matrix, model, params, run.seed, run.workers, Search(space, **options), Runtime(device)
        )
        if "matrix" in targets:
            crossing.check_crossable(study)
        bundle = tune(matrix, study, tuner, run.workers)
        tuning = bundle.tuning
        assert tuning
        explain(matrix, study, tuning)
        makers = {
            "trials": lambda: tables.trials_table(tuning),
            "choices": lambda: tables.choices_table(tuning, matrix.plan),
            "sobol": lambda: sobol.sobol_indices(study, tuner, sobol_samples or 128, run.workers),
            "matrix": lambda: crossing.cross_matrix(study, tuner, run.workers),
        }
        made = {name: makers[name]() for name in targets}
    from mstools.cli.shared.tables import write_table

    for name, table in made.items():
        write_table(writers[name], table)
    write(run, bundle)


def _check_options(options: dict[str, Any], samples: int | None, sobol: bool) -> None:
    for name, method in _OWN.items():
        if name in options and options["method"] != method:
            raise click.UsageError(f"--{name} is for --method {method}")
    if samples and not sobol:
        raise click.UsageError("--sobol-samples is for --write-sobol")
    if samples and samples.bit_count() > 1:
        raise click.UsageError("--sobol-samples must be a power of 2, such as 128")


def _writers(run: Run, source: str, targets: dict[str, str]) -> dict[str, Run]:
    """Check every output before any work, and return a Run that writes to each table's."""
    outputs = [run.output, *targets.values()]
    if len({name if name == STDIO else Path(name).resolve() for name in outputs}) < len(outputs):
        raise click.UsageError("the model and each table need an output of their own")
    run.check_output([source], binary=True)
    writers = {name: copy(run) for name in targets}
    for name, writer in writers.items():
        writer.output = targets[name]
        writer.check_output([source])
    return writers
