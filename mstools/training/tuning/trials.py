"""Scores candidates on rows held out from one fit's training rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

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
from mstools.splitting.groups import Strata
from mstools.splitting.holdouts import MORE_GROUPS
from mstools.steps.chain import learning_from
from mstools.training.fits import Method
from mstools.training.tuning.sharing import Candidate, Outcome, in_memory, outcomes, parts
from mstools.training.tuning.space import Space

# The column that numbers the groups which stay together. No sample sheet can have this name.
UNIT = "\0unit"


@record
class _Splits:
    """A fit's validation rows or, if it has none, folds of its training rows."""

    training: Frame
    held_out: Frame | Array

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
            self.splits = _Splits(in_memory(training), in_memory(validation))
            self.labels = validation.labels.coded_by(classes)
        else:
            units, labels = numbers(training.obs, UNIT), training.labels.coded_by(classes)
            folds = inner_folds(units, labels, search.inner_folds, method.seed)
            self.splits = _Splits(in_memory(training), folds)
            self.labels = labels[np.argsort(folds, kind="stable")]

    def score(self, candidates: Sequence[Params]) -> Array:
        keys = [tuple(settings.values()) for settings in candidates]
        new = {k: own for k, own in zip(keys, candidates, strict=True) if k not in self.tried}
        if new:
            self.tried |= zip(new, self._run(list(new.values())), strict=True)
        return np.array([self._value(self.tried[key]) for key in keys])

    def best(self) -> Trial:
        """Return the first of the best."""
        best = max(self.tried.values(), key=self._value)
        if self.error and best.problem:
            raise MsError(f"no candidate can be fitted: {self.error.problem}", self.error.remedy)
        return best

    def _value(self, trial: Trial) -> float:
        value = trial.scores.get(self.search.metric)
        return -math.inf if value is None else value

    def _run(self, candidates: list[Params]) -> list[Trial]:
        inner, splits = replace(self.method, threads=1), self.splits
        methods = [self.space.applied(inner, settings) for settings in candidates]
        cut = parts(list(enumerate(methods)), math.ceil(inner.jobs / len(splits)))
        tasks = [(split, part) for split in range(len(splits)) for part in range(len(cut))]
        found: list[list[Array | MsError]] = [[] for _ in candidates]
        for results in Workers(inner.jobs).map(_fit_part, (splits, cut, self.classes), tasks, ""):
            for number, outcome in dict(results).items():
                found[number].append(outcome)
        return [self._trial(*pair) for pair in zip(candidates, found, strict=True)]

    def _trial(self, settings: Params, found: list[Array | MsError]) -> Trial:
        calls = []
        for outcome in found:
            if isinstance(outcome, MsError):
                self.error = self.error or outcome
                return Trial(settings, {}, outcome.problem)
            calls.append(outcome)
        scores = scores_of(self.labels, np.concatenate(calls), self.classes, self.search.positive)
        return Trial(settings, scores)


def _fit_part(
    shared: tuple[_Splits, list[list[Candidate]], list[str]], task: tuple[int, int]
) -> list[Outcome]:
    splits, cut, classes = shared
    return list(outcomes(cut[task[1]], *splits[task[0]], classes))
