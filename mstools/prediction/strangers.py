"""Rows of no known patient. Each could be anyone's who is on its slide or in its file."""

import numpy as np

from mstools.core.arrays import Array, among
from mstools.core.matrix import named_groups
from mstools.core.table import Table, Text, numbers, text
from mstools.imaging.slides import slide_column, stem_of


def strangers(obs: Table) -> Array:
    groups, files, labelled = text(obs, "group"), text(obs, "file"), text(obs, "label").filled
    found: Array = ~labelled & groups.equals(files)
    if (pixels := np.isfinite(numbers(obs, "x"))).any():
        slides, stems = slide_column(obs), Text.of(map(stem_of, files.names))[files.codes]
        placed = ~named_groups(obs) | groups.equals(slides) | groups.equals(stems)
        # Among several labelled groups, a core may happen to be named like its slide.
        places = slides.or_else(files).codes
        cores = labelled & among(places, labelled & ~placed)
        found |= pixels & ((placed & ~cores) | ~among(groups.codes, labelled))
    return found


def strangers_beside(obs: Table, rows: Array) -> Array:
    """Mark those on a slide with one of these rows or, if either names none, in its file."""
    slides, files = slide_column(obs), text(obs, "file").codes
    beside = np.where(slides.filled, among(slides.codes, rows), among(files, rows))
    found: Array = strangers(obs) & (beside | among(files, rows & ~slides.filled))
    return found


def slides_of_strangers(obs: Table, rows: Array) -> list[str]:
    """Name the slides of those among `rows`, and their files unless these hold other slides."""
    if not (rows := rows & strangers(obs)).any():
        return []
    slides, files = slide_column(obs), text(obs, "file")
    highest = np.full(len(files.names), -1)
    np.maximum.at(highest, files.codes, slides.codes)
    shared = among(files.codes, slides.filled & (slides.codes != highest[files.codes]))
    # The name of a file with one spectrum says nothing across studies.
    whole = (np.bincount(files.codes)[files.codes] > 1) & ~(shared & slides.filled)
    return sorted({*slides[rows].present(), *files[rows & whole].present()})


def on_slides(obs: Table, slides: list[str]) -> Array:
    """One file may have been named from two folders, as a.imzML and as data/a.imzML."""

    def tails(path: str) -> set[str]:
        parts = path.replace("\\", "/").split("/")
        return {"/".join(parts[first:]) for first in range(len(parts))}

    files, known, ends = text(obs, "file"), set(slides), set().union(*map(tails, slides))
    same = np.array([name in ends or bool(tails(name) & known) for name in files.names])
    found: Array = same[files.codes] | (slide_column(obs).coded_by(slides) >= 0)
    return found
