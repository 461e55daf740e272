"""Writes pixels as imzML 1.1 with its .ibd file."""

import hashlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from uuid import UUID

import numpy as np

from mstools.core.arrays import Array, offsets_of, spans
from mstools.core.blocks import Sparse
from mstools.core.errors import MsError
from mstools.core.matrix import Matrix
from mstools.core.recipe import Recipe
from mstools.core.table import distinct, numbers
from mstools.store.pipes import output
from mstools.store.psi import INTENSITY_ARRAY, MZ_ARRAY, TAIL, head, term

log = logging.getLogger(__name__)
_UUID_BYTES = 16
_PIXELS_AT_ONCE = 1 << 12
_EXTERNAL = term("no compression") + term("external data", "true")
_GROUPS = f"""<referenceableParamGroupList count="3">
<referenceableParamGroup id="spectrum">
%s</referenceableParamGroup>
<referenceableParamGroup id="mzArray">
{MZ_ARRAY}{_EXTERNAL}</referenceableParamGroup>
<referenceableParamGroup id="intensityArray">
{INTENSITY_ARRAY}{_EXTERNAL}</referenceableParamGroup>
</referenceableParamGroupList>
"""
_IMAGE = f"""<scanSettingsList count="1"><scanSettings id="image">
{term("max count of pixels x", "%d")}{term("max count of pixels y", "%d")}\
</scanSettings></scanSettingsList>
"""
_PLACE = "".join(term(f"external {n}", "%d") for n in ("offset", "array length", "encoded length"))
_PIXEL = f"""<spectrum index="%d" id="spectrum=%d" defaultArrayLength="0">
<referenceableParamGroupRef ref="spectrum"/>
<scanList count="1">{term("no combination")}<scan>
{term("position x", "%d")}{term("position y", "%d")}</scan></scanList>
<binaryDataArrayList count="2">
<binaryDataArray encodedLength="0"><referenceableParamGroupRef ref="mzArray"/>
{_PLACE}<binary/></binaryDataArray>
<binaryDataArray encodedLength="0"><referenceableParamGroupRef ref="intensityArray"/>
{_PLACE}<binary/></binaryDataArray>
</binaryDataArrayList>
</spectrum>
""".encode()
_POLARITIES = {"+": term("positive scan"), "-": term("negative scan")}


def ibd_beside(name: str) -> str:
    return str(Path(name).with_suffix(".ibd"))


def write_imzml(name: str, matrix: Matrix) -> None:
    x, y = _pixels(matrix)
    recipe = matrix.recipe
    # Without its empty bins a kept axis or a curve could not be read back as it was.
    peaks = recipe.grid.points is None and recipe.binning.method != "interp"
    processed = peaks and isinstance(next(iter(matrix.rows.blocks())), Sparse)
    # Both files are on disk in full before either takes its name.
    with output(name) as xml, output(ibd_beside(name)) as ibd, open(xml, "wb") as file:
        counts, uuid, sha1 = _write_ibd(ibd, matrix, processed)
        content = term("processed" if processed else "continuous")
        content += term("universally unique identifier", uuid) + term("ibd SHA-1", sha1)
        file.write(_head(recipe, content, x, y).encode())
        file.writelines(_spectra(x, y, counts, processed))
        file.write(TAIL.encode())
        file.flush()
        os.fsync(file.fileno())


def _head(recipe: Recipe, content: str, x: Array, y: Array) -> str:
    level, polarity = recipe.binning.ms_level, _POLARITIES.get(recipe.binning.polarity or "", "")
    kind = term("MS1 spectrum" if level == 1 else "MSn spectrum")
    kind += term("profile spectrum" if recipe.grid.profile else "centroid spectrum")
    groups = _GROUPS % (kind + polarity + term("ms level", level))
    return head("ms-export", kind + content, len(x), groups, _IMAGE % (x.max(), y.max()))


def _pixels(matrix: Matrix) -> Array:
    recipe, derived = matrix.recipe, np.isnan(matrix.positions).any()
    if recipe.binning.axis != "mz" or recipe.grid.kind in ("features", "tensor") or derived:
        raise MsError("imzML holds only mass spectra", "export it as CSV")
    pixels = np.array([numbers(matrix.obs, "x"), numbers(matrix.obs, "y")])
    if not ((abs(pixels) < 2**31) & (pixels == pixels.round())).all():
        raise MsError(
            "imzML needs whole numbers x and y for every row",
            "attach them with ms-label --samples, or export it as CSV",
        )
    pixels = pixels.astype(np.int64)
    places, first = distinct(*pixels)
    if len(first) < len(places):
        x, y = pixels[:, first[np.bincount(places).argmax()]]
        raise MsError(
            f"several rows lie at x={x}, y={y}",
            "choose one image first, as with ms-label --keep file=NAME",
        )
    if pixels.min() < 1:
        log.warning("imzML counts pixels from 1, so some viewers will misplace those below that")
    return pixels


def _write_ibd(path: Path, matrix: Matrix, processed: bool) -> tuple[Array, UUID, str]:
    """Return each pixel's number of points, and the file's identifier and checksum."""
    axis, content = matrix.positions.astype("<f8"), hashlib.sha1(usedforsecurity=False)
    counts = np.full(matrix.rows.count, len(axis))

    def pieces() -> Iterator[Array]:
        if not processed:
            yield axis
        for at, block in (matrix.rows if processed else matrix.rows.densified()).located():
            values = np.ascontiguousarray(block.values, "<f4")
            if not isinstance(block, Sparse):
                yield values
                continue
            # In words of four bytes, each pixel has 2n of m/z and then n of intensity.
            counts[at], starts = np.diff(block.offsets), 3 * block.offsets[:-1]
            words = np.empty(3 * len(values), "<u4")
            words[spans(starts, 2 * counts[at])] = axis[block.indices].view("<u4")
            words[spans(starts + 2 * counts[at], counts[at])] = values.view("<u4")
            yield words

    with open(path, "w+b") as file:
        file.seek(_UUID_BYTES)
        for piece in pieces():
            file.write(piece.data)
            content.update(piece.data)
        # Taken from the content, so that the same matrix gives the same files.
        uuid = UUID(bytes=content.digest()[:_UUID_BYTES], version=4)
        file.seek(0)
        file.write(uuid.bytes)
        file.seek(0)
        checksum = hashlib.file_digest(file, lambda: hashlib.sha1(usedforsecurity=False))
    return counts, uuid, checksum.hexdigest().upper()


def _spectra(x: Array, y: Array, counts: Array, processed: bool) -> Iterator[bytes]:
    before, index = offsets_of(counts)[:-1], np.arange(len(counts))
    mz = _UUID_BYTES + 12 * before * processed
    heights = mz + 8 * counts + 4 * before * (not processed)
    fields = (index, index + 1, x, y, mz, counts, 8 * counts, heights, counts, 4 * counts)
    for start in range(0, len(counts), _PIXELS_AT_ONCE):
        some = np.column_stack([field[start : start + _PIXELS_AT_ONCE] for field in fields])
        yield _PIXEL * len(some) % tuple(some.ravel().tolist())
