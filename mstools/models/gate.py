"""How far a spectrum lies from the training spectra, by each check of the rejection gate."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from mstools.core.arrays import Array
from mstools.core.blocks import Block, Dense
from mstools.core.bundle import Gate
from mstools.core.matrix import AT_TOP, FIRST_BIN, LAST_BIN, TOP, TOTAL
from mstools.core.rows import BLOCK_VALUES
from mstools.core.table import Table, numbers
from mstools.models.auto.views import root

MOST_COLUMNS, STRETCH = 2048, 32
# In the order in which they are tried: the problem and the remedy.
CHECKS = {
    "saturated": ("its highest peaks are cut flat", "lower the gain, the laser power or the load"),
    "short": ("it covers too little of the model's range", "check the method and the export"),
    "weak": ("it is far weaker than the training spectra", "check for a blank, or other units"),
    "strong": ("it is far stronger than the training spectra", "check the gain and the units"),
    "rough": ("it is far noisier than the training spectra", "check for a blank or a poor spot"),
    "smooth": ("its peaks are far fainter than in training", "check for a blank or a poor spot"),
    "peaks": (
        "its peaks are unlike those of the training spectra",
        "check for a blank, another specimen type or a shifted axis",
    ),
    "shape": (
        "its shape is unlike that of the training spectra",
        "check the specimen type and the instrument's settings",
    ),
    "flat": ("no peak stands out as in training", "check for a blank or a poor spot"),
}
_TINY = 1e-6


def coarse(block: Block) -> Iterator[Array]:
    """Yield the signed roots of sums of neighbouring columns, as rows x stretches x columns."""
    pool = -(-block.width // MOST_COLUMNS)
    count = block.width // pool
    stretches = max(count // STRETCH, 1)
    count -= count % stretches
    step = max(BLOCK_VALUES // count, 1)
    for start in range(0, len(block), step):
        if isinstance(block, Dense):
            sums = block.values[start : start + step, : count * pool]
            if pool > 1:
                sums = sums.reshape(len(sums), count, pool) @ np.ones(pool, np.float32)
        else:
            part = block.stretch(start, start + step)
            places = part.per_value(np.arange(len(part)) * (count + 1))
            places += np.minimum(part.indices // pool, count)
            sums = np.bincount(places, part.values, len(part) * (count + 1)).astype(np.float32)
            sums = sums.reshape(len(part), count + 1)[:, :count]
        roots = np.sqrt(sums) if sums.min() >= 0 else root(sums)
        yield roots.reshape(len(roots), stretches, -1)


@cache
def trends(size: int) -> Array:
    """Return orthonormal columns for a stretch's baseline: a parabola or, if short, a level."""
    powers = np.vander(np.linspace(-1, 1, size), 3 if size >= STRETCH // 2 else 1)
    return np.linalg.qr(powers)[0].astype(np.float32)


def split(roots: Array) -> tuple[Array, Array]:
    """Return the rows whole, and without the baseline of each stretch."""
    basis, flat = trends(roots.shape[2]), roots.reshape(-1, roots.shape[2])
    peaks = flat - flat @ basis @ basis.T
    return roots.reshape(len(roots), -1), peaks.reshape(len(roots), -1)


def energy(rows: Array) -> Array:
    squares: Array = np.einsum("ij,ij->i", rows, rows).astype(np.float64)
    return squares


def unexplained(part: Array, whole: Array) -> Array:
    """Return the log tangent of the angle to a subspace that holds `part` of the energy."""
    share = (part / np.where(whole > 0, whole, 1)).clip(_TINY, 1 - _TINY)
    tangents: Array = np.log((1 - share) / share) / 2
    return tangents


def of_vitals(obs: Table, span: Array) -> dict[str, Array]:
    """`span` is the first and the last bin that a training spectrum usually fills."""
    first, last = numbers(obs, FIRST_BIN), numbers(obs, LAST_BIN)
    covered = np.minimum(last, span[1]) - np.maximum(first, span[0]) + 1
    with np.errstate(all="ignore"):
        flat = np.log(numbers(obs, TOTAL) / numbers(obs, TOP))
    return {
        "saturated": numbers(obs, AT_TOP),
        "short": 1 - covered / (span[1] - span[0] + 1),
        "flat": np.where(np.isfinite(flat), flat, np.nan),
    }


def filled(block: Block, fill: Array | None) -> Block:
    if fill is None:
        return block
    return block.map(lambda values: np.where(np.isnan(values), block.of_column(fill), values))


def of_energies(whole: Array, peaks: Array) -> dict[str, Array]:
    level, rough = np.log(np.maximum(whole, 1e-300)), -unexplained(peaks, whole)
    return {"weak": -level, "strong": level, "rough": rough, "smooth": -rough}


def of_values(gate: Gate, block: Block) -> dict[str, Array]:
    """The subspace of peaks has no baseline, so the rows need not be rid of theirs."""
    parts, bases = [], np.vstack([gate.peaks, gate.shapes]).T
    for roots in coarse(filled(block, gate.fill)):
        rows, size = roots.reshape(len(roots), -1), roots.shape[2]
        whole, along = energy(rows), np.split(rows @ bases, [len(gate.peaks)], axis=1)
        peaks = whole - energy((roots.reshape(-1, size) @ trends(size)).reshape(len(rows), -1))
        # Where that difference would be mostly rounding, it is worked out the long way.
        if (faint := peaks < 1e-3 * whole).any():
            own = split(roots[faint])[1]
            peaks[faint], along[0][faint] = energy(own), own @ gate.peaks.T
        angles = map(unexplained, map(energy, along), (peaks, whole))
        parts.append(of_energies(whole, peaks) | dict(zip(("peaks", "shape"), angles, strict=True)))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
