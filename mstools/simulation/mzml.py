"""Writes a simulated sample as mzML 1.1."""

from pathlib import Path

from isal import isal_zlib
from pybase64 import b64encode_as_string

from mstools.core.arrays import Array
from mstools.simulation.study import Sample
from mstools.store.psi import INTENSITY_ARRAY, MZ_ARRAY, TAIL, head, term

_NOTICE = '<userParam name="simulated data" value="made up by ms-simulate; not a measurement"/>\n'
_SPECTRUM = f"""<spectrum index="%d" id="scan=%d" defaultArrayLength="%d">
{term("MS1 spectrum")}{term("ms level", 1)}{term("positive scan")}%s\
<scanList count="1">{term("no combination")}<scan>
<cvParam cvRef="MS" accession="MS:1000016" name="scan start time" value="%s"
 unitCvRef="UO" unitAccession="UO:0000010" unitName="second"/>
</scan></scanList>
<binaryDataArrayList count="2">
%s</binaryDataArrayList>
</spectrum>
"""
_ARRAY = f"""<binaryDataArray encodedLength="%d">
%s{term("zlib compression")}<binary>%s</binary>
</binaryDataArray>
"""


def write_mzml(path: Path, sample: Sample, profile: bool = False) -> None:
    mode = term("profile spectrum" if profile else "centroid spectrum")
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(head("ms-simulate", term("MS1 spectrum") + _NOTICE, len(sample.times)))
        scans = zip(sample.times, sample.positions, sample.intensities, strict=True)
        for index, (time, mz, heights) in enumerate(scans):
            arrays = _array(mz, "<f8", MZ_ARRAY) + _array(heights, "<f4", INTENSITY_ARRAY)
            file.write(_SPECTRUM % (index, index + 1, len(mz), mode, time, arrays))
        file.write(TAIL)


def _array(values: Array, dtype: str, terms: str) -> str:
    text = b64encode_as_string(isal_zlib.compress(values.astype(dtype).tobytes()))
    return _ARRAY % (len(text), terms, text)
