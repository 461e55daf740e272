"""ms-norm"""

from contextlib import ExitStack
from typing import Any

import click

from mstools.cli.shared.ordered import InOrderTyped
from mstools.cli.shared.shell import Run, input_argument
from mstools.cli.steps import StepOption, signal, study


@click.command("ms-norm", cls=InOrderTyped, params=[*signal.OPTIONS, *study.OPTIONS])
@input_argument
def command(run: Run, source: str, typed: list[tuple[StepOption, Any]]) -> None:
    """Preprocess a matrix, in the order that the steps are typed."""
    if not (steps := [option.step(value) for option, value in typed]):
        raise click.UsageError("name at least one step, such as --tic")

    from mstools.cli.shared.filters import rewrite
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
