"""ms-predict"""

import os
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from mstools.cli.shared.imaging import tissue_rule
from mstools.cli.shared.shell import (
    PARTLY_FAILED,
    STDIO,
    Command,
    Run,
    axis_file_option,
    device_option,
    label_from_option,
    scheduler_option,
    unrelated_groups_option,
)
from mstools.cli.shared.types import Positive, settle_option
from mstools.core.errors import MsError, about, listing

if TYPE_CHECKING:
    from mstools.core.table import Table
    from mstools.prediction.answers import Predictor
    from mstools.prediction.finishing import Finish


class Asked(NamedTuple):
    model: str
    paths: tuple[str, ...]
    samples: str | None
    label_from: str | None
    axis_file: str | None
    settle: float | None
    embed: bool
    device: str
    per: str
    unrelated_groups: bool
    min_confidence: float | None
    no_gate: bool
    tissue: str | None
    smooth: float | None
    precision: str | None

    def shaping(self) -> str:
        """Spell out the options under which the same input gets other lines."""
        given = {name: getattr(self, name) for name in self._fields[self._fields.index("per") :]}
        return " ".join(
            f"--{name.replace('_', '-')}" + ("" if value is True else f" {value}")
            for name, value in given.items()
            if value and value != "spectrum"
        )


@click.command("ms-predict", cls=Command)
@click.argument("model", type=click.Path(readable=False))
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--samples",
    metavar="SHEET",
    type=click.Path(readable=False),
    help="Sample sheet that gives labels and groups. With no PATH it lists the inputs.",
)
@label_from_option
@axis_file_option
@click.option(
    "--per",
    type=click.Choice(["spectrum", "file", "group"]),
    default="spectrum",
    help="Answer for each row (default), or average the answers of each file or group.",
)
@unrelated_groups_option
@click.option(
    "--state",
    type=click.Path(dir_okay=False, readable=False),
    metavar="FILE",
    help="Answer only what is new or changed, and keep every answer in FILE.",
)
@settle_option
@click.option(
    "--min-confidence",
    type=Positive(below=1),
    metavar="P",
    help="Reject an answer unless some class has a probability of P or more.",
)
@click.option("--no-gate", is_flag=True, help="Classify even what is unlike the training spectra.")
@click.option(
    "--embed", is_flag=True, help="Write a network's embeddings as a matrix, not answers."
)
@click.option(
    "--tissue",
    metavar="TIC",
    help="Reject the pixels below this TIC or, with 'auto', below each slide's own threshold.",
)
@click.option(
    "--smooth",
    type=Positive(below=50),
    metavar="PIXELS",
    help="Average each pixel's probabilities with its neighbours', by a Gaussian this wide.",
)
@device_option
@click.option(
    "--precision",
    type=click.Choice(["auto", "float32", "bfloat16"]),
    help="A network's arithmetic (default: as ms-train was given). float32 agrees across machines.",
)
@scheduler_option
def command(run: Run, state: str | None, **options: Any) -> int:
    """Classify raw files, folders of them, or a matrix."""
    asked = Asked(**options)
    asked = asked._replace(paths=asked.paths or (() if asked.samples else (STDIO,)))
    if asked.model == STDIO and STDIO in asked.paths:
        raise click.UsageError("the model comes from standard input, so name the files to classify")
    if os.path.isdir(asked.model):
        raise MsError("a folder is no model", "name the model first, then the inputs", asked.model)
    if asked.embed and asked.per != "spectrum":
        raise click.UsageError("--per pools answers, and --embed gives none")
    for name in ("tissue", "smooth", "min_confidence", "settle", "state"):
        if asked.embed and options.get(name, state):
            option = name.replace("_", "-")
            raise click.UsageError(f"--{option} is for answers, and --embed gives none")
    if state:
        from mstools.cli.details.watching import answer_news

        return answer_news(run, asked, state)

    if asked.embed:
        return _embed(run, asked)

    from mstools.core.table import join
    from mstools.store.pipes import input_name

    predictor, finish = prepared(run, asked)
    tables, code = _gathered(run, asked, predictor)
    with about(listing(map(input_name, asked.paths or [asked.samples or ""]), 1)):
        table = finish(join(tables))
    write_lines(run, table)
    return code


def prepared(run: Run, asked: Asked) -> "tuple[Predictor, Finish]":
    from mstools.core.compute import Compute
    from mstools.prediction.finishing import Finish
    from mstools.prediction.sources import predictor_for

    rule = tissue_rule(asked.tissue) if asked.tissue else None
    predictor = predictor_for(
        asked.model,
        Compute(asked.device, asked.precision, run.jobs),
        unrelated_groups=asked.unrelated_groups,
        axis_file=asked.axis_file,
        gated=not asked.no_gate,
    )
    classes = predictor.bundle.model.classes
    return predictor, Finish(classes, asked.per, rule, asked.smooth, asked.min_confidence)


def write_lines(run: Run, lines: "Table") -> None:
    from mstools.cli.shared.tables import on_terminal, write_table
    from mstools.prediction.tables import abridged

    write_table(run, abridged(lines) if on_terminal(run) else lines)


def _gathered(run: Run, asked: Asked, predictor: "Predictor") -> "tuple[list[Table], int]":
    """Name each failure, and return the tables with the exit code."""
    from itertools import chain

    from mstools.prediction.sources import sorted_out
    from mstools.readers.inputs import files_behind

    samples, axis_file = asked.samples, predictor.axis_file
    matrices, inputs = sorted_out(asked.paths, samples, asked.label_from, axis_file)
    read = chain([asked.model], matrices, files_behind(inputs, samples, axis_file))
    run.check_output(read, asked.embed)
    if asked.settle and matrices:
        raise click.UsageError("--settle is for raw files; a matrix is whole or not there")
    results = predictor.of_sources(matrices, inputs, run.workers)
    if asked.settle:
        from mstools.prediction.settling import of_settled_files

        results = of_settled_files(predictor, inputs, asked.settle, run.workers)
    tables, code = [], 0
    for result in results:
        if isinstance(result, MsError):
            run.say(result)
            code = PARTLY_FAILED
        else:
            tables.append(result)
    return tables, code


def _embed(run: Run, asked: Asked) -> int:
    from dataclasses import replace

    from mstools.binning.study import spool_folder
    from mstools.core.compute import Compute
    from mstools.models import NETWORKS
    from mstools.prediction.sources import load_bundle
    from mstools.store.matrix_file import write_matrix
    from mstools.store.pipes import output

    compute = Compute(asked.device, asked.precision, run.jobs)
    bundle = replace(load_bundle(asked.model, compute), gate=None)
    if bundle.model.name not in NETWORKS:
        raise click.UsageError(f"--embed is for networks, not {bundle.model.name}")
    from mstools.prediction.embeddings import Embedder

    axis_file = asked.axis_file or bundle.recipe.binning.axis_file
    with spool_folder() as folder:
        embedder = Embedder(bundle, asked.unrelated_groups, axis_file, compute, folder=folder)
        tables, code = _gathered(run, asked, embedder)
        matrix = replace(embedder.matrix(tables), history=(*bundle.history, run.line))
        with output(run.output) as path:
            write_matrix(path, matrix)
    return code
