"""Probabilities with the rows that they are for."""

import logging
from dataclasses import field, replace
from functools import cached_property

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, listing
from mstools.core.plan import NOT_SCORED
from mstools.core.record import record
from mstools.core.table import Table, Text, take
from mstools.evaluation.classes import code_of

log = logging.getLogger(__name__)

# What `values` holds: probabilities; ones and zeros that only stand for the calls; or any numbers
# that rank the rows, which call nothing until they are given a threshold.
PROBABILITIES, CALLS, SCORES = "probabilities", "calls", "scores"
FOLD_TEST = "fold_test"  # the set of the fold models' answers for the test rows


@record
class Predictions:
    """Labelled rows that a model did not learn from. A repeat need not score every row."""

    set: str
    classes: list[str]
    labels: Array  # places in `classes`
    groups: Array  # numbered from 0 without gaps
    values: Array  # repeats x rows x classes
    calls: Array  # repeats x rows
    folds: Array  # repeats x rows: the fold that scored each row, or NOT_SCORED
    fold_names: list[str] = field(default_factory=list)  # none if the rows came in no folds
    obs: Table = field(default_factory=dict)
    kind: str = PROBABILITIES
    threshold: tuple[int, float] | None = None  # a class, and from which value it is called
    accepted: Array | None = None  # repeats x rows: not rejected by ms-predict
    # Repeats x rows: those with no values of their own, which are given a sure and wrong call.
    blank: Array | None = None
    complete: "Predictions | None" = None  # with the rows that never reached the model, as blanks
    fold_models: "Predictions | None" = None  # the same rows, with a repeat for each fold's model

    @cached_property
    def scored(self) -> Array:
        scored: Array = self.folds != NOT_SCORED
        return scored

    @property
    def called(self) -> bool:
        return self.kind != SCORES or self.threshold is not None

    def part(self, rows: Array, repeats: Array | slice = slice(None)) -> "Predictions":
        """Keep these rows, of these repeats."""
        return replace(
            self,
            labels=self.labels[rows],
            groups=renumbered(self.groups[rows]),
            values=self.values[repeats][:, rows],
            calls=self.calls[repeats][:, rows],
            folds=self.folds[repeats][:, rows],
            obs=take(self.obs, rows),
            accepted=None if self.accepted is None else self.accepted[repeats][:, rows],
            blank=None if self.blank is None else self.blank[repeats][:, rows],
            complete=None,
            fold_models=self.fold_models and self.fold_models.part(rows),
        )

    def ranks(self, repeat: int, code: int) -> Array:
        """Return numbers that order the rows by how much they look like a class."""
        values: Array = self.values[repeat]
        if len(self.classes) > 2 or self.kind != PROBABILITIES:
            return values[:, code]
        # The odds keep apart answers whose larger probability has rounded to 1.
        first, second = np.log(np.maximum(values, np.finfo(float).smallest_subnormal)).T
        odds: Array = second - first if code else first - second
        return odds

    def code_of(self, name: str) -> int:
        return code_of(name, self.classes)


def fold_name(repeat: int, name: str, repeats: int) -> str:
    return f"{repeat + 1}.{name}" if repeats > 1 else name


def renumbered(codes: Array) -> Array:
    numbers: Array = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
    return numbers


def pools_of(groups: Array, labels: Array) -> tuple[Array, Array]:
    """A pool is a group's rows of one label. Return each row's pool, and a row of each pool."""
    pools = renumbered(groups * (labels.max() + 1) + labels)
    member = np.empty(pools.max() + 1, np.intp)
    member[pools] = np.arange(len(pools))
    return pools, member


def pooled(values: Array, pools: Array) -> Array:
    """Average the rows of each pool; pools are numbered from 0."""
    sums = np.column_stack([np.bincount(pools, column) for column in values.T])
    means: Array = sums / np.bincount(pools)[:, None]
    return means


def by_group(rows: Predictions) -> Predictions:
    """Give one answer per group and label, from the mean probabilities of rows that have some."""
    pools, member = pools_of(rows.groups, rows.labels)
    if len(member) == len(pools):
        return rows

    def counts(marks: Array) -> Array:
        return np.array([np.bincount(pools, own) for own in marks])

    used, blank = rows.scored, None
    if rows.blank is not None:
        blank = counts(used & ~rows.blank) == 0
        used = used & (~rows.blank | blank[:, pools])
    sizes, values = counts(used), rows.values
    if not used.all():
        values = np.where(used[..., None], values, 0)
    means = np.stack([counts(own) / sizes.clip(1) for own in np.moveaxis(values, 2, 0)], axis=2)
    # A stated call stands if there is nothing to average.
    stands = np.bincount(pools) == 1
    stands = stands if blank is None else stands | blank
    return Predictions(
        rows.set,
        rows.classes,
        rows.labels[member],
        rows.groups[member],
        means,
        np.where(stands, rows.calls[:, member], _calls(means, rows.threshold)),
        np.where(sizes > 0, rows.folds[:, member].clip(0), NOT_SCORED),
        kind=rows.kind,
        threshold=rows.threshold,
        accepted=None if rows.accepted is None else counts(rows.accepted) > 0,
        blank=blank,
    )


def at_threshold(rows: Predictions, positive: str | None, value: float | None) -> Predictions:
    if positive is None or value is None:
        return rows
    if rows.kind == CALLS:
        raise MsError("it has no probabilities for --threshold", "give it p_CLASS columns")
    if rows.kind == PROBABILITIES and not 0 <= value <= 1:
        raise MsError(f"--threshold {value:g} is no probability", "give one from 0 to 1")
    threshold = rows.code_of(positive), value
    fold_models = rows.fold_models and at_threshold(rows.fold_models, positive, value)
    calls = _calls(rows.values, threshold)
    if rows.blank is not None:
        calls = np.where(rows.blank, rows.calls, calls)
    complete = rows.complete and at_threshold(rows.complete, positive, value)
    return replace(
        rows, calls=calls, threshold=threshold, fold_models=fold_models, complete=complete
    )


def _calls(values: Array, threshold: tuple[int, float] | None) -> Array:
    if threshold:
        code, least = threshold
        values = values.copy()
        values[..., code] = np.where(values[..., code] >= least, np.inf, -np.inf)
    calls: Array = values.argmax(axis=-1)
    return calls


def answer_columns(classes: list[str], values: Array) -> Table:
    columns: Table = {"prediction": Text(values.argmax(axis=1), classes)}
    return columns | {f"p_{name}": values[:, code] for code, name in enumerate(classes)}


def with_all_labels(classes: list[str], labels: Text) -> list[str]:
    """A label that the model does not know is a class that it always gets wrong."""
    unknown = [label for label in labels.present() if label not in classes]
    if unknown:
        log.warning(f"the model has no class {listing(unknown)}; those rows count as wrong")
    return classes + unknown
