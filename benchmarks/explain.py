"""Times ms-explain's LIME beside the lime package, whole process, on a simulated study."""

import argparse
import csv
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import run
from preprocessing import write_matrix_of

from mstools.store.bundle_file import read_bundle

PEER = Path(__file__).with_name("explain_peer.py")


def seconds(command):
    """Return the time on the clock and on the processors."""
    before = sum(os.times()[2:4])
    return run([str(word) for word in command]), sum(os.times()[2:4]) - before


def main(folder, options):
    random, y = np.random.default_rng(0), np.arange(200) % 2
    x = random.normal(10, 1, (200, options.features)).astype(np.float32)
    x[:, :1000:100] += 3 * y[:, None]
    axis, model = 100.0 + np.arange(options.features), folder / "model.h5"
    write_matrix_of(folder / "study.h5", axis, x, map(str, y))
    write_matrix_of(folder / "one.h5", axis, x[1:2], ["1"])
    run(["ms-train", folder / "study.h5", "--model", "logistic", "-o", model])
    np.savez(folder / "study.npz", x=x, **read_bundle(model).model.state)
    ours = ["ms-explain", model, folder / "one.h5", "--top", 10, "-o", folder / "ours.tsv"]
    times = seconds([*ours, "--method", "lime", "--draws", options.draws])
    with open(folder / "ours.tsv") as file:
        top = {float(row["position"]) - 100 for row in csv.DictReader(file, delimiter="\t")}
    planted = set(range(0, 1000, 100))
    print("LIME\tseconds\tprocessor\tas long\tplanted\tshared with ours")
    print(f"ms-explain\t{times[0]:.2f}\t{times[1]:.2f}\t\t{len(top & planted)}")
    for mode in ("gaussian", "quartiles"):
        peer = [sys.executable, PEER, folder / "study.npz", options.draws, mode, folder / "top"]
        clock, processor = seconds(peer)
        theirs = set(np.loadtxt(folder / "top").tolist())
        counts = f"{len(theirs & planted)}\t{len(theirs & top)}"
        print(f"lime, {mode}\t{clock:.2f}\t{processor:.2f}\t{clock / times[0]:.1f}\t{counts}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=int, default=15_000)
    parser.add_argument("--draws", type=int, default=5000)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args())
