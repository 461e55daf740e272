"""ms-predict"""

import click

from mstools.cli.shell import (
    PARTLY_FAILED,
    STDIO,
    Command,
    Run,
    axis_file_option,
    label_from_option,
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
@click.option(
    "--unrelated-groups",
    is_flag=True,
    help="Groups named like the training groups are other patients.",
)
def command(
    run: Run,
    model: str,
    paths: tuple[str, ...],
    samples: str | None,
    label_from: str | None,
    axis_file: str | None,
    per: str,
    unrelated_groups: bool,
) -> int:
    """Classify raw files, folders of them, or a matrix."""
    paths = paths or (() if samples else (STDIO,))
    if model == STDIO and STDIO in paths:
        raise click.UsageError("the model comes from standard input, so name the files to classify")

    from itertools import chain

    from mstools.cli.tables import write_table
    from mstools.core.errors import MsError
    from mstools.prediction.answers import Predictor
    from mstools.prediction.sources import load_bundle, sorted_out
    from mstools.prediction.tables import arranged
    from mstools.readers.inputs import files_behind

    bundle = load_bundle(model)
    axis_file = axis_file or bundle.recipe.binning.axis_file
    matrices, inputs = sorted_out(paths, samples, label_from, axis_file)
    run.check_output(chain([model], matrices, files_behind(inputs, samples, axis_file)))
    predictor, tables, failed = Predictor(bundle, unrelated_groups, axis_file), [], False
    for result in predictor.of_sources(matrices, inputs, run.workers):
        if isinstance(result, MsError):
            run.say(result)
            failed = True
        else:
            tables.append(result)
    write_table(run, arranged(tables, per, bundle.model.classes))
    return PARTLY_FAILED if failed else 0
