"""Times ms-norm beside MALDIquant, whole process, on simulated spectra. Prints a Markdown table.

MALDIquant reads and writes bare float32 and uses every core. Needs Rscript with MALDIquant.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from measure import median_seconds

from mstools.core.compute import usable_cores
from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.recipe import Binning, Recipe
from mstools.core.rows import Rows
from mstools.core.table import Text
from mstools.store.matrix_file import write_matrix

PEER = Path(__file__).parent / "sweeps/maldiquant.R"
STEPS = ["--sqrt", "--savgol", "21,3", "--baseline", "snip", "--tic"]
PEER_STEPS = ["sqrt", "savgol", "snip", "tic"]
SIZES = ["16x20000", "16x42000", "100x42000", "1000x20000", "1000x42000"]
# The two continue a spectrum's ends differently, and SNIP carries that far inwards.
EDGE = 1500
TOLERANCE = 1e-3


def simulated(count, points):
    """Return linear time-of-flight spectra: 100 peaks on a falling background, with shot noise."""
    random, at = np.random.default_rng(0), np.arange(points)
    mz = np.linspace(2000**0.5, 20_000**0.5, points) ** 2
    shapes = np.exp(-(((at - random.uniform(0, points, (100, 1))) / 15) ** 2) / 2)
    background = 200 + 4000 * np.exp(-4 * at / points)
    x = np.empty((count, points), np.float32)
    for row in x:
        row[:] = random.poisson(background + random.lognormal(7, 1, 100) @ shapes)
    return mz, x


def write_matrix_of(path, mz, x, labels=None):
    names = Text.of(f"s{number}" for number in range(len(x)))
    obs = {"file": names, "spectrum": np.zeros(len(x), int), "group": names}
    obs["digest"] = np.zeros(len(x), np.int64)
    obs |= {"label": Text.of(labels)} if labels else {}
    recipe = Recipe(Binning(), Grid("kept", count=len(mz), points=mz, profile=True))
    write_matrix(path, Matrix(Rows.of(x), obs, mz, recipe))


def difference(folder):
    """Compare at equal sums: MALDIquant's total is an area over m/z, and ours a sum."""
    with h5py.File(folder / "ours.h5") as file:
        ours = file["X"][:]
    both = ours, np.fromfile(folder / "theirs", np.float32).reshape(ours.shape)
    ours, theirs = (x[:, EDGE:-EDGE] / x[:, EDGE:-EDGE].sum(axis=1, keepdims=True) for x in both)
    return abs(ours - theirs).sum(axis=1).mean()


def timed(size, folder, runs):
    count, points = map(int, size.split("x"))
    mz, x = simulated(count, points)
    mz.tofile(folder / "axis")
    x.tofile(folder / "spectra")
    write_matrix_of(folder / "in.h5", mz, x)
    cores = usable_cores()
    files = [folder / name for name in ("axis", "spectra", "theirs")]
    commands = {
        "ours": ["ms-norm", "-q", *STEPS, folder / "in.h5", "-o", folder / "ours.h5"],
        "theirs": [
            "Rscript",
            "--vanilla",
            "--default-packages=methods",
            PEER,
            *files,
            str(cores),
            *PEER_STEPS,
        ],
    }
    ours, theirs = median_seconds(commands, runs).values()
    apart = difference(folder)
    row = f"{ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} | {apart:.0e}"
    print(f"| {count:,} | {points:,} | {row} |", flush=True)
    if not apart < TOLERANCE:
        sys.exit("the results differ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", help=f"SPECTRAxPOINTS (default: {' '.join(SIZES)})")
    parser.add_argument("--runs", type=int, default=7, help="timed runs each (default: 7)")
    options = parser.parse_args()
    print("| Spectra | Points | ms-norm, s | MALDIquant, s | Ratio | Relative difference |")
    print("|---|---|---|---|---|---|")
    for size in options.sizes or SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            timed(size, Path(scratch), options.runs)
