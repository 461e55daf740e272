"""ms-predict --state on simulated files: beside find when nothing is new, and killed at random."""

import argparse
import csv
import io
import os
import random
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from measure import ENV, median_seconds, run

PREDICT = ["ms-predict", "model.h5", "out", "--state", "seen"]
AXIS = np.arange(100, 164)
PATTERN = np.random.default_rng(0).lognormal(3, 1, len(AXIS))


def spectrum(seed):
    values = PATTERN * np.random.default_rng(seed).uniform(0.8, 1.2, len(AXIS))
    values[seed % 2 :: 8] *= 2
    return "".join(f"{x}\t{y:.1f}\n" for x, y in zip(AXIS, values, strict=True))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def train():
    for seed in range(40):
        write(Path("study", "ab"[seed % 2], f"{seed}.txt"), spectrum(seed))
    run(["sh", "-c", "ms-bin study --label-from folder | ms-norm --tic | ms-train -o model.h5"])


def idle(files, per_folder):
    texts = [spectrum(seed) for seed in range(100, 200)]
    for number in range(files):
        write(Path("out", f"{number // per_folder}", f"{number}.txt"), texts[number % 100])
    print(f"{files:,} files, {per_folder:,} in a folder: the first run takes {run(PREDICT):.1f} s")
    find = ["find", "out", "-printf", "%s"]
    for case in ("nothing new", "nothing new, and one file that fails"):
        seconds = median_seconds({"ours": PREDICT, "find": find}, 7)
        ours, theirs = seconds["ours"], seconds["find"]
        print(f"  {case}: {ours:.3f} s, find {theirs:.3f} s, {ours / theirs:.2f} times as long")
        write(Path("out", "empty.txt"), "")
        time.sleep(0.1)
        subprocess.run(PREDICT, env=ENV, capture_output=True)
    write(Path("out", "new.txt"), texts[0])
    print(f"  one new file: {run(PREDICT):.2f} s")


def killed(runs):
    """Each file is written in two halves, so that runs also meet unfinished ones."""
    Path("out").mkdir()
    command, env = [*PREDICT, "--settle", "1"], ENV | {"TMPDIR": os.getcwd()}

    def one(number):
        dice, paths = random.Random(number), [Path(f"out/{number}-{n}.txt") for n in range(5)]
        for path in paths:
            path.write_text(spectrum(number)[:300])
        process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
        for path in paths:
            with open(path, "a") as file:
                file.write(spectrum(number)[300:])
        time.sleep(dice.uniform(0, 0.8))
        process.kill()
        return process.communicate()[0], process.returncode

    with ThreadPoolExecutor(4) as pool:
        printed, codes = zip(*pool.map(one, range(runs)), strict=True)
    time.sleep(1)
    last = subprocess.check_output(command, env=env, text=True)
    listing = subprocess.check_output(["ms-info", "seen", "--answers"], env=env, text=True)
    rows = list(csv.DictReader(io.StringIO(listing), delimiter="\t"))
    lines = "".join([*printed, last]).splitlines()
    shown = Counter(line.split("\t")[0] for line in lines if "\tok\t" in line)
    print(f"exit codes of {runs} runs: {dict(Counter(codes))}; files: {5 * runs:,}")
    print(f"in the state: {dict(Counter(row['status'] for row in rows))}")
    print(f"answers per file: {dict(Counter(Counter(row['file'] for row in rows).values()))}")
    print(f"times printed: {dict(Counter(shown.values()))}; by the last run: {last.count('ok')}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["idle", "killed"])
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--per-folder", type=int, default=100)
    parser.add_argument("--runs", type=int, default=300)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        train()
        if arguments.case == "idle":
            idle(arguments.files, arguments.per_folder)
        else:
            killed(arguments.runs)
