"""ms-bin"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from mstools.cli.shared.shell import (
    PARTLY_FAILED,
    STDIO,
    Command,
    Run,
    axis_file_option,
    label_from_option,
    scheduler_option,
)
from mstools.cli.shared.types import Positive, Range, Shares, settle_option

if TYPE_CHECKING:
    from mstools.binning.study import Study


@click.command("ms-bin", cls=Command)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--samples",
    metavar="SHEET",
    type=click.Path(readable=False),
    help="Sample sheet with the columns file, label and group. With no PATH it lists the inputs.",
)
@label_from_option
@click.option("--range", type=Range(), metavar="LO:HI", help="Keep positions from LO to below HI.")
@click.option("--width", type=Positive(), metavar="W", help="Make bins W wide.")
@click.option("--ppm", type=Positive(), metavar="P", help="Make bins P parts per million wide.")
@click.option(
    "--per",
    type=click.Choice(["spectrum", "window", "file"]),
    help="Write a row per spectrum (default), or the mean of each time window or file.",
)
@click.option("--window", type=Positive(), metavar="SECONDS", help="Length of a time window.")
@click.option(
    "--method",
    type=click.Choice(["sum", "max", "interp"]),
    help="Sum a bin's points (default), take the highest, or interpolate at its centre.",
)
@click.option(
    "--min-tic",
    type=Positive(or_zero=True),
    metavar="N",
    help="Drop scans whose total intensity, before any cropping, is below N.",
)
@click.option(
    "--trim",
    type=Shares(),
    metavar="START:END",
    help="Drop these shares of each run's scans from its start and its end, such as 0.14:0.4.",
)
@click.option(
    "--trim-below",
    type=Positive(),
    metavar="N",
    help="Drop the scans before the first, and after the last, whose total intensity reaches N.",
)
@click.option(
    "--scan-max", is_flag=True, default=None, help="Divide each scan by its highest bin, first."
)
@click.option(
    "--dia",
    type=click.IntRange(1, 100_000),
    metavar="CYCLES",
    help="Write each DIA run's MS2 scans as one row: isolation windows by CYCLES by m/z.",
)
@click.option("--ms-level", type=click.IntRange(1, 99), metavar="N", help="Read MSn (default: 1).")
@click.option(
    "--polarity",
    type=click.Choice(["+", "-", "both"]),
    help="Which scans to read; needed when there are both.",
)
@click.option(
    "--rt-range",
    type=Range(),
    metavar="LO:HI",
    help="Read the scans with retention times from LO to below HI, in seconds.",
)
@click.option(
    "--scan-filter",
    metavar="TEXT",
    help="Read the scans whose filter holds TEXT, such as FTMS or function=1.",
)
@click.option(
    "--axis",
    type=click.Choice(["mz", "raman"]),
    default="mz",
    help="Whether positions are m/z (default) or Raman shifts.",
)
@axis_file_option
@click.option("--keep-going", is_flag=True, help="Name inputs that fail, bin the rest, and exit 3.")
@click.option(
    "--update", is_flag=True, help="Read only the files that -o FILE lacks, and add them to it."
)
@settle_option
@scheduler_option
def command(
    run: Run,
    paths: tuple[str, ...],
    samples: str | None,
    label_from: str | None,
    keep_going: bool,
    update: bool,
    settle: float | None,
    **options: Any,
) -> int:
    """Bin raw files or folders of them into a matrix."""
    if not paths and not samples:
        raise click.UsageError("name files or folders, or give --samples")
    if update and run.output == STDIO:
        raise click.UsageError("--update adds to the matrix that -o names")

    from dataclasses import replace

    from mstools.binning.defaults import request_for
    from mstools.readers.inputs import files_behind, find_inputs

    request, axis_file = request_for(**options), options["axis_file"]
    inputs = find_inputs(paths, samples, label_from, axis_file, watched=update)
    run.check_output(files_behind(inputs, samples, axis_file), binary=True)
    if update or settle:
        from mstools.cli.details.growing import bin_still_files

        return bin_still_files(run, inputs, request, keep_going, update, settle or 0)

    from mstools.binning.study import bin_study, spool_folder

    with spool_folder() as folder:
        workers = replace(run.workers, meanwhile=lambda: import_module("mstools.store.matrix_file"))
        study = bin_study(inputs, request, folder, workers, keep_going)
        if sys.stderr.isatty() and not run.quiet:
            from mstools.binning.advice import advice

            for line in advice(study.matrix, paths, label_from, options["per"]):
                run.say(line)
        return write(run, study)


def write(run: Run, study: "Study") -> int:
    from dataclasses import replace

    from mstools.store.matrix_file import write_matrix
    from mstools.store.pipes import output

    code = report_failures(run, study)
    history = dict.fromkeys([*study.matrix.history, run.line])
    with output(run.output) as path:
        write_matrix(path, replace(study.matrix, history=tuple(history)))
    return code


def report_failures(run: Run, study: "Study") -> int:
    """Return the exit code."""
    for failure in study.failures:
        run.say(failure)
    return PARTLY_FAILED if study.failures else 0
