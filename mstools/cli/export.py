"""ms-export"""

import os

import click

from mstools.cli.shell import STDIO, Command, Run, input_argument, printable

FORMATS = {"": "csv", ".csv": "csv", ".tsv": "tsv", ".txt": "tsv", ".imzml": "imzml"}


@click.command("ms-export", cls=Command)
@input_argument
@click.option(
    "--format",
    type=click.Choice(["csv", "tsv", "imzml"], case_sensitive=False),
    help="What to write (default: as the name after -o ends, or else csv).",
)
@click.option("--annotations", is_flag=True, help="Write what describes the rows, and no values.")
@click.option(
    "--fitted",
    is_flag=True,
    help="Write the values that learned steps have shaped. A score on them is too high.",
)
def command(run: Run, source: str, format: str | None, annotations: bool, fitted: bool) -> None:
    """Write a matrix as CSV, TSV or imzML."""
    suffix = "" if run.output == STDIO else os.path.splitext(run.output)[1].lower()
    if not (format := format or FORMATS.get(suffix)):
        raise click.UsageError(f"cannot write {suffix}; use .csv, .tsv or .imzML, or give --format")
    if (format == "imzml") != (suffix == ".imzml"):
        raise click.UsageError("imzML, which is two files, goes with -o NAME.imzML")
    if annotations and (fitted or format == "imzml"):
        raise click.UsageError("--annotations goes with neither --fitted nor imzML")

    from mstools.editing.export import exported
    from mstools.store.matrix_file import open_matrix
    from mstools.store.pipes import check_target, seekable

    run.check_output([source])
    with seekable(source) as path, open_matrix(path) as matrix:
        matrix = matrix if annotations else exported(matrix, fitted)
        if format == "imzml":
            from mstools.editing.imzml import ibd_beside, write_imzml

            check_target(ibd_beside(run.output), [source])
            write_imzml(run.output, matrix)
            return

        from mstools.cli.tables import on_terminal, text_output
        from mstools.editing.delimited import lines

        separator, shown = "," if format == "csv" else "\t", printable if on_terminal(run) else str
        with text_output(run) as file:
            file.buffer.writelines(lines(matrix, separator, not annotations, shown))
