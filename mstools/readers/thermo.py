"""Thermo RAW, through opentfraw, whose results are checked and brought in line with Thermo's."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import opentfraw
from isal import isal_zlib

from mstools.core.arrays import Array, offsets_of
from mstools.core.errors import DamagedError, MsError
from mstools.core.spectra import (
    BATCH_POINTS,
    POLARITY_SIGNS,
    Points,
    Scans,
    Spectra,
    Wanted,
    check_points,
)
from mstools.core.table import Text
from mstools.readers import thermo_profile
from mstools.readers.streams import is_gzipped, version_of

PART_BYTES = 1 << 25
_CONVERT = "convert it to mzML with ThermoRawFileParser or msconvert"
_CHECKSUM_AT, _CHECKED_BYTES = 148, 10 << 20
_REFERENCE_OR_EXCEPTION = 0b11 << 20
# The ion source follows the polarity and the mode. Its name is left out when unknown.
_SOURCE = re.compile(r" [pc] (?:(\w*I) )?")
_PRECURSOR = re.compile(r" ms\d+ (\d+\.?\d*)@")


def parts(path: Path) -> list[tuple[int, int]]:
    """Return each part's number, and how many there are."""
    count = 1 + path.stat().st_size // PART_BYTES
    return [(number, count) for number in range(count)]


def read(path: Path, part: tuple[int, int], wanted: Wanted) -> Iterator[Spectra]:
    run = _run(path, (os.getpid(), version_of(path)))
    number, count = part
    every = run.with_precursors() if (wanted.ms_level or 1) > 1 else run.scans
    start, stop = (len(every) * n // count for n in (number, number + 1))
    chosen = start + wanted.among(every[start:stop])
    # A batch has one mode, and ends with its last chosen scan.
    for profile, alike in groupby(chosen.tolist(), run.profile.__getitem__):
        while decoded := run.decode_some(alike):
            places, positions, intensities = zip(*decoded, strict=True)
            points = Points(
                np.concatenate(positions),
                np.concatenate(intensities),
                offsets_of(np.array([len(mz) for mz in positions])),
            )
            scans = every[start : places[-1] + 1]
            yield Spectra(
                scans, np.array(places) - start, points, "profile" if profile else "centroid"
            )
            start = places[-1] + 1
    if start < stop:
        nothing = Points(np.empty(0), np.empty(0), np.zeros(1, np.int64))
        yield Spectra(every[start:stop], chosen[:0], nothing)


class _Run:
    """An open file. `version` keeps the cache from serving a changed file, or a forked process."""

    def __init__(self, path: Path, version: object) -> None:
        _check_sum(path)
        with _library():
            self.raw = opentfraw.RawFile(str(path))
            self.raw.controllers()  # other detectors lie at the end, so this finds a late cut
            table = self.raw.scan_table()
        if not table:
            raise MsError("it holds no spectra", "check that it is the right file")
        self.filters = Text.of(line or "" for line in table["filter_string"])
        _check_descriptions(table, self.filters)
        self.numbers, self.analyzers = table["scan_number"], table["analyzer"]
        self.ranges = list(zip(table["low_mz"], table["high_mz"], strict=True))
        self.profile = [mode == "profile" for mode in table["scan_mode"]]
        self.scans = Scans(
            np.array(table["ms_level"], np.int8),
            np.array([POLARITY_SIGNS[sign] for sign in table["polarity"]], np.int8),
            {"rt": np.array([60 * minutes for minutes in table["retention_time"]])},
            self.filters,
        )

    def with_precursors(self) -> Scans:
        found = map(_PRECURSOR.search, self.filters.names)
        precursors = np.array([float(match[1]) if match else np.nan for match in found])
        columns = self.scans.columns | {"precursor": precursors[self.filters.codes]}
        return replace(self.scans, columns=columns)

    def decode_some(self, places: Iterator[int]) -> list[tuple[int, Array, Array]]:
        decoded, total = [], 0
        with _library(), np.errstate(all="ignore"):
            for place in places:
                mz, intensities = self._decode(place)
                check_points(len(mz))
                low, high = self.ranges[place]
                # Without its coefficients, the library returns frequencies or NaN for m/z.
                if len(mz) and high and not 0.9 * low - 5 <= mz[0] <= mz[-1] <= 1.1 * high + 5:
                    problem = f"scan {self.numbers[place]} has peaks outside its m/z range"
                    raise MsError(problem, _CONVERT)
                decoded.append((place, mz, intensities))
                if (total := total + len(mz)) >= BATCH_POINTS:
                    break
        return decoded

    def _decode(self, place: int) -> tuple[Array, Array]:
        """Return a scan without its lock masses and known noise peaks, as Thermo's reader does."""
        number, analyzer = self.numbers[place], self.analyzers[place]
        if analyzer == "FTMS":
            labels = self.raw.centroid_labels(number)
            centres, heights = labels["mz"], labels["intensity"]
            unwanted = labels["descriptor"] & _REFERENCE_OR_EXCEPTION != 0
        else:
            centres, heights = self.raw.peaks(number)
            unwanted = np.zeros(len(centres), bool)
        if not self.profile[place]:
            return centres[~unwanted], heights[~unwanted]
        mz, intensities = self.raw.profile(number)
        if len(centres) and not len(mz):
            raise MsError(f"scan {number} claims a profile but holds only peaks", _CONVERT)
        if analyzer == "ITMS" and len(mz) > 1:
            mz += np.diff(mz).min()  # Thermo counts an ion trap's bins from one
        return thermo_profile.completed(mz, intensities, centres[unwanted])


# Opening parses every scan's description, so the parts that one process reads share it.
_run = lru_cache(maxsize=1)(_Run)


def _check_sum(path: Path) -> None:
    if is_gzipped(path):
        raise MsError("a Thermo RAW file cannot be read gzipped", "unpack it with gunzip")
    with open(path, "rb") as file:
        head, rest = file.read(_CHECKSUM_AT), file.read(_CHECKED_BYTES - _CHECKSUM_AT)
    found = isal_zlib.adler32(memoryview(rest)[4:], isal_zlib.adler32(head + bytes(4), 0))
    # Zero means that the file states no checksum.
    if rest[:4] not in (found.to_bytes(4, "little"), bytes(4)):
        raise DamagedError("the file is cut short or damaged: its checksum is wrong")


def _check_descriptions(table: dict[str, list[Any]], filters: Text) -> None:
    """Refuse what the library guesses at, or reads out of step, as on many Orbitrap tribrids."""
    if not filters.filled.all() or any(line.startswith("+ c SRM") for line in filters.names):
        raise MsError("mstools cannot read triple-quadrupole RAW files", _CONVERT)
    sources = {found and found[1] for found in map(_SOURCE.search, filters.names)}
    stated = set(table["polarity"]) <= POLARITY_SIGNS.keys() and all(table["scan_mode"])
    if len(sources) > 1 or not stated:
        raise MsError("mstools cannot make out the levels and polarities of its scans", _CONVERT)


@contextmanager
def _library() -> Iterator[None]:
    """Turn the library's failures into one line. A Rust panic would print to stderr itself."""
    sys.stderr.flush()
    stderr, sink = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(sink, 2)
        yield
    except BaseException as error:
        panicked = type(error).__name__ == "PanicException"
        if not panicked and not isinstance(error, OSError | ValueError | IndexError):
            raise
        cause = " ".join(str(error).split())
        problem = f"the file is cut short, damaged or of an unknown kind ({cause})"
        raise DamagedError(problem, f"copy it again, or {_CONVERT}") from None
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(sink)
