"""A trained model with its recipe and its held-out predictions."""

from collections.abc import Sequence
from dataclasses import field

import numpy as np

from mstools.core.arrays import Array
from mstools.core.plan import Plan
from mstools.core.recipe import Params, Recipe, State, Step
from mstools.core.record import record
from mstools.core.search import Tuning
from mstools.core.table import Table


@record
class Fitted:
    name: str
    params: Params
    seed: int
    classes: list[str]  # none, if it is only pretrained
    columns: Array  # the features that the model reads: those that were not zero throughout
    state: State
    training: Params | None = None  # a network's: see training/networks/stages.py


@record
class Seen:
    """What a model learned from, in a form that other studies' rows can be matched with."""

    digests: Array  # ascending
    groups: list[str]
    slides: list[str]  # and files, in which it saw rows of no known patient
    cells: dict[str, list[str]]  # of the user's columns, by their names in lower case
    grouped_by: list[str]  # those of them that its groups came from


@record
class Start:
    """A network that was pretrained for one fold, with the steps before it."""

    steps: list[Step]
    state: State
    rows: Array  # those of the bundle's that it learned from


@record
class Calibration:
    """Probabilities p become proportional to (p + floor) ** power."""

    power: float
    floor: float
    groups: int  # on whose held-out answers it was fitted


@record
class Landmarks:
    """The clearest peaks of the training spectra."""

    bins: Array  # peaks x the grid's columns around each
    apexes: Array  # where they usually lie
    ppm: bool  # shifts are relative, as those of m/z are


@record
class Gate:
    """What the training spectra are like: see models/gate.py."""

    step: int  # it judges the input of this step of the recipe
    span: Array
    shapes: Array
    peaks: Array
    limits: dict[str, float]  # by check
    groups: int  # which gave the limits
    landmarks: Landmarks | None
    usual: dict[str, list[float]]  # percentiles 1, 50 and 99 of their `signal` and `shift`
    fill: Array | None = None  # what stands in for the gaps of a feature table


def _unscored() -> Array:
    return np.zeros((0, 0, 0))


@record
class Validation:
    """The training matrix's rows, and what each was called while it was held out."""

    obs: Table
    trained_on: Array  # rows that shaped the final model or its steps
    plan: Plan | None
    # Repeats x rows x classes; NaN where a row was not scored.
    cv: Array = field(default_factory=_unscored)
    # Test rows x classes, from the final model.
    test: Array = field(default_factory=_unscored)
    # Folds, as Plan.each_fold orders them, x test rows x classes.
    fold_tests: Array = field(default_factory=_unscored)
    fold_training: list[Params] | None = None  # as Fitted.training, for each fold
    earlier: Seen | None = None  # by the network that it started from, or by its teacher


@record
class Bundle:
    recipe: Recipe
    model: Fitted
    probe: State  # made-up inputs and the outputs that they gave at training
    validation: Validation
    history: tuple[str, ...] = ()
    tuning: Tuning | None = None
    starts: Sequence[Start] = ()
    teacher: Params | None = None  # the model that it was distilled from, and their agreement
    importances: Sequence[State] = ()  # the final fit's, and then each fold's
    calibration: Calibration | None = None
    gate: Gate | None = None
    measures: State = field(default_factory=dict)  # of each row: `tic`, `low`, `high`, `shift`
