"""ANDI-MS netCDF: all scans lie in two flat arrays, cut by `scan_index`."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import netcdf_file

from mstools.core.arrays import Array, batches
from mstools.core.errors import DamagedError, MsError
from mstools.core.spectra import BATCH_POINTS, Mode, Points, Scans, Spectra, Wanted, widened
from mstools.core.table import Table
from mstools.readers.streams import is_gzipped, opened

# netCDF fills the floats that were never written with 9.97e36.
_UNWRITTEN = 9e36


def parts(path: Path) -> list[None]:
    return [None]


def read(path: Path, part: None, wanted: Wanted) -> Iterator[Spectra]:
    with opened(path) as stream:
        try:
            file = netcdf_file(stream, mmap=not is_gzipped(path))
        except (ValueError, TypeError, IndexError, KeyError, OverflowError, MemoryError):
            raise DamagedError("the file is cut short or damaged") from None
        try:
            yield from _spectra(file, wanted)
        finally:
            with warnings.catch_warnings(action="ignore"):
                # SciPy warns while a traceback still refers to the mapped arrays.
                file.close()


def _spectra(file: Any, wanted: Wanted) -> Iterator[Spectra]:
    variables = file.variables
    if not {"mass_values", "intensity_values", "scan_index"} <= variables.keys():
        raise MsError("this netCDF file holds no mass spectra", "export it as ANDI-MS")
    masses, intensities = variables["mass_values"], variables["intensity_values"]
    index, times = variables["scan_index"], variables.get("scan_acquisition_time")
    _check_alike(masses, intensities)
    _check_alike(index, times or index)
    starts = np.append(index.data, masses.data.size)
    if not (starts[0] >= 0 and (starts[1:] >= starts[:-1]).all()):
        raise DamagedError("its scan index does not fit its data")
    offsets = starts.astype(np.int64)
    polarity = _attribute(file, "test_ionization_polarity")
    sign = int("positive" in polarity) - int("negative" in polarity)
    kind = _attribute(file, "experiment_type")
    mode: Mode = (
        "centroid" if "centroid" in kind else "profile" if "continuum" in kind else "unknown"
    )
    for at in batches(offsets, BATCH_POINTS):
        count, span = at.stop - at.start, slice(offsets[at.start], offsets[at.stop])
        columns: Table = {"rt": _values(times, at).astype(np.float64)} if times else {}
        scans = Scans(np.zeros(count, np.int8), np.full(count, sign, np.int8), columns)
        points = Points(
            widened(_values(masses, span)),
            _values(intensities, span),
            offsets[at.start : at.stop + 1] - span.start,
        )
        chosen = wanted.among(scans)
        yield Spectra(scans, chosen, points.take(chosen), mode)


def _check_alike(*variables: Any) -> None:
    for data in (variable.data for variable in variables):
        if data.ndim != 1 or data.dtype.kind not in "if" or data.shape != variables[0].data.shape:
            raise DamagedError("its variables are not lists of numbers of matching lengths")


def _attribute(file: Any, name: str) -> str:
    return str(getattr(file, name, "")).lower()


@np.errstate(all="ignore")  # damaged values are refused later, in one line
def _values(variable: Any, at: slice) -> Array:
    values: Array = variable.data[at].astype(variable.data.dtype.newbyteorder("="))
    if values.dtype.kind == "f" and values.max(initial=0) > _UNWRITTEN:
        raise DamagedError("some of its values were never written")
    scale, offset = _number(variable, "scale_factor", 1), _number(variable, "add_offset", 0)
    if not scale:
        raise DamagedError("its scale_factor is zero")
    return values if (scale, offset) == (1, 0) else values.astype(np.float64) * scale + offset


def _number(variable: Any, name: str, default: float) -> float:
    try:
        # Through text, so that a float32 factor of 0.05 scales by exactly 0.05.
        return float(str(getattr(variable, name, default)))
    except ValueError:
        raise DamagedError(f"its {name} is not a number") from None
