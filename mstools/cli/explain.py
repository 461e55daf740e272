"""ms-explain"""

from typing import TYPE_CHECKING, Any

import click

from mstools.cli.shell import (
    PARTLY_FAILED,
    STDIO,
    Command,
    Run,
    axis_file_option,
    device_option,
    label_from_option,
    unrelated_groups_option,
)
from mstools.cli.types import Positive

if TYPE_CHECKING:
    from mstools.core.recipe import Params

_FILE = click.Path(readable=False)
_METHODS = ["linear", "treeshap", "paths", "gradients", "surrogate", "lime", "pattern"]


def _top(context: click.Context, option: click.Parameter, typed: str) -> int | None:
    return None if typed.lower() == "all" else click.IntRange(1)(typed, option, context)


def _tolerance(
    context: click.Context, option: click.Parameter, typed: str | None
) -> "Params | None":
    if typed is None:
        return None
    number = typed.lower().removesuffix("ppm")
    return {
        "tolerance": Positive().convert(number, option, context),
        "ppm": number != typed.lower(),
    }


@click.command("ms-explain", cls=Command)
@click.argument("model", type=_FILE)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=_FILE)
@click.option(
    "--top", default="20", metavar="K", callback=_top, help="List K markers (default: 20), or all."
)
@click.option(
    "--samples",
    metavar="SHEET",
    type=_FILE,
    help="Sample sheet that gives labels and groups. With no PATH it lists the inputs.",
)
@label_from_option
@axis_file_option
@click.option(
    "--method",
    type=click.Choice([*_METHODS, "permutation"], case_sensitive=False),
    help="How importance is worked out (default: the best that the model allows).",
)
@click.option(
    "--positive",
    metavar="CLASS",
    help="The class that directions and fold changes refer to (default: the second of two).",
)
@click.option(
    "--per",
    type=click.Choice(["study", "spectrum"]),
    help="Rank for all spectra together (default, if there are several) or for each.",
)
@click.option(
    "--contributions", is_flag=True, help="List what each marker adds to each spectrum's answer."
)
@click.option(
    "--trace", is_flag=True, help="List the ions behind each marker, from raw LC-MS files."
)
@click.option(
    "--chromatograms", is_flag=True, help="List each marker's intensity in each scan of each run."
)
@click.option(
    "--annotate",
    metavar="FILE",
    type=_FILE,
    help="Name the markers from this table of known positions and names.",
)
@click.option(
    "--tolerance",
    metavar="T",
    callback=_tolerance,
    help="How far a known position, or a point of an ion, may lie off, such as 0.5 or 10ppm.",
)
@click.option(
    "--data",
    metavar="MATRIX",
    type=_FILE,
    help="The matrix that ms-train was given, from which --method permutation refits the folds.",
)
@unrelated_groups_option
@click.option(
    "--network",
    metavar="BUNDLE",
    type=_FILE,
    help="The network that made the model's embeddings, through which to go back to the spectra.",
)
@click.option(
    "--rows",
    type=click.IntRange(2),
    metavar="N",
    help="Work out a study's importances from N of its spectra (default: up to 1,000).",
)
@click.option(
    "--draws",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    help="Changed copies for lime and surrogate (default: 5,000), steps for gradients, "
    "or shuffles for permutation (5).",
)
@device_option
def command(run: Run, model: str, paths: tuple[str, ...], device: str, **options: Any) -> int:
    """Rank the m/z values or shifts that drive a model."""
    _check(model, paths, options)

    from mstools.cli.explaining import Request, explained, for_a_screen
    from mstools.cli.tables import on_terminal, write_table
    from mstools.core.compute import Compute

    compute = Compute(device, "float32", run.jobs)
    table, failures = explained(run, Request(model, paths, compute, **options))
    for failure in failures:
        run.say(failure)
    write_table(run, for_a_screen(table) if on_terminal(run) else table)
    return PARTLY_FAILED if failures else 0


def _check(model: str, paths: tuple[str, ...], options: dict[str, Any]) -> None:
    asked = [f"--{name}" for name in ("contributions", "trace", "chromatograms") if options[name]]
    asked += ["--per spectrum"] * (options["per"] == "spectrum")
    given, shuffles = bool(paths or options["samples"]), options["method"] == "permutation"
    needy = asked + [
        f"--{name.replace('_', '-')}" for name in ("network", "label_from") if options[name]
    ]
    faults = {
        "only one input can come from standard input": [model, *paths, options["data"]].count(STDIO)
        > 1,
        f"{' and '.join(asked)} each ask for another table": len(asked) > 1,
        f"{needy[:1] and needy[0]} needs spectra: give a PATH or --samples": needy and not given,
        "--data is for --method permutation; other methods take a matrix as PATH": (
            options["data"] and not shuffles
        ),
        "--method permutation needs held-out groups: give their files, or --data": (
            shuffles and not (given or options["data"])
        ),
        "--data holds the spectra, so give no others": options["data"] and given,
        f"--method permutation cannot go with {needy[:1] and needy[0]}": (
            shuffles and (asked or options["network"])
        ),
        "--chromatograms lists no names, so leave out --annotate": (
            options["annotate"] and options["chromatograms"]
        ),
        "--tolerance is for --annotate or --trace": (
            options["tolerance"] and not (options["annotate"] or options["trace"])
        ),
    }
    for problem, found in faults.items():
        if found:
            raise click.UsageError(problem)
