"""What reading mzML and imzML have in common: from a chunk of XML to batches of spectra."""

from collections.abc import Callable, Iterator

import numpy as np

from mstools.core.arrays import Array, batches, offsets_of
from mstools.core.spectra import BATCH_POINTS, Points, Spectra, Wanted
from mstools.readers.markup import Markup
from mstools.readers.psi_terms import Terms, arrays_of, mode_of, scans_of


class Chunk:
    """The scans in a chunk of XML, and the arrays of those that are wanted."""

    def __init__(self, markup: Markup, wanted: Wanted) -> None:
        self.markup, self.terms = markup, Terms(markup)
        self.spectra = markup.elements(b"spectrum")
        self.scans = scans_of(self.terms, self.spectra)
        self.chosen = wanted.among(self.scans)
        self.chosen_spectra = self.spectra[0][self.chosen], self.spectra[1][self.chosen]
        self.filled, self.mz, self.intensity = arrays_of(self.terms, self.chosen_spectra)

    def batches(
        self,
        counts: Array,
        decode: Callable[[slice, Array], Points],
        warnings: tuple[str, ...] = (),
    ) -> Iterator[Spectra]:
        """Decode a bounded number of points at a time.

        `counts` and the slice given to `decode` number the spectra that have arrays.
        """
        mode, scans = mode_of(self.terms, self.chosen_spectra), self.scans
        lengths = np.zeros(len(self.chosen), np.int64)
        lengths[self.filled] = counts
        before, start = offsets_of(self.filled), 0
        for at in list(batches(offsets_of(lengths), BATCH_POINTS)) or [slice(0, 0)]:
            stop = self.chosen[at.stop] if at.stop < len(self.chosen) else len(scans)
            span = slice(start, stop)
            yield Spectra(
                scans[span],
                self.chosen[at] - start,
                decode(slice(before[at.start], before[at.stop]), self.filled[at]),
                mode,
                warnings=warnings,
            )
            start = stop
