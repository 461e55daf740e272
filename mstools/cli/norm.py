"""ms-norm"""

from typing import Any

import click

from mstools.cli.shell import Command, Run, input_argument
from mstools.cli.steps import StepOption, signal, study

STEPS = [*signal.OPTIONS, *study.OPTIONS]


class InOrderTyped(Command):
    """Passes the step options as one list of names and parameters, in order and with repeats."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        values = {option: iter(ctx.params.pop(option.name or "", ())) for option in STEPS}
        ctx.params["steps"] = [p.step(next(values[p])) for p in typed if isinstance(p, StepOption)]
        return rest


@click.command("ms-norm", cls=InOrderTyped, params=list(STEPS))
@input_argument
def command(run: Run, source: str, steps: list[tuple[str, dict[str, Any]]]) -> None:
    """Preprocess a matrix, in the order that the steps are typed."""
    if not steps:
        raise click.UsageError("name at least one step, such as --tic")

    from mstools.cli.filters import rewrite
    from mstools.core.recipe import Step
    from mstools.steps.chain import extended

    rewrite(run, source, lambda matrix: extended(matrix, [Step(*step) for step in steps]))
