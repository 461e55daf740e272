"""ms-label"""

from typing import Any

import click

from mstools.cli.shared.imaging import (
    clip_option,
    files_meant,
    placement_of,
    placement_options,
    tissue_rule,
)
from mstools.cli.shared.ordered import InOrderTyped
from mstools.cli.shared.shell import Run, input_argument
from mstools.cli.shared.types import Positive


@click.command("ms-label", cls=InOrderTyped)
@input_argument
@click.option(
    "--samples",
    metavar="SHEET",
    type=click.Path(readable=False),
    help="Attach a sample sheet's columns. This comes before the other changes.",
)
@click.option(
    "--on",
    metavar="COLUMN",
    help="Match the sheet by this column, or by several as in x,y (default: by file).",
)
@click.option("--only-listed", is_flag=True, help="Drop the rows that the sheet does not list.")
@click.option("--label", multiple=True, metavar="COLUMN", help="Take the label from this column.")
@click.option("--group", multiple=True, metavar="COLUMN", help="Take the patient from this column.")
@click.option(
    "--rename",
    multiple=True,
    metavar="OLD=NEW",
    help="Rename a label, or merge several as in I,II=early.",
)
@click.option("--set", multiple=True, metavar="COLUMN=VALUE", help="Give every row this value.")
@click.option(
    "--keep",
    multiple=True,
    metavar="CONDITION",
    help="Keep only the rows that meet it, as in site=A,B or 'rt>=60'.",
)
@click.option("--drop", multiple=True, metavar="CONDITION", help="Drop the rows that meet it.")
@click.option(
    "--regions",
    multiple=True,
    metavar="FILE",
    type=click.Path(readable=False),
    help="Label pixels by GeoJSON polygons, a PNG or TIFF label image, or a table of x, y and "
    "label. {slide} stands for each slide's name.",
)
@click.option(
    "--mask",
    multiple=True,
    metavar="PICTURE",
    type=click.Path(readable=False),
    help="Drop the pixels where this is black.",
)
@placement_options
@clip_option
@click.option(
    "--tissue",
    multiple=True,
    metavar="TIC",
    help="Drop the pixels below this TIC or, with 'auto', below each slide's own threshold.",
)
@click.option(
    "--segment",
    multiple=True,
    type=click.IntRange(2, 60),
    metavar="K",
    help="Cluster the pixels by spatial k-means, into a column 'segment' of 1 to K.",
)
@click.option(
    "--smooth",
    type=Positive(below=50, or_zero=True),
    metavar="PIXELS",
    help="How far neighbours count in --segment (default: 1).",
)
def command(
    run: Run,
    source: str,
    samples: str | None,
    on: str | None,
    only_listed: bool,
    typed: list[tuple[click.Option, Any]],
    smooth: float | None,
    **placing: Any,
) -> None:
    """Attach a sample sheet or annotations, change labels and groups, or filter rows."""
    options = [(str(option.name), value) for option, value in typed]
    if not samples and (on or only_listed):
        raise click.UsageError("--on and --only-listed need --samples")
    if not samples and not options:
        raise click.UsageError("name a change, such as --samples, --regions, --rename or --keep")
    pictures = [value for name, value in options if name in ("regions", "mask")]
    if not pictures and (stray := [name for name, value in placing.items() if value]):
        raise click.UsageError(f"--{stray[0]} needs --regions or --mask")
    if smooth is not None and "segment" not in dict(options):
        raise click.UsageError("--smooth needs --segment")
    options = [(name, tissue_rule(own) if name == "tissue" else own) for name, own in options]

    from mstools.cli.shared.filters import rewrite
    from mstools.editing.label import edited, edits_of
    from mstools.editing.pixels import PixelEdits
    from mstools.imaging.regions import Regions

    regions = Regions(placement_of(placing), **placing)
    edits = edits_of(options, PixelEdits(regions, 1 if smooth is None else smooth, run.seed))
    keys = [key.strip() for key in on.split(",")] if on else []
    run.check_output(files_meant(samples, *pictures, regions.placement.landmarks))
    rewrite(run, source, lambda matrix: edited(matrix, edits, samples, keys, only_listed))
