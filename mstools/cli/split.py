"""ms-split"""

from typing import Any

import click

from mstools.cli.shared.shell import Command, Run, input_argument
from mstools.cli.shared.types import Positive, Size

DEFAULT_FOLDS = 5


@click.command("ms-split", cls=Command)
@input_argument
@click.option(
    "--test",
    type=Size(fewest=2),
    metavar="SIZE",
    help="Hold out a share of the groups, such as 0.2, or a count, as a test set.",
)
@click.option(
    "--test-where",
    metavar="CONDITION",
    help="Make the rows that meet a condition, such as site=Lab2, the test set.",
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
    help="Deal the folds R times or, with --test alone, draw R random splits.",
)
@click.option("--leave-one-out", is_flag=True, help="Hold out each group in turn.")
@click.option(
    "--leave-out", metavar="COLUMN", help="Hold out each value of a column, such as site."
)
@click.option(
    "--validation",
    type=Size(),
    metavar="SIZE",
    help="Set aside a share or count of the training groups, by which tuning chooses.",
)
@click.option(
    "--train", type=click.IntRange(2), metavar="N", help="Train on only N of the groups left."
)
@click.option(
    "--thin",
    type=Positive(below=1),
    metavar="FRACTION",
    help="Train on only this share of the training rows. All held-out rows are still scored.",
)
@click.option("--group", metavar="COLUMN", help="Take the patient from this column, not 'group'.")
def command(
    run: Run, source: str, test_where: str | None, group: str | None, **options: Any
) -> None:
    """Plan which groups are held out, keeping the classes in proportion."""
    schemes = sum(bool(options[name]) for name in ("folds", "leave_one_out", "leave_out"))
    if schemes > 1:
        raise click.UsageError("give only one of --folds, --leave-one-out and --leave-out")
    if options["test"] and test_where:
        raise click.UsageError("give --test or --test-where, not both")
    if not (schemes or options["test"] or test_where):
        options["folds"], schemes = DEFAULT_FOLDS, 1
    if options["repeats"] > 1 and not options["folds"] and (schemes or test_where):
        raise click.UsageError("--repeats needs --folds, or --test alone")
    if schemes and (options["validation"] or options["train"]):
        raise click.UsageError("--validation and --train go with a test set, not with folds")

    from dataclasses import replace

    from mstools.cli.shared.filters import rewrite
    from mstools.core.matrix import Matrix
    from mstools.editing.conditions import Condition
    from mstools.splitting.plans import Scheme, make_plan, regrouped
    from mstools.steps.chain import extended

    condition = Condition.of(test_where) if test_where else None

    def split(matrix: Matrix) -> Matrix:
        obs = regrouped(matrix.obs, group) if group else matrix.obs
        grouped_by = group or (matrix.plan.grouped_by if matrix.plan else "group")
        external = condition.met(obs) if condition else None
        scheme = Scheme(grouped_by=grouped_by, external=external, **options)
        plan = make_plan(obs, scheme, run.seed)
        planned = replace(matrix, obs=obs, plan=plan)
        # Not even the values on show may have been shaped by the test rows.
        same_rows = (planned.training_rows() == matrix.training_rows()).all()
        return planned if same_rows else extended(planned)

    rewrite(run, source, split)
