"""Scores candidates on rows held out from one fit's training rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted
from mstools.core.frame import Frame
from mstools.core.parallel import Workers
from mstools.core.recipe import Params
from mstools.core.record import record
from mstools.core.search import METRICS, Search, Trial
from mstools.core.table import numbers
from mstools.evaluation.metrics import ratio
from mstools.models import NETWORKS
from mstools.splitting.groups import Strata
from mstools.splitting.holdouts import MORE_GROUPS
from mstools.steps.chain import learning_from
from mstools.training.fits import Method
from mstools.training.tuning.sharing import Candidate, Outcome, in_memory, outcomes, parts
from mstools.training.tuning.space import Space

# The column that numbers the groups which stay together. No sample sheet can have this name.
UNIT = "\0unit"
Part = tuple[int, dict[int, Params]]  # an inner split, and some candidates by their numbers


@record
class _Splits:
    """A fit's validation rows or, if it has none, folds of its training rows."""

    training: Frame
    held_out: Frame | Array

    @cached_property
    def loaded(self) -> "_Splits":
        held = in_memory(self.held_out) if isinstance(self.held_out, Frame) else self.held_out
        return _Splits(in_memory(self.training), held)

    def __len__(self) -> int:
        return 1 if isinstance(self.held_out, Frame) else int(self.held_out.max()) + 1

    def __getitem__(self, fold: int) -> tuple[Frame, Frame]:
        if isinstance(self.held_out, Frame):
            return self.training, self.held_out
        scored = self.held_out == fold
        return learning_from(self.training, ~scored), self.training.subset(scored)


def inner_folds(units: Array, labels: Array, count: int, seed: int) -> Array:
    """Return each row's fold. There are fewer than `count` if there are fewer groups."""
    strata = Strata.of(units, labels)
    groups = np.count_nonzero(strata.counts, axis=0)
    if (groups > 1).sum() < 2:
        total = counted(int(strata.counts.any(axis=1).sum()), "group")
        raise MsError(
            f"tuning holds out groups again within each fit, and one fit's {total} do not give "
            "two classes two groups each",
            f"use ms-train or more folds; {MORE_GROUPS}",
        )
    dealt = strata.folds(count, np.random.default_rng(seed))
    return np.unique(dealt[units], return_inverse=True)[1]


def scores_of(
    labels: Array, calls: Array, classes: list[str], positive: str | None
) -> dict[str, float | None]:
    """Without a positive class, sensitivity and specificity are means over the classes."""
    true, called, right = (
        np.bincount(codes, minlength=len(classes))
        for codes in (labels, calls, labels[labels == calls])
    )
    recalls, spared = ratio(right, true), 1 - ratio(called - right, len(labels) - true)
    asked = [classes.index(positive)] if positive else true > 0
    values = right.sum() / len(labels), recalls[true > 0], recalls[asked], spared[asked]
    # Rounding lets equal scores tie, whatever order they were added up in.
    means = (round(float(np.mean(value)), 12) for value in values)
    return {name: None if math.isnan(m) else m for name, m in zip(METRICS, means, strict=True)}


class Trials:
    """The candidates that one search has tried. None is fitted twice."""

    def __init__(
        self,
        space: Space,
        search: Search,
        classes: list[str],
        method: Method,
        training: Frame,
        validation: Frame | None,
    ) -> None:
        self.space, self.search, self.classes, self.method = space, search, classes, method
        self.tried: dict[tuple[object, ...], Trial] = {}
        self.error: MsError | None = None  # the first that a candidate met
        if validation:
            self.splits = _Splits(training, validation)
            self.labels = validation.labels.coded_by(classes)
        else:
            units, labels = numbers(training.obs, UNIT), training.labels.coded_by(classes)
            folds = inner_folds(units, labels, search.inner_folds, method.seed)
            self.splits = _Splits(training, folds)
            self.labels = labels[np.argsort(folds, kind="stable")]

    def score(self, candidates: Sequence[Params]) -> Array:
        if new := self.untried(candidates):
            workers = Workers(jobs := self.method.jobs)
            if self.method.model not in NETWORKS:  # a network shows its epochs
                workers = replace(workers, progress=self.method.runtime.progress)
            self.splits.loaded  # noqa: B018 (once, for the workers to inherit)
            self.note(new, workers.map(Trials.fit_part, self, self.parts(new, jobs), "searching"))
        return np.array([self._value(self.tried[tuple(own.values())]) for own in candidates])

    def untried(self, candidates: Sequence[Params]) -> list[Params]:
        each = {tuple(settings.values()): settings for settings in candidates}
        return [settings for key, settings in each.items() if key not in self.tried]

    def parts(self, candidates: list[Params], count: int) -> list[Part]:
        """Cut the candidates' fits into about so many tasks."""
        cut = parts(self._methods(enumerate(candidates)), math.ceil(count / len(self.splits)))
        chosen = [{number: candidates[number] for number, _ in part} for part in cut]
        return [(split, part) for split in range(len(self.splits)) for part in chosen]

    def fit_part(self, part: Part) -> list[Outcome]:
        split, candidates = part
        frames = self.splits.loaded[split]
        return list(outcomes(self._methods(candidates.items()), *frames, self.classes))

    def note(self, candidates: list[Params], results: Iterable[list[Outcome]]) -> None:
        """Take the results of these candidates' parts, in order."""
        found: list[list[Array | MsError]] = [[] for _ in candidates]
        for result in results:
            for number, outcome in dict(result).items():
                found[number].append(outcome)
        for settings, own in zip(candidates, found, strict=True):
            self.tried[tuple(settings.values())] = self._trial(settings, own)

    def best(self) -> Trial:
        """Return the first of the best."""
        best = max(self.tried.values(), key=self._value)
        if self.error and best.problem:
            raise MsError(f"no candidate can be fitted: {self.error.problem}", self.error.remedy)
        return best

    def _value(self, trial: Trial) -> float:
        value = trial.scores.get(self.search.metric)
        return -math.inf if value is None else value

    def _methods(self, candidates: Iterable[tuple[int, Params]]) -> list[Candidate]:
        inner = replace(self.method, threads=1)
        return [(number, self.space.applied(inner, settings)) for number, settings in candidates]

    def _trial(self, settings: Params, found: list[Array | MsError]) -> Trial:
        calls = []
        for outcome in found:
            if isinstance(outcome, MsError):
                self.error = self.error or outcome
                return Trial(settings, {}, outcome.problem)
            calls.append(outcome)
        scores = scores_of(self.labels, np.concatenate(calls), self.classes, self.search.positive)
        return Trial(settings, scores)
