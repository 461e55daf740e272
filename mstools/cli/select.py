"""ms-select"""

import click

from mstools.cli.shell import Command, Run, input_argument


@click.command("ms-select", cls=Command)
@input_argument
@click.option(
    "--method",
    type=click.Choice(["abundance", "ttest"]),
    default="ttest",
    help="Rank by mean intensity, or by Student's t-test (default; ANOVA for more classes).",
)
@click.option("--top", type=click.IntRange(1), required=True, metavar="K", help="Keep K features.")
@click.option(
    "--shrink",
    is_flag=True,
    help="Drop the other features from the file. Rows that chose them can then not be scored.",
)
def command(run: Run, source: str, method: str, top: int, shrink: bool) -> None:
    """Keep the best features. Each scored fit chooses them again from its own rows."""
    import logging

    from mstools.cli.filters import rewrite
    from mstools.core.matrix import Matrix
    from mstools.core.recipe import Step
    from mstools.steps.chain import extended, shrunk

    def select(matrix: Matrix) -> Matrix:
        if top > matrix.rows.width:
            logging.getLogger(__name__).warning(f"keeping all {matrix.rows.width:,} features")
        selected = extended(matrix, [Step(method, {"top": top})])
        return shrunk(selected) if shrink else selected

    rewrite(run, source, select)
