"""The SQLite side of a timsTOF run: its frames, and their mass calibration."""

import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError, MsError
from mstools.core.record import record
from mstools.core.spectra import Scans
from mstools.core.table import Table
from mstools.readers import tof
from mstools.readers.formats import MSCONVERT

MAX_SAMPLES = 5_000_000
_CONSTANTS = ("T1", "T2", "dC1", "dC2", "ModelType", "DigitizerTimebase", "DigitizerDelay")
# The flight tube's length follows its temperature. Frames this close, in ppm, share a table.
_DRIFT_STEP = 20
_FIELDS = [
    *((name, "i8") for name in ("Id", "MsMsType", "NumScans", "NumPeaks", "MzCalibration")),
    *((name, "f8") for name in ("Time", "T1", "T2", "AccumulationTime")),
]


@record
class Calibration:
    """A row of MzCalibration."""

    constants: tuple[float, ...]  # _CONSTANTS, then C0, C1 and so on
    samples: int  # in one sweep of the digitizer

    def table(self, t1: float, t2: float) -> tuple[Array, float]:
        """Return the m/z of every sample near these temperatures, and the factor that remains."""
        reference1, reference2, slope1, slope2 = self.constants[:4]
        ppm = slope1 * (reference1 - t1) + slope2 * (reference2 - t2)
        if not abs(ppm) < 1e5:
            raise DamagedError(tof.UNUSABLE)
        rounded = 1 + round(ppm / _DRIFT_STEP) * _DRIFT_STEP / 1e6
        return _table(self.constants, self.samples, rounded), (1 + ppm / 1e6) / rounded


@lru_cache(maxsize=8)
@np.errstate(all="ignore")
def _table(constants: tuple[float, ...], samples: int, stretch: float) -> Array:
    model, timebase, delay, c0, c1, c2, c3, c4, *correction = constants[4:]
    flight = np.arange(samples + 1) * timebase + (delay - c0)
    if model == 1:
        return tof.masses(flight, c1 * stretch, c2 / stretch, c3) - c4
    low, high, _, *polynomial = correction
    return tof.corrected(tof.masses(flight, c1 * stretch, c2 / stretch), polynomial, low, high)


@record
class Index:
    frames: Array  # rows of the table Frames
    scans: Scans
    calibrations: dict[int, Calibration]
    last_start: int | None  # of the last frame in analysis.tdf_bin


def count_frames(path: Path) -> int:
    with _database(path) as database:
        return int(database.execute("SELECT count(*) FROM Frames").fetchone()[0])


def index(path: Path, skipped: int, count: int) -> Index:
    """Describe a stretch of frames. A count of -1 means all the rest."""
    with _database(path) as database:
        settings = dict(database.execute("SELECT Key, Value FROM GlobalMetadata"))
        if not int(settings.get("ClosedProperly", 1)):
            raise MsError("its acquisition has not finished", "wait for it, or repeat the run")
        if (compression := int(settings["TimsCompressionType"])) != 2:
            raise MsError(f"mstools cannot read timsTOF compression type {compression}", MSCONVERT)
        rows = database.execute(
            f"SELECT {', '.join(name for name, _ in _FIELDS)}, ifnull(TimsId, -1),"
            " (Polarity = '+') - (Polarity = '-') FROM Frames ORDER BY Id LIMIT ?, ?",
            (skipped, count),
        )
        frames = np.fromiter(rows, [*_FIELDS, ("TimsId", "i8"), ("sign", "i1")])
        if not (np.isfinite(frames["Time"]) & (frames["NumPeaks"] >= 0)).all():
            raise ValueError
        levels = np.where(frames["MsMsType"], 2, 1).astype(np.int8)
        columns: Table = {"rt": frames["Time"].copy()} | _pixels(database, frames["Id"])
        last = database.execute("SELECT max(TimsId) FROM Frames WHERE NumPeaks").fetchone()[0]
        used = set(frames["MzCalibration"].tolist())
        if not 0 < (samples := int(settings["DigitizerNumSamples"])) <= MAX_SAMPLES:
            raise DamagedError(f"it claims {samples:,} samples, and the limit is {MAX_SAMPLES:,}")
        return Index(
            frames,
            Scans(levels, frames["sign"].copy(), columns),
            {n: Calibration(_constants(database, n), samples) for n in used},
            last and int(last),
        )


@contextmanager
def _database(path: Path) -> Iterator[sqlite3.Connection]:
    _check_whole(path)
    # An immutable database needs no lock and no journal beside it.
    address = f"file:{quote(os.fsencode(path), safe='')}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            yield database
    except (sqlite3.Error, ValueError, TypeError, KeyError, OverflowError):
        raise DamagedError(f"its {path.name} is damaged") from None


def _check_whole(path: Path) -> None:
    """SQLite notices a cut only on reaching a missing page."""
    with open(path, "rb") as file:
        page, pages = struct.unpack(">16xH10xI", file.read(32).ljust(32, b"\xff"))
        if file.seek(0, os.SEEK_END) < (65536 if page == 1 else page) * pages:
            raise DamagedError(f"its {path.name} is cut short or damaged")


def _constants(database: sqlite3.Connection, number: int) -> tuple[float, ...]:
    found = database.execute("SELECT * FROM MzCalibration WHERE Id = ?", (number,))
    stored: dict[str, Any] = dict(
        zip((column[0] for column in found.description), found.fetchone(), strict=True)
    )
    if (model := int(stored["ModelType"])) not in (1, 2):
        raise MsError(f"mstools cannot apply its mass calibration of type {model}", MSCONVERT)
    count = 5 if model == 1 else 8 + min(abs(int(stored["C7"])), len(stored))
    return tuple(float(stored[name]) for name in (*_CONSTANTS, *(f"C{n}" for n in range(count))))


def _pixels(database: sqlite3.Connection, ids: Array) -> Table:
    """Return the place of each frame in a MALDI image. Spots on a plate have none."""
    if not (len(ids) and database.execute("PRAGMA table_info(MaldiFrameInfo)").fetchall()):
        return {}
    rows = database.execute(
        "SELECT Frame, XIndexPos, YIndexPos FROM MaldiFrameInfo"
        " WHERE Frame BETWEEN ? AND ? AND XIndexPos >= 0 AND YIndexPos >= 0",
        (int(ids[0]), int(ids[-1])),
    )
    places = {frame: place for frame, *place in rows}
    if not places:
        return {}
    x, y = np.array([places.get(frame, [np.nan] * 2) for frame in ids.tolist()], np.float64).T
    return {"x": x, "y": y}
