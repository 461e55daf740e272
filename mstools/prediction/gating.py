"""Passes rows through a bundle's gate, which rejects those unlike the training spectra."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block
from mstools.core.bundle import Gate
from mstools.core.frame import Frame
from mstools.core.table import Table, take
from mstools.models.gate import CHECKS, of_values, of_vitals

# Columns that no sample sheet can have.
DISTANCE, UNLIKE = "\0distance", "\0unlike"


def through_gate(frame: Frame, gate: Gate, rejecting: bool) -> Frame:
    """The two new columns are complete once the rows have been read."""
    distances, unlike = np.full(frame.rows.count, np.nan), np.zeros(frame.rows.count)

    def judged(at: slice, block: Block, obs: Table) -> None:
        values = of_vitals(obs, gate.span) | of_values(gate, block)
        beyond: dict[str, Array] = {name: values[name] - own for name, own in gate.limits.items()}
        # More digits would show the rounding, which depends on the rows that came along.
        distances[at] = np.exp(np.maximum(beyond.get("peaks", -np.inf), beyond["shape"])).round(2)
        for name in (name for name in CHECKS if name in beyond and rejecting):
            rows = at.start + np.flatnonzero(beyond[name] > 0)
            frame.reject(rows, *CHECKS[name])
            unlike[rows] = 1

    def blocks() -> Iterator[Block]:
        for at, block in frame.rows.located():
            if len(block):
                judged(at, block, take(frame.obs, at))
            yield block

    gated = frame.of_blocks(blocks)
    return replace(gated, obs=frame.obs | {DISTANCE: distances, UNLIKE: unlike})
