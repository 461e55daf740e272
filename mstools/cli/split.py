"""ms-split"""

import click

from mstools.cli.shell import Command, Run, input_argument
from mstools.cli.types import Positive

DEFAULT_FOLDS = 5


@click.command("ms-split", cls=Command)
@input_argument
@click.option(
    "--test",
    type=Positive(below=1),
    metavar="FRACTION",
    help="Hold out this share of the groups as a test set that nothing learns from.",
)
@click.option(
    "--folds",
    type=click.IntRange(2),
    metavar="K",
    help=f"Cross-validate in K folds (default, if nothing else is asked: {DEFAULT_FOLDS}).",
)
@click.option(
    "--repeats",
    type=click.IntRange(1, 1000),
    default=1,
    metavar="R",
    help="Deal the folds R times.",
)
@click.option("--leave-one-out", is_flag=True, help="Hold out each group in turn.")
@click.option(
    "--leave-out", metavar="COLUMN", help="Hold out each value of a column, such as site."
)
@click.option("--group", metavar="COLUMN", help="Take the patient from this column, not 'group'.")
def command(
    run: Run,
    source: str,
    test: float | None,
    folds: int | None,
    repeats: int,
    leave_one_out: bool,
    leave_out: str | None,
    group: str | None,
) -> None:
    """Plan which groups are held out, keeping the classes in proportion."""
    schemes = sum(map(bool, (folds, leave_one_out, leave_out)))
    if schemes > 1:
        raise click.UsageError("give only one of --folds, --leave-one-out and --leave-out")
    if not schemes and not test:
        folds = DEFAULT_FOLDS
    if repeats > 1 and not folds:
        raise click.UsageError("--repeats needs --folds")

    from dataclasses import replace

    from mstools.cli.filters import rewrite
    from mstools.core.matrix import Matrix
    from mstools.splitting.plans import Scheme, make_plan, regrouped
    from mstools.steps.chain import extended

    def split(matrix: Matrix) -> Matrix:
        obs = regrouped(matrix.obs, group) if group else matrix.obs
        grouped_by = group or (matrix.plan.grouped_by if matrix.plan else "group")
        scheme = Scheme(test, folds, repeats, leave_one_out, leave_out, grouped_by)
        plan = make_plan(obs, scheme, run.seed)
        planned = replace(matrix, obs=obs, plan=plan)
        # Not even the values on show may have been shaped by the test rows.
        same_rows = (planned.training_rows() == matrix.training_rows()).all()
        return planned if same_rows else extended(planned)

    rewrite(run, source, split)
