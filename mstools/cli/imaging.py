"""The options that the commands for images share."""

import glob
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from mstools.cli.shell import Function

if TYPE_CHECKING:
    from mstools.imaging.placement import Placement


def _one_or_two(context: object, option: click.Parameter, value: str | None) -> object:
    if value is None:
        return None
    try:
        numbers = [float(part) for part in value.split(",")]
    except ValueError:
        numbers = []
    scale = option.name == "scale"
    if len(numbers) not in (2 - scale, 2) or not all(abs(n) < 1e9 for n in numbers):
        raise click.BadParameter(f"'{value}' is not {option.metavar}")
    if scale and min(map(abs, numbers)) < 1e-9:
        raise click.BadParameter("a scale cannot be 0")
    return numbers[0], numbers[-1]


def placement_options(function: Function) -> Function:
    for option in (
        click.option(
            "--landmarks",
            metavar="TABLE",
            type=click.Path(readable=False),
            help="Place the pixels by three or more pairs of points: x, y, image_x, image_y.",
        ),
        click.option(
            "--offset",
            metavar="X,Y",
            callback=_one_or_two,
            help="The outer corner of pixel 1,1 lies here in the picture (default: 0,0).",
        ),
        click.option(
            "--scale",
            metavar="S[,SY]",
            callback=_one_or_two,
            help="One pixel of the slide spans this many of the picture (default: 1).",
        ),
        click.option("--slide", metavar="NAME", help="Take only this slide or imzML file."),
    ):
        function = option(function)
    return function


clip_option = click.option(
    "--clip", is_flag=True, help="Pass over the regions that lie off the slide."
)


def placement_of(options: dict[str, Any]) -> "Placement":
    """Take the options that place a slide out of a command's."""
    scale, offset, landmarks = (options.pop(name) for name in ("scale", "offset", "landmarks"))
    if landmarks and (scale or offset):
        raise click.UsageError("give --landmarks, or --scale and --offset, not both")
    from mstools.imaging.placement import Placement

    return Placement(scale, offset, landmarks)


def files_meant(*patterns: str | None) -> Iterator[str]:
    """Yield the files that patterns with {slide} could stand for, which -o must not replace."""
    for pattern in filter(None, patterns):
        yield from glob.glob(glob.escape(pattern).replace("{slide}", "*"))


def tissue_rule(value: str) -> float | str:
    if value.lower() == "auto":
        return "auto"
    try:
        if 0 < (least := float(value)) < math.inf:
            return least
    except ValueError:
        pass
    raise click.UsageError(f"--tissue takes 'auto' or a TIC above 0, not '{value}'")
