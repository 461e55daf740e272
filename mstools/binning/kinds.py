"""Counts a file's kinds of scan, so that unlike ones are never mixed without a word."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from mstools.core.errors import MsError, UnlikeError, listing
from mstools.core.recipe import Binning
from mstools.core.spectra import NOT_MS, POLARITY_SIGNS, Scans, Spectra, Wanted

# Polarity is judged apart; a precursor, or whether a lock mass was found, makes no other kind.
_INCIDENTAL = re.compile(r" [+-](?= )| lock(?= )|(?<= ms\d) .*")


@dataclass
class Kinds:
    scans: Counter[tuple[int, int]] = field(default_factory=Counter)  # by level and polarity
    read: set[int] = field(default_factory=set)  # the polarities of the scans that were read
    filters: set[str] = field(default_factory=set)  # likewise

    def add(self, spectra: Spectra) -> None:
        scans = spectra.scans
        self.scans.update(zip(scans.levels.tolist(), scans.polarities.tolist(), strict=True))
        self.read.update(scans.polarities[spectra.chosen].tolist())
        if scans.filters:
            self.filters.update(map(filter_kind, scans.filters[spectra.chosen].present()))

    def merge(self, other: "Kinds") -> None:
        self.scans += other.scans
        self.read |= other.read
        self.filters |= other.filters

    @property
    def not_ms(self) -> int:
        return sum(count for (level, _), count in self.scans.items() if level == NOT_MS)

    def polarities(self, binning: Binning) -> set[int]:
        """Return the stated polarities of the scans that were read, which must suit the recipe."""
        if not self.read:
            raise self._nothing_read(binning)
        if len(self.read - {0}) > 1 and binning.polarity is None:
            raise MsError("it has positive and negative scans", "give --polarity +, - or both")
        return self.read - {0}

    def _nothing_read(self, binning: Binning) -> MsError:
        levels, signs = np.array(list(self.scans), np.int8).reshape(-1, 2).T
        scans, level = Scans(levels, signs, {}), binning.ms_level
        if (levels == NOT_MS).all():
            return MsError("it holds no spectra", "check that it is the right file")
        if not len(Wanted(level).among(scans)):
            others = listing(f"MS{n}" for n in sorted(set(levels[levels > 0].tolist())))
            return MsError(f"it has no MS{level} scans, only {others}", "check --ms-level")
        if not len(Wanted(level, binning.polarity).among(scans)):
            return UnlikeError(
                f"it has no scans of polarity {binning.polarity}", "check --polarity"
            )
        given = {"--rt-range": binning.rt_range, "--scan-filter": binning.scan_filter}
        options = " and ".join(name for name, value in given.items() if value)
        return MsError(
            f"no scan fits {options}", "ms-info gives its times, in seconds, and its scan filters"
        )

    def warnings(self, binning: Binning, picked: bool) -> list[str]:
        """`picked`: a sheet chooses the scans one by one."""
        warnings = []
        if binning.polarity in POLARITY_SIGNS and self.read == {0}:
            warnings.append("no polarity is stated, so --polarity left no scan out")
        if len(self.filters) > 1 and not (picked or binning.scan_filter):
            kinds = listing((f"'{kind}'" for kind in sorted(self.filters)), 3)
            if binning.ms_level == 1 and all(f.startswith("function=") for f in self.filters):
                raise MsError(
                    f"it mixes the scan functions {kinds}, and one may be the lock spray",
                    "choose with --scan-filter function=1, or take all with --scan-filter function",
                )
            warnings.append(f"unlike scans are mixed: {kinds}; choose one with --scan-filter")
        return warnings


def filter_kind(scan_filter: str) -> str:
    return _INCIDENTAL.sub("", scan_filter)
