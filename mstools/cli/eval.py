"""ms-eval"""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import click

from mstools.cli.shell import STDIO, Command, Run

if TYPE_CHECKING:
    from pathlib import Path

    from mstools.core.bundle import Bundle
    from mstools.evaluation.predictions import Predictions
    from mstools.evaluation.scores import Score

DEFAULT_PERMUTATIONS = 199


@click.command("ms-eval", cls=Command)
@click.argument("sources", metavar="[INPUT]...", nargs=-1, type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Write the rows as a JSON list.")
@click.option(
    "--positive",
    metavar="CLASS",
    help="Give sensitivity, specificity, predictive values and PR-AUC for this class.",
)
@click.option(
    "--threshold",
    type=float,
    metavar="P",
    help="Call the --positive class when its probability, or score, is at least P.",
)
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
    help="Run a permutation test, by training again on the bundle's matrix with shuffled labels.",
)
@click.option(
    "--permutations",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    help=f"Shuffle the labels N times (default: {DEFAULT_PERMUTATIONS}).",
)
@click.option(
    "--predictions", is_flag=True, help="List a bundle's held-out predictions instead of scores."
)
def command(
    run: Run,
    sources: tuple[str, ...],
    as_json: bool,
    positive: str | None,
    threshold: float | None,
    by: tuple[str, ...],
    columns: tuple[str, ...],
    separately: bool,
    as_published: bool,
    data: str | None,
    permutations: int | None,
    predictions: bool,
) -> None:
    """Score bundles on their held-out rows, or tables from ms-predict, and compare several."""
    sources = sources or (STDIO,)
    scoring = as_json or positive or by or columns or as_published or data
    if predictions and (len(sources) > 1 or scoring):
        raise click.UsageError("--predictions takes one bundle, and no option for scoring")
    if threshold is not None and (not positive or threshold != threshold):
        raise click.UsageError("--threshold needs a number, and --positive CLASS")
    if permutations and not data:
        raise click.UsageError("--permutations trains again, and so needs --data MATRIX")
    if data and len(sources) > 1:
        raise click.UsageError("--data takes one bundle")
    if [*sources, data].count(STDIO) > 1:
        raise click.UsageError("only one input can come from standard input")
    run.check_output([*sources, *filter(None, [data])])
    if predictions:
        return _list_predictions(run, sources[0])

    from mstools.cli.scores import write_scores
    from mstools.core.errors import MsError
    from mstools.evaluation.predictions import at_threshold
    from mstools.evaluation.scores import FOLD, Request, score
    from mstools.evaluation.subsets import has_folds
    from mstools.store.pipes import seekable

    request = Request(positive, by, as_published, run.seed)
    decide = partial(at_threshold, positive=positive, value=threshold)
    names, inputs, bundle = [], [], None
    scores: list[Score] = []
    for source in sources:
        with seekable(source) as path:
            for name, sets, bundle in _read(source, path, columns, positive):
                if data and not bundle:
                    raise MsError("a table cannot be trained again", "give --data with a bundle")
                if FOLD in by and not any(map(has_folds, sets)):
                    raise MsError(
                        "it has no folds", "give ms-split --folds, or leave out --by fold"
                    )
                names.append(name)
                inputs.append([*map(decide, sets)])
                scores += (row for rows in inputs[-1] for row in score(name, rows, request))
    if len(inputs) > 1 and not separately:
        from mstools.evaluation.compare import compare
        from mstools.evaluation.pairing import paired

        scores += (row for each in paired(names, inputs) for row in compare(names, each, request))
    if data and bundle:
        from mstools.store.matrix_file import open_matrix
        from mstools.training.permutation import permutation_test

        count = permutations or DEFAULT_PERMUTATIONS
        with seekable(data) as path, open_matrix(path) as matrix:
            scores += permutation_test(
                names[0], bundle, matrix, count, decide, run.seed, run.workers
            )
    return write_scores(run, scores, as_json, each_fold=FOLD in by)


def _read(
    source: str, path: "Path", columns: tuple[str, ...], positive: str | None
) -> "Iterator[tuple[str, list[Predictions], Bundle | None]]":
    """Yield each model in an input: its name, its sets of predictions and any bundle."""
    from mstools.core.errors import MsError
    from mstools.store.pipes import is_hdf5

    if is_hdf5(path):
        from mstools.evaluation.held_out import from_bundle
        from mstools.store.bundle_file import read_bundle

        if columns:
            raise MsError("a bundle has no column for --score", "give a table, or leave it out")
        bundle = read_bundle(path)
        yield bundle.model.name if source == STDIO else source, from_bundle(bundle), bundle
        return

    from mstools.evaluation.tables import from_table, read_table

    table, name = read_table(path), "predictions" if source == STDIO else source
    for column in columns or [None]:
        own = f"{name}:{column}" if len(columns) > 1 else name
        yield own, from_table(table, column, positive), None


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
