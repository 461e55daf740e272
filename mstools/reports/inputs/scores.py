"""Scores: those in a table from ms-eval, or the same worked out on the spot."""

from collections.abc import Sequence
from math import isnan

from mstools.core.errors import MsError, listing
from mstools.core.table import numbers, text
from mstools.evaluation.scores import Request, Score, score
from mstools.reports.inputs.asked import Asked
from mstools.reports.inputs.predictions import Models, held_out
from mstools.reports.inputs.tables import read_table


def scores_in(asked: Asked, tests: bool = False) -> tuple[list[Score], Models]:
    """Return the scores of one set and level and, unless they came as a table, their rows."""
    if asked.has("scores"):
        return of_set(_read_scores(asked), asked.set, asked.level), []
    models = held_out(asked)
    request = Request(asked.positive, (), asked.as_published, asked.seed)
    scores = [row for name, rows in models for row in score(name, rows, request)]
    if tests and len(models) > 1:
        from mstools.evaluation.compare import compare
        from mstools.evaluation.pairing import paired

        names = [name for name, _ in models]
        scores += compare(names, paired(names, [[rows] for _, rows in models])[0], request)
    return [row for row in scores if row.level == asked.level], models


def _read_scores(asked: Asked) -> list[Score]:
    table = read_table(asked.only)
    words = [text(table, name).tolist() for name in Score._fields[:5]]
    values, *ends = (numbers(table, name).tolist() for name in Score._fields[5:])
    limits = ([None if isnan(own) else own for own in end] for end in ends)
    scores = [Score(*cells) for cells in zip(*words, values, *limits, strict=True)]
    old = list(dict.fromkeys(row.model for row in scores if row.metric == "n"))
    new = dict(zip(old, asked.named(old), strict=True))
    new |= {f"{a} - {b}": f"{new[a]} - {new[b]}" for a in old for b in old}
    return [row._replace(model=new.get(row.model, row.model)) for row in scores]


def of_set(scores: Sequence[Score], name: str | None, level: str) -> list[Score]:
    """With no name, take the test set if every model has one."""
    sets: dict[str, set[str]] = {}
    for row in scores:
        if row.metric == "n":
            sets.setdefault(row.set, set()).add(row.model)
    if not sets:
        raise MsError("it has no rows of the metric 'n'", "give the whole table of ms-eval")
    name = name or max(sets, key=lambda own: (len(sets[own]), own == "test"))
    if name not in sets:
        raise MsError(f"it has no scores of a set '{name}'", f"give --set {listing(sets)}")
    if not (found := [row for row in scores if (row.set, row.level) == (name, level)]):
        raise MsError(f"it has no scores by {level}", "give the other --level")
    return found


def overall(scores: Sequence[Score], metric: str) -> list[Score]:
    """Return each model's figure for all its rows."""
    whole = [row for row in scores if not row.subset]
    if found := [row for row in whole if row.metric == metric]:
        return found
    models = {row.model for row in whole if row.metric == "n"}
    known = dict.fromkeys(row.metric for row in whole if row.model in models)
    raise MsError(
        f"there is no metric '{metric}'",
        f"choose from {listing(known, 20)}; sensitivity and its like need --positive",
    )
