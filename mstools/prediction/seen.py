"""Recognises the spectra and the patients that a model learned from."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Seen, Validation
from mstools.core.matrix import group_columns, named_groups, own_columns, same_patients
from mstools.core.table import Table, Text, distinct, numbers, text
from mstools.prediction.strangers import on_slides, slides_of_strangers

SEEN = ["no", "group", "spectrum"]


def grouped_as_in_training(obs: Table, validation: Validation) -> Table:
    """Take the group from the column that ms-split --group named, where the rows have it."""
    wanted = validation.plan.grouped_by.lower() if validation.plan else "group"
    for name in obs:
        if name.lower() == wanted != "group":
            return obs | {"group": text(obs, name).or_else(text(obs, "group"))}
    return obs


def memory_of(validation: Validation, rows: Array | None = None) -> Seen:
    """Return all that shaped a bundle's final model or, given its `rows`, another of its fits."""
    own = remembered(validation.obs, validation.trained_on if rows is None else rows)
    return joined(own, validation.earlier) if validation.earlier else own


def remembered(obs: Table, rows: Array) -> Seen:
    groups = text(obs, "group")[rows].present()
    cells = {name.lower(): column[rows].present() for name, column in own_columns(obs).items()}
    digests, slides = np.sort(numbers(obs, "digest")[rows]), slides_of_strangers(obs, rows)
    return Seen(digests, groups, slides, cells, [name.lower() for name in group_columns(obs)])


def joined(one: Seen, other: Seen) -> Seen:
    cells = {
        name: sorted({*one.cells.get(name, ()), *other.cells.get(name, ())})
        for name in one.cells | other.cells
    }
    return Seen(
        np.sort(np.concatenate([one.digests, other.digests])),
        sorted({*one.groups, *other.groups}),
        sorted({*one.slides, *other.slides}),
        cells,
        sorted({*one.grouped_by, *other.grouped_by}),
    )


def seen(obs: Table, memory: Seen, unrelated_groups: bool, alone: bool = False) -> Text:
    """Say of each row whether the model learned from it, or from its group.

    If files stand `alone`, none says anything of another: neither by a known spectrum in their
    group, nor by a group that is not taken from the same column.
    """
    digests, known, groups = numbers(obs, "digest"), memory.digests, text(obs, "group")
    same = (known[np.searchsorted(known, digests) % len(known)] == digests) & (digests != 0)
    kin = distinct(groups.codes, text(obs, "file").codes)[0] if alone else groups.codes
    related = np.bincount(kin, same)[kin] > 0
    if not unrelated_groups:
        # Groups that are only file names or row numbers say nothing across studies.
        related |= (groups.coded_by(memory.groups) >= 0) & named_groups(obs)
        related |= same_patients(obs, memory.cells, memory.grouped_by)
        for name, own in own_columns(obs).items() if alone else ():
            related |= own.equals(groups) & (own.coded_by(memory.cells.get(name.lower(), [])) >= 0)
        if memory.slides:
            related |= on_slides(obs, memory.slides)
    # The network behind an embedding may have seen rows that this model has not.
    related |= numbers(obs, "fitted_on") == 1
    return Text(np.where(same, 2, related).astype(np.int32), SEEN)
