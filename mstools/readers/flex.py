"""Bruker flex and XMass: `fid` holds the samples of one spectrum, and `acqu` its settings."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from io import FileIO
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array
from mstools.core.errors import DamagedError, MsError
from mstools.core.spectra import Points, Scans, Spectra, Wanted, check_points
from mstools.readers import tof

MAX_ACQU_BYTES = 1 << 20
_EXPORT = "export it as mzML with Bruker's software"
_SETTING = re.compile(
    rb"\n##[$.](SPECTROMETER TYPE|TD|BYTORDA|POLARI|SPType|TLift|DELAY|DW|ML[123]|NTBCal"
    rb"|HPClUse|HPClOrd|HPCStr)=(.*(?:\n(?!##|\$\$).*)*)"
)
_CONSTANTS = re.compile(rb"V[\d.]+C(\w+)CalibrationConstants([-+\d.,eE\s]*)")
_POLYNOMIAL = re.compile(
    rb"VectorDouble\s+\d+\s([-+\d.,eE\s]*)c2\s+\S+\s+c0\s+\S+\s+"
    rb"minMass\s+(\S+)\s+maxMass\s+(\S+)\s+bUse\s+(\d)"
)

Lines = tuple[tuple[bytes, bytes], ...]


def parts(path: Path) -> list[None]:
    return [None]


def read(path: Path, part: None, wanted: Wanted) -> Iterator[Spectra]:
    with _opened(path, "acqu", "acqus") as file:
        text = file.read(min(os.fstat(file.fileno()).st_size, MAX_ACQU_BYTES))
    if text.rfind(b"\n##END=") < 0:
        raise DamagedError("its acqu file is cut short")
    acqu = _acqu(tuple(_SETTING.findall(text)))
    with _opened(path, "fid") as file:
        size = os.fstat(file.fileno()).st_size
        if size != 4 * acqu.count:
            fault = "is cut short" if size < 4 * acqu.count else "is too long"
            raise DamagedError(f"its fid {fault}: {size:,} bytes for {acqu.count:,} samples")
        chosen = wanted.among(acqu.scans)
        if len(chosen):
            axis = acqu.axis()
            samples = np.frombuffer(file.readall(), acqu.dtype, acqu.count)
            rows = samples[None, acqu.count - len(axis) :].astype(np.int32, copy=False)
        else:
            axis, rows = np.empty(0), np.empty((0, 0), np.int32)
    points = Points.on_axis(axis, rows)
    yield Spectra(acqu.scans, chosen, points, "profile", error_ppm=acqu.error_ppm)


def _opened(folder: Path, *names: str) -> FileIO:
    for name in (*names, *map(str.upper, names)):
        try:
            return FileIO(f"{folder}/{name}")
        except FileNotFoundError:
            continue
    raise MsError(f"it has no {' or '.join(names)} file", f"copy the whole folder, or {_EXPORT}")


class _Acqu:
    """The settings that shape a spectrum. The spots of a plate mostly share them."""

    def __init__(self, lines: Lines) -> None:
        self.values = {name.decode(): value.strip() for name, value in lines}
        self._axis: Array | None = None
        self.error_ppm = 0.0
        if "ML1" not in self.values or b"TOF" not in self.values.get("SPECTROMETER TYPE", b"TOF"):
            raise MsError("its fid is not a time-of-flight mass spectrum", _EXPORT)
        count, order = self.number("TD"), self.number("BYTORDA")
        check_points(count)
        if order not in (0, 1) or count < 1 or count % 1:
            raise DamagedError("its acqu file gives an impossible TD or BYTORDA")
        self.count, self.dtype = int(count), ">i4" if order else "<i4"
        self.fragments = any(self.number(name, b"0") for name in ("SPType", "TLift"))
        # IONIZATION MODE says "LD+" in negative mode too.
        sign = {b"1": 1, b"0": -1}.get(self.values.get("POLARI", b""), 0)
        self.scans = Scans(np.full(1, 1 + self.fragments, np.int8), np.full(1, sign, np.int8), {})

    def number(self, name: str, default: bytes = b"") -> float:
        return _numbers(name, self.values.get(name, default), 1)[0]

    @np.errstate(all="ignore")
    def axis(self) -> Array:
        """Return the m/z of the samples, less any taken before the ions set off."""
        if self._axis is None:
            delay, dwell, start, c1, c2, c3, offset = self._constants()
            flight = delay - start + dwell * np.arange(self.count)
            axis = self._precise(tof.masses(flight[flight > 0], c1, c2, c3) - offset)
            if not (len(axis) and np.isfinite(axis[0]) and (axis[1:] > axis[:-1]).all()):
                raise DamagedError(tof.UNUSABLE)
            axis.flags.writeable = False
            self._axis = axis
        return self._axis

    def _constants(self) -> list[float]:
        if self.fragments:
            raise MsError("mstools cannot calibrate LIFT or PSD spectra", _EXPORT)
        # The first set in NTBCal is the one in force.
        stated = _CONSTANTS.search(self.values.get("NTBCal", b""))
        if stated and stated[1] == b"TOF2":
            return _numbers("NTBCal", stated[2], 8)[:7]
        if stated and stated[1] != b"TOF":
            raise MsError(f"mstools cannot apply its C{stated[1].decode()} calibration", _EXPORT)
        constants = [self.number(name) for name in ("DELAY", "DW", "ML2", "ML1", "ML3")]
        if stated and abs((delay := _numbers("NTBCal", stated[2], 6)[0]) - constants[0]) < 1:
            constants[0] = delay  # DELAY has lost its fraction
        return [*constants, 0, 0]

    def _precise(self, axis: Array) -> Array:
        if self.values.get("HPClUse") != b"yes" or not self.number("HPClOrd", b"0"):
            return axis
        found = _POLYNOMIAL.search(self.values.get("HPCStr", b"") + self.values.get("NTBCal", b""))
        if not found:
            raise MsError("its high-precision calibration is missing from acqu", _EXPORT)
        *polynomial, low, high, used = _numbers("HPCStr", b" ".join(found.groups()))
        if not used:
            return axis
        self.error_ppm = 1  # against Bruker's export, just beyond the limits
        return tof.corrected(axis, polynomial, low, high)


_acqu = lru_cache(maxsize=16)(_Acqu)


def _numbers(name: str, text: bytes, count: int | None = None) -> list[float]:
    try:
        # Some computers write decimal commas.
        numbers = [float(word) for word in text.replace(b",", b".").split()]
    except ValueError:
        numbers = []
    if not numbers or count not in (None, len(numbers)):
        raise DamagedError(f"its acqu file has no usable {name}")
    return numbers
