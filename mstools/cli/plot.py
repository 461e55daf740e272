"""ms-plot"""

import os
import stat
import warnings
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from mstools.cli.imaging import clip_option, files_meant, placement_of, placement_options
from mstools.cli.plot_kinds import KINDS, AnyKind, advice
from mstools.cli.shell import STDIO, Command, Run, axis_file_option, threshold_option
from mstools.cli.types import Positive, Range
from mstools.core.errors import MsError, about, listing

if TYPE_CHECKING:
    from mstools.reports.maps.panels import Sheet
    from mstools.reports.maps.views import View

FORMATS = ("png", "svg", "pdf")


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
    help="Mark these positions, or the markers of this bundle or table from ms-explain.",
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
    run: Run, kind: str, sources: tuple[str, ...], format: str | None, **options: Any
) -> None:
    """Draw spectra, projections, scores, searches, markers, class maps or ion images."""
    sources = sources or (STDIO,) * (not options["samples"])
    if kind not in KINDS:
        if os.path.isfile(kind):
            raise click.UsageError(f"name the kind before {kind}; {_advice((kind,))}")
        raise click.UsageError(f"there is no kind '{kind}'; {_advice(sources)}")
    taken = [*KINDS[kind].options.split(), *["title"] * bool(KINDS[kind].module)]
    for option in command.params:
        value = options.get(name := option.name or "")
        if name not in taken and value is not False and value not in (None, (), []):
            raise click.UsageError(f"{kind} does not take {option.opts[0]}")
    if [*sources, options["mark"]].count(STDIO) > 1:
        raise click.UsageError("only one input can come from standard input")
    options = {name: options[name] for name in taken}
    if options.get("tolerance") and not options["mz"]:
        raise click.UsageError("--tolerance is for --mz")
    draw = _chart if KINDS[kind].module else _slides
    draw(run, kind, sources, _format(run, kind, format), options)


def _advice(names: tuple[str, ...]) -> str:
    from mstools.reports.charts.sources import source_of

    with suppress(MsError), ExitStack() as stack:
        return advice([source_of(name, stack) for name in names])
    return advice([])


def _format(run: Run, kind: str, given: str | None) -> str:
    if given == "text" and not KINDS[kind].sketched:
        raise click.UsageError(f"{kind} cannot be sketched; write .png, .svg or .pdf")
    if given or run.output != STDIO:
        format = given or os.path.splitext(run.output)[1][1:].lower()
        if not given and format not in FORMATS:
            raise click.UsageError("end the name after -o with .png, .svg or .pdf")
        return format
    # "> roc.png" wants a picture. A terminal, a pager or a log wants text.
    return "text" if KINDS[kind].sketched and not stat.S_ISREG(os.fstat(1).st_mode) else "png"


def _chart(
    run: Run, kind: str, names: tuple[str, ...], format: str, options: dict[str, Any]
) -> None:
    threshold, title = options.get("threshold"), options.pop("title") or ""
    if threshold is not None and (not options["positive"] or threshold != threshold):
        raise click.UsageError("--threshold needs a number, and --positive CLASS")
    files = [*names, *filter(None, map(options.get, ("samples", "mark")))]
    run.check_output(files, binary=format in ("png", "pdf"))

    # In a pipe, these load while the command before is still at work.
    from mstools.reports.charts.canvas import write_figure
    from mstools.reports.charts.sources import Asked, source_of
    from mstools.store.pipes import output

    warnings.simplefilter("ignore")  # matplotlib's, as of an axis that has only one value
    module = import_module(f"mstools.reports.charts.{KINDS[kind].module}")
    with ExitStack() as stack:
        sources = [source_of(name, stack, options.get("score", ())) for name in names]
        for source in (own for own in sources if own.sort not in KINDS[kind].sorts.split()):
            problem = f"{kind} cannot be drawn from it"
            remedy = advice([source])
            if maker := KINDS[kind].maker:
                remedy = f"give the output of {maker} or, {remedy}"
            raise MsError(problem, remedy, source.file)
        asked = Asked(run.workers, run.seed, **options)
        with about(listing((own.file for own in sources), 2) or options["samples"]):
            page = getattr(module, kind.replace("-", "_"))(sources, asked)
    if format == "text":
        from mstools.cli.sketch import sketch

        return sketch(run, page, title)
    with output(run.output) as path:
        return write_figure(page, path, format, title)


def _slides(
    run: Run, kind: str, sources: tuple[str, ...], format: str, options: dict[str, Any]
) -> None:
    mz, tolerance = options.pop("mz", []), options.pop("tolerance", None)
    if kind == "ion" and not mz:
        raise click.UsageError("ion needs --mz")
    if options.get("of_class") is not None and options["column"]:
        raise click.UsageError("a map takes --class or --column, not both")
    if options.get("clip") and not options["regions"]:
        raise click.UsageError("--clip is for --regions")
    placement = placement_of(options)
    pictures = [options.get(name) for name in ("mask", "image", "regions")]
    if placement.given and not any(pictures):
        raise click.UsageError(
            "--scale, --offset and --landmarks place a --mask, --image or --regions"
        )
    run.check_output([*sources, *files_meant(*pictures, placement.landmarks)], binary=True)

    # In a pipe, these load while the command before is still at work.
    from mstools.reports.maps.pages import write_page
    from mstools.reports.maps.panels import page_of
    from mstools.reports.maps.views import View
    from mstools.store.pipes import output

    view = View(placement, **options)
    sheet = _ions(run, sources, mz, tolerance, view) if mz else _maps(sources, view)
    with output(run.output) as path:
        write_page(page_of(sheet), path, format)


def _maps(sources: tuple[str, ...], view: "View") -> "Sheet":
    from mstools.reports.maps.classes import class_maps
    from mstools.reports.maps.pixels import read_pixels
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
    from mstools.reports.maps.ions import of_files, of_matrix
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
