"""Writes a simulated sample as mzML 1.1."""

import base64
import zlib
from pathlib import Path

from mstools import __version__
from mstools.core.arrays import Array
from mstools.simulation.study import Sample

_HEAD = """<?xml version="1.0" encoding="utf-8"?>
<mzML xmlns="http://psi.hupo.org/ms/mzml" version="1.1.0" id="simulated">
<cvList count="2">
<cv id="MS" fullName="Mass Spectrometry Ontology" URI="http://purl.obolibrary.org/obo/ms.obo"/>
<cv id="UO" fullName="Unit Ontology" URI="http://purl.obolibrary.org/obo/uo.obo"/>
</cvList>
<fileDescription><fileContent>
<cvParam cvRef="MS" accession="MS:1000579" name="MS1 spectrum"/>
<userParam name="simulated data" value="made up by ms-simulate; not a measurement"/>
</fileContent></fileDescription>
<softwareList count="1"><software id="ms-simulate" version="{version}">
<cvParam cvRef="MS" accession="MS:1000799" name="custom unreleased software tool" value="mstools"/>
</software></softwareList>
<instrumentConfigurationList count="1"><instrumentConfiguration id="simulated">
<cvParam cvRef="MS" accession="MS:1000031" name="instrument model"/>
</instrumentConfiguration></instrumentConfigurationList>
<dataProcessingList count="1"><dataProcessing id="simulation">
<processingMethod order="0" softwareRef="ms-simulate">
<cvParam cvRef="MS" accession="MS:1000544" name="Conversion to mzML"/>
</processingMethod></dataProcessing></dataProcessingList>
<run id="run" defaultInstrumentConfigurationRef="simulated">
<spectrumList count="{count}" defaultDataProcessingRef="simulation">
"""
_SPECTRUM = """<spectrum index="{index}" id="scan={scan}" defaultArrayLength="{length}">
<cvParam cvRef="MS" accession="MS:1000579" name="MS1 spectrum"/>
<cvParam cvRef="MS" accession="MS:1000511" name="ms level" value="1"/>
<cvParam cvRef="MS" accession="MS:1000130" name="positive scan"/>
<cvParam cvRef="MS" accession="MS:1000127" name="centroid spectrum"/>
<scanList count="1"><cvParam cvRef="MS" accession="MS:1000795" name="no combination"/><scan>
<cvParam cvRef="MS" accession="MS:1000016" name="scan start time" value="{time}"
 unitCvRef="UO" unitAccession="UO:0000010" unitName="second"/>
</scan></scanList>
<binaryDataArrayList count="2">
{arrays}</binaryDataArrayList>
</spectrum>
"""
_ARRAY = """<binaryDataArray encodedLength="{length}">
{terms}<cvParam cvRef="MS" accession="MS:1000574" name="zlib compression"/>
<binary>{text}</binary>
</binaryDataArray>
"""
_MZ = """<cvParam cvRef="MS" accession="MS:1000514" name="m/z array"
 unitCvRef="MS" unitAccession="MS:1000040" unitName="m/z"/>
<cvParam cvRef="MS" accession="MS:1000523" name="64-bit float"/>
"""
_INTENSITY = """<cvParam cvRef="MS" accession="MS:1000515" name="intensity array"
 unitCvRef="MS" unitAccession="MS:1000131" unitName="number of detector counts"/>
<cvParam cvRef="MS" accession="MS:1000521" name="32-bit float"/>
"""


def _array(values: Array, terms: str) -> str:
    text = base64.b64encode(zlib.compress(values.tobytes())).decode()
    return _ARRAY.format(length=len(text), terms=terms, text=text)


def write_mzml(path: Path, sample: Sample) -> None:
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(_HEAD.format(version=__version__, count=len(sample.times)))
        scans = zip(sample.times, sample.mz, sample.intensities, strict=True)
        for index, (time, mz, heights) in enumerate(scans):
            arrays = _array(mz.astype("<f8"), _MZ) + _array(heights.astype("<f4"), _INTENSITY)
            file.write(
                _SPECTRUM.format(
                    index=index, scan=index + 1, length=len(mz), time=time, arrays=arrays
                )
            )
        file.write("</spectrumList>\n</run>\n</mzML>\n")
