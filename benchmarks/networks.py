"""Times ms-train and ms-predict beside plain PyTorch, whole process, on a simulated study."""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import run
from preprocessing import write_matrix_of

PEER = Path(__file__).with_name("networks_peer.py")
# Bins, batch size and training rows.
CASES = {"msmce-resnet50": (15_000, 32, 640), "ms1former": (15_400, 8, 160)}
NEW_ROWS = 640


def simulated(count, bins, seed):
    """Return 300 peaks over noise, each higher in one class."""
    shared, random = np.random.default_rng(0), np.random.default_rng(seed)
    at, heights = shared.choice(bins, 300, replace=False), shared.lognormal(0, 0.5, 300)
    y, x = np.arange(count) % 2, random.exponential(0.005, (count, bins))
    logs = random.normal(0, 0.4, (count, 300)) + 0.5 * np.outer(2 * y - 1, np.resize([1, -1], 300))
    x[:, at] += heights * np.exp(logs)
    return (x / np.sqrt(np.mean(x**2))).astype(np.float32), y


def write_study(folder, name, count, bins, seed):
    x, y = simulated(count, bins, seed)
    np.savez(folder / f"{name}.npz", x=x, y=y)
    write_matrix_of(folder / f"{name}.h5", 100 + np.arange(bins) / 10, x, map(str, y))
    return y


def called(path):
    with open(path) as file:
        return np.array([int(row["prediction"]) for row in csv.DictReader(file, delimiter="\t")])


def compare(name, folder, options):
    bins, batch, count = CASES[name]
    write_study(folder, "old", round(count * options.scale), bins, 1)
    y = write_study(folder, "new", round(NEW_ROWS * options.scale), bins, 2)
    model, answers, epochs = folder / "model", folder / "answers.tsv", str(options.epochs)
    peer = [sys.executable, PEER, name]
    forms = {
        "plain PyTorch": (
            [*peer, "train", folder / "old.npz", model, epochs, str(batch)],
            [*peer, "predict", folder / "new.npz", model, answers],
        )
    }
    for precision in ("float32", "bfloat16"):
        train = ["ms-train", "-q", folder / "old.h5", "--model", name, "--epochs", epochs]
        train += ["--param", "validation=0", "-o", model]
        predict = ["ms-predict", model, folder / "new.h5", "-o", answers]
        forms[precision] = [[*each, "--precision", precision] for each in (train, predict)]
    plain = None
    for form, commands in forms.items():
        seconds = [run([*each, "--device", options.device]) for each in commands]
        plain = plain or seconds
        cells = [
            f"{own:.1f} | {other / own:.2f}" for own, other in zip(seconds, plain, strict=True)
        ]
        accuracy = np.mean(called(answers) == y)
        print(f"| {name} | {form} | {' | '.join(cells)} | {accuracy:.3f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(CASES)} (default: both)")
    parser.add_argument("--epochs", type=int, default=3, help="(default: 3)")
    parser.add_argument("--scale", type=float, default=1, help="of the rows (default: 1)")
    parser.add_argument("--device", default="cpu", help="(default: cpu)")
    options = parser.parse_args()
    print("| Network | Form | Training, s | Ratio | Prediction, s | Ratio | Accuracy |")
    print("|---|---|---|---|---|---|---|")
    for name in options.names or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            compare(name, Path(scratch), options)
