"""Writes the page of ms-eval --report."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from mstools.cli.details.history import Line, script
from mstools.cli.shared.shell import STDIO, Run
from mstools.evaluation.results import Result
from mstools.evaluation.scores import Request, Score
from mstools.reports.report.blocks import Block, Code, Paragraph
from mstools.reports.report.lookup import Scores, in_words
from mstools.reports.report.page import page
from mstools.store.pipes import input_name, output

_MATRIX = "reproduced-matrix.h5"
# These change neither a score nor the page.
_IDLE = ("report", "as_json", "jobs", "quiet", "verbose", "data")


def write_report(
    run: Run,
    target: str,
    results: Sequence[Result],
    scores: Sequence[Score],
    request: Request,
    sources: Sequence[str],
    data: str | None,
) -> None:
    commands = list(_commands(run, results, sources, bool(data)))
    html = page(results, Scores(scores, request), commands, run.workers)
    with output(target) as path:
        path.write_bytes(html.encode())


def _commands(
    run: Run, results: Sequence[Result], sources: Sequence[str], refits: bool
) -> Iterator[Block]:
    statements, lacking, inputs = [], [], []
    # A table gives a result for each --score.
    firsts = results[:: len(results) // len(sources)]
    for number, (source, result) in enumerate(zip(sources, firsts, strict=True), 1):
        if not (result.bundle and result.bundle.history):
            inputs.append("predictions.tsv" if source == STDIO else source)
            lacking.append(inputs[-1])
            continue
        name = f"reproduced-{PurePath(result.name).stem}.h5"
        inputs.append(f"{number}-{name}" if name in (*inputs, _MATRIX) else name)
        own, unmade = script(result.bundle.history, inputs[-1], _MATRIX if refits else None)
        statements += own
        lacking += unmade
    scoring = Line.of(run.line).spelled(inputs, _IDLE) + f" --data {_MATRIX}" * refits
    yield Paragraph("Run these in a POSIX shell, in the folder where the originals were run.")
    yield Code([*statements, f"{scoring} --report reproduced.html"])
    if lacking:
        names = in_words(map(input_name, dict.fromkeys(lacking)))
        yield Paragraph(f"They need {names}, whose making is not recorded.")
