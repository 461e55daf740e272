"""Fits many candidates on the same rows, and does once what they have in common."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError
from mstools.core.frame import Frame
from mstools.core.held import Held, loaded
from mstools.core.recipe import Step
from mstools.models import AUTO, NETWORKS, model_named
from mstools.steps.chain import apply_steps, fit_steps
from mstools.steps.selection import best
from mstools.training.fits import Method, features_of, fit, posed

Item = TypeVar("Item")
Candidate = tuple[int, Method]
Outcome = tuple[int, Array | MsError]  # a candidate's number, and the class that it calls each row
# Steps whose best few columns are among their best many.
RANKINGS = ("abundance", "ttest", "variance", "prevalence", "relieff")


def grouped(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups: dict[str, list[Item]] = {}
    for item in items:
        groups.setdefault(repr(key(item)), []).append(item)
    return list(groups.values())


def parts(candidates: list[Candidate], count: int) -> list[list[Candidate]]:
    """Cut candidates into at most so many tasks, never through those that one sweep fits."""
    groups = [[candidate] for candidate in candidates]
    if (name := candidates[0][1].model) not in NETWORKS and model_named(name).sweep:
        groups = grouped(candidates, lambda each: [*map(str, each[1].steps), _rows_from(each)])
    return [[*chain(*groups[start::count])] for start in range(min(count, len(groups)))]


def _rows_from(candidate: Candidate) -> object:
    """Return the params that pose a model's problem, as against those that a sweep varies."""
    method = candidate[1]
    own = model_named(method.model).settings
    return {key: value for key, value in method.params.items() if key not in own}


def outcomes(
    candidates: list[Candidate], training: Frame, scored: Frame, classes: list[str]
) -> Iterator[Outcome]:
    """Yield what `fit` and its answers would give for each candidate, in any order."""
    if candidates[0][1].model in (AUTO, *NETWORKS):
        yield from ((n, _alone(method, training, scored, classes)) for n, method in candidates)
        return
    for family in grouped(candidates, _first_step):
        try:
            if not family[0][1].steps:
                for group in grouped(family, _rows_from):
                    yield from _swept(group, training, scored, classes)
                continue
            for step, group in _fitted_first_steps(family, training):
                rest = [(n, replace(method, steps=method.steps[1:])) for n, method in group]
                yield from outcomes(rest, _after(step, training), _after(step, scored), classes)
        except MsError as error:
            yield from ((number, error) for number, _ in family)


def _alone(method: Method, training: Frame, scored: Frame, classes: list[str]) -> Array | MsError:
    try:
        calls: Array = fit(method, training).answers(scored, classes, method.compute).argmax(axis=1)
    except MsError as error:
        return error
    return calls


def _first_step(candidate: Candidate) -> object:
    return [
        (step.name, step.params | ({"top": None} if step.name in RANKINGS else {}))
        for step in candidate[1].steps[:1]
    ]


def _fitted_first_steps(
    family: list[Candidate], training: Frame
) -> Iterator[tuple[Step, list[Candidate]]]:
    groups = grouped(family, lambda candidate: candidate[1].steps[0].params)
    steps = [group[0][1].steps[0] for group in groups]
    (widest,) = fit_steps([max(steps, key=lambda step: step.params.get("top") or 0)], training)
    for step, group in zip(steps, groups, strict=True):
        if step.same_as(widest):
            yield widest, group
            continue
        fewer = best(widest.state["scores"], step.params)["columns"]
        yield replace(step, state={key: kept[fewer] for key, kept in widest.state.items()}), group


def _after(step: Step, frame: Frame) -> Frame:
    return in_memory(apply_steps([step], frame))


def in_memory(frame: Frame) -> Frame:
    return frame if isinstance(frame.rows, Held) else replace(frame, rows=loaded(frame.rows))


def _swept(
    group: list[Candidate], training: Frame, scored: Frame, classes: list[str]
) -> list[Outcome]:
    model, possible = model_named(group[0][1].model), {}
    results: list[Outcome] = []
    try:
        columns, problem = posed(group[0][1], training)
        for number, method in group:
            try:
                model.check(replace(problem, params=method.params))
                possible[number] = method.params
            except MsError as error:
                results.append((number, error))
        if not possible:
            return results
        new = features_of(scored).columns(columns).array()
        codes = np.array([classes.index(name) for name in problem.names], np.int16)
        answers = (model.sweep or model.refit_each)(problem, list(possible.values()), new)
        calls = (codes[each.argmax(axis=1)] for each in answers)
        return [*results, *zip(possible, calls, strict=True)]
    except MsError as error:
        return [(number, error) for number, _ in group]
