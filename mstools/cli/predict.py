"""ms-predict"""

from typing import TYPE_CHECKING

import click

from mstools.cli.imaging import tissue_rule
from mstools.cli.shell import (
    PARTLY_FAILED,
    STDIO,
    Command,
    Run,
    axis_file_option,
    device_option,
    label_from_option,
    scheduler_option,
)
from mstools.cli.types import Positive
from mstools.core.errors import MsError, about, listing

if TYPE_CHECKING:
    from mstools.core.table import Table
    from mstools.prediction.answers import Predictor
    from mstools.readers.inputs import Input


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
@click.option(
    "--unrelated-groups",
    is_flag=True,
    help="Groups named like the training groups are other patients.",
)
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
def command(
    run: Run,
    model: str,
    paths: tuple[str, ...],
    samples: str | None,
    label_from: str | None,
    axis_file: str | None,
    per: str,
    unrelated_groups: bool,
    embed: bool,
    tissue: str | None,
    smooth: float | None,
    device: str,
    precision: str | None,
) -> int:
    """Classify raw files, folders of them, or a matrix."""
    paths = paths or (() if samples else (STDIO,))
    if model == STDIO and STDIO in paths:
        raise click.UsageError("the model comes from standard input, so name the files to classify")
    if embed and per != "spectrum":
        raise click.UsageError("--per pools answers, and --embed gives none")
    if embed and (tissue or smooth):
        raise click.UsageError("--tissue and --smooth change answers, and --embed gives none")
    rule = tissue_rule(tissue) if tissue else None

    from itertools import chain

    from mstools.cli.tables import write_table
    from mstools.core.compute import Compute
    from mstools.core.table import join
    from mstools.models import NETWORKS
    from mstools.prediction.answers import Predictor
    from mstools.prediction.maps import with_smoothing, without_background
    from mstools.prediction.sources import load_bundle, sorted_out
    from mstools.prediction.tables import arranged
    from mstools.readers.inputs import files_behind
    from mstools.store.pipes import input_name

    bundle = load_bundle(model, compute := Compute(device, precision, run.jobs))
    if embed and bundle.model.name not in NETWORKS:
        raise click.UsageError(f"--embed is for networks, not {bundle.model.name}")
    if not (embed or bundle.model.classes):
        raise MsError("it is only pretrained", "give it to ms-train --init, or give --embed", model)
    axis_file = axis_file or bundle.recipe.binning.axis_file
    matrices, inputs = sorted_out(paths, samples, label_from, axis_file)
    run.check_output(chain([model], matrices, files_behind(inputs, samples, axis_file)), embed)
    predictor = Predictor(bundle, unrelated_groups, axis_file, compute, bool(rule))
    if embed:
        return _embed(run, predictor, matrices, inputs)
    tables, code = _gathered(run, predictor, matrices, inputs)
    table, classes = join(tables), bundle.model.classes
    if "prediction" in table:
        with about(listing(map(input_name, paths or [samples or ""]), 1)):
            table = without_background(table, rule) if rule else table
            table = with_smoothing(table, smooth, classes) if smooth else table
    write_table(run, arranged(table, per, classes))
    return code


def _gathered(
    run: Run, predictor: "Predictor", matrices: list[str], inputs: "list[Input]"
) -> "tuple[list[Table], int]":
    """Name each failure, and return the tables with the exit code."""
    tables, code = [], 0
    for result in predictor.of_sources(matrices, inputs, run.workers):
        if isinstance(result, MsError):
            run.say(result)
            code = PARTLY_FAILED
        else:
            tables.append(result)
    return tables, code


def _embed(run: Run, predictor: "Predictor", matrices: list[str], inputs: "list[Input]") -> int:
    from dataclasses import replace

    from mstools.binning.study import spool_folder
    from mstools.prediction.embeddings import Embedder
    from mstools.store.matrix_file import write_matrix
    from mstools.store.pipes import output

    with spool_folder() as folder:
        embedder = Embedder(**vars(predictor), folder=folder)
        tables, code = _gathered(run, embedder, matrices, inputs)
        matrix = replace(embedder.matrix(tables), history=(*predictor.bundle.history, run.line))
        with output(run.output) as path:
            write_matrix(path, matrix)
    return code
