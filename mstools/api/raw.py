"""Raw files, as they are or binned."""

import logging
import os
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mstools import readers
from mstools.api.plain import AXES, PathLike, check_choice, check_positive, sources_of, span
from mstools.binning.crashes import watched
from mstools.binning.defaults import request_for
from mstools.binning.study import bin_study, spool_folder
from mstools.core.arrays import Array
from mstools.core.errors import MsError, about
from mstools.core.parallel import Workers
from mstools.core.spectra import Spectra, Wanted
from mstools.core.table import Table, Text, take
from mstools.readers.inputs import Input, files_behind, find_inputs
from mstools.readers.places import acquisition
from mstools.store import pipes
from mstools.store.matrix_file import write_matrix

log = logging.getLogger(__name__)
POLARITIES = "+", "-", "both"


class Spectrum(NamedTuple):
    """One scan, pixel or row of a table."""

    positions: Array
    intensities: Array
    annotations: dict[str, Any]


def read_spectra(
    path: PathLike,
    *,
    ms_level: int | None = None,
    polarity: str | None = None,
    axis_file: str | None = None,
) -> Iterator[Spectrum]:
    """Yield the spectra of a raw file, in its own order, without binning them.

    The file is read a little at a time, so it need not fit in memory.

    Parameters
    ----------
    path : str or os.PathLike
        A file of any format that ms-bin reads, or a vendor's folder of one acquisition.
    ms_level : int, optional
        Pass over the scans of other levels. By default all are read.
    polarity : {"+", "-"}, optional
        Pass over the scans of the other polarity.
    axis_file : str, optional
        For a table without positions, the name of the file beside it that has them.

    Yields
    ------
    positions : ndarray of float64, shape (points,)
        m/z or Raman shifts, in the file's order.
    intensities : ndarray, shape (points,)
        As the file stores them.
    annotations : dict
        `spectrum`, its place among all of the file's scans from 0; `ms_level`, or 0 if the
        format has none; `polarity`, "+", "-" or ""; and whatever else the file gives, such as
        `rt` in seconds, `x` and `y`.

    Raises
    ------
    MsError
        If the file is missing, damaged or of an unknown format. The spectra before the damage
        have been yielded by then.
    """
    check_choice("polarity", polarity, POLARITIES)
    item = Input(os.fspath(path), acquisition(os.fspath(path)))
    batches = readers.read_whole(item.path, Wanted(ms_level, polarity, axis_file=axis_file))
    scanned, warned = 0, set[str]()
    with about(item.name):
        for spectra in watched(batches, item.path, item.size()):
            for warning in sorted(set(spectra.warnings) - warned):
                log.warning(f"{item.name}: {warning}")
            warned.update(spectra.warnings)
            yield from _one_by_one(spectra, scanned)
            scanned += len(spectra.scans)


def _one_by_one(spectra: Spectra, scanned: int) -> Iterator[Spectrum]:
    if spectra.features:
        raise MsError("it is a table of features, not spectra", "use bin_files and read_matrix")
    scans, chosen = spectra.scans, spectra.chosen
    table: Table = {
        "spectrum": scanned + chosen,
        "ms_level": scans.levels[chosen],
        "polarity": Text(scans.polarities[chosen] + 1, ["-", "", "+"]),
    }
    table |= take(scans.columns, chosen)
    for number, cells in enumerate(zip(*(own.tolist() for own in table.values()), strict=True)):
        positions, intensities = spectra.points.one(number)
        annotations = dict(zip(table, cells, strict=True))
        yield Spectrum(np.array(positions, np.float64), np.array(intensities), annotations)


def bin_files(
    paths: PathLike | Iterable[PathLike] = (),
    *,
    output: PathLike,
    samples: PathLike | None = None,
    label_from: str | None = None,
    range: tuple[float, float] | None = None,
    width: float | None = None,
    ppm: float | None = None,
    per: str | None = None,
    window: float | None = None,
    method: str | None = None,
    min_tic: float | None = None,
    ms_level: int | None = None,
    polarity: str | None = None,
    axis: str = "mz",
    axis_file: str | None = None,
    keep_going: bool = False,
) -> list[MsError]:
    """Bin raw files into a matrix file, as ms-bin does with the options of the same names.

    The file carries its recipe, so a model that is trained on it takes raw files.

    Parameters
    ----------
    paths : path or iterable of paths, optional
        Raw files, and folders to search for them. By default, those that `samples` lists.
    output : str or os.PathLike
        The matrix to write. It appears whole or not at all, and replaces any older one.
    samples : str or os.PathLike, optional
        A sample sheet with the columns `file`, `label` and `group`.
    label_from : str, optional
        "folder", or a pattern such as "{label}/{group}", to take columns from the paths.
    range : (float, float), optional
        Keep the positions from the first to below the second. By default nothing is cut off.
    width, ppm : float, optional
        The bins' width, in the axis' units or in parts per million. By default the data decide.
    per : {"spectrum", "window", "file"}, optional
        Give a row to each spectrum (the default), or to the mean of each time window or file.
    window : float, optional
        The length of a time window, in seconds.
    method : {"sum", "max", "interp"}, optional
        Sum a bin's points, take the highest, or interpolate. By default the data decide.
    min_tic : float, optional
        Drop the scans whose total intensity is below this.
    ms_level : int, optional
        The level to read. The default is 1.
    polarity : {"+", "-", "both"}, optional
        Which scans to read. It is needed if the files have both.
    axis : {"mz", "raman"}, default "mz"
        What the positions are.
    axis_file : str, optional
        For tables without positions, the name of the file beside each that has them.
    keep_going : bool, default False
        Leave out the inputs that fail, and bin the rest.

    Returns
    -------
    list of MsError
        One for each input that was left out; empty unless `keep_going`.

    Raises
    ------
    MsError
        If the options clash or an input fails. Nothing is written then.
    """
    check_choice("per", per, ("spectrum", "window", "file"))
    check_choice("method", method, ("sum", "max", "interp"))
    check_choice("polarity", polarity, POLARITIES)
    check_choice("axis", axis, AXES)
    check_positive(width=width, ppm=ppm, window=window, min_tic=min_tic or None, ms_level=ms_level)
    (names, sheet), target = sources_of(paths, samples), os.fspath(output)
    # The recipe is JSON, which has no place for NumPy's numbers.
    options: dict[str, Any] = {
        "range": span("range", range),
        "width": width and float(width),
        "ppm": ppm and float(ppm),
        "per": per,
        "window": window and float(window),
        "method": method,
        "min_tic": min_tic and float(min_tic),
        "ms_level": ms_level and int(ms_level),
        "polarity": polarity,
        "axis": axis,
        "axis_file": axis_file,
    }
    request, inputs = request_for(**options), find_inputs(names, sheet, label_from, axis_file)
    pipes.check_target(target, files_behind(inputs, sheet, axis_file))
    others = {"samples": sheet, "label_from": label_from, "keep_going": keep_going or None}
    line = shlex.join(["ms-bin", *names, *_typed(options | others), "-o", target])
    with spool_folder() as folder:
        study = bin_study(inputs, request, folder, Workers(), keep_going)
        with pipes.output(target) as path:
            write_matrix(path, replace(study.matrix, history=(line,)))
    return study.failures


def _typed(options: dict[str, Any]) -> Iterator[str]:
    """A history holds command lines, from which a report's script is made."""
    for name, value in options.items():
        text = ":".join(map(str, value)) if isinstance(value, tuple) else value
        if value is not None:
            yield "--" + name.replace("_", "-") + ("" if value is True else f"={text}")
