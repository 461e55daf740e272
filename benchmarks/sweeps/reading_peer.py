"""What a user would write over another reader: MS1 summed into bins, written as HDF5.

usage: reading_peer.py READER ROWS WIDTH INPUT OUTPUT [SHEET]

ROWS is `mean` for the mean of each file's scans, `windows` for that of each minute's, or `sparse`,
`dense` or `table` for a row each. Columns are bin numbers from zero, or from the attribute `first`.
Nothing is validated, and a sheet is taken to be in the order of the rows, which favours the peers.
"""

import csv
import glob
import os
import re
import sys
import warnings
from itertools import groupby

import h5py
import numpy as np

HIGHEST = 4000


def with_pymzdata(path):
    import pymzdata

    for spectrum in pymzdata.MZReader(path):
        if spectrum.ms_level == 1:
            yield spectrum.mz_array(), spectrum.intensity_array(), spectrum


def with_pymzdata_mgf(path):
    import pymzdata

    return (spectrum.centroid_peaks() for spectrum in pymzdata.MZReader(path))


def with_pyopenms(path):
    import pyopenms

    run = pyopenms.MSExperiment()
    if os.path.basename(path) == "fid":
        pyopenms.FileHandler().loadExperiment(path, run)
        return [run[0].get_peaks()]
    reader = pyopenms.MzXMLFile() if path.endswith(".mzXML") else pyopenms.MzMLFile()
    options = reader.getOptions()
    options.setMSLevels([1])
    reader.setOptions(options)
    reader.load(path, run)
    return (spectrum.get_peaks() for spectrum in run)


def vocabulary():
    """Return the bundled one; by default pyteomics downloads it."""
    warnings.filterwarnings("ignore", "hdf5plugin")
    from psims.controlled_vocabulary.controlled_vocabulary import OBOCache

    cache = OBOCache(enabled=False, use_remote=False)
    return cache.load("http://purl.obolibrary.org/obo/ms/psi-ms.obo")


def with_pyteomics(path):
    cv = vocabulary()
    from pyteomics import mzml

    for scan in mzml.MzML(path, use_index=False, decode_binary=False, cv=cv):
        if scan["ms level"] == 1:
            yield scan["m/z array"].decode(), scan["intensity array"].decode()


def with_pyteomics_mzmlb(path):
    cv = vocabulary()
    from pyteomics import mzmlb

    return ((scan["m/z array"], scan["intensity array"]) for scan in mzmlb.MzMLb(path, cv=cv))


def with_pyteomics_mzxml(path):
    from pyteomics import mzxml

    for scan in mzxml.MzXML(path, use_index=False, decode_binary=False):
        if scan["msLevel"] == 1:
            yield scan["m/z array"].decode(), scan["intensity array"].decode()


def with_pyimzml(path):
    from pyimzml.ImzMLParser import ImzMLParser

    image = ImzMLParser(path)
    return map(image.getspectrum, range(len(image.coordinates)))


def with_pyimzml_continuous(path):
    spectra = list(with_pyimzml(path))
    return spectra[0][0], np.array([intensity for _, intensity in spectra])


def with_scipy(path):
    from scipy.io import netcdf_file

    warnings.simplefilter("ignore")  # of arrays that outlive their file
    return andi_scans(netcdf_file(path).variables)


def with_netcdf4(path):
    import netCDF4

    file = netCDF4.Dataset(path)
    file.set_auto_mask(False)
    return andi_scans(file.variables)


def andi_scans(variables):
    masses, intensities = variables["mass_values"][:], variables["intensity_values"][:]
    for start, count in zip(variables["scan_index"][:], variables["point_count"][:], strict=True):
        yield masses[start : start + count].astype(float), intensities[start : start + count]


def with_fromfile(path):
    """Bruker flex by hand, with the quadratic calibration alone."""
    with open(os.path.join(os.path.dirname(path), "acqus")) as file:
        acqu = dict(re.findall(r"##\$(\w+)= *(\S+)", file.read()))
    delay, dwell, ml1, ml2, ml3 = (float(acqu[key]) for key in ("DELAY", "DW", "ML1", "ML2", "ML3"))
    intensity = np.fromfile(path, "<i4")
    b, c = (1e12 / ml1) ** 0.5, ml2 - (delay + dwell * np.arange(len(intensity)))
    return [(((np.sqrt(b * b - 4 * ml3 * c) - b) / (2 * ml3)) ** 2, intensity)]


def with_jcamp(path):
    import jcamp

    spectrum = jcamp.readfile(path)
    return [(spectrum["x"], spectrum["y"])]


def with_spcio(path):
    from spc_io import SPC

    with open(path, "rb") as file:
        return [(own.xarray, own.yarray) for own in SPC.from_bytes_io(file)]


def with_renishaw(path):
    from wdf import Wdf

    with Wdf(path) as file:
        return np.array(file.xlist()), np.array(list(file), np.float32)


def with_calamine(path):
    from python_calamine import CalamineWorkbook

    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    header, *rows = sheet.to_python()
    return wide(header, np.array([row[2:] for row in rows], np.float32))


def with_loadtxt(path):
    if not path.endswith(".csv"):
        return [np.loadtxt(path).T]
    with open(path) as file:
        header = file.readline().split(",")
        return wide(
            header, np.loadtxt(file, np.float32, delimiter=",", usecols=range(2, len(header)))
        )


def with_pandas(path):
    import pandas

    if not path.endswith(".csv"):
        return [pandas.read_csv(path, sep="\t", header=None).to_numpy().T]
    table = pandas.read_csv(path)
    return wide(table.columns, table.iloc[:, 2:].to_numpy(np.float32))


def with_pyarrow(path):
    import pyarrow.csv

    table = pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(block_size=1 << 25))
    return wide(table.column_names, np.array([c.to_numpy() for c in table.columns[2:]], "f4").T)


def with_polars(path):
    import polars

    if not path.endswith(".csv"):
        # All the files in one query, on all cores; they are known to be equally long.
        schema = dict.fromkeys("xy", polars.Float64)
        table = polars.scan_csv(path, separator="\t", has_header=False, schema=schema).collect()
        return zip(*(column.to_numpy().reshape(-1, 1000) for column in table), strict=True)
    with open(path) as file:
        header = file.readline().strip().split(",")
    schema = dict.fromkeys(header[:2], polars.String) | dict.fromkeys(header[2:], polars.Float32)
    return wide(header, polars.read_csv(path, schema=schema)[:, 2:].to_numpy(order="c"))


def with_polars_columns(path):
    import polars

    values = polars.read_csv(path).to_numpy()
    return values[:, 0], values[:, 1:].T.astype(np.float32)


def with_polars_features(path):
    import polars

    values = polars.read_csv(path).to_numpy()
    return values[:, 1], values[:, 3:].T.astype(np.float32)


def wide(header, values):
    return np.array(header[2:], float), values


def with_opentfraw(path):
    import opentfraw

    raw = opentfraw.RawFile(path)
    table = raw.scan_table()
    for scan, level, mode in zip(
        *map(table.get, ("scan_number", "ms_level", "scan_mode")), strict=True
    ):
        if level == 1:
            yield raw.profile(scan) if mode == "profile" else raw.peaks(scan)


def with_opentimstdf(path):
    import opentimstdf

    run = opentimstdf.Reader(path)
    spectra = (run.decode_spectrum(frame) for frame in run.frames() if frame.msms_type == 0)
    return ((spectrum.mz, spectrum.intensity) for spectrum in spectra)


def bins_of(mz):
    return np.floor(mz * (1 / WIDTH) + 1e-9).astype(np.intp)


def mean_of(spectra):
    total, count = np.zeros(int(HIGHEST / WIDTH)), 0
    for mz, intensity, *_ in spectra:
        sums = np.bincount(bins_of(mz), intensity)
        total[: len(sums)] += sums
        count += 1
    return total / count


def write_mean(files, output):
    output["X"] = np.array([*map(mean_of, files)], np.float32)


def write_windows(files, output):
    minutes = groupby(next(files), lambda spectrum: int(spectrum[2].start_time))
    write_mean((spectra for _, spectra in minutes), output)


def write_sparse(files, output):
    data, indices = [], []
    for mz, intensity, *_ in next(files):
        bins = bins_of(mz)
        new = np.ones(len(bins), bool)
        new[1:] = bins[1:] != bins[:-1]
        starts = new.nonzero()[0]
        data.append(np.add.reduceat(intensity, starts))
        indices.append(bins[starts].astype(np.int32))
    output["X/data"], output["X/indices"] = np.concatenate(data), np.concatenate(indices)
    output["X/indptr"] = np.cumsum([0, *map(len, data)])


def write_dense(files, output):
    rows = [np.bincount(bins_of(mz), y).astype("f4") for spectra in files for mz, y in spectra]
    values = np.zeros((len(rows), max(map(len, rows))), np.float32)
    for target, row in zip(values, rows, strict=True):
        target[: len(row)] = row
    output["X"] = values


def write_table(files, output):
    """The table's own columns are the bins."""
    positions, output["X"] = next(files)
    output.attrs["first"] = bins_of(positions)[0]


def write_sheet(path, output):
    with open(path) as file:
        for name, *cells in zip(*csv.reader(file), strict=True):
            output[f"obs/{name}"] = cells


def paths_in(source, reader):
    if not os.path.isdir(source):
        return [source]
    if reader == "polars":
        return [f"{source}/*.txt"]
    return sorted(glob.glob(f"{source}/*/*/*/*/fid") or glob.glob(f"{source}/*"))


if __name__ == "__main__":
    reader, rows, width, source, target, *sheet = sys.argv[1:]
    WIDTH = float(width)
    with h5py.File(target, "w") as file:
        files = map(globals()[f"with_{reader}"], paths_in(source, reader))
        globals()[f"write_{rows}"](files, file)
        if sheet:
            write_sheet(*sheet, file)
