"""ms-eval"""

from typing import Any

import click

from mstools.cli.shared.shell import STDIO, Command, Run, threshold_option

PERMUTATIONS = 199


@click.command("ms-eval", cls=Command)
@click.argument("sources", metavar="[INPUT]...", nargs=-1, type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Write the rows as a JSON list.")
@click.option(
    "--report",
    type=click.Path(readable=False),
    metavar="FILE.html",
    help="Also write one self-contained page for a reviewer: the verdict, figures, an audit of "
    "confounding, the methods and a checklist.",
)
@click.option(
    "--positive",
    metavar="CLASS",
    help="Give sensitivity, specificity, predictive values and PR-AUC for this class.",
)
@threshold_option
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Also score each value of a column, such as site, or each 'fold'. May be repeated.",
)
@click.option(
    "--score",
    "columns",
    multiple=True,
    metavar="COLUMN",
    help="Rank a table's rows by this column. Repeat it to compare several.",
)
@click.option("--separately", is_flag=True, help="Score several inputs without comparing them.")
@click.option(
    "--as-published",
    is_flag=True,
    help="Treat folds as independent, as papers do, and add Wilcoxon's and Friedman's tests over "
    "folds. The p-values are then too small.",
)
@click.option(
    "--data",
    type=click.Path(readable=False),
    metavar="MATRIX",
    help="Train again on the bundle's matrix: with shuffled labels, for a permutation test, and "
    "for --report also with each site or batch left out.",
)
@click.option(
    "--leave-out",
    multiple=True,
    metavar="COLUMN",
    help="With --data, score each value of a column, such as site, by a model trained on the "
    "others. May be repeated.",
)
@click.option(
    "--permutations",
    type=click.IntRange(0, 1_000_000),
    metavar="N",
    help=f"Shuffle the labels N times (default: {PERMUTATIONS}, or 0 with --leave-out).",
)
@click.option(
    "--predictions", is_flag=True, help="List a bundle's held-out predictions instead of scores."
)
def command(run: Run, sources: tuple[str, ...], **options: Any) -> None:
    """Score bundles on their held-out rows, or tables from ms-predict, and compare several."""
    _check(sources := sources or (STDIO,), options)

    from mstools.cli.details.evaluating import Asked, evaluate, list_predictions

    if options.pop("predictions"):
        return list_predictions(run, sources[0])
    if options["permutations"] is None:
        options["permutations"] = 0 if options["leave_out"] else PERMUTATIONS
    return evaluate(run, Asked(sources, **options))


def _check(sources: tuple[str, ...], options: dict[str, Any]) -> None:
    def given(*names: str) -> bool:
        return any(options[name] for name in names)

    scoring = given("as_json", "positive", "by", "columns", "as_published", "data", "report")
    if given("predictions") and (len(sources) > 1 or scoring):
        raise click.UsageError("--predictions takes one bundle, and no option for scoring")
    threshold = options["threshold"]
    if threshold is not None and (not given("positive") or threshold != threshold):
        raise click.UsageError("--threshold needs a number, and --positive CLASS")
    if given("permutations", "leave_out") and not given("data"):
        option = "--leave-out" if given("leave_out") else "--permutations"
        raise click.UsageError(f"{option} trains again, and so needs --data MATRIX")
    if options["permutations"] == 0 and not given("report", "leave_out"):
        raise click.UsageError("--permutations 0 is for --report or --leave-out")
    if given("data") and len(sources) > 1:
        raise click.UsageError("--data takes one bundle")
    if [*sources, options["data"]].count(STDIO) > 1:
        raise click.UsageError("only one input can come from standard input")
