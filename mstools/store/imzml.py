"""Writes pixels as imzML 1.1 with its .ibd file."""

import hashlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from uuid import UUID

import numpy as np

from mstools import __version__
from mstools.core.arrays import Array, offsets_of, spans
from mstools.core.blocks import Sparse
from mstools.core.errors import MsError
from mstools.core.matrix import Matrix
from mstools.core.table import distinct, numbers
from mstools.store.pipes import output

log = logging.getLogger(__name__)
_UUID_BYTES = 16
_PIXELS_AT_ONCE = 1 << 12
_TERMS = {
    "MS1 spectrum": "MS:1000579",
    "MSn spectrum": "MS:1000580",
    "centroid spectrum": "MS:1000127",
    "profile spectrum": "MS:1000128",
    "negative scan": "MS:1000129",
    "positive scan": "MS:1000130",
    "continuous": "IMS:1000030",
    "processed": "IMS:1000031",
}
_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<mzML xmlns="http://psi.hupo.org/ms/mzml" version="1.1">
<cvList count="3">
<cv id="MS" fullName="Mass Spectrometry Ontology" URI="http://purl.obolibrary.org/obo/ms.obo"/>
<cv id="UO" fullName="Unit Ontology" URI="http://purl.obolibrary.org/obo/uo.obo"/>
<cv id="IMS" fullName="Imaging MS Ontology"
 URI="https://raw.githubusercontent.com/imzML/imzML/master/imagingMS.obo"/>
</cvList>
<fileDescription><fileContent>
{content}{storage}\
<cvParam cvRef="IMS" accession="IMS:1000080" name="universally unique identifier" value="{uuid}"/>
<cvParam cvRef="IMS" accession="IMS:1000091" name="ibd SHA-1" value="{sha1}"/>
</fileContent></fileDescription>
<referenceableParamGroupList count="3">
<referenceableParamGroup id="spectrum">
{content}{polarity}<cvParam cvRef="MS" accession="MS:1000511" name="ms level" value="{level}"/>
</referenceableParamGroup>
<referenceableParamGroup id="mzArray">
<cvParam cvRef="MS" accession="MS:1000514" name="m/z array"
 unitCvRef="MS" unitAccession="MS:1000040" unitName="m/z"/>
<cvParam cvRef="MS" accession="MS:1000523" name="64-bit float"/>
<cvParam cvRef="MS" accession="MS:1000576" name="no compression"/>
<cvParam cvRef="IMS" accession="IMS:1000101" name="external data" value="true"/>
</referenceableParamGroup>
<referenceableParamGroup id="intensityArray">
<cvParam cvRef="MS" accession="MS:1000515" name="intensity array"
 unitCvRef="MS" unitAccession="MS:1000131" unitName="number of detector counts"/>
<cvParam cvRef="MS" accession="MS:1000521" name="32-bit float"/>
<cvParam cvRef="MS" accession="MS:1000576" name="no compression"/>
<cvParam cvRef="IMS" accession="IMS:1000101" name="external data" value="true"/>
</referenceableParamGroup>
</referenceableParamGroupList>
<softwareList count="1"><software id="ms-export" version="{version}">
<cvParam cvRef="MS" accession="MS:1000799" name="custom unreleased software tool" value="mstools"/>
</software></softwareList>
<scanSettingsList count="1"><scanSettings id="image">
<cvParam cvRef="IMS" accession="IMS:1000042" name="max count of pixels x" value="{x}"/>
<cvParam cvRef="IMS" accession="IMS:1000043" name="max count of pixels y" value="{y}"/>
</scanSettings></scanSettingsList>
<instrumentConfigurationList count="1"><instrumentConfiguration id="unknown">
<cvParam cvRef="MS" accession="MS:1000031" name="instrument model"/>
</instrumentConfiguration></instrumentConfigurationList>
<dataProcessingList count="1"><dataProcessing id="export">
<processingMethod order="0" softwareRef="ms-export">
<cvParam cvRef="MS" accession="MS:1000544" name="Conversion to mzML"/>
</processingMethod></dataProcessing></dataProcessingList>
<run id="run" defaultInstrumentConfigurationRef="unknown">
<spectrumList count="{count}" defaultDataProcessingRef="export">
"""
_ARRAY = """<binaryDataArray encodedLength="0"><referenceableParamGroupRef ref="{}"/>
<cvParam cvRef="IMS" accession="IMS:1000102" name="external offset" value="%d"/>
<cvParam cvRef="IMS" accession="IMS:1000103" name="external array length" value="%d"/>
<cvParam cvRef="IMS" accession="IMS:1000104" name="external encoded length" value="%d"/>
<binary/></binaryDataArray>
"""
_PIXEL = f"""<spectrum index="%d" id="spectrum=%d" defaultArrayLength="0">
<referenceableParamGroupRef ref="spectrum"/>
<scanList count="1"><cvParam cvRef="MS" accession="MS:1000795" name="no combination"/><scan>
<cvParam cvRef="IMS" accession="IMS:1000050" name="position x" value="%d"/>
<cvParam cvRef="IMS" accession="IMS:1000051" name="position y" value="%d"/>
</scan></scanList>
<binaryDataArrayList count="2">
{_ARRAY.format("mzArray")}{_ARRAY.format("intensityArray")}</binaryDataArrayList>
</spectrum>
""".encode()
_TAIL = b"</spectrumList>\n</run>\n</mzML>\n"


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
        level = recipe.binning.ms_level
        head = _HEAD.format(
            content=_term("MS1 spectrum" if level == 1 else "MSn spectrum")
            + _term("profile spectrum" if recipe.grid.profile else "centroid spectrum"),
            storage=_term("processed" if processed else "continuous"),
            polarity={"+": _term("positive scan"), "-": _term("negative scan")}.get(
                recipe.binning.polarity or "", ""
            ),
            uuid=uuid,
            sha1=sha1,
            level=level,
            version=__version__,
            x=x.max(),
            y=y.max(),
            count=len(x),
        )
        file.write(head.encode())
        file.writelines(_spectra(x, y, counts, processed))
        file.write(_TAIL)
        file.flush()
        os.fsync(file.fileno())


def _term(name: str) -> str:
    accession = _TERMS[name]
    return f'<cvParam cvRef="{accession.split(":")[0]}" accession="{accession}" name="{name}"/>\n'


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
