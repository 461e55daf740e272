"""ms-eval"""

from typing import TYPE_CHECKING

import click

from mstools.cli.shell import STDIO, Command, Run

if TYPE_CHECKING:
    from mstools.evaluation.scores import Score


@click.command("ms-eval", cls=Command)
@click.argument("sources", metavar="[INPUT]...", nargs=-1, type=click.Path(readable=False))
@click.option("--json", "as_json", is_flag=True, help="Write the rows as a JSON list.")
@click.option("--positive", metavar="CLASS", help="Add sensitivity and specificity for this class.")
@click.option(
    "--predictions", is_flag=True, help="List a bundle's held-out predictions instead of scores."
)
def command(
    run: Run, sources: tuple[str, ...], as_json: bool, positive: str | None, predictions: bool
) -> None:
    """Score bundles on their held-out rows, or tables from ms-predict."""
    sources = sources or (STDIO,)
    if predictions and (len(sources) > 1 or as_json or positive):
        raise click.UsageError("--predictions takes one bundle, and neither --json nor --positive")

    from mstools.cli import tables
    from mstools.core.table import Text
    from mstools.evaluation.predictions import from_bundle, held_out_table
    from mstools.evaluation.scores import Score, score
    from mstools.evaluation.tables import from_table
    from mstools.store.bundle_file import read_bundle
    from mstools.store.pipes import is_hdf5, seekable

    run.check_output(sources)
    scores: list[Score] = []
    for source in sources:
        with seekable(source) as path:
            if predictions:
                return tables.write_table(run, held_out_table(read_bundle(path)))
            if is_hdf5(path):
                bundle = read_bundle(path)
                name, sets = bundle.model.name, from_bundle(bundle)
            else:
                name, sets = "predictions", from_table(path)
            for rows in sets:
                scores += score(name if source == STDIO else source, rows, positive, run.seed)
    if as_json:
        return tables.write_json(run, [row._asdict() for row in scores])
    if tables.on_terminal(run):
        return _draw(scores)
    columns = zip(Score._fields, zip(*scores, strict=True), strict=True)
    return tables.write_table(
        run, {name: Text.of(map(tables.cell, cells)) for name, cells in columns}
    )


def _draw(scores: "list[Score]") -> None:
    from itertools import groupby

    from mstools.cli.terminal import draw
    from mstools.evaluation.scores import CONFUSION

    def shown(row: "Score") -> str:
        if row.low is None or row.high is None:
            return f"{round(row.value, 3):,g}"
        return f"{row.value:.3f} ({row.low:.2f} to {row.high:.2f})"

    for (model, held_out), rows in groupby(scores, lambda row: (row.model, row.set)):
        figures: dict[str, dict[str, str]] = {}
        confusion: dict[str, dict[str, dict[str, str]]] = {}
        for row in rows:
            if row.subset:
                called = confusion.setdefault(row.level, {}).setdefault(row.subset, {})
                called[row.metric.removeprefix(CONFUSION)] = f"{round(row.value, 1):,g}"
            else:
                figures.setdefault(row.metric, {})[row.level] = shown(row)
        lines = [
            [name, by.get("spectrum", ""), by.get("group", "")] for name, by in figures.items()
        ]
        kind = {"cv": "cross-validation", "test": "test set"}.get(held_out, held_out)
        draw(["metric", "by spectrum (95%)", "by group (95%)"], lines, f"{model}: {kind}")
        for level, counts in confusion.items():
            header = [f"true {level} \\ called", *next(iter(counts.values()))]
            draw(header, [[true, *called.values()] for true, called in counts.items()])
