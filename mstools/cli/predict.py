"""ms-predict"""

import click

from mstools.cli.shell import PARTLY_FAILED, STDIO, Command, Run


@click.command("ms-predict", cls=Command)
@click.argument("model", type=click.Path(readable=False))
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--samples",
    metavar="SHEET",
    type=click.Path(readable=False),
    help="Sample sheet that gives labels and groups. With no PATH it lists the inputs.",
)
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
    per: str,
    unrelated_groups: bool,
) -> int:
    """Classify raw files, folders of them, or a matrix."""
    paths = paths or (() if samples else (STDIO,))
    if model == STDIO and STDIO in paths:
        raise click.UsageError("the model comes from standard input, so name the files to classify")

    from mstools.cli.tables import write_table
    from mstools.core.errors import MsError
    from mstools.prediction.answers import Predictor
    from mstools.prediction.sources import load_bundle, sorted_out
    from mstools.prediction.tables import arranged
    from mstools.readers.inputs import files_behind

    bundle = load_bundle(model)
    matrices, inputs = sorted_out(paths, samples)
    run.check_output([model, *matrices, *files_behind(inputs, samples)])
    predictor, tables, failed = Predictor(bundle, unrelated_groups), [], False
    for result in predictor.of_sources(matrices, inputs, run.workers):
        if isinstance(result, MsError):
            run.say(result)
            failed = True
        else:
            tables.append(result)
    write_table(run, arranged(tables, per, bundle.model.classes))
    return PARTLY_FAILED if failed else 0
