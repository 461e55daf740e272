"""Held-out predictions and scores, read and refused exactly as ms-eval does it."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from mstools.core.errors import MsError, about, counted, listing
from mstools.core.table import numbers, text
from mstools.evaluation.predictions import Predictions, at_threshold, by_group
from mstools.evaluation.scores import Request, Score, score
from mstools.reports.charts import comparison, curves
from mstools.reports.charts.confusion import confusion as confusion_of
from mstools.reports.charts.reading import bundle_of, read_table
from mstools.reports.charts.sources import Asked, Source, only
from mstools.reports.charts.wording import Models
from mstools.store.pipes import STDIO


def named(names: Sequence[str], asked: Asked) -> list[str]:
    if asked.name and len(asked.name) != len(names):
        problem = f"{counted(len(asked.name), 'name')} cannot name {counted(len(names), 'model')}"
        raise MsError(problem, "give a --name for each")
    if len({*(names := asked.name or names)}) < len(names):
        raise MsError("two models have one name", "give each once, or its own --name")
    return list(names)


def _sets_in(source: Source, asked: Asked) -> Iterator[tuple[str, list[Predictions]]]:
    if source.sort == "bundle":
        from mstools.evaluation.held_out import from_bundle

        if asked.score:
            raise MsError("a bundle has no column for --score", "give a table, or leave it out")
        bundle = bundle_of(source)
        yield bundle.model.name if source.name == STDIO else source.name, from_bundle(bundle)
        return
    from mstools.evaluation import tables

    table = tables.read_table(source.path)
    name = "predictions" if source.name == STDIO else source.name
    columns: list[str | None] = [*asked.score] or [None]
    for column in columns:
        own = f"{name}:{column}" if len(asked.score) > 1 else name
        yield own, tables.from_table(table, column, asked.positive)


def held_out(sources: Sequence[Source], asked: Asked) -> Models:
    """Take the set that was asked for or else the one that most have, a test set first."""
    found = []
    for source in sources:
        with about(source.file):
            for name, sets in _sets_in(source, asked):
                decided = (at_threshold(rows, asked.positive, asked.threshold) for rows in sets)
                found.append((source, name, {rows.set: rows for rows in decided}))
    every = [name for _, _, sets in found for name in sets]
    wanted = asked.set or max(every, key=lambda name: (every.count(name), name == "test"))
    chosen = []
    for source, _, own in found:
        if wanted not in own and (asked.set or len(own) > 1):
            raise MsError(f"it has no set '{wanted}'", f"give --set {listing(own)}", source.file)
        chosen.append(own.get(wanted) or next(iter(own.values())))
    return list(zip(named([name for _, name, _ in found], asked), chosen, strict=True))


def _at_level(sources: Sequence[Source], asked: Asked) -> tuple[Models, str]:
    models, level = held_out(sources, asked), asked.level or "spectrum"
    return [(name, by_group(rows) if level == "group" else rows) for name, rows in models], level


def roc(sources: Sequence[Source], asked: Asked) -> Figure:
    return curves.roc(*_at_level(sources, asked), asked.positive)


def pr(sources: Sequence[Source], asked: Asked) -> Figure:
    return curves.precision_recall(*_at_level(sources, asked), asked.positive)


def calibration(sources: Sequence[Source], asked: Asked) -> Figure:
    return curves.calibration(*_at_level(sources, asked), asked.positive)


def confusion(sources: Sequence[Source], asked: Asked) -> Figure:
    return confusion_of(*_at_level(sources, asked))


def scores_in(sources: Sequence[Source], asked: Asked, tests: bool) -> tuple[list[Score], Models]:
    """Return the scores of one set and level and, unless they came as a table, their rows."""
    level = asked.level or "spectrum"
    if any(own.sort == "scores" for own in sources):
        return comparison.of_set(_read_scores(only(sources), asked), asked.set, level), []
    models = held_out(sources, asked)
    request = Request(asked.positive, (), asked.as_published, asked.seed)
    scores = [row for name, rows in models for row in score(name, rows, request)]
    if tests and len(models) > 1:
        from mstools.evaluation.compare import compare
        from mstools.evaluation.pairing import paired

        names = [name for name, _ in models]
        scores += compare(names, paired(names, [[rows] for _, rows in models])[0], request)
    return [row for row in scores if row.level == level], models


def _read_scores(source: Source, asked: Asked) -> list[Score]:
    table = read_table(source)
    words = [text(table, name).tolist() for name in Score._fields[:5]]
    values, *ends = (numbers(table, name).tolist() for name in Score._fields[5:])
    limits = ([own if own == own else None for own in end] for end in ends)
    scores = [Score(*cells) for cells in zip(*words, values, *limits, strict=True)]
    old = list(dict.fromkeys(row.model for row in scores if row.metric == "n"))
    new = dict(zip(old, named(old, asked), strict=True))
    new |= {f"{a} - {b}": f"{new[a]} - {new[b]}" for a in old for b in old}
    return [row._replace(model=new.get(row.model, row.model)) for row in scores]


def compare(sources: Sequence[Source], asked: Asked) -> Figure:
    scores, models = scores_in(sources, asked, tests=not asked.separately)
    repeated = [(name, rows) for name, rows in models if len(rows.values) > 1]
    if asked.level == "group":
        repeated = [(name, by_group(rows)) for name, rows in repeated]
    metrics = {
        metric: {
            name: comparison.repeat_values(rows, metric, asked.positive) for name, rows in repeated
        }
        for metric in asked.metric or ["balanced_accuracy"]
    }
    return comparison.comparisons(scores, metrics)
