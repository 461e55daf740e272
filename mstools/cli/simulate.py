"""ms-simulate"""

import re
from typing import Any

import click

from mstools.cli.shared.shell import STDIO, Command, Run
from mstools.cli.shared.types import Positive


def _count(name: str, default: int, least: int, most: int, what: str) -> click.Option:
    kind, text = click.IntRange(least, most), f"{what} (default: {default})."
    return click.Option([name], type=kind, default=default, metavar="N", help=text)


def _size(context: object, option: object, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    found = re.fullmatch(r"([0-9]{1,4})x([0-9]{1,4})", value.lower())
    if not found or not all(4 <= int(side) <= 2000 for side in found.groups()):
        raise click.BadParameter("give a width and a height from 4 to 2000, such as 60x40")
    return int(found[1]), int(found[2])


@click.command(
    "ms-simulate",
    cls=Command,
    output=("FOLDER", "Write the study to FOLDER. Required."),
    params=[
        click.Option(
            ["--kind"],
            type=click.Choice(["centroid", "maldi", "raman"], case_sensitive=False),
            default="centroid",
            help="Runs of centroided scans (the default), MALDI profiles, or Raman spectra.",
        ),
        _count("--classes", 2, 2, 100, "Number of classes"),
        _count("--groups", 40, 1, 100_000, "Number of patients, over all classes"),
        _count("--sites", 1, 1, 1000, "Number of sites, each of which changes the peaks a little"),
        _count("--replicates", 3, 1, 100, "Files per patient"),
        _count("--scans", 5, 1, 100_000, "Scans per file of centroids"),
        _count("--markers", 10, 0, 300, "Peaks that differ by class; 0 makes the labels random"),
    ],
)
@click.option(
    "--effect",
    type=Positive(below=100, or_zero=True),
    default=2.0,
    metavar="D",
    help="How far a marker is raised, in standard deviations between patients (default: 2).",
)
@click.option(
    "--image",
    metavar="WxH",
    callback=_size,
    help="Write a slide of this size for each patient, as imzML with GeoJSON annotations.",
)
def command(run: Run, **design: Any) -> None:
    """Write a simulated, labelled study as instrument files with a sample sheet."""
    if run.output == STDIO:
        raise click.UsageError("give -o FOLDER")
    if design["groups"] < design["classes"] and not design["image"]:
        raise click.UsageError("give at least as many --groups as --classes")
    if design["image"] and (design["kind"] != "centroid" or design["sites"] > 1):
        raise click.UsageError("--image goes with neither --kind nor --sites")

    from mstools.simulation.folder import write_study
    from mstools.simulation.study import Design

    write_study(run.output, Design(seed=run.seed, **design), run.line, run.workers.progress)
