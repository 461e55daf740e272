"""ANDI-MS netCDF: all scans lie in two flat arrays, cut by `scan_index`."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mstools.core.arrays import Array, batches
from mstools.core.errors import DamagedError, MsError
from mstools.core.record import record
from mstools.core.spectra import (
    BATCH_POINTS,
    Mode,
    Points,
    Scans,
    Spectra,
    Wanted,
    check_points,
    widened,
)
from mstools.core.table import Table
from mstools.readers.netcdf import Attributes, Variable, read_header
from mstools.readers.ranges import Part, cut_file
from mstools.readers.streams import opened

MAX_SCANS = 10_000_000
# What netCDF fills the values that were never written with.
_UNWRITTEN_FLOAT, _UNWRITTEN_INTEGER = 9e36, -(2**31) + 1


def parts(path: Path) -> list[Part]:
    return cut_file(path)


def read(path: Path, part: Part, wanted: Wanted) -> Iterator[Spectra]:
    # One stream for each array, because going back in a gzipped one starts it again.
    with opened(path) as file, opened(path) as second:
        attributes, variables = read_header(file)
        run = _run(variables)
        # A part has the same share of the scans as of the bytes.
        size, count = path.stat().st_size, run.index.shape[0]
        first, last = part.start * count // size, (part.stop or size) * count // size
        offsets = _offsets(file, run, first, last)
        times = _values(run.times, file, first, last) if run.times else None
        columns: Table = {} if times is None else {"rt": times.astype(np.float64)}
        sign, warnings = _polarity(attributes)
        signs = np.full(last - first, sign, np.int8)
        every, mode = Scans(np.zeros_like(signs), signs, columns), _mode(attributes)
        for at in batches(offsets, BATCH_POINTS):
            chosen = wanted.among(scans := every[at])
            own = offsets[at.start : (at.stop if len(chosen) else at.start) + 1]
            span = int(own[0]), int(own[-1])
            masses = widened(_values(run.masses, file, *span))
            points = Points(masses, _values(run.intensities, second, *span), own - own[0])
            yield Spectra(scans, chosen, points.take(chosen), mode, warnings=warnings)


@record
class _Run:
    masses: Variable
    intensities: Variable
    index: Variable
    times: Variable | None


def _run(variables: dict[str, Variable]) -> _Run:
    try:
        masses, intensities = variables["mass_values"], variables["intensity_values"]
        index, times = variables["scan_index"], variables.get("scan_acquisition_time")
    except KeyError:
        raise MsError("this netCDF file holds no mass spectra", "export it as ANDI-MS") from None
    for one, other in ((masses, intensities), (index, times or index)):
        if len(one.shape) != 1 or one.shape != other.shape or "S1" in (one.dtype, other.dtype):
            raise DamagedError("its variables are not lists of numbers of matching lengths")
    if index.shape[0] > MAX_SCANS:
        raise DamagedError(f"it claims {index.shape[0]:,} scans, and the limit is {MAX_SCANS:,}")
    return _Run(masses, intensities, index, times)


def _offsets(file: io.BufferedReader, run: _Run, first: int, last: int) -> Array:
    """Return where some scans start among the points, then where the last one ends."""
    starts = run.index.read(file, first, min(last + 1, run.index.shape[0]))
    starts = np.append(starts, run.masses.shape[0])
    if not (starts[0] >= 0 and (starts[1:] >= starts[:-1]).all()):
        raise DamagedError("its scan index does not fit its data")
    offsets = starts[: last - first + 1].astype(np.int64)
    check_points(np.diff(offsets).max(initial=0))
    return offsets


def _text(attributes: Attributes, name: str) -> bytes:
    return attributes[name].tobytes().lower() if name in attributes else b""


def _polarity(attributes: Attributes) -> tuple[int, tuple[str, ...]]:
    stated = _text(attributes, "test_ionization_polarity")
    positive, negative = b"positive" in stated, b"negative" in stated
    if positive and negative:
        return 0, ("it has both polarities, and netCDF does not say which scan has which",)
    return positive - negative, ()


def _mode(attributes: Attributes) -> Mode:
    kind = _text(attributes, "experiment_type")
    return "centroid" if b"centroid" in kind else "profile" if b"continuum" in kind else "unknown"


@np.errstate(all="ignore")  # damaged values are refused later, in one line
def _values(variable: Variable, file: io.BufferedReader, start: int, stop: int) -> Array:
    values = variable.read(file, start, stop)
    if (
        values.max(initial=0) > _UNWRITTEN_FLOAT
        if values.dtype.kind == "f"
        else int(values.min(initial=0)) == _UNWRITTEN_INTEGER
    ):
        raise DamagedError("some of its values were never written")
    scale, offset = _number(variable, "scale_factor", 1), _number(variable, "add_offset", 0)
    if not scale:
        raise DamagedError("its scale_factor is zero")
    return values if (scale, offset) == (1, 0) else values.astype(np.float64) * scale + offset


def _number(variable: Variable, name: str, default: float) -> float:
    if (values := variable.attributes.get(name)) is None:
        return default
    try:
        [value] = [values.tobytes().rstrip(b"\0").decode()] if values.dtype == "S1" else values
        # Through text, so that a float32 factor of 0.05 scales by exactly 0.05.
        return float(str(value))
    except ValueError:
        raise DamagedError(f"its {name} is not a number") from None
