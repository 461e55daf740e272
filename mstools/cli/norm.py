"""ms-norm"""

import click

from mstools.cli.shell import Command, Run, input_argument


class InOrderTyped(Command):
    """Passes the step options as one list, with their order and their repeats."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        ctx.params["steps"] = [
            p.name
            for p in typed
            if isinstance(p, click.Option) and not p.expose_value and not p.is_eager
        ]
        return rest


def _step(*names: str, help: str) -> click.Option:
    return click.Option(names, is_flag=True, expose_value=False, help=help)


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
]


@click.command("ms-norm", cls=InOrderTyped, params=list(STEPS))
@input_argument
def command(run: Run, source: str, steps: list[str]) -> None:
    """Preprocess a matrix, in the order that the steps are typed."""
    if not steps:
        raise click.UsageError("name at least one step, such as --tic")

    from mstools.cli.filters import rewrite
    from mstools.core.recipe import Step
    from mstools.steps.chain import extended

    rewrite(run, source, lambda matrix: extended(matrix, [Step(name) for name in steps]))
