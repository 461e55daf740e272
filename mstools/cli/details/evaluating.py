"""Carries out what ms-eval is asked, apart from its options so that --help stays quick."""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from mstools.cli.details.scores import write_scores
from mstools.cli.shared import tables
from mstools.cli.shared.shell import Run
from mstools.core.errors import MsError
from mstools.core.record import record
from mstools.evaluation.audit import audit, audit_scores, warn_of
from mstools.evaluation.held_out import held_out_table
from mstools.evaluation.inputs import models_in
from mstools.evaluation.predictions import Predictions, at_threshold
from mstools.evaluation.results import Result, left_out_scores
from mstools.evaluation.scores import FOLD, Request, Score, score
from mstools.evaluation.subsets import has_folds
from mstools.store.pipes import check_target, seekable


@record
class Asked:
    sources: tuple[str, ...]
    as_json: bool
    report: str | None
    positive: str | None
    threshold: float | None
    by: tuple[str, ...]
    columns: tuple[str, ...]
    separately: bool
    as_published: bool
    data: str | None
    leave_out: tuple[str, ...]
    permutations: int

    def decided(self, rows: Predictions) -> Predictions:
        return at_threshold(rows, self.positive, self.threshold)


def evaluate(run: Run, asked: Asked) -> None:
    run.check_output(inputs := [*asked.sources, *filter(None, [asked.data])])
    if asked.report is not None:
        _check_report(run, asked.report, inputs)
    request = Request(asked.positive, asked.by, asked.as_published, run.seed)
    results, scores = list[Result](), list[Score]()
    for source in asked.sources:
        with seekable(source) as path:
            for result in _results(source, path, asked, run.seed):
                results.append(result)
                scores += (row for rows in result.sets for row in score(result.name, rows, request))
    if len(results) > 1 and not asked.separately:
        scores += _compared(results, request)
    if asked.data:
        scores += _refitted(run, results[0], asked.data, asked)
        scores += left_out_scores(results[0], request)
    for result in results:
        scores += audit_scores(result.name, result.sets[0].set, result.findings)
    if asked.report:
        from mstools.cli.details.report import write_report

        write_report(run, asked.report, results, scores, request, asked.sources, asked.data)
    write_scores(run, scores, asked.as_json, each_fold=FOLD in asked.by)
    warn_of([found for result in results for found in result.findings], not asked.report)


def _check_report(run: Run, report: str, inputs: list[str]) -> None:
    if not report or Path(report).resolve() == Path(run.output).resolve():
        raise click.UsageError("--report and the scores need a file each")
    try:
        check_target(report, inputs)
    except MsError as error:
        raise MsError(error.problem, error.remedy.replace("-o", "--report"), report) from None
    # As when the page's name was forgotten, in `ms-eval --report a.h5 b.h5`.
    if Path(report).is_file() and Path(report).suffix.lower() not in (".html", ".htm"):
        raise MsError("is not a page, and would be lost", "give --report FILE.html", report)


def _results(source: str, path: Path, asked: Asked, seed: int) -> Iterator[Result]:
    for name, sets, bundle in models_in(source, path, asked.columns, asked.positive):
        if asked.data and not bundle:
            raise MsError("a table cannot be trained again", "give --data with a bundle")
        if FOLD in asked.by and not any(map(has_folds, sets)):
            raise MsError("it has no folds", "give ms-split --folds, or leave out --by fold")
        sets = [*map(asked.decided, sets)]
        yield Result(name, sets, bundle, audit(bundle, sets, seed, thorough=bool(asked.report)))


def _compared(results: list[Result], request: Request) -> Iterator[Score]:
    from mstools.evaluation.compare import compare
    from mstools.evaluation.pairing import paired

    names = [result.name for result in results]
    for each in paired(names, [result.sets for result in results]):
        yield from compare(names, each, request)


def _refitted(run: Run, result: Result, data: str, asked: Asked) -> Iterator[Score]:
    """Fill in the result's `left_out`, and yield the scores of the permutation test."""
    from mstools.store.matrix_file import open_matrix
    from mstools.training.permutation import permutation_test
    from mstools.training.retrain import as_trained
    from mstools.training.sites import each_left_out

    assert result.bundle
    # For a report, None leaves out the columns that look like sites or batches.
    sites = asked.leave_out or (None if asked.report else ())
    with seekable(data) as path, open_matrix(path) as given:
        bundle, matrix = as_trained(result.bundle, given, run.workers)
        for name, rows in each_left_out(bundle, matrix, sites, result.findings, run.workers):
            result.left_out[name] = rows if isinstance(rows, str) else asked.decided(rows)
        if count := asked.permutations:
            yield from permutation_test(
                result.name, bundle, matrix, count, asked.decided, run.seed, run.workers
            )


def list_predictions(run: Run, source: str) -> None:
    from mstools.store.bundle_file import read_bundle

    run.check_output([source])
    with seekable(source) as path:
        table = held_out_table(read_bundle(path))
    if not tables.on_terminal(run):
        # Rounding would tie rows that the bundle ranks, and so change the scores.
        for name in (name for name in table if name.startswith("p_")):
            table[name] = np.array([*map(repr, table[name].tolist())], object)
    tables.write_table(run, table)
