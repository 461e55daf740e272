"""mstools"""

from importlib import import_module

import click

from mstools.cli.shared.shell import Guarded, version_option

COMMANDS = (
    "bin",
    "norm",
    "select",
    "split",
    "pretrain",
    "train",
    "tune",
    "predict",
    "eval",
    "explain",
    "plot",
    "info",
    "label",
    "cat",
    "export",
    "simulate",
)


def command_named(name: str) -> click.Command:
    found: click.Command = import_module(f"mstools.cli.{name}").command
    return found


class Umbrella(Guarded):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands (each is also installed as ms-NAME)"):
            formatter.write_dl([(n, command_named(n).get_short_help_str(80)) for n in COMMANDS])


@click.command(
    "mstools",
    cls=Umbrella,
    context_settings={"help_option_names": ["-h", "--help"], "allow_interspersed_args": False},
)
@click.argument("name", type=click.Choice(COMMANDS), metavar="NAME")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@version_option
def command(name: str, arguments: tuple[str, ...]) -> None:
    """Turn raw mass spectra and Raman spectra into validated classifiers."""
    command_named(name).main(arguments)
