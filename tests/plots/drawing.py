"""Draws figures without a process of their own, and reads what they show."""

from contextlib import ExitStack
from pkgutil import resolve_name
from xml.etree import ElementTree

from mstools.cli.details.plot_kinds import KINDS
from mstools.core.parallel import Workers
from mstools.reports.charts.canvas import svg_text
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.sources import source_of

ODD = ["$a^2$", "<b>&amp;", "_first", 'say "hi"', "腫瘍", "سرطان", "опухоль"]


def drawn(kind, *paths, **options):
    draw = resolve_name(f"mstools.reports.{KINDS[kind].function}")
    with ExitStack() as stack:
        sources = [source_of(str(path), stack) for path in paths]
        assert {source.sort for source in sources} <= {*KINDS[kind].sorts.split()}
        return draw(Asked(sources, Workers(1), **options))


def words(svg):
    """Return the words of an SVG's text, or of a figure."""
    root = ElementTree.fromstring(svg if isinstance(svg, str) else svg_text(svg, "a"))
    return [own.text for own in root.iter("{http://www.w3.org/2000/svg}text")]


def legend(page, panel=0):
    return [own.get_text() for own in page.axes[panel].get_legend().get_texts()]


def tsv(path, header, rows):
    def quoted(cell):
        return '"' + cell.replace('"', '""') + '"' if '"' in cell else cell

    path.write_text(
        "".join("\t".join(quoted(str(c)) for c in row) + "\n" for row in [header, *rows]), "utf-8"
    )
    return path
