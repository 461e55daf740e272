"""Recognises the spectra and the patients that a model learned from."""

import numpy as np

from mstools.core.bundle import Validation
from mstools.core.matrix import named_groups
from mstools.core.table import Table, Text, numbers, take, text

SEEN = ["no", "group", "spectrum"]


def grouped_as_in_training(obs: Table, validation: Validation) -> Table:
    """Take the group from the column that ms-split --group named, where the rows have it."""
    wanted = validation.plan.grouped_by.lower() if validation.plan else "group"
    for name in obs:
        if name.lower() == wanted != "group":
            return obs | {"group": text(obs, name).or_else(text(obs, "group"))}
    return obs


def seen(obs: Table, validation: Validation, unrelated_groups: bool) -> Text:
    """Say of each row whether the model learned from it, or from its group."""
    trained = take(validation.obs, validation.trained_on)
    digests = numbers(obs, "digest")
    known = np.sort(numbers(trained, "digest"))
    same = (known[np.searchsorted(known, digests) % len(known)] == digests) & (digests != 0)
    groups = text(obs, "group")
    related = np.bincount(groups.codes, same, len(groups.names))[groups.codes] > 0
    if not unrelated_groups:
        # Groups that are only file names or row numbers say nothing across studies.
        names = text(trained, "group").present()
        related |= (groups.coded_by(names) >= 0) & named_groups(obs)
    # The network behind an embedding may have seen rows that this model has not.
    related |= numbers(obs, "fitted_on") == 1
    return Text(np.where(same, 2, related).astype(np.int32), SEEN)
