"""Times ms-predict with fact beside transformers' float32 CLAP, on simulated spectra."""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import run
from networks import write_study

PEER = Path(__file__).with_name("foundation_peer.py")
BINS = 900


def compare(folder, options):
    write_study(folder, "old", 64, BINS, 1)
    write_study(folder, "new", options.rows, BINS, 2)
    model, answers, device = folder / "model.h5", folder / "answers", ["--device", options.device]
    # The backbone stays the published one, so that the peer can load it and give the same answers.
    train = ["ms-train", "-q", folder / "old.h5", "--model", "fact", "--weights", options.weights]
    for param in ("pretrain=none", "freeze=backbone", "validation=0", "learning_rate=0.001"):
        train += ["--param", param]
    run([*train, *device, "-o", model])
    peer = [sys.executable, PEER, options.weights, model, folder / "new.npz", options.device]
    plain = run([*peer, answers])
    wanted = np.loadtxt(answers)
    print(f"| transformers, float32 | {plain:.1f} | 1.00 | |", flush=True)
    for precision in ("float32", "bfloat16"):
        predict = ["ms-predict", model, folder / "new.h5", "--precision", precision]
        seconds = run([*predict, *device, "-o", answers])
        with open(answers) as file:
            found = [float(row["p_1"]) for row in csv.DictReader(file, delimiter="\t")]
        gap = abs(found - wanted).max()
        print(f"| {precision} | {seconds:.1f} | {plain / seconds:.2f} | {gap:.1e} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500, help="(default: 500)")
    parser.add_argument("--device", default="cpu", help="(default: cpu)")
    parser.add_argument("--weights", default="laion/clap-htsat-fused", help="a hub name or folder")
    print("| Form | Seconds | Ratio | Largest gap in a probability |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(scratch), parser.parse_args())
