"""Times mstools beside its peers, whole process, on simulated inputs. Prints Markdown tables."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import format_inputs
import h5py
import inputs
import small_inputs as small
from measure import median_seconds, peak_anonymous_mb, run
from scipy.sparse import csr_array

from mstools.cli.umbrella import COMMANDS

PEERS = Path(__file__).parent / "sweeps" / "reading_peer.py"
MZML_PEERS = ("pymzdata", "pyopenms", "pyteomics")
TEXT_PEERS = ("polars", "loadtxt", "pandas")


class Case(NamedTuple):
    name: str
    file: str
    make: Callable
    size: float  # at scale 1: MB, pixels or files
    peers: tuple[str, ...]
    rows: str = "mean"
    width: float = 0.1

    def ms_bin(self, folder):
        options = [] if self.rows == "table" else ["--width", str(self.width)]
        options += ["--per", "file"] if self.rows == "mean" else []
        return ["ms-bin", "-q", folder / self.file, *options, "-o", folder / "ours.h5"]


def mzml(name, kind):
    return Case(name, "run.mzML", partial(inputs.write_mzml, kind=kind), 500, MZML_PEERS)


def mzxml(name, kind):
    peers = "pyopenms", "pyteomics_mzxml"
    return Case(name, "run.mzXML", partial(format_inputs.write_mzxml, kind=kind), 500, peers)


LARGE = [
    mzml("centroid DDA mzML", "dda"),
    mzml("profile mzML", "fourier"),
    mzml("profile mzML, one axis", "tof"),
    Case(
        "processed imzML", "a.imzML", inputs.write_imzml, 80_000, ("pymzdata", "pyimzml"), "sparse"
    ),
]
FORMATS = [
    mzxml("centroid DDA mzXML", "dda"),
    mzxml("profile mzXML", "fourier"),
    Case("ANDI netCDF", "run.cdf", format_inputs.write_andi, 500, ("scipy", "netcdf4")),
    Case("Bruker flex", "flex", small.write_flex, 3840, ("pyopenms", "fromfile"), "dense", 5),
    Case("small text files", "text", small.write_texts, 10_000, TEXT_PEERS, "dense", 2),
    Case("wide table", "wide.csv", small.write_wide, 200, (*TEXT_PEERS, "pyarrow"), "table", 1),
]


def vendor_cases(runs):
    """Real runs cannot be simulated, so a folder is filled with copies of each."""
    for source in runs:

        def copies(folder, count, source=source):
            folder.mkdir()
            for number in range(round(count)):
                copy = shutil.copytree if source.is_dir() else shutil.copy
                copy(source, folder / f"{number:04}{source.suffix}")

        peer = "opentimstdf" if source.is_dir() else "opentfraw"
        yield Case(f"copies of {source.name}", "vendor", copies, 100, (peer,))


def bins(path, width):
    """Return a matrix with bin numbers for columns."""
    with h5py.File(path) as file:
        x = file["X"]
        first = (
            int(file["var/position"][0] / width) if "var" in file else file.attrs.get("first", 0)
        )
        if isinstance(x, h5py.Dataset):
            x = csr_array(x[:])
            x = {"data": x.data, "indices": x.indices, "indptr": x.indptr}
        shape = len(x["indptr"]) - 1, 1 << 20
        return csr_array((x["data"][:], x["indices"][:] + first, x["indptr"][:]), shape, float)


def timed(cases, folder, options):
    print("| Input | ms-bin, s | Peer | Peer, s | Ratio | Relative difference |")
    print("|---|---|---|---|---|---|")
    for case in (case for case in cases if options.only in case.name):
        with tempfile.TemporaryDirectory(dir=folder) as own:
            case.make(source := (own := Path(own)) / case.file, case.size * options.scale)
            commands = {"ours": case.ms_bin(own)}
            for peer in case.peers:
                arguments = [peer, case.rows, str(case.width), source, own / f"{peer}.h5"]
                commands[peer] = [sys.executable, PEERS, *arguments]
            seconds, values = (
                median_seconds(commands, options.runs),
                bins(own / "ours.h5", case.width),
            )
            for peer in case.peers:
                difference = abs(values - bins(own / f"{peer}.h5", case.width)).sum() / values.sum()
                ours, theirs = seconds["ours"], seconds[peer]
                row = f"{ours:.2f} | {peer} | {theirs:.2f} | {theirs / ours:.2f} | {difference:.0e}"
                print(f"| {case.name} | {row} |", flush=True)


def memory(folder, options):
    print("| Input | Peak, MB | At ten times the size, MB | Ratio |\n|---|---|---|---|")
    for case in (case for case in LARGE if options.only in case.name):
        peaks = []
        for times in (1, 10):
            case.make(folder / case.file, case.size * options.scale * times)
            peaks.append(peak_anonymous_mb(case.ms_bin(folder)))
        row = f"{peaks[0]:.0f} | {peaks[1]:.0f} | {peaks[1] / peaks[0]:.2f}"
        print(f"| {case.name} | {row} |", flush=True)
        (folder / case.file).unlink()


def predict(folder, options):
    study, matrix, model = folder / "study", folder / "study.h5", folder / "model.h5"
    run(["ms-simulate", "--scans", "1", "-o", study])
    run(["ms-bin", "--samples", study / "samples.csv", "-o", matrix])
    run(["ms-norm", "--tic", matrix, "-o", folder / "tic.h5"])
    run(["ms-train", "--model", "logistic", folder / "tic.h5", "-o", model])
    commands = {
        "ours": ["ms-predict", model, next(study.glob("*.mzML"))],
        "import": [sys.executable, "-c", "import sklearn.linear_model"],
    }
    ours, theirs = median_seconds(commands, options.runs).values()
    print("| ms-predict on one spectrum, s | Importing sklearn.linear_model, s | Ratio |")
    print(f"|---|---|---|\n| {ours:.3f} | {theirs:.3f} | {theirs / ours:.2f} |")


def helping(folder, options):
    commands = {name: [f"ms-{name}", "--help"] for name in COMMANDS}
    commands["click"] = [sys.executable, "-c", "import click"]
    seconds = median_seconds(commands, 3 * options.runs)
    print("| Command | --help, s | Times as long as importing click |\n|---|---|---|")
    for name in COMMANDS:
        print(f"| ms-{name} | {seconds[name]:.3f} | {seconds[name] / seconds['click']:.2f} |")


PARTS = {
    "speed": partial(timed, LARGE),
    "formats": partial(timed, FORMATS),
    "vendor": lambda folder, options: timed(vendor_cases(options.vendor), folder, options),
    "memory": memory,
    "predict": predict,
    "help": helping,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="size of the inputs (default: 1)")
    parser.add_argument("--runs", type=int, default=7, help="timed runs each (default: 7)")
    parser.add_argument("--only", default="", help="time only inputs with this in their name")
    parser.add_argument("--vendor", nargs="+", type=Path, default=[], help=".raw and .d runs")
    options = parser.parse_args()
    for part in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch), options)
        print()
