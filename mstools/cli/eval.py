"""ms-eval"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import click

from mstools.cli.shell import STDIO, Command, Run, threshold_option

if TYPE_CHECKING:
    from mstools.evaluation.predictions import Predictions
    from mstools.evaluation.results import Result
    from mstools.evaluation.scores import Request, Score

DEFAULT_PERMUTATIONS = 199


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
    help=f"Shuffle the labels N times (default: {DEFAULT_PERMUTATIONS}, or 0 with --leave-out).",
)
@click.option(
    "--predictions", is_flag=True, help="List a bundle's held-out predictions instead of scores."
)
def command(
    run: Run,
    sources: tuple[str, ...],
    as_json: bool,
    report: str | None,
    positive: str | None,
    threshold: float | None,
    by: tuple[str, ...],
    columns: tuple[str, ...],
    separately: bool,
    as_published: bool,
    data: str | None,
    leave_out: tuple[str, ...],
    permutations: int | None,
    predictions: bool,
) -> None:
    """Score bundles on their held-out rows, or tables from ms-predict, and compare several."""
    sources = sources or (STDIO,)
    scoring = as_json or positive or by or columns or as_published or data or report
    if predictions and (len(sources) > 1 or scoring):
        raise click.UsageError("--predictions takes one bundle, and no option for scoring")
    if threshold is not None and (not positive or threshold != threshold):
        raise click.UsageError("--threshold needs a number, and --positive CLASS")
    if (permutations or leave_out) and not data:
        option = "--leave-out" if leave_out else "--permutations"
        raise click.UsageError(f"{option} trains again, and so needs --data MATRIX")
    if permutations == 0 and not (report or leave_out):
        raise click.UsageError("--permutations 0 is for --report or --leave-out")
    if data and len(sources) > 1:
        raise click.UsageError("--data takes one bundle")
    if [*sources, data].count(STDIO) > 1:
        raise click.UsageError("only one input can come from standard input")
    run.check_output(inputs := [*sources, *filter(None, [data])])
    if report is not None:
        _check_report(run, report, inputs)
    if predictions:
        return _list_predictions(run, sources[0])

    from mstools.cli.scores import write_scores
    from mstools.core.errors import MsError
    from mstools.evaluation.audit import audit, audit_scores, warn_of
    from mstools.evaluation.inputs import models_in
    from mstools.evaluation.predictions import at_threshold
    from mstools.evaluation.results import Result
    from mstools.evaluation.scores import FOLD, Request, score
    from mstools.evaluation.subsets import has_folds
    from mstools.store.pipes import seekable

    request = Request(positive, by, as_published, run.seed)
    decide = partial(at_threshold, positive=positive, value=threshold)
    results: list[Result] = []
    scores: list[Score] = []
    for source in sources:
        with seekable(source) as path:
            for name, sets, bundle in models_in(source, path, columns, positive):
                if data and not bundle:
                    raise MsError("a table cannot be trained again", "give --data with a bundle")
                if FOLD in by and not any(map(has_folds, sets)):
                    raise MsError(
                        "it has no folds", "give ms-split --folds, or leave out --by fold"
                    )
                sets = [*map(decide, sets)]
                results.append(
                    Result(name, sets, bundle, audit(bundle, sets, run.seed, bool(report)))
                )
                scores += (row for rows in sets for row in score(name, rows, request))
    if len(results) > 1 and not separately:
        from mstools.evaluation.compare import compare
        from mstools.evaluation.pairing import paired

        names = [result.name for result in results]
        for each in paired(names, [result.sets for result in results]):
            scores += compare(names, each, request)
    if data:
        count = DEFAULT_PERMUTATIONS * (not leave_out) if permutations is None else permutations
        sites = leave_out or (None if report else ())
        scores += _refit(run, results[0], data, count, sites, decide, request)
    scores += (
        row for own in results for row in audit_scores(own.name, own.sets[0].set, own.findings)
    )
    if report:
        from mstools.cli.report import write_report

        write_report(run, report, results, scores, request, sources, data)
    write_scores(run, scores, as_json, each_fold=FOLD in by)
    return warn_of([found for result in results for found in result.findings], not report)


def _check_report(run: Run, report: str, inputs: list[str]) -> None:
    from pathlib import Path

    from mstools.core.errors import MsError
    from mstools.store.pipes import check_target

    if not report or Path(report).resolve() == Path(run.output).resolve():
        raise click.UsageError("--report and the scores need a file each")
    try:
        check_target(report, inputs)
    except MsError as error:
        raise MsError(error.problem, error.remedy.replace("-o", "--report"), report) from None
    # As when the page's name was forgotten, in `ms-eval --report a.h5 b.h5`.
    if Path(report).is_file() and Path(report).suffix.lower() not in (".html", ".htm"):
        raise MsError("is not a page, and would be lost", "give --report FILE.html", report)


def _refit(
    run: Run,
    result: "Result",
    data: str,
    permutations: int,
    sites: tuple[str, ...] | None,
    decide: "Callable[[Predictions], Predictions]",
    request: "Request",
) -> "Iterator[Score]":
    """With None for `sites`, leave out the columns that look like sites or batches."""
    from mstools.evaluation.results import left_out_scores
    from mstools.store.matrix_file import open_matrix
    from mstools.store.pipes import seekable
    from mstools.training.permutation import permutation_test
    from mstools.training.retrain import as_trained
    from mstools.training.sites import each_left_out

    assert result.bundle
    with seekable(data) as path, open_matrix(path) as given:
        bundle, matrix = as_trained(result.bundle, given, run.workers)
        for name, rows in each_left_out(bundle, matrix, sites, result.findings, run.workers):
            result.left_out[name] = rows if isinstance(rows, str) else decide(rows)
        if permutations:
            yield from permutation_test(
                result.name, bundle, matrix, permutations, decide, run.seed, run.workers
            )
    yield from left_out_scores(result, request)


def _list_predictions(run: Run, source: str) -> None:
    import numpy as np

    from mstools.cli import tables
    from mstools.evaluation.held_out import held_out_table
    from mstools.store.bundle_file import read_bundle
    from mstools.store.pipes import seekable

    with seekable(source) as path:
        table = held_out_table(read_bundle(path))
    if not tables.on_terminal(run):
        # Rounding would tie rows that the bundle ranks, and so change the scores.
        for name in (name for name in table if name.startswith("p_")):
            table[name] = np.array([*map(repr, table[name].tolist())], object)
    tables.write_table(run, table)
