"""Every reader that can be simulated, through ms-bin, and ms-info on raw files."""

import shutil
from functools import partial

import format_inputs as formats
import inputs
import small_inputs as small
from isal import igzip

from sweeps import Case, beside_reading, script


def scaled(write, usual, **options):
    return lambda path, scale: write(path, usual * scale, **options)


def write_gzipped(path, megabytes):
    inputs.write_mzml(plain := path.with_suffix(""), megabytes, "dda")
    with open(plain, "rb") as source, igzip.open(path, "wb") as packed:
        shutil.copyfileobj(source, packed)
    plain.unlink()


def write_runs(folder, count):
    """Short runs, and a sheet that lists them."""
    folder.mkdir()
    inputs.write_mzml(folder / "0.mzML", 0.4, "dda")
    lines = ["file,label,group", "0.mzML,a,p"]
    for number in range(1, round(count)):
        shutil.copy(folder / "0.mzML", folder / f"{number}.mzML")
        lines.append(f"{number}.mzML,{'ab'[number % 2]},p{number}")
    folder.with_suffix(".csv").write_text(f"\n{folder.name}/".join(lines))


def write_pixel_sheet(path, pixels):
    side = int(pixels**0.5)
    places = ((n % side + 1, n // side + 1) for n in range(int(pixels)))
    lines = (f"image.imzML,{x},{y},{'ab'[x < y]},p{y // 10}\n" for x, y in places)
    path.write_text("file,x,y,label,group\n" + "".join(lines))


PIXELS = 10_000
INPUTS = {
    "dda.mzML": scaled(inputs.write_mzml, 100, kind="dda"),
    "profile.mzML": scaled(inputs.write_mzml, 70, kind="fourier"),
    "numpress.mzML": scaled(inputs.write_mzml, 15, kind="fourier", numpress=True),
    "packed.mzML.gz": scaled(write_gzipped, 50),
    "runs": scaled(write_runs, 100),
    "dda.mzXML": scaled(formats.write_mzxml, 80),
    "run.mzMLb": scaled(formats.write_mzmlb, 400),
    "run.mgf": scaled(formats.write_mgf, 5000),
    "run.cdf": scaled(formats.write_andi, 100),
    "image.imzML": scaled(inputs.write_imzml, PIXELS),
    "pixels.csv": scaled(write_pixel_sheet, PIXELS),
    "continuous.imzML": scaled(inputs.write_imzml, 5000, peaks=2000, continuous=True),
    "flex": scaled(small.write_flex, 400),
    "texts": scaled(small.write_texts, 1000),
    "jcamps": scaled(small.write_jcamps, 300),
    "spcs": scaled(small.write_spcs, 1000),
    "map.wdf": scaled(small.write_wdf, 8000),
    "wide.csv": scaled(small.write_wide, 30),
    "columns.csv": scaled(small.write_columns, 300),
    "book.xlsx": scaled(small.write_workbook, 60),
    "mzmine.csv": scaled(small.write_features, 5000),
}
OPTIONS = {"mean": "--per file", "windows": "--window 60"}


def binned(name, source, peer, rows="mean", width=0.1, samples="", target="-o out/ours.h5"):
    ours = f"ms-bin -q {source} {OPTIONS.get(rows, '')}"
    ours += f" --width {width}" * (rows != "table") + f" --samples {samples}" * bool(samples)
    theirs = script("reading_peer.py", peer, rows, width, source, "out/peer.h5", *samples.split())
    return Case(name, f"{ours} {target}", peer.partition("_")[0], theirs)


table = partial(binned, rows="table")
CASES = [
    binned("centroid mzML, per file", "dda.mzML", "pymzdata"),
    binned("centroid mzML, per window", "dda.mzML", "pymzdata", "windows"),
    binned("centroid mzML, piped", "dda.mzML", "pymzdata", "sparse", target="| cat >out/ours.h5"),
    binned("profile mzML", "profile.mzML", "pymzdata"),
    binned("numpress mzML", "numpress.mzML", "pyopenms"),
    binned("gzipped mzML", "packed.mzML.gz", "pyopenms"),
    binned("short mzML runs, with a sheet", "runs", "pymzdata", samples="runs.csv"),
    binned("mzXML", "dda.mzXML", "pyopenms"),
    binned("mzMLb", "run.mzMLb", "pyteomics_mzmlb"),
    binned("MGF", "run.mgf", "pymzdata_mgf"),
    binned("netCDF", "run.cdf", "scipy"),
    binned("processed imzML", "image.imzML", "pymzdata", "sparse"),
    binned("imzML with a line per pixel", "image.imzML", "pymzdata", "sparse", 0.1, "pixels.csv"),
    table("continuous imzML", "continuous.imzML", "pyimzml_continuous"),
    binned("flex spectra", "flex", "fromfile", "dense", 5),
    binned("text files", "texts", "polars", "dense", 2),
    binned("JCAMP-DX files", "jcamps", "jcamp", "dense", 2),
    binned("SPC files", "spcs", "spcio", "dense", 2),
    table("WDF map", "map.wdf", "renishaw"),
    table("table of rows", "wide.csv", "polars"),
    table("table of columns", "columns.csv", "polars_columns"),
    table("workbook", "book.xlsx", "calamine"),
    table("feature table", "mzmine.csv", "polars_features"),
    beside_reading("ms-info on mzML", "ms-info dda.mzML", "dda.mzML"),
    beside_reading("ms-info on text files", "ms-info texts", "texts"),
]
