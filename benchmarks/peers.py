"""What a user would write over another reader: MS1 to 0.1 Da bins, written as HDF5.

usage: peers.py READER INPUT OUTPUT

An image gives a sparse row per pixel, and any other file the mean of its scans. Columns are bin
numbers from zero. Nothing is validated, which favours the peers.
"""

import sys
import warnings

import h5py
import numpy as np

BINS = 20_000


def with_pymzdata(path):
    import pymzdata

    for spectrum in pymzdata.MZReader(path):
        if spectrum.ms_level == 1:
            yield spectrum.mz_array(), spectrum.intensity_array()


def with_pyopenms(path):
    import pyopenms

    reader, run = pyopenms.MzMLFile(), pyopenms.MSExperiment()
    options = reader.getOptions()
    options.setMSLevels([1])
    reader.setOptions(options)
    reader.load(path, run)
    return (spectrum.get_peaks() for spectrum in run)


def with_pyteomics(path):
    warnings.filterwarnings("ignore", "hdf5plugin")
    from psims.controlled_vocabulary.controlled_vocabulary import OBOCache
    from pyteomics import mzml

    # The bundled vocabulary; by default pyteomics downloads it.
    vocabulary = OBOCache(enabled=False, use_remote=False).load(
        "http://purl.obolibrary.org/obo/ms/psi-ms.obo"
    )
    for scan in mzml.MzML(path, use_index=False, decode_binary=False, cv=vocabulary):
        if scan["ms level"] == 1:
            yield scan["m/z array"].decode(), scan["intensity array"].decode()


def with_pyimzml(path):
    from pyimzml.ImzMLParser import ImzMLParser

    image = ImzMLParser(path)
    return map(image.getspectrum, range(len(image.coordinates)))


def bins_of(mz):
    return np.floor(mz * 10 + 1e-9).astype(np.intp)


def write_mean(spectra, file):
    total, count = np.zeros(BINS), 0
    for mz, intensity in spectra:
        total += np.bincount(bins_of(mz), intensity, BINS)
        count += 1
    file["X"] = (total / count).astype(np.float32)[None]


def write_rows(spectra, file):
    data, indices = [], []
    for mz, intensity in spectra:
        bins = bins_of(mz)
        new = np.ones(len(bins), bool)
        new[1:] = bins[1:] != bins[:-1]
        starts = new.nonzero()[0]
        data.append(np.add.reduceat(intensity, starts))
        indices.append(bins[starts].astype(np.int32))
    file["X/data"], file["X/indices"] = np.concatenate(data), np.concatenate(indices)
    file["X/indptr"] = np.cumsum([0, *map(len, data)])


if __name__ == "__main__":
    reader, source, target = sys.argv[1:]
    write = write_rows if source.endswith(".imzML") else write_mean
    with h5py.File(target, "w") as output:
        write(globals()[f"with_{reader}"](source), output)
