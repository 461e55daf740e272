"""The model and the inputs that ms-predict is given."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from mstools.core.bundle import Bundle
from mstools.core.compute import Compute
from mstools.core.errors import UsageError, about
from mstools.models import need_classes
from mstools.models.answers import check_probe
from mstools.prediction.answers import Predictor
from mstools.readers.formats import SUFFIXES
from mstools.readers.inputs import Input, find_inputs
from mstools.readers.streams import suffix_of
from mstools.store.bundle_file import read_bundle
from mstools.store.pipes import STDIO, input_name, is_hdf5, seekable

log = logging.getLogger(__name__)


def checked_bundle(path: Path, compute: Compute) -> Bundle:
    bundle = read_bundle(path)
    check_probe(bundle, compute)
    return bundle


def load_bundle(name: str, compute: Compute) -> Bundle:
    with seekable(name) as path:
        return checked_bundle(path, compute)


def predictor_for(
    name: str, compute: Compute, *, unrelated_groups: bool, axis_file: str | None, gated: bool
) -> Predictor:
    bundle = load_bundle(name, compute)
    with about(input_name(name)):
        need_classes(bundle.model)
    if gated and not bundle.gate:
        log.warning(
            f"{input_name(name)}: it is from an older mstools and has no gate, so even noise gets "
            "a class; train it again, or give --no-gate"
        )
    axis_file = axis_file or bundle.recipe.binning.axis_file
    return Predictor(bundle, unrelated_groups, axis_file, compute, gated)


def sorted_out(
    paths: Sequence[str], sheet: str | None, label_from: str | None, axis_file: str | None
) -> tuple[list[str], list[Input]]:
    """Return the matrices among the paths, and the raw files."""
    matrices = dict.fromkeys(matrices_among(paths))
    raw = [name for name in paths if name not in matrices]
    if matrices and (sheet or label_from):
        raise UsageError("a matrix carries its own labels", "change them with ms-label")
    return list(matrices), find_inputs(raw, sheet, label_from, axis_file)


def matrices_among(paths: Sequence[str]) -> list[str]:
    return [name for name in paths if _is_matrix(name)]


def _is_matrix(name: str) -> bool:
    path = Path(name)
    if name == STDIO or path.is_fifo():
        return True
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    return path.suffix in (".h5", ".h5ad") or (suffix_of(path) not in SUFFIXES and is_hdf5(path))
