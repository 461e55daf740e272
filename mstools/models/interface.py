"""What a model provides, and its settings."""

import math
from collections.abc import Callable, Iterable
from dataclasses import field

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

    @property
    def classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def class_weight(self) -> str | None:
        return "balanced" if self.params["class_weight"] == "balanced" else None


@record
class Setting:
    """One --param: a word from `words` or, if `kind` is given, a number in (0, most]."""

    default: float | str
    kind: type[int] | type[float] | None = None
    words: tuple[str, ...] = ()
    most: float = 1e12

    def parse(self, key: str, text: str) -> float | str:
        if text.lower() in self.words:
            return text.lower()
        try:
            number = self.kind(text) if self.kind else math.nan
        except ValueError:
            number = math.nan
        if 0 < number <= self.most:
            return number
        choices = [f"'{word}'" for word in self.words]
        if self.kind:
            limit = f" and up to {self.most:g}" if self.most < Setting.most else ""
            choices.append(f"a {'whole ' * (self.kind is int)}number above 0{limit}")
        raise UsageError(f"--param {key} cannot be '{text}'", f"give {' or '.join(choices)}")


@record
class Model:
    fit: Callable[[Problem], State]
    predict: Callable[[State, Array], Array]  # probabilities, one column per class
    library: str  # the module that fitting imports
    settings: dict[str, Setting] = field(default_factory=dict)
    dtype: type = np.float64

    def params(self, assignments: Iterable[str]) -> Params:
        settings = self.settings | {"class_weight": Setting("balanced", words=("balanced", "none"))}
        params: Params = {key: setting.default for key, setting in settings.items()}
        keys = {key.lower(): key for key in settings}
        for assignment in assignments:
            given, _, text = assignment.partition("=")
            if not (key := keys.get(given.strip().lower().replace("-", "_"))):
                raise UsageError(
                    f"this model has no --param {given}", f"use {listing(settings, 9)}"
                )
            params[key] = settings[key].parse(key, text.strip())
        return params


def softmax(scores: Array) -> Array:
    """Turn scores into probabilities. A single column is the log odds of the second class."""
    if scores.shape[1] == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])
    odds: Array = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
