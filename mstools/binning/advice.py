"""Likely slips in a call of ms-bin whose result is valid all the same."""

import os
import re
from collections.abc import Iterator, Sequence

import numpy as np

from mstools.core.errors import counted
from mstools.core.matrix import Matrix
from mstools.core.table import distinct, numbers, text

_LONG_SECONDS = 300
_RAMAN = re.compile(r"raman|wave_?number|\.wdf$", re.I)


def advice(
    matrix: Matrix, paths: Sequence[str], label_from: str | None, per: str | None
) -> Iterator[str]:
    obs, binning = matrix.obs, matrix.recipe.binning
    sheets = filter(os.path.isfile, (os.path.join(path, "samples.csv") for path in paths))
    if "label" not in obs and (sheet := next(sheets, None)):
        yield f"no row has a label; to use {sheet}, give it with --samples"

    times = numbers(obs, "rt")
    long_runs = "x" not in obs and np.fmax.reduce(times) - np.fmin.reduce(times) > _LONG_SECONDS
    if long_runs and not per and binning.per == "spectrum":
        yield "each scan became a row; for chromatography give --per file or --window SECONDS"

    names = f"{binning.axis_file} {text(obs, 'file').names[0]}"
    if binning.axis == "mz" and (_RAMAN.search(names) or matrix.positions[0] < 0):
        yield "the positions were taken as m/z; for Raman shifts give --axis raman"

    groups, labels = text(obs, "group").codes, text(obs, "label").codes
    if label_from and (mixed := (np.bincount(groups[distinct(groups, labels)[1]]) > 1).sum()):
        yield (
            f"{counted(mixed, 'group')} took several labels; if they only share a name, "
            "see --label-from in man ms-bin"
        )
