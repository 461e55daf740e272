"""ms-plot"""

import math
import os
import stat
import warnings
from contextlib import ExitStack, suppress
from typing import Any

import click

from mstools.cli.details.plot_kinds import KINDS, AnyKind, advice, check_fit
from mstools.cli.shared.imaging import check_placement, clip_option, files_meant, placement_options
from mstools.cli.shared.shell import (
    STDIO,
    Command,
    Run,
    axis_file_option,
    label_from_option,
    threshold_option,
)
from mstools.cli.shared.types import Positive, Range, Tolerance
from mstools.core.errors import MsError, about, listing

FORMATS = ("png", "svg", "pdf")
_UNSET: tuple[object, ...] = (None, (), [])
_PICTURES = ("mask", "image", "regions")
# Each of these options needs one of those beside it.
_NEEDS = {
    "threshold": ("positive",),
    "tolerance": ("mz", "mark"),
    "clip": ("regions",),
    **dict.fromkeys(("scale", "offset", "landmarks"), _PICTURES),
}


def _positions(context: object, option: object, values: tuple[str, ...]) -> list[float]:
    with suppress(ValueError):
        positions = [float(part) for value in values for part in value.split(",")]
        if all(abs(position) < 1e9 for position in positions):
            return positions
    raise click.BadParameter("give numbers, such as 885.55,788.54")


def _lower(context: object, option: object, values: tuple[str, ...]) -> list[str]:
    parts = (part.strip().lower() for value in values for part in value.split(","))
    return list(dict.fromkeys(parts))


@click.command(
    "ms-plot",
    cls=Command,
    output=("FILE", "Write to FILE: .png, .svg or .pdf."),
    epilog=f"KIND is one of: {', '.join(KINDS)}.",
)
@click.argument("kind", type=AnyKind(list(KINDS)), metavar="KIND")
@click.argument("sources", metavar="[INPUT]...", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--format",
    type=click.Choice([*FORMATS, "text"], case_sensitive=False),
    help="Write this, whatever the output's name. text is a sketch.",
)
@click.option("--title", metavar="TEXT", help="Write this above the figure.")
@click.option(
    "--name",
    multiple=True,
    metavar="TEXT",
    help="Call the models so, not by their files. Give it once for each.",
)
@click.option("--column", metavar="NAME", help="Colour, or map, by this column, such as group.")
@click.option("--range", type=Range(), metavar="LO:HI", help="Draw only these m/z or shifts.")
@click.option("--row", type=click.IntRange(0), metavar="N", help="Draw one row, counted from 0.")
@click.option(
    "--mark",
    metavar="LIST|FILE",
    help="Mark or draw these positions, or the markers of this bundle or table from ms-explain.",
)
@click.option("--top", type=click.IntRange(1, 200), metavar="K", help="Take the first K markers.")
@click.option(
    "--points",
    type=click.IntRange(4),
    metavar="N",
    help="Draw at most N rows (default: 20,000 for pca, 10,000 for umap and 2,000 for tsne).",
)
@click.option("--fitted", is_flag=True, help="Draw even values that the rows' labels have shaped.")
@click.option(
    "--samples",
    metavar="SHEET",
    type=click.Path(readable=False),
    help="Label raw files by this sample sheet.",
)
@label_from_option
@click.option(
    "--axis",
    type=click.Choice(["mz", "raman"]),
    help="What the positions in raw files or a table are.",
)
@axis_file_option
@click.option(
    "--polarity", type=click.Choice(["+", "-"]), help="Read only the scans of this polarity."
)
@click.option("--width", type=Positive(), metavar="W", help="Put raw files into bins this wide.")
@click.option("--set", metavar="NAME", help="Draw cv or test (default: test, if there is one).")
@click.option(
    "--level",
    "--per",
    type=click.Choice(["spectrum", "group"]),
    help="Count each spectrum (default), or each group.",
)
@click.option("--positive", metavar="CLASS", help="Draw the curves, or sensitivity, of this class.")
@threshold_option
@click.option(
    "--score",
    multiple=True,
    metavar="COLUMN",
    help="Rank a table's rows by this column. May be repeated.",
)
@click.option(
    "--metric",
    multiple=True,
    metavar="LIST",
    callback=_lower,
    help="Draw these metrics of ms-eval (default: balanced_accuracy).",
)
@click.option(
    "--against",
    multiple=True,
    metavar="NAME",
    help="Draw scores against this setting or cost. May be repeated.",
)
@click.option("--separately", is_flag=True, help="Compare without tests, as on different rows.")
@click.option("--as-published", is_flag=True, help="Test over folds, as ms-eval then does.")
@click.option("--class", "of_class", metavar="NAME", help="Map this class's probability.")
@click.option(
    "--mz",
    multiple=True,
    metavar="LIST",
    callback=_positions,
    help="Draw the ions at these m/z values, or the bands at these Raman shifts.",
)
@click.option(
    "--tolerance",
    type=Tolerance(),
    metavar="T",
    help="Add up all within T of each ion, such as 0.5 or 10ppm (default: a matrix's nearest "
    "column; 0.25 in raw files).",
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
    run: Run, kind: str, sources: tuple[str, ...], format: str | None, **options: Any
) -> None:
    """Draw spectra, projections, scores, searches, markers, class maps or ion images."""
    names = sources or (() if options["samples"] else (STDIO,))
    if kind not in KINDS:
        if os.path.isfile(kind):
            raise click.UsageError(f"name the kind before {kind}; {_advice((kind,))}")
        raise click.UsageError(f"there is no kind '{kind}'; {_advice(names)}")
    title = options.pop("title") or ""
    given = {name: own for name, own in options.items() if own is not False and own not in _UNSET}
    _check_options(kind, names, given)
    if "tolerance" in given:
        given["tolerance"], given["ppm"] = given["tolerance"]
    format = _format(run, kind, format)
    files = map(given.get, ("samples", "mark", "landmarks", *_PICTURES))
    run.check_output([*names, *files_meant(*files)], binary=format in ("png", "pdf"))
    _write(run, kind, _drawn(run, kind, names, given), format, title)


def _advice(names: tuple[str, ...]) -> str:
    from mstools.reports.inputs.sources import source_of

    with suppress(MsError), ExitStack() as stack:
        return advice([source_of(name, stack) for name in names])
    return advice([])


def _check_options(kind: str, names: tuple[str, ...], given: dict[str, Any]) -> None:
    spelled = {option.name: option.opts[0] for option in command.params}
    taken = KINDS[kind].options.split()
    if stray := [name for name in given if name not in taken]:
        others = listing((spelled[name] for name in [*taken, "title"]), 20)
        raise click.UsageError(f"{kind} does not take {spelled[stray[0]]}, but {others}")
    if [*names, given.get("mark")].count(STDIO) > 1:
        raise click.UsageError("only one input can come from standard input")
    if kind == "ion" and given.keys().isdisjoint(("mz", "mark")):
        raise click.UsageError("ion needs --mz or --mark")
    if {"of_class", "column"} <= given.keys():
        raise click.UsageError("a map takes --class or --column, not both")
    if math.isnan(given.get("threshold", 0)):
        raise click.UsageError("--threshold needs a number")
    for name, needed in _NEEDS.items():
        if name in given and given.keys().isdisjoint(needed):
            others = " or ".join(spelled[other] for other in needed)
            raise click.UsageError(f"{spelled[name]} needs {others}")
    check_placement(given)


def _format(run: Run, kind: str, given: str | None) -> str:
    if given == "text" and not KINDS[kind].sketched:
        raise click.UsageError(f"{kind} cannot be sketched; write .png, .svg or .pdf")
    if given:
        return given
    if run.output == STDIO:
        # "> roc.png" wants a picture. A terminal, a pager or a log wants text.
        return "text" if KINDS[kind].sketched and not stat.S_ISREG(os.fstat(1).st_mode) else "png"
    if (suffix := _suffix(run)) not in FORMATS:
        raise click.UsageError("end the name after -o with .png, .svg or .pdf")
    return suffix


def _suffix(run: Run) -> str:
    return os.path.splitext(run.output)[1][1:].lower()


def _drawn(run: Run, kind: str, names: tuple[str, ...], given: dict[str, Any]) -> Any:
    # In a pipe, these load while the command before is still at work.
    from pkgutil import resolve_name

    from mstools.reports.inputs.asked import Asked
    from mstools.reports.inputs.sources import source_of

    draw = resolve_name(f"mstools.reports.{KINDS[kind].function}")
    warnings.simplefilter("ignore")  # matplotlib's, as of an axis that has only one value
    with ExitStack() as stack:
        sources = [source_of(name, stack, given.get("score", ())) for name in names]
        for source in sources:
            check_fit(kind, source)
        asked = Asked(sources, run.workers, run.seed, **given)
        if os.path.isfile(run.output) and _suffix(run) not in FORMATS:
            from mstools.reports.inputs.matrices import raw_files

            run.check_output(raw_files(asked))
        with about(listing((own.file for own in sources), 2) or given["samples"]):
            return draw(asked)


def _write(run: Run, kind: str, page: Any, format: str, title: str) -> None:
    from mstools.store.pipes import output

    if format == "text":
        from mstools.cli.details.sketch import sketch

        return sketch(run, page, title)
    if KINDS[kind].function.startswith("maps"):
        from mstools.reports.maps.panels import write_sheet as write
    else:
        from mstools.reports.charts.canvas import write_figure as write  # type: ignore[assignment]
    with output(run.output) as path:
        return write(page, path, format, title)
