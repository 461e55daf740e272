"""Draws test, validation and training groups, and thins training rows."""

from __future__ import annotations  # or naming a generator would import numpy.random

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import MsError, counted
from mstools.core.plan import TRAIN, UNUSED, VALIDATION
from mstools.core.table import distinct
from mstools.splitting.groups import Strata

MORE_GROUPS = "each class needs several groups, and 'group' means the patient, not the class"


def drawn(
    option: str,
    size: float,
    units: Array,
    classes: Array,
    among: Array,
    random: np.random.Generator,
) -> Array:
    """Mark the rows of so many groups or, for a size below 1, of that share of them."""
    strata = Strata.of(units[among], classes[among])
    if size >= 1:
        groups = sum(map(len, strata.members))
        if size > groups - (option != "--train"):
            problem = f"{option} {size:g} is too many, with {counted(groups, 'group')} to draw from"
            raise MsError(problem, "give a smaller count, or a share such as 0.2")
        chosen = strata.drawn(int(size), random, fill_classes=option == "--train")
    elif not (chosen := strata.held_out(size, random)).any():
        raise MsError("no class has two groups, so none can be held out", MORE_GROUPS)
    rows = np.zeros(len(units), bool)
    rows[among] = chosen[units[among]]
    return rows


def roles(
    sizes: tuple[float | None, int | None],
    units: Array,
    classes: Array,
    rest: Array,
    random: np.random.Generator,
) -> Array:
    """Share the `rest` among validation and training; `sizes` are theirs, in that order."""
    validation, train = sizes
    assigned = np.full(len(units), TRAIN, np.int8)
    if validation:
        assigned[drawn("--validation", validation, units, classes, rest, random)] = VALIDATION
    if train:
        left = rest & (assigned == TRAIN)
        assigned[left & ~drawn("--train", train, units, classes, left, random)] = UNUSED
    return assigned


def thinned(share: float, units: Array, classes: Array, random: np.random.Generator) -> Array:
    """Mark that share of each class's rows, spread evenly over its groups; at least one."""
    kept = np.zeros(len(units), bool)
    for code in np.unique(classes[classes >= 0]).tolist():
        rows = random.permutation(np.flatnonzero(classes == code))
        rows = rows[np.argsort(distinct(units[rows])[0], kind="stable")]
        count = max(round(share * len(rows)), 1)
        kept[rows[((np.arange(count) + random.random()) * len(rows) / count).astype(int)]] = True
    return kept
