"""The options that the commands for images share."""

import glob
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from mstools.cli.shared.shell import Function

if TYPE_CHECKING:
    from mstools.imaging.placement import Placement


_Pair = tuple[float, float]


def _pair(context: object, option: click.Parameter, value: str | None) -> _Pair | None:
    if value is None:
        return None
    with suppress(ValueError):
        x, y = map(float, value.split(","))
        if abs(x) < 1e9 and abs(y) < 1e9:
            return x, y
    raise click.BadParameter(f"give {option.metavar} as numbers")


def _scale(context: object, option: click.Parameter, value: str | None) -> _Pair | None:
    pair = _pair(context, option, value if value is None or "," in value else f"{value},{value}")
    if pair and min(map(abs, pair)) < 1e-9:
        raise click.BadParameter("a scale cannot be 0")
    return pair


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
            callback=_pair,
            help="The outer corner of pixel 1,1 lies here in the picture (default: 0,0).",
        ),
        click.option(
            "--scale",
            metavar="S[,SY]",
            callback=_scale,
            help="One pixel of the slide spans this many of the picture (default: 1).",
        ),
        click.option("--slide", metavar="NAME", help="Take only this slide or imzML file."),
    ):
        function = option(function)
    return function


clip_option = click.option(
    "--clip", is_flag=True, help="Pass over the regions that lie off the slide."
)


def check_placement(options: dict[str, Any]) -> None:
    if options.get("landmarks") and (options.get("scale") or options.get("offset")):
        raise click.UsageError("give --landmarks, or --scale and --offset, not both")


def placement_of(options: dict[str, Any]) -> "Placement":
    """Take the options that place a slide out of a command's."""
    from mstools.imaging.placement import Placement

    check_placement(options)
    return Placement(options.pop("scale"), options.pop("offset"), options.pop("landmarks"))


def files_meant(*patterns: str | None) -> Iterator[str]:
    """Yield the files that patterns with {slide} could stand for, which -o must not replace."""
    for pattern in filter(None, patterns):
        yield from glob.glob(glob.escape(pattern).replace("{slide}", "*"))


def tissue_rule(value: str) -> float | str:
    if value.lower() == "auto":
        return "auto"
    with suppress(ValueError):
        if 0 < (least := float(value)) < math.inf:
            return least
    raise click.UsageError(f"--tissue takes 'auto' or a TIC above 0, not '{value}'")
