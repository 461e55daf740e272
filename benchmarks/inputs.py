"""Simulated benchmark inputs, laid out as msconvert and pyimzML write them.

A pool of distinct scans is encoded once and repeated in random order, so a 5 GB file takes seconds
to make. Neighbouring scans differ, and no reader gains from the repeats.
"""

import base64
import uuid
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pynumpress

POOL = 200


def cv(accession, name, value="", unit=""):
    ref = accession.split(":")[0]
    return f'<cvParam cvRef="{ref}" accession="{accession}" name="{name}" value="{value}"{unit}/>\n'


MZ = ' unitCvRef="MS" unitAccession="MS:1000040" unitName="m/z"'
COUNTS = ' unitCvRef="MS" unitAccession="MS:1000131" unitName="number of detector counts"'
MINUTES = ' unitCvRef="UO" unitAccession="UO:0000031" unitName="minute"'
ROOT = '<mzML xmlns="http://psi.hupo.org/ms/mzml" version="1.1.0" id="simulated">\n'
CV_LIST = """<cvList count="3">
<cv id="MS" fullName="Mass Spectrometry Ontology" version="4.1.0" URI="psi-ms.obo"/>
<cv id="UO" fullName="Unit Ontology" version="1" URI="unit.obo"/>
<cv id="IMS" fullName="Imaging MS Ontology" version="1.1.0" URI="imagingMS.obo"/>
</cvList>
"""
SOFTWARE = f"""<softwareList count="1"><software id="sim" version="1">
{cv("MS:1000799", "custom unreleased software tool", "sim")}</software></softwareList>
"""
RUN = f"""<instrumentConfigurationList count="1"><instrumentConfiguration id="IC1">
{cv("MS:1000031", "instrument model")}</instrumentConfiguration></instrumentConfigurationList>
<dataProcessingList count="1"><dataProcessing id="dp"><processingMethod order="0" softwareRef="sim">
{cv("MS:1000544", "Conversion to mzML")}</processingMethod></dataProcessing></dataProcessingList>
<run id="run" defaultInstrumentConfigurationRef="IC1">
"""
PRECURSOR = f"""<precursorList count="1">
<precursor spectrumRef="controllerType=0 controllerNumber=1 scan=1">
<isolationWindow>
{cv("MS:1000827", "isolation window target m/z", 810.79, MZ)}\
{cv("MS:1000828", "isolation window lower offset", 1.0, MZ)}\
{cv("MS:1000829", "isolation window upper offset", 1.0, MZ)}</isolationWindow>
<selectedIonList count="1">
<selectedIon>
{cv("MS:1000744", "selected ion m/z", 810.789428710938, MZ)}{cv("MS:1000041", "charge state", 2)}\
{cv("MS:1000042", "peak intensity", 1.2e6, COUNTS)}</selectedIon>
</selectedIonList>
<activation>
{cv("MS:1000133", "collision-induced dissociation")}{cv("MS:1000045", "collision energy", 35.0)}\
</activation>
</precursor>
</precursorList>
"""


def indent(text):
    return "".join(" " * 12 + line for line in text.splitlines(keepends=True))


def numpressed(values):
    """Return an array and its term, as msconvert's --numpressLinear and --numpressSlof do."""
    if values.dtype == np.float64:
        packed = pynumpress.encode_linear(values, pynumpress.optimal_linear_fixed_point(values))
        return packed, ("MS:1002746", "MS-Numpress linear prediction compression followed by zlib")
    values = values.astype(np.float64)
    packed = pynumpress.encode_slof(values, pynumpress.optimal_slof_fixed_point(values))
    return packed, ("MS:1002748", "MS-Numpress short logged float compression followed by zlib")


def array_element(values, kind, numpress):
    packed, term = numpressed(values) if numpress else (values, ("MS:1000574", "zlib compression"))
    text = base64.b64encode(zlib.compress(packed.tobytes())).decode()
    wide = numpress or values.dtype == np.float64
    precision = cv("MS:1000523", "64-bit float") if wide else cv("MS:1000521", "32-bit float")
    return (
        f'<binaryDataArray encodedLength="{len(text)}">\n{precision}'
        f"{cv(*term)}{kind}<binary>{text}</binary>\n</binaryDataArray>\n"
    )


def scan_parts(mz, intensity, level, profile, numpress=False):
    """Return a scan's length and its text before and after the start time."""
    mode = ("MS:1000128", "profile spectrum") if profile else ("MS:1000127", "centroid spectrum")
    kind = ("MS:1000579", "MS1 spectrum") if level == 1 else ("MS:1000580", "MSn spectrum")
    before = (
        f"{cv(*kind)}{cv('MS:1000511', 'ms level', level)}{cv('MS:1000130', 'positive scan')}"
        f"{cv(*mode)}{cv('MS:1000504', 'base peak m/z', mz[intensity.argmax()], MZ)}"
        f"{cv('MS:1000505', 'base peak intensity', intensity.max(), COUNTS)}"
        f"{cv('MS:1000285', 'total ion current', intensity.sum())}"
        f"{cv('MS:1000528', 'lowest observed m/z', mz[0], MZ)}"
        f"{cv('MS:1000527', 'highest observed m/z', mz[-1], MZ)}"
        f'<scanList count="1">\n{cv("MS:1000795", "no combination")}<scan>\n'
    )
    after = (
        f"{cv('MS:1000512', 'filter string', 'FTMS + p NSI Full ms [100.00-1600.00]')}"
        f'<scanWindowList count="1">\n<scanWindow>\n'
        f"{cv('MS:1000501', 'scan window lower limit', 100, MZ)}"
        f"{cv('MS:1000500', 'scan window upper limit', 1600, MZ)}"
        f"</scanWindow>\n</scanWindowList>\n</scan>\n</scanList>\n{PRECURSOR * (level - 1)}"
        f'<binaryDataArrayList count="2">\n'
        f"{array_element(mz, cv('MS:1000514', 'm/z array', '', MZ), numpress)}"
        f"{array_element(intensity, cv('MS:1000515', 'intensity array', '', COUNTS), numpress)}"
        f"</binaryDataArrayList>\n</spectrum>\n"
    )
    return len(mz), indent(before), indent(after)


def centroids(rng, count):
    count = int(rng.integers(count // 2, count * 3 // 2))
    return np.sort(rng.uniform(100, 1600, count)), rng.lognormal(9, 1.5, count).astype(np.float32)


def orbitrap_profile(rng, peaks=1500):
    """Clusters of 16 points with zero flanks, on an axis that differs from scan to scan."""
    centres, heights = centroids(rng, peaks)
    steps = np.arange(-8, 8)
    mz = (centres[:, None] * (1 + steps * 3e-6)).ravel()
    shape = np.where(abs(steps + 0.5) < 4, np.exp(-(steps**2) / 6), 0)
    order = np.argsort(mz)
    return mz[order], (heights[:, None] * shape).astype(np.float32).ravel()[order]


def time_of_flight_profile(rng):
    """Ion counts over noise, on an axis that every scan shares."""
    mz = np.linspace(100**0.5, 1600**0.5, 100_000) ** 2
    peaks = np.zeros(len(mz))
    peaks[rng.integers(len(mz), size=500)] = rng.lognormal(4, 1.5, 500)
    return mz, rng.poisson(2 + np.convolve(peaks, np.hanning(9), "same")).astype(np.float32)


MS1 = {
    "dda": partial(centroids, count=2500),
    "fourier": orbitrap_profile,
    "tof": time_of_flight_profile,
}


def write_mzml(path: Path, megabytes: float, kind: str, numpress: bool = False, seed: int = 0):
    """Write an indexed mzML: centroid DDA with ten MS2 per MS1, or profile MS1 scans."""
    rng = np.random.default_rng(seed)
    pools = [[scan_parts(*MS1[kind](rng), 1, kind != "dda", numpress) for _ in range(POOL)]]
    if kind == "dda":
        pools += [[scan_parts(*centroids(rng, 200), 2, False) for _ in range(POOL)]] * 10
    cycle_bytes = sum(np.mean([len(a) + len(b) + 270 for _, a, b in pool]) for pool in pools)
    count = max(1, round(megabytes * 1e6 / cycle_bytes)) * len(pools)
    offsets = []
    with open(path, "w", newline="") as file:
        at = file.write(
            '<?xml version="1.0" encoding="utf-8"?>\n'
            f'<indexedmzML xmlns="http://psi.hupo.org/ms/mzml">\n{ROOT}{CV_LIST}'
            f"<fileDescription><fileContent>{cv('MS:1000579', 'MS1 spectrum')}</fileContent>"
            f"</fileDescription>\n{SOFTWARE}{RUN}"
            f'<spectrumList count="{count}" defaultDataProcessingRef="dp">\n'
        )
        for index in range(count):
            length, before, after = pools[index % len(pools)][rng.integers(POOL)]
            name = f"controllerType=0 controllerNumber=1 scan={index + 1}"
            offsets.append(f'<offset idRef="{name}">{at}</offset>\n')
            time = cv("MS:1000016", "scan start time", round(index * 90 / count, 6), MINUTES)
            at += file.write(
                f'<spectrum index="{index}" id="{name}" defaultArrayLength="{length}">\n'
                f"{before}{time}{after}"
            )
        at += file.write("</spectrumList>\n</run>\n</mzML>\n")
        file.write(
            f'<indexList count="1">\n<index name="spectrum">\n{"".join(offsets)}</index>\n'
            f"</indexList>\n<indexListOffset>{at}</indexListOffset>\n"
            f"<fileChecksum>{'0' * 40}</fileChecksum>\n</indexedmzML>\n"
        )


def external_array(group, values, offset):
    return (
        f'<binaryDataArray encodedLength="0">\n<referenceableParamGroupRef ref="{group}"/>\n'
        f"{cv('IMS:1000103', 'external array length', len(values))}"
        f"{cv('IMS:1000104', 'external encoded length', values.nbytes)}"
        f"{cv('IMS:1000102', 'external offset', offset)}<binary/>\n</binaryDataArray>\n"
    )


def write_imzml(
    path: Path, pixels: float, peaks: int = 300, continuous: bool = False, seed: int = 0
):
    """Write a centroided imzML and its .ibd."""
    rng = np.random.default_rng(seed)
    pixels, pool = int(pixels), [centroids(rng, peaks) for _ in range(POOL)]
    if continuous:
        pool = [(pool[0][0], rng.permutation(pool[0][1])) for _ in pool]
    identity, side = uuid.UUID(bytes=rng.bytes(16)), int(pixels**0.5)
    drawn = [pool[choice] for choice in rng.integers(POOL, size=pixels)]
    mode = ("IMS:1000030", "continuous") if continuous else ("IMS:1000031", "processed")
    plain = cv("MS:1000576", "no compression") + cv("IMS:1000101", "external data", "true")
    with open(path, "w", newline="") as xml, open(path.with_suffix(".ibd"), "wb") as ibd:
        at = ibd.write(identity.bytes)
        xml.write(
            f'<?xml version="1.0" encoding="utf-8"?>\n{ROOT}{CV_LIST}<fileDescription><fileContent>'
            f"{cv(*mode)}{cv('IMS:1000091', 'ibd SHA-1', '0' * 40)}"
            f"{cv('IMS:1000080', 'universally unique identifier', f'{{{identity}}}')}"
            '</fileContent></fileDescription>\n<referenceableParamGroupList count="3">\n'
            f'<referenceableParamGroup id="mzArray">{cv("MS:1000514", "m/z array", "", MZ)}'
            f"{cv('MS:1000523', '64-bit float')}{plain}</referenceableParamGroup>\n"
            '<referenceableParamGroup id="intensityArray">'
            f"{cv('MS:1000515', 'intensity array', '', COUNTS)}"
            f"{cv('MS:1000521', '32-bit float')}{plain}</referenceableParamGroup>\n"
            f'<referenceableParamGroup id="spectrum1">{cv("MS:1000579", "MS1 spectrum")}'
            f"{cv('MS:1000511', 'ms level', 1)}{cv('MS:1000127', 'centroid spectrum')}"
            f"</referenceableParamGroup>\n</referenceableParamGroupList>\n{SOFTWARE}"
            '<scanSettingsList count="1"><scanSettings id="settings">'
            f"{cv('IMS:1000042', 'max count of pixels x', side)}"
            f"{cv('IMS:1000043', 'max count of pixels y', -(-pixels // side))}"
            f"</scanSettings></scanSettingsList>\n{RUN}"
            f'<spectrumList count="{pixels}" defaultDataProcessingRef="dp">\n'
        )
        for index, (mz, intensity) in enumerate(drawn):
            if not (continuous and index):
                mz_at, at = at, at + ibd.write(mz.tobytes())
            element = (
                f'<spectrum defaultArrayLength="0" id="spectrum={index + 1}" index="{index}">\n'
                '<referenceableParamGroupRef ref="spectrum1"/>\n'
                f"{cv('MS:1000528', 'lowest observed m/z', mz[0], MZ)}"
                f"{cv('MS:1000527', 'highest observed m/z', mz[-1], MZ)}"
                f"{cv('MS:1000504', 'base peak m/z', mz[intensity.argmax()], MZ)}"
                f"{cv('MS:1000505', 'base peak intensity', intensity.max(), COUNTS)}"
                f"{cv('MS:1000285', 'total ion current', intensity.sum())}"
                f'<scanList count="1">\n{cv("MS:1000795", "no combination")}'
                '<scan instrumentConfigurationRef="IC1">\n'
                f"{cv('IMS:1000050', 'position x', index % side + 1)}"
                f"{cv('IMS:1000051', 'position y', index // side + 1)}"
                '</scan>\n</scanList>\n<binaryDataArrayList count="2">\n'
                f"{external_array('mzArray', mz, mz_at)}"
                f"{external_array('intensityArray', intensity, at)}"
                "</binaryDataArrayList>\n</spectrum>\n"
            )
            xml.write(indent(element))
            at += ibd.write(intensity.tobytes())
        xml.write("</spectrumList>\n</run>\n</mzML>\n")
