"""ms-norm"""

from typing import Any

import click

from mstools.cli.shell import Command, Run, input_argument


class InOrderTyped(Command):
    """Passes the step options as one list of names and values, in order and with repeats."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        values = {option: iter(ctx.params.pop(option.name or "", ())) for option in STEPS}
        ctx.params["steps"] = [(p.name, next(values[p], None)) for p in typed if p in values]
        return rest


def _step(*names: str, help: str, **value: Any) -> click.Option:
    return click.Option(names, is_flag=not value, multiple=True, help=help, **value)


STEPS: list[click.Parameter] = [
    _step("--tic", help="Divide each spectrum by its total intensity."),
    _step("--max", help="Divide each spectrum by its highest value."),
    _step("--sqrt", help="Take the square root."),
    _step("--log", help="Take the natural logarithm of 1 + x."),
    _step(
        "--standardize",
        "--standardise",
        help="Scale each feature to mean 0 and variance 1. Learned: redone in each fit.",
    ),
    _step(
        "--impute",
        type=click.Choice(["half-min", "median", "mean", "zero"]),
        help="Fill a feature table's gaps from each feature's other values. Learned.",
    ),
]


@click.command("ms-norm", cls=InOrderTyped, params=list(STEPS))
@input_argument
def command(run: Run, source: str, steps: list[tuple[str, Any]]) -> None:
    """Preprocess a matrix, in the order that the steps are typed."""
    if not steps:
        raise click.UsageError("name at least one step, such as --tic")

    from mstools.cli.filters import rewrite
    from mstools.core.recipe import Step
    from mstools.steps.chain import extended

    new = [Step(name, {} if value is True else {"method": value}) for name, value in steps]
    rewrite(run, source, lambda matrix: extended(matrix, new))
