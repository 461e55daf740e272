"""ms-explain"""

from typing import TYPE_CHECKING, Any

import click

from mstools.cli.shared.shell import (
    PARTLY_FAILED,
    STDIO,
    Command,
    Run,
    axis_file_option,
    device_option,
    label_from_option,
    unrelated_groups_option,
)
from mstools.cli.shared.types import Tolerance
from mstools.core.errors import printable

if TYPE_CHECKING:
    from mstools.core.recipe import Params

_FILE = click.Path(readable=False)
_METHODS = ["linear", "treeshap", "paths", "gradients", "surrogate", "lime", "pattern"]


def _top(context: click.Context, option: click.Parameter, typed: str) -> int | None:
    return None if typed.lower() == "all" else click.IntRange(1)(typed, option, context)


def _tolerance(
    context: click.Context, option: click.Parameter, given: tuple[float, bool] | None
) -> "Params | None":
    return given and {"tolerance": given[0], "ppm": given[1]}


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
    help="The class that directions and fold changes refer to (default: of two, the one "
    "that is not named like a control, or else the second).",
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
    type=Tolerance(),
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

    from mstools.cli.details.explaining import Request, caption, explained, for_a_screen
    from mstools.cli.shared.tables import on_terminal, write_table
    from mstools.core.compute import Compute

    compute = Compute(device, "float32", run.jobs)
    table, failures = explained(run, Request(model, paths, compute, **options))
    for failure in failures:
        run.say(failure)
    if on_terminal(run):
        if words := caption(table, not (paths or options["samples"] or options["data"])):
            print(printable(words))
        table = for_a_screen(table)
    write_table(run, table)
    return PARTLY_FAILED if failures else 0


def _check(model: str, paths: tuple[str, ...], options: dict[str, Any]) -> None:
    def typed(*names: str) -> list[str]:
        return [f"--{name.replace('_', '-')}" for name in names if options[name]]

    tables = typed("contributions", "trace", "chromatograms")
    tables += ["--per spectrum"] if options["per"] == "spectrum" else []
    spectra, data = paths or options["samples"], options["data"]
    if [model, *paths, data].count(STDIO) > 1:
        raise click.UsageError("only one input can come from standard input")
    if len(tables) > 1:
        raise click.UsageError(f"{' and '.join(tables)} each ask for another table")
    if not spectra and (needy := tables + typed("network", "label_from")):
        raise click.UsageError(f"{needy[0]} needs spectra: give a PATH or --samples")
    if options["method"] == "permutation":
        if not (spectra or data):
            raise click.UsageError("permutation needs held-out groups: give their files, or --data")
        if spectra and data:
            raise click.UsageError("--data holds the spectra, so give no others")
        if others := tables + typed("network"):
            raise click.UsageError(f"--method permutation cannot go with {others[0]}")
    elif data:
        raise click.UsageError("--data is for --method permutation; others take a matrix as PATH")
    if options["annotate"] and options["chromatograms"]:
        raise click.UsageError("--chromatograms lists no names, so leave out --annotate")
    if options["tolerance"] and not typed("annotate", "trace"):
        raise click.UsageError("--tolerance is for --annotate or --trace")
