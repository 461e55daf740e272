"""A search for settings, and what it found."""

from mstools.core.recipe import Params
from mstools.core.record import record

METRICS = ("accuracy", "balanced_accuracy", "sensitivity", "specificity")


@record
class Search:
    """The options of ms-tune."""

    space: list[str]  # KEY=VALUES, as typed
    method: str = "grid"
    metric: str = "balanced_accuracy"
    positive: str | None = None
    inner_folds: int = 5
    points: int | None = None
    trials: int = 50
    population: int = 20
    generations: int = 10


@record
class Trial:
    settings: Params
    scores: dict[str, float | None]  # on the search's own held-out rows; empty if a fit failed
    problem: str | None = None


@record
class Tuning:
    search: Search
    trials: list[Trial]  # of the final model's search, in the order tried
    choices: list[Trial]  # the final model's, then each fold's as Plan.each_fold orders them
