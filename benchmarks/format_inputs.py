"""Simulated mzXML, mzMLb, MGF and netCDF files, from the pool of scans that `inputs.py` draws."""

import base64
import warnings
import zlib
from pathlib import Path

import h5py
import numpy as np
from inputs import MS1, POOL, centroids
from scipy.io import netcdf_file

SECONDS = 5400
MZXML_HEAD = """<?xml version="1.0" encoding="ISO-8859-1"?>
<mzXML xmlns="http://sashimi.sourceforge.net/schema_revision/mzXML_3.2">
  <msRun scanCount="{count}" startTime="PT0S" endTime="PT{seconds}S">
    <parentFile fileName="simulated.raw" fileType="RAWData" fileSha1="{digest}"/>
    <dataProcessing>
      <software type="conversion" name="sim" version="1"/>
    </dataProcessing>
"""


def attributes(indent, **values):
    return "".join(f'\n{" " * indent}{name}="{value}"' for name, value in values.items())


def scan_parts(mz, intensity, level, profile):
    """Return a scan's text before and after the retention time, as msconvert lays it out."""
    packed = zlib.compress(np.column_stack([mz, intensity]).astype(">f8").tobytes())
    before = attributes(
        10,
        scanType="Full",
        centroided=int(not profile),
        msLevel=level,
        peaksCount=len(mz),
        polarity="+",
    )
    after = attributes(
        10,
        lowMz=mz[0],
        highMz=mz[-1],
        basePeakMz=mz[intensity.argmax()],
        basePeakIntensity=intensity.max(),
        totIonCurrent=intensity.sum(),
    )
    packing = attributes(
        13, compressedLen=len(packed), precision=64, byteOrder="network", contentType="m/z-int"
    )
    precursor = '      <precursorMz precursorIntensity="1.2e06">810.789428710938</precursorMz>\n'
    return before, (
        f'{after}>\n{precursor * (level - 1)}      <peaks compressionType="zlib"{packing}>'
        f"{base64.b64encode(packed).decode()}</peaks>\n    </scan>\n"
    )


def write_mzxml(path: Path, megabytes: float, kind: str = "dda", seed: int = 0):
    """Write an indexed mzXML: centroid DDA with ten MS2 per MS1, or profile MS1 scans."""
    rng = np.random.default_rng(seed)
    pools = [[scan_parts(*MS1[kind](rng), 1, profile=kind != "dda") for _ in range(POOL)]]
    if kind == "dda":
        pools += [[scan_parts(*centroids(rng, 200), 2, False) for _ in range(POOL)]] * 10
    cycle_bytes = sum(np.mean([len(a) + len(b) + 100 for a, b in pool]) for pool in pools)
    count = max(1, round(megabytes * 1e6 / cycle_bytes)) * len(pools)
    offsets = []
    with open(path, "w", newline="") as file:
        at = file.write(MZXML_HEAD.format(count=count, seconds=SECONDS, digest="0" * 40))
        for index in range(count):
            before, after = pools[index % len(pools)][rng.integers(POOL)]
            offsets.append(f'    <offset id="{index + 1}">{at + 4}</offset>\n')
            time = attributes(10, retentionTime=f"PT{index * SECONDS / count:.6g}S")
            at += file.write(f'    <scan num="{index + 1}"{before}{time}{after}')
        at += file.write("  </msRun>\n  ")
        file.write(
            f'<index name="scan">\n{"".join(offsets)}  </index>\n'
            f"  <indexOffset>{at}</indexOffset>\n  <sha1>{'0' * 40}</sha1>\n</mzXML>\n"
        )


def write_mzmlb(path: Path, scans: float, seed: int = 0):
    """Write centroid MS1 scans with psims."""
    from psims.controlled_vocabulary.controlled_vocabulary import OBOCache
    from psims.mzmlb import MzMLbWriter

    warnings.filterwarnings("ignore", module="psims|format_inputs")  # of sections left out
    rng, bundled = np.random.default_rng(seed), OBOCache(enabled=False, use_remote=False)
    options = {"close": False, "h5_compression": "gzip", "vocabulary_resolver": bundled}
    with h5py.File(path, "w") as file, MzMLbWriter(file, **options) as writer:
        writer.controlled_vocabularies()
        with writer.run("run"), writer.spectrum_list(round(scans)):
            for index in range(round(scans)):
                writer.write_spectrum(
                    *MS1["dda"](rng), id=f"scan={index}", params=[{"ms level": 1}]
                )


def write_mgf(path: Path, scans: float, seed: int = 0):
    rng = np.random.default_rng(seed)
    pool = ["".join(map("{:.5f} {:.2f}\n".format, *centroids(rng, 200))) for _ in range(POOL)]
    with open(path, "w") as file:
        for index in range(round(scans)):
            file.write(
                f"BEGIN IONS\nTITLE=simulated.{index}\nRTINSECONDS={index / 7:.3f}\n"
                f"PEPMASS=810.78943\nCHARGE=2+\n{pool[rng.integers(POOL)]}END IONS\n\n"
            )


def write_andi(path: Path, megabytes: float, kind: str = "dda", seed: int = 0):
    """Write ANDI-MS with MS1 scans only, masses and intensities both in single precision."""
    rng = np.random.default_rng(seed)
    pool = [[values.astype(">f4") for values in MS1[kind](rng)] for _ in range(POOL)]
    count = max(1, round(megabytes * 1e6 / np.mean([8 * len(mz) for mz, _ in pool])))
    masses, intensities = zip(*(pool[n] for n in rng.integers(POOL, size=count)), strict=True)
    lengths = np.array([len(mz) for mz in masses], np.int32)
    with netcdf_file(path, "w", version=2) as file:
        file.experiment_type = f"{'Centroided' if kind == 'dda' else 'Continuum'} Mass Spectrum"
        file.test_ionization_polarity = "Positive Polarity"
        file.createDimension("scan_number", count)
        file.createDimension("point_number", int(lengths.sum()))
        for name, dimension, values in (
            ("scan_acquisition_time", "scan_number", np.arange(count) * SECONDS / count),
            ("scan_index", "scan_number", lengths.cumsum(dtype=np.int32) - lengths),
            ("point_count", "scan_number", lengths),
            ("mass_values", "point_number", np.concatenate(masses)),
            ("intensity_values", "point_number", np.concatenate(intensities)),
        ):
            file.createVariable(name, values.dtype, (dimension,))[:] = values
