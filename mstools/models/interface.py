"""What a model provides, and its settings."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field, replace
from typing import ClassVar

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import UsageError, listing
from mstools.core.recipe import Params, State
from mstools.core.record import record


@record
class Problem:
    """Training rows. A fit may overwrite `x`."""

    x: Array
    y: Array  # classes numbered from 0, each of them present
    params: Params
    seed: int
    threads: int = 1  # may only be used where it cannot change the result
    names: Sequence[str] = ()  # of the classes, for messages

    @property
    def classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def class_weight(self) -> str | None:
        return "balanced" if self.params["class_weight"] == "balanced" else None

    @property
    def row_weights(self) -> Array:
        """Their mean is 1."""
        if not self.class_weight:
            return np.ones(len(self.y))
        weights: Array = (len(self.y) / (self.classes * np.bincount(self.y)))[self.y]
        return weights


@record
class Setting:
    """One --param: a word from `words` or, if `kind` is given, a number in (0, most].

    The word "0" allows that number.
    """

    default: float | str
    kind: type[int] | type[float] | None = None
    words: tuple[str, ...] = ()
    most: float = 1e12
    text: bool = False  # any text will do, such as a path

    def parse(self, key: str, text: str) -> float | str:
        if self.text:
            return text
        try:
            number = self.kind(text) if self.kind else math.nan
        except ValueError:
            number = math.nan
        if 0 < number <= self.most or (number == 0 and "0" in self.words):
            return number
        if text.lower() in self.words:
            return text.lower()
        choices = [f"'{word}'" for word in self.words]
        if self.kind:
            limit = f" and up to {self.most:g}" if self.most < Setting.most else ""
            choices.append(f"a {'whole ' * (self.kind is int)}number above 0{limit}")
        raise UsageError(f"--param {key} cannot be '{text}'", f"give {' or '.join(choices)}")


CLASS_WEIGHT = {"class_weight": Setting("balanced", words=("balanced", "none"))}
RESAMPLING = {
    "resample": Setting("none", words=("none", "smote", "over", "under")),
    "resample_factor": Setting("balance", float, ("balance",), most=100),
    "smote_neighbours": Setting("auto", int, ("auto",)),
}
# Yields, for each of several params, the probabilities that a fit would give to some new rows.
# The params differ in the model's own settings alone.
Sweep = Callable[[Problem, Sequence[Params], Array], Iterator[Array]]


class Configurable:
    """A classical model or a network, as --param sees it."""

    settings: dict[str, Setting]
    common: ClassVar[dict[str, Setting]] = {}  # settings of every model of its kind
    optional: ClassVar[dict[str, Setting]] = {}  # likewise, but params hold only those given

    def setting(self, given: str) -> tuple[str, Setting]:
        """Return the key that the user means, and its setting."""
        settings = self.settings | self.common | self.optional
        for key, setting in settings.items():
            if key.lower() == given.strip().lower().replace("-", "_"):
                return key, setting
        raise UsageError(f"this model has no --param {given}", f"use {listing(settings, 30)}")

    def params(self, assignments: Iterable[str]) -> Params:
        params: Params = {key: own.default for key, own in (self.settings | self.common).items()}
        for assignment in assignments:
            given, _, text = assignment.partition("=")
            key, setting = self.setting(given)
            params[key] = setting.parse(key, text.strip())
        return params


@record
class Model(Configurable):
    fit: Callable[[Problem], State] | None  # None for a blend, which training/ fits
    predict: Callable[[State, Array], Array]  # probabilities, one column per class
    library: str  # the module that fitting imports
    settings: dict[str, Setting] = field(default_factory=dict)
    dtype: type = np.float64
    sweep: Sweep | None = None  # for tuning, where fits have work in common
    check: Callable[[Problem], object] = lambda problem: None  # raises if params and rows clash
    common: ClassVar = CLASS_WEIGHT
    optional: ClassVar = RESAMPLING

    def refit_each(self, problem: Problem, each: Sequence[Params], new: Array) -> Iterator[Array]:
        """Sweep with nothing shared."""
        assert self.fit
        for params in each:
            yield self.predict(self.fit(replace(problem, x=problem.x.copy(), params=params)), new)


def softmax(scores: Array) -> Array:
    """Turn scores into probabilities. A single column is the log odds of the second class."""
    if scores.shape[1] == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    odds: Array = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
