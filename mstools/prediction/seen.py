"""Recognises the spectra and the patients that a model learned from."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Seen, Validation
from mstools.core.matrix import named_groups
from mstools.core.table import Table, Text, numbers, take, text
from mstools.imaging.slides import slide_column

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
    if not (earlier := validation.earlier):
        return own
    groups, slides = sorted({*own.groups, *earlier.groups}), sorted({*own.slides, *earlier.slides})
    return Seen(np.sort(np.concatenate([own.digests, earlier.digests])), groups, slides)


def remembered(obs: Table, rows: Array) -> Seen:
    # Groups that are only file names or row numbers say nothing across studies.
    groups = text(obs, "group")[rows & named_groups(obs)].present()
    loose = take(obs, rows & of_unknown_patient(obs))
    files = text(loose, "file")
    images = Text(np.where(np.bincount(files.codes)[files.codes] > 1, files.codes, -1), files.names)
    slides = slide_column(loose).or_else(images).present()
    return Seen(np.sort(numbers(obs, "digest")[rows]), groups, slides)


def of_unknown_patient(obs: Table) -> Array:
    """Mark the pixels whose group is only their file or slide: they may be anyone's on it."""
    if not (pixels := np.isfinite(numbers(obs, "x"))).any():
        return pixels
    slides = slide_column(obs)
    as_slide = slides.filled & (text(obs, "group").coded_by(slides.names) == slides.codes)
    # A core may happen to be named like its slide.
    cores = text(obs, "label").filled & np.isin(slides.codes, slides.codes[~as_slide])
    loose: Array = pixels & (~named_groups(obs) | (as_slide & ~cores))
    return loose


def _on_slides(obs: Table, slides: list[str]) -> Array:
    """One file may have been named from two folders, as a.imzML and as data/a.imzML."""

    def tails(path: str) -> set[str]:
        parts = path.replace("\\", "/").split("/")
        return {"/".join(parts[first:]) for first in range(len(parts))}

    files, known, ends = text(obs, "file"), set(slides), set().union(*map(tails, slides))
    same = np.array([name in ends or bool(tails(name) & known) for name in files.names])
    found: Array = same[files.codes] | (slide_column(obs).coded_by(slides) >= 0)
    found &= np.isfinite(numbers(obs, "x"))
    return found


def seen(obs: Table, memory: Seen, unrelated_groups: bool) -> Text:
    """Say of each row whether the model learned from it, or from its group."""
    digests, known, groups = numbers(obs, "digest"), memory.digests, text(obs, "group")
    same = (known[np.searchsorted(known, digests) % len(known)] == digests) & (digests != 0)
    related = np.bincount(groups.codes, same, len(groups.names))[groups.codes] > 0
    if not unrelated_groups:
        related |= (groups.coded_by(memory.groups) >= 0) & named_groups(obs)
        if memory.slides:
            related |= _on_slides(obs, memory.slides)
    # The network behind an embedding may have seen rows that this model has not.
    related |= numbers(obs, "fitted_on") == 1
    return Text(np.where(same, 2, related).astype(np.int32), SEEN)
