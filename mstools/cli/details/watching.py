"""ms-predict --state: one run of many, most of which find nothing new."""

import json
import logging
import os
from typing import TYPE_CHECKING

import click

from mstools.cli.shared.shell import PARTLY_FAILED, STDIO, Run
from mstools.core.errors import MsError, UsageError, about
from mstools.store.state import FAILED, Result, Setup, State, locked_state, own_files
from mstools.store.survey import survey

if TYPE_CHECKING:
    from mstools.cli.predict import Asked


def answer_news(run: Run, asked: "Asked", name: str) -> int:
    if asked.per == "group":
        raise click.UsageError("a group's answer depends on which files have come; use --per file")
    if STDIO in (asked.model, *asked.paths):
        raise click.UsageError("--state needs the model and the inputs named, not piped in")
    if run.output != STDIO and os.path.realpath(run.output) in own_files(name):
        raise click.UsageError("--state and -o need names of their own")
    with locked_state(name) as state:
        command = json.dumps([os.getcwd(), run.output, asked])
        files = filter(None, [asked.model, asked.samples])
        last, pending = state.last_survey(command)
        seen = survey(asked.paths, files, [*own_files(name), run.output], last)
        if seen.added == pending == []:
            return _nothing_new(run)
        warnings = _held_warnings()
        results, left = _answer(run, asked, state, name, seen.added, pending)
        code = _show(run, list(results.values()), warnings) if results else _nothing_new(run)
        state.mark_shown(results)  # only now that they have all been written
        if left is not None:
            state.note_survey(command, seen.text, left)
        return code


def _answer(
    run: Run, asked: "Asked", state: State, name: str, added: list[str] | None, pending: list[str]
) -> tuple[dict[int, Result], list[str] | None]:
    """Return the news and, if a survey shows every change, the inputs that are left to try."""
    from dataclasses import replace
    from itertools import chain

    from mstools.cli.predict import prepared
    from mstools.prediction.news import News, check_independent, in_doubt
    from mstools.prediction.sources import matrices_among
    from mstools.readers.inputs import files_behind, find_inputs
    from mstools.readers.stamps import digest_of, stamp_of

    before = stamp_of(asked.model, None)
    (predictor, finish), digest = prepared(run, asked), digest_of(asked.model, None)
    if not digest or stamp_of(asked.model, None).text != before.text:
        raise MsError("it changed while being read", "name a file that stays", asked.model)
    with about(asked.model):
        check_independent(predictor)
    for matrix in matrices_among(asked.paths):
        raise UsageError("--state takes raw files, not a matrix", "leave out --state", matrix)
    axis_file, bundle = predictor.axis_file, predictor.bundle
    search = asked.paths, asked.samples, asked.label_from, axis_file, True
    inputs = find_inputs(*search, None if added is None else pending, added)
    if added and in_doubt(inputs, added, pending):
        inputs, added = find_inputs(*search), None
    ours = {*own_files(name), os.path.realpath(run.output)}
    names = {*map(os.path.basename, ours)}
    inputs = [
        item
        for item in inputs
        if os.path.basename(item.path) not in names
        or item.path in asked.paths
        or os.path.realpath(item.path) not in ours
    ]
    run.check_output(chain([asked.model], files_behind(inputs, asked.samples, axis_file)))
    facts = {"name": asked.model, "axis": bundle.recipe.binning.axis}
    setup = state.setup(
        Setup(digest, asked.shaping(), facts | {"usual": bundle.gate.usual if bundle.gate else {}})
    )
    news = News(
        state, setup, replace(predictor, alone=True), finish, asked.settle or 0, run.workers
    )
    results, left = news.answer(inputs, asked.paths, everything=added is None)
    return results, left if asked.paths and not os.path.dirname(axis_file or "") else None


def _show(run: Run, results: list[Result], warnings: list[str]) -> int:
    from mstools.cli.predict import write_lines
    from mstools.prediction.results import lines_of

    failures = [os.fsdecode(result.message) for result in results if result.outcome == FAILED]
    for message in (*dict.fromkeys(warnings), *failures):
        run.say(message)
    write_lines(run, lines_of(results)[0])
    return PARTLY_FAILED if failures else 0


def _nothing_new(run: Run) -> int:
    """The last run's lines must not stay in -o FILE, where they would pass for new."""
    if run.output != STDIO:
        from mstools.cli.shared.tables import text_output

        with text_output(run):
            pass
    return 0


def _held_warnings() -> list[str]:
    """A warning about the folder would be mailed by every run, so it waits for news."""
    held = []

    def passes(record: logging.LogRecord) -> bool:
        if record.levelno == logging.WARNING:
            held.append(record.getMessage())
        return record.levelno != logging.WARNING

    for handler in logging.getLogger("mstools").handlers:
        handler.addFilter(passes)
    return held
