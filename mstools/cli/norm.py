"""ms-norm"""

from contextlib import ExitStack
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
    from mstools.core.matrix import Matrix
    from mstools.core.recipe import Step
    from mstools.steps.chain import extended
    from mstools.steps.curves import check_curves, suited
    from mstools.steps.rowwise import workers_for

    def change(matrix: Matrix) -> Matrix:
        new = suited(matrix.recipe, [Step(*step) for step in steps])
        due = [*matrix.recipe.steps[matrix.restart().step :], *new]
        until_written.enter_context(workers_for(due, run.workers.jobs))
        changed = extended(matrix, new)
        check_curves(changed.recipe)
        return changed

    with ExitStack() as until_written:
        rewrite(run, source, change)
