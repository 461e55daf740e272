"""ms-export"""

import os
from typing import TYPE_CHECKING, Any

import click

from mstools.cli.shared.imaging import files_meant, placement_of, placement_options
from mstools.cli.shared.shell import STDIO, Command, Run
from mstools.core.errors import printable

if TYPE_CHECKING:
    from mstools.imaging.placement import Placement

FORMATS = {
    "": "csv",
    ".csv": "csv",
    ".tsv": "tsv",
    ".txt": "tsv",
    ".imzml": "imzml",
    ".geojson": "geojson",
}


@click.command("ms-export", cls=Command)
@click.argument("source", metavar="[INPUT]", default=STDIO, type=click.Path(readable=False))
@click.option(
    "--format",
    type=click.Choice(["csv", "tsv", "imzml", "geojson"], case_sensitive=False),
    help="What to write (default: as the name after -o ends, or else csv).",
)
@click.option("--annotations", is_flag=True, help="Write what describes the rows, and no values.")
@click.option(
    "--fitted",
    is_flag=True,
    help="Write the values that learned steps have shaped. A score on them is too high.",
)
@click.option(
    "--column", metavar="NAME", help="Outline this column's regions (default: as ms-plot map)."
)
@placement_options
def command(
    run: Run, source: str, format: str | None, annotations: bool, fitted: bool, **regions: Any
) -> None:
    """Write a matrix as CSV, TSV or imzML, or a map's regions as GeoJSON."""
    suffix = "" if run.output == STDIO else os.path.splitext(run.output)[1].lower()
    if not (format := format or FORMATS.get(suffix)):
        known = ".csv, .tsv, .imzML or .geojson"
        raise click.UsageError(f"cannot write {suffix}; use {known}, or give --format")
    if (format == "imzml") != (suffix == ".imzml"):
        raise click.UsageError("imzML, which is two files, goes with -o NAME.imzML")
    if annotations and (fitted or format == "imzml"):
        raise click.UsageError("--annotations goes with neither --fitted nor imzML")
    if format == "geojson":
        if annotations or fitted:
            raise click.UsageError("GeoJSON goes with neither --annotations nor --fitted")
        return _write_regions(run, source, placement_of(regions), **regions)
    if stray := [name for name, value in regions.items() if value]:
        raise click.UsageError(f"--{stray[0]} is for GeoJSON")
    return _write_matrix(run, source, format, annotations, fitted)


def _write_regions(
    run: Run, source: str, placement: "Placement", column: str | None, slide: str | None
) -> None:
    from mstools.cli.shared.tables import text_output
    from mstools.reports.maps.geojson import regions_of
    from mstools.reports.maps.pixels import read_pixels
    from mstools.store.pipes import seekable

    run.check_output([source, *files_meant(placement.landmarks)])
    with seekable(source) as path:
        content = regions_of(read_pixels(path, column), column, slide, placement)
    with text_output(run) as file:
        file.buffer.write(content)


def _write_matrix(run: Run, source: str, format: str, annotations: bool, fitted: bool) -> None:
    from mstools.cli.shared.filters import watched
    from mstools.editing.export import exported
    from mstools.store.matrix_file import open_matrix
    from mstools.store.pipes import check_target, seekable

    run.check_output([source])
    with seekable(source) as path, open_matrix(path) as matrix:
        matrix = matrix if annotations else watched(run, exported(matrix, fitted))
        if format == "imzml":
            from mstools.store.imzml import ibd_beside, write_imzml

            check_target(ibd_beside(run.output), [source])
            write_imzml(run.output, matrix)
            return

        from mstools.cli.shared.tables import on_terminal, text_output
        from mstools.editing.delimited import lines

        separator, shown = "," if format == "csv" else "\t", printable if on_terminal(run) else str
        with text_output(run) as file:
            file.buffer.writelines(lines(matrix, separator, not annotations, shown))
