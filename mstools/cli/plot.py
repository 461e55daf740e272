"""ms-plot"""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from mstools.cli.imaging import clip_option, files_meant, placement_of, placement_options
from mstools.cli.shell import STDIO, Command, Run
from mstools.cli.types import Positive

if TYPE_CHECKING:
    from mstools.reports.panels import Sheet
    from mstools.reports.views import View

FORMATS = ("png", "svg", "pdf")


def _positions(context: object, option: object, values: tuple[str, ...]) -> list[float]:
    with suppress(ValueError):
        positions = [float(part) for value in values for part in value.split(",")]
        if all(abs(position) < 1e9 for position in positions):
            return positions
    raise click.BadParameter("give numbers, such as 885.55,788.54")


@click.command("ms-plot", cls=Command, output=("FILE", "Write to FILE: .png, .svg or .pdf."))
@click.argument("kind", type=click.Choice(["map", "ion"]), metavar="KIND")
@click.argument("sources", metavar="[INPUT]...", nargs=-1, type=click.Path(readable=False))
@click.option("--class", "of_class", metavar="NAME", help="Map this class's probability.")
@click.option("--column", metavar="NAME", help="Map this column, such as segment or group.")
@click.option(
    "--mz",
    multiple=True,
    metavar="LIST",
    callback=_positions,
    help="Draw the ions at these m/z values, or the bands at these Raman shifts.",
)
@click.option(
    "--tolerance",
    type=Positive(),
    metavar="D",
    help="Add up all within D of each ion (default: a matrix's nearest column; 0.25 in raw files).",
)
@click.option(
    "--mask",
    metavar="PICTURE",
    type=click.Path(readable=False),
    help="Leave out the pixels where this is black. {slide} stands for each slide's name.",
)
@click.option(
    "--image",
    metavar="PICTURE",
    type=click.Path(readable=False),
    help="Show this, such as the histology, beside each slide. {slide} works here too.",
)
@click.option(
    "--regions",
    metavar="FILE",
    type=click.Path(readable=False),
    help="Show this annotation, as ms-label reads it, beside each map.",
)
@placement_options
@clip_option
def command(
    run: Run,
    kind: str,
    sources: tuple[str, ...],
    mz: list[float],
    tolerance: float | None,
    **options: Any,
) -> None:
    """Draw class maps (KIND is map) or ion images (ion)."""
    sources = sources or (STDIO,)
    format = "png" if run.output == STDIO else os.path.splitext(run.output)[1][1:].lower()
    if format not in FORMATS:
        raise click.UsageError("end the name after -o with .png, .svg or .pdf")
    if (kind == "ion") != bool(mz) or (tolerance and not mz):
        raise click.UsageError("ion needs --mz; map takes neither that nor --tolerance")
    if sum((options["of_class"] is not None, bool(options["column"]), kind == "ion")) > 1:
        raise click.UsageError("a map takes --class or --column, and ion takes neither")
    if (options["regions"] and mz) or (options["clip"] and not options["regions"]):
        raise click.UsageError("--regions is for a map, and --clip for --regions")
    placement, pictures = placement_of(options), [options[n] for n in ("mask", "image", "regions")]
    if placement.given and not any(pictures):
        raise click.UsageError(
            "--scale, --offset and --landmarks place a --mask, --image or --regions"
        )
    run.check_output([*sources, *files_meant(*pictures, placement.landmarks)], binary=True)

    # In a pipe, these load while the command before is still at work.
    from mstools.reports.pages import write_page
    from mstools.reports.panels import page_of
    from mstools.reports.views import View
    from mstools.store.pipes import output

    view = View(placement, **options)
    sheet = _ions(run, sources, mz, tolerance, view) if mz else _maps(sources, view)
    with output(run.output) as path:
        write_page(page_of(sheet), path, format)


def _maps(sources: tuple[str, ...], view: "View") -> "Sheet":
    from mstools.reports.maps import class_maps
    from mstools.reports.pixels import read_pixels
    from mstools.store.pipes import input_name, seekable

    stems = [os.path.splitext(os.path.basename(name))[0] for name in sources]
    tables = []
    for name, title in zip(
        sources, stems if len(set(stems)) == len(stems) else sources, strict=True
    ):
        with seekable(name) as path:
            tables.append((input_name(name), title, read_pixels(path, view.column, view.of_class)))
    return class_maps(tables, view)


def _ions(
    run: Run, sources: tuple[str, ...], mz: list[float], tolerance: float | None, view: "View"
) -> "Sheet":
    from mstools.prediction.sources import sorted_out
    from mstools.readers.inputs import files_behind
    from mstools.reports.ions import of_files, of_matrix
    from mstools.store.matrix_file import open_matrix
    from mstools.store.pipes import seekable

    matrices, inputs = sorted_out(sources, None, None, None)
    if len(matrices) + bool(inputs) > 1:
        raise click.UsageError("ion takes raw files or one matrix; ms-cat joins matrices")
    if inputs:
        run.check_output(files_behind(inputs, None, None))
        return of_files(inputs, mz, tolerance, view, run.workers)
    with seekable(matrices[0]) as path, open_matrix(path) as matrix:
        return of_matrix(matrix, mz, tolerance, view)
