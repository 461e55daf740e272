"""Puts the sections in order, and writes them as HTML."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import jinja2

from mstools import __version__
from mstools.core.parallel import Workers
from mstools.evaluation.results import Result
from mstools.reports.report import confounding, pictures
from mstools.reports.report.blocks import Block, Gap, Paragraph, of_each
from mstools.reports.report.comparisons import comparisons
from mstools.reports.report.lookup import Scores, in_words
from mstools.reports.report.markers import markers, top_markers
from mstools.reports.report.methods import checklist, methods
from mstools.reports.report.mistakes import mistakes
from mstools.reports.report.performance import performance
from mstools.reports.report.recipe import recipe
from mstools.reports.report.study import data, split
from mstools.reports.report.verdict import verdict

# Controls, what reverses the text after it, and the bytes of file names that are not UTF-8.
_UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_TO_FILL_IN = "Marked passages are not recorded in any file, and are for the authors to fill in."


def page(
    results: Sequence[Result], scores: Scores, commands: Sequence[Block], workers: Workers
) -> str:
    each = partial(of_each, results)
    tables = {own: top_markers(own.bundle, scores.request.positive) for own in results}
    drawings = (
        [*pictures.of_scores(results, scores), *pictures.of_fitting(results)],
        pictures.of_comparisons(results, scores),
        pictures.of_markers(results, list(tables.values())),
    )
    of_scores, of_comparisons, of_markers = pictures.drawn([*map(list, drawings)], workers)
    sections: dict[str, Iterable[Block]] = {
        "Verdict": verdict(results, scores),
        "Data": each(data),
        "Recipe": each(recipe),
        "Split": each(split),
        "Scores": each(partial(performance, scores=scores)),
        "Figures": of_scores,
        "Comparisons": [*comparisons(results, scores), *of_comparisons] if results[1:] else [],
        "Confounding audit": [
            *each(confounding.findings),
            *each(partial(confounding.sites, scores=scores)),
        ],
        "Misclassified samples": each(mistakes),
        "Markers": [*each(lambda own: markers(own, tables[own])), *of_markers],
        "Methods": [Paragraph(_TO_FILL_IN, "note"), *each(partial(methods, scores=scores))],
        "Commands that reproduce the result": commands,
        "Reporting checklist (DOME)": each(partial(checklist, results=results, scores=scores)),
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.tests["gap"] = lambda words: isinstance(words, Gap)
    html = environment.get_template("page.html").render(
        title=in_words((result.name for result in results), 4),
        version=__version__,
        sections={title: own for title, blocks in sections.items() if (own := list(blocks))},
    )
    return _UNSEEN.sub(lambda letter: ascii(letter[0])[1:-1], html)
