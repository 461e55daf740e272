"""What a method of attribution is given, and what it returns."""

from collections.abc import Callable
from dataclasses import field, replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Fitted
from mstools.core.compute import Compute
from mstools.core.parallel import Workers
from mstools.core.record import record
from mstools.core.rows import Rows
from mstools.models.answers import probabilities

# From rows x the model's columns to their contributions: outputs x rows x columns.
Explainer = Callable[[Array], Array]


@record
class Effort:
    method: str | None = None  # the usual one for the model
    draws: int | None = None  # perturbed copies, or steps of an integral; the method's usual number
    seed: int = 0
    compute: Compute = field(default_factory=Compute)
    workers: Workers = field(default_factory=Workers)
    made_up: bool = False  # the rows are noise, which says nothing of how columns vary together


@record
class Subject:
    """A model, with the mean and spread of the columns that it reads."""

    model: Fitted
    mean: Array
    spread: Array
    effort: Effort
    starts: Array | None = None  # the first column of each peak, if some have several

    def answers(self, x: Array) -> Array:
        """Return rows x outputs of probabilities."""
        return soft_answers(self.model, x, self.effort.compute)[:, -outputs_of(self.model) :]

    def linear(self, slopes: Array) -> Explainer:
        """Explain by outputs x columns of slopes."""
        slopes = slopes.astype(np.float32)[:, None]
        return lambda x: slopes * (x - self.mean)


# The array holds a study's rows, if the explainer is for all of them together.
Method = Callable[[Subject, Array | None], Explainer]


def soft_answers(model: Fitted, x: Array, compute: Compute) -> Array:
    """Answer for the columns that the model reads. A hard vote would hide small changes."""
    # A network reads all columns, and is restored anew for each copy of its record.
    if model.columns[-1] >= len(model.columns):
        model = replace(model, columns=np.arange(len(model.columns)))
    if model.params.get("vote") == "hard":
        model = replace(model, params=model.params | {"vote": "soft"})
    return probabilities(model, Rows.of(x), compute)


def outputs_of(model: Fitted) -> int:
    """Of two classes only the second is explained, since the first mirrors it."""
    return 1 if len(model.classes) == 2 else len(model.classes)


def against_the_rest(classes: int) -> Array:
    """Return classes x outputs, which turns scores into log odds or into scores less their mean."""
    return np.array([[-1.0], [1.0]]) if classes == 2 else np.eye(classes) - 1 / classes
