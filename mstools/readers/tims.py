"""Bruker timsTOF: one spectrum per frame, with its mobility scans pooled."""

import os
import struct
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np
import zstandard

from mstools.core.arrays import Array, batches, offsets_of
from mstools.core.errors import DamagedError, MsError
from mstools.core.spectra import BATCH_POINTS, Points, Spectra, Wanted, check_points
from mstools.readers import tdf

PART_BYTES = 1 << 25
# Against Bruker's library, with both of its calibration models.
ERROR_PPM = 0.1
_HEADER = struct.Struct("<II")  # a frame's size in bytes, and its number of mobility scans
_RECALIBRATED = "the recalibration in calibration.sqlite is not applied"


def parts(path: Path) -> list[tuple[int, int]]:
    """Return how many frames each part skips, and how many it holds."""
    count = 1 + _member(path, "analysis.tdf_bin").stat().st_size // PART_BYTES
    if count == 1:
        return [(0, -1)]
    frames = tdf.count_frames(_member(path, "analysis.tdf"))
    cuts = sorted({frames * n // count for n in range(count + 1)})
    return [(start, stop - start) for start, stop in pairwise(cuts)] or [(0, -1)]


def read(path: Path, part: tuple[int, int], wanted: Wanted) -> Iterator[Spectra]:
    index = tdf.index(_member(path, "analysis.tdf"), *part)
    warnings = (_RECALIBRATED,) if (path / "calibration.sqlite").exists() else ()
    which, lengths = wanted.among(index.scans), np.zeros(len(index.frames), np.int64)
    lengths[which] = index.frames["NumPeaks"][which]
    check_points(lengths.max(initial=0))
    with open(_member(path, "analysis.tdf_bin"), "rb") as file:
        blocks = _Blocks(file)
        if index.last_start is not None:
            blocks.packed(index.last_start)
        for at in batches(offsets_of(lengths), BATCH_POINTS):
            scans = index.scans[at]
            chosen = wanted.among(scans)
            points = _points(blocks, index, index.frames[at][chosen])
            yield Spectra(scans, chosen, points, "centroid", warnings=warnings, error_ppm=ERROR_PPM)


def _member(folder: Path, name: str) -> Path:
    for entry in os.listdir(folder):
        if entry.lower() == name:
            return folder / entry
    raise MsError(f"it has no {name}", "copy the whole folder again")


class _Blocks:
    """The compressed frames of analysis.tdf_bin."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.size = file, file.seek(0, os.SEEK_END)
        self.decompressor = zstandard.ZstdDecompressor()

    def packed(self, start: int) -> bytes:
        if 0 <= start <= self.size - _HEADER.size:
            self.file.seek(start)
            size, _ = _HEADER.unpack(self.file.read(_HEADER.size))
            if _HEADER.size <= size <= self.size - start:
                check_points(size // 8)
                return self.file.read(size - _HEADER.size)
        raise DamagedError("its analysis.tdf_bin is cut short")

    def words(self, start: int, count: int) -> Array:
        """Return a frame's integers, which are stored as all their first bytes, and so on."""
        check_points(count // 2)
        try:
            planes = self.decompressor.stream_reader(self.packed(start)).read(4 * count + 1)
        except zstandard.ZstdError:
            planes = b""
        if len(planes) != 4 * count:
            raise DamagedError("a frame is damaged")
        columns = tuple(np.frombuffer(planes, np.uint8).reshape(4, count))
        return np.column_stack(columns).view("<u4")[:, 0]

    def peaks(self, start: int, scans: int, peaks: int) -> tuple[Array, Array]:
        """Return a frame's digitizer samples and counts."""
        words = self.words(start, scans + 2 * peaks)
        # The number of scans, twice the length of each but the last, then (step, count) pairs.
        ends = np.cumsum(words[1:scans] // 2, dtype=np.int64)
        if not 0 < scans == words[0] or ends.max(initial=0) > peaks:
            raise DamagedError("a frame is damaged")
        # Each mobility scan counts its steps afresh, from -1.
        totals = offsets_of(words[scans::2])
        starts = np.append(0, ends)
        samples = totals[1:] - np.repeat(totals[starts] + 1, np.diff(starts, append=peaks))
        return samples, words[scans + 1 :: 2]


def _points(blocks: _Blocks, index: tdf.Index, frames: Array) -> Points:
    filled = frames[frames["NumPeaks"] > 0]
    # Decoding comes first: it proves the sizes that the index claims.
    decoded = [blocks.peaks(*at) for at in filled[["TimsId", "NumScans", "NumPeaks"]].tolist()]
    settings = filled[["AccumulationTime", "MzCalibration", "T1", "T2"]].tolist()
    offsets = offsets_of(frames["NumPeaks"])
    mz, intensities = np.empty((2, offsets[-1]))
    at = slice(0, 0)
    for (samples, counts), (milliseconds, number, t1, t2) in zip(decoded, settings, strict=True):
        table, factor = index.calibrations[number].table(t1, t2)
        if not (samples.min() >= 0 and samples.max() < len(table) and 1e-6 < milliseconds < 1e9):
            raise DamagedError("a frame is damaged")
        at = slice(at.stop, at.stop + len(samples))
        np.multiply(table.take(samples), factor, out=mz[at])
        np.multiply(counts, 100 / milliseconds, out=intensities[at])
    # Bruker's library reports whole counts per 100 ms of accumulation.
    intensities += 0.5
    return Points(mz, np.floor(intensities, out=intensities), offsets)
