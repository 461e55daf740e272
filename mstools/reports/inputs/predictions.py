"""Held-out predictions, read and refused exactly as ms-eval does it."""

from collections.abc import Sequence

from mstools.core.errors import MsError, about, listing
from mstools.evaluation.inputs import models_in
from mstools.evaluation.predictions import Predictions, at_threshold, by_group
from mstools.reports.inputs.asked import Asked

Models = Sequence[tuple[str, Predictions]]


def held_out(asked: Asked) -> Models:
    """Take the set that was asked for or else the one that most have, a test set first."""
    found = []
    for source in asked.sources:
        with about(source.file):
            for name, sets, _ in models_in(source.name, source.path, asked.score, asked.positive):
                decided = (at_threshold(rows, asked.positive, asked.threshold) for rows in sets)
                found.append((source, name, {rows.set: rows for rows in decided}))
    every = [name for _, _, sets in found for name in sets]
    wanted = asked.set or max(every, key=lambda name: (every.count(name), name == "test"))
    chosen = []
    for source, _, own in found:
        if wanted not in own and (asked.set or len(own) > 1):
            raise MsError(f"it has no set '{wanted}'", f"give --set {listing(own)}", source.file)
        chosen.append(own.get(wanted) or next(iter(own.values())))
    return list(zip(asked.named([name for _, name, _ in found]), chosen, strict=True))


def at_level(models: Models, level: str) -> Models:
    return [(name, by_group(rows) if level == "group" else rows) for name, rows in models]


def models_of(asked: Asked) -> Models:
    return at_level(held_out(asked), asked.level)
