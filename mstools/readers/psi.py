"""What the XML formats have in common: from a chunk of XML to batches of spectra."""

from collections.abc import Callable, Container, Iterator

import numpy as np

from mstools.core.arrays import Array, batches, offsets_of
from mstools.core.errors import DamagedError
from mstools.core.spectra import BATCH_POINTS, Mode, Points, Scans, Spectra, Wanted, check_points
from mstools.readers.markup import Markup
from mstools.readers.psi_terms import Terms, arrays_of, mode_of, scans_of

Decode = Callable[[slice, Array], Points]


class Chunk:
    """The scans in a chunk of mzML, and the arrays of those that are wanted."""

    def __init__(self, markup: Markup, wanted: Wanted, own_codecs: Container[bytes] = ()) -> None:
        self.markup, self.terms = markup, Terms(markup)
        self.spectra = markup.elements(b"spectrum")
        self.scans = scans_of(self.terms, self.spectra, wanted.ms_level)
        self.chosen = wanted.among(self.scans)
        self.chosen_spectra = self.spectra[0][self.chosen], self.spectra[1][self.chosen]
        self.filled, self.mz, self.intensity = arrays_of(
            self.terms, self.chosen_spectra, own_codecs
        )

    def stated_counts(self) -> Array:
        """Return the number of points in each chosen spectrum that has arrays."""
        counts = np.nan_to_num(self.markup.numbers(self.chosen_spectra[0], b"defaultArrayLength"))
        if counts[~self.filled].any():
            raise DamagedError("a spectrum has a length but no arrays")
        own = self.markup.numbers(self.mz.elements[0], b"arrayLength")
        return checked_counts(np.where(np.isnan(own), counts[self.filled], own))

    def batches(
        self, counts: Array, decode: Decode, warnings: tuple[str, ...] = ()
    ) -> Iterator[Spectra]:
        mode = mode_of(self.terms, self.chosen_spectra)
        return in_batches(self.scans, self.chosen, self.filled, counts, decode, mode, warnings)


def checked_counts(counts: Array) -> Array:
    check_points(counts.max(initial=0))
    check_points(counts.min(initial=0))
    return counts.astype(np.int64)


def in_batches(
    scans: Scans,
    chosen: Array,
    filled: Array,
    counts: Array,
    decode: Decode,
    mode: Mode,
    warnings: tuple[str, ...] = (),
) -> Iterator[Spectra]:
    """Decode a bounded number of points at a time.

    `filled` marks the chosen scans that have arrays. `counts` and the slice given to `decode`
    number only those.
    """
    lengths = np.zeros(len(chosen), np.int64)
    lengths[filled] = counts
    before, start = offsets_of(filled), 0
    for at in list(batches(offsets_of(lengths), BATCH_POINTS)) or [slice(0, 0)]:
        stop = chosen[at.stop] if at.stop < len(chosen) else len(scans)
        points = decode(slice(before[at.start], before[at.stop]), filled[at])
        yield Spectra(scans[start:stop], chosen[at] - start, points, mode, warnings=warnings)
        start = stop
