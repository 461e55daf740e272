"""Reads files in this process, into the scans that the builders take."""

import numpy as np
import pytest

from mstools import readers
from mstools.core.errors import MsError
from mstools.core.spectra import Wanted
from mstools.readers import andi, mgf, psi, psi_chunks, ranges
from tests.builders import Scan


def read(path, ms_level=None, polarity=None, **choices):
    scans = []
    for spectra in readers.read_whole(path, Wanted(ms_level, polarity, **choices)):
        columns, filters = spectra.scans.columns, spectra.scans.filters
        for number, at in enumerate(spectra.chosen):
            scans.append(
                Scan(
                    *spectra.points.one(number),
                    time=columns["rt"][at] if "rt" in columns else None,
                    level=spectra.scans.levels[at],
                    polarity={1: "+", -1: "-", 0: None}[spectra.scans.polarities[at]],
                    mode=spectra.mode,
                    pixel=(columns["x"][at], columns["y"][at]) if "x" in columns else None,
                    filter=filters.tolist()[at] or None if filters else None,
                )
            )
    return scans


def assert_same_points(found, expected, rtol=0.0):
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        assert len(ours.mz) == len(theirs.mz)
        np.testing.assert_allclose(ours.mz, theirs.mz, rtol)
        np.testing.assert_allclose(ours.intensity, theirs.intensity, rtol)


def refusal(path):
    with pytest.raises(MsError) as caught:
        read(path)
    return str(caught.value)


def shrink_sizes(patch, part=600, chunk=300, batch=25):
    """Make a small file take the route of a huge one."""
    patch.setattr(ranges, "PART_BYTES", part)
    patch.setattr(ranges, "MIN_PART_BYTES", part)
    patch.setattr(mgf, "BLOCK_BYTES", chunk)
    patch.setattr(psi_chunks, "CHUNK_BYTES", chunk)
    patch.setattr(psi, "BATCH_POINTS", batch)
    patch.setattr(andi, "BATCH_POINTS", batch)
    patch.setattr("mstools.binning.shares.TASK_BYTES", part)
