"""Times mstools beside its peers, whole process, on simulated inputs. Prints Markdown tables."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import h5py
import inputs
import numpy as np
from measure import median_seconds, peak_anonymous_mb, run

PEERS = Path(__file__).with_name("peers.py")
MZML_PEERS = ("pymzdata", "pyopenms", "pyteomics")
# Name, file, maker, size at scale 1 (MB or pixels), peers.
CASES = [
    ("centroid DDA mzML", "dda.mzML", partial(inputs.write_mzml, kind="dda"), 500, MZML_PEERS),
    ("profile mzML", "fourier.mzML", partial(inputs.write_mzml, kind="fourier"), 500, MZML_PEERS),
    ("profile mzML, one axis", "tof.mzML", partial(inputs.write_mzml, kind="tof"), 500, MZML_PEERS),
    ("processed imzML", "image.imzML", inputs.write_imzml, 80_000, ("pymzdata", "pyimzml")),
]


def ms_bin(source, target):
    per = "spectrum" if source.suffix == ".imzML" else "file"
    return ["ms-bin", source, "--width", "0.1", "--per", per, "-o", target]


def entries(path):
    """Return the rows, bin numbers and values of a matrix's nonzero cells."""
    with h5py.File(path) as file:
        x = file["X"]
        first = int(file["var/position"][0] * 10) if "var" in file else 0
        if isinstance(x, h5py.Dataset):
            rows, columns = x[:].nonzero()
            return rows, columns + first, x[:][rows, columns]
        rows = np.repeat(np.arange(len(x["indptr"]) - 1), np.diff(x["indptr"][:]))
        return rows, x["indices"][:] + first, x["data"][:]


def largest_difference(ours, theirs):
    (*cells, values), (*their_cells, their_values) = entries(ours), entries(theirs)
    if not np.array_equal(cells, their_cells):
        sys.exit(f"{ours} and {theirs} fill different bins")
    return np.abs(values / their_values - 1).max()


def speed(folder, scale, runs):
    print("| Input | ms-bin, s | Peer | Peer, s | Ratio | Largest relative difference |")
    print("|---|---|---|---|---|---|")
    for name, file, make, size, peers in CASES:
        make(source := folder / file, size * scale)
        commands = {"ours": ms_bin(source, folder / "ours.h5")}
        commands |= {p: [sys.executable, PEERS, p, source, folder / f"{p}.h5"] for p in peers}
        seconds = median_seconds(commands, runs)
        for peer in peers:
            difference = largest_difference(folder / "ours.h5", folder / f"{peer}.h5")
            ours, theirs = seconds["ours"], seconds[peer]
            row = f"{ours:.2f} | {peer} | {theirs:.2f} | {theirs / ours:.2f} | {difference:.0e}"
            print(f"| {name} | {row} |", flush=True)
        source.unlink()


def memory(folder, scale, runs):
    print("| Input | Peak, MB | At ten times the size, MB | Ratio |\n|---|---|---|---|")
    for name, file, make, size, _ in CASES:
        peaks = []
        for times in (1, 10):
            make(source := folder / file, size * scale * times)
            peaks.append(peak_anonymous_mb(ms_bin(source, folder / "ours.h5")))
        print(
            f"| {name} | {peaks[0]:.0f} | {peaks[1]:.0f} | {peaks[1] / peaks[0]:.2f} |", flush=True
        )
        source.unlink()


def predict(folder, scale, runs):
    study, matrix, model = folder / "study", folder / "study.h5", folder / "model.h5"
    run(["ms-simulate", "--scans", "1", "-o", study])
    run(["ms-bin", "--samples", study / "samples.csv", "-o", matrix])
    run(["ms-norm", "--tic", matrix, "-o", folder / "tic.h5"])
    run(["ms-train", "--model", "logistic", folder / "tic.h5", "-o", model])
    commands = {
        "ours": ["ms-predict", model, next(study.glob("*.mzML"))],
        "import": [sys.executable, "-c", "import sklearn.linear_model"],
    }
    ours, theirs = median_seconds(commands, runs).values()
    print("| ms-predict on one spectrum, s | Importing sklearn.linear_model, s | Ratio |")
    print(f"|---|---|---|\n| {ours:.3f} | {theirs:.3f} | {theirs / ours:.2f} |")


PARTS = {"speed": speed, "memory": memory, "predict": predict}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="size of the inputs (default: 1)")
    parser.add_argument("--runs", type=int, default=7, help="timed runs each (default: 7)")
    options = parser.parse_args()
    for part in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch), options.scale, options.runs)
        print()
