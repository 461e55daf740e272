"""Simulated folders of small files, and a wide table."""

from pathlib import Path

import numpy as np
from inputs import POOL


def curves(rng, points, peaks=40):
    """Return a pool of noisy spectra with a background."""
    heights = np.zeros((POOL, points))
    heights[:, rng.integers(points, size=peaks)] = rng.lognormal(7, 1, (POOL, peaks))
    shaped = np.array([np.convolve(row, np.hanning(15), "same") for row in heights])
    return rng.gamma(100, (shaped + np.linspace(900, 200, points)) / 100)


def write_texts(folder: Path, count: float, seed: int = 0):
    """Write two-column Raman spectra of 1,000 points, calibrated anew every hundred files."""
    rng = np.random.default_rng(seed)
    pool = [[f"\t{value:.2f}\n" for value in row] for row in curves(rng, 1000)]
    folder.mkdir()
    for number in range(round(count)):
        if number % 100 == 0:
            shifts = [f"{x:.3f}" for x in np.linspace(400, 2000, 1000) + rng.uniform(0, 1)]
        lines = map(str.__add__, shifts, pool[rng.integers(POOL)])
        (folder / f"{number:06}.txt").write_text("".join(lines))


def write_flex(folder: Path, count: float, seed: int = 0):
    """Write linear MALDI spectra of 20,000 samples, each plate of 96 with its own calibration."""
    rng = np.random.default_rng(seed)
    pool = curves(rng, 20_000).astype("<i4")
    others = "".join(f"##$Setting{n}= {rng.uniform(0, 1000):.6f} \r\n" for n in range(260))
    for number in range(round(count)):
        if number % 96 == 0:
            slope = 5.4e6 * rng.uniform(0.999, 1.001)
        spot = folder / f"plate{number // 96:03}" / f"0_{number % 96:02}" / "1" / "1SLin"
        spot.mkdir(parents=True)
        settings = {"BYTORDA": 0, "DELAY": 19462, "DW": 2, "ML1": slope, "ML2": 417.5}
        settings |= {"ML3": -0.0112, "POLARI": 1, "SPOTNO": f"<{number % 96}>", "TD": 20_000}
        settings |= {"AQ_DATE": "<2020-01-01T12:00:00.000+01:00>"}
        lines = "".join(f"##${name}= {value} \r\n" for name, value in settings.items())
        text = f"##TITLE= simulated\r\n##.SPECTROMETER TYPE= TOF\r\n{lines}{others}##END=\r\n"
        (spot / "acqus").write_text(text, newline="")
        (spot / "fid").write_bytes(pool[rng.integers(POOL)].tobytes())


def write_wide(path: Path, megabytes: float, seed: int = 0):
    """Write a CSV with a label, a group and 5,000 positions."""
    rng = np.random.default_rng(seed)
    pool = [",".join(f"{value:.6g}" for value in row) for row in curves(rng, 5000)]
    with open(path, "w") as file:
        print("label,group", *np.arange(100.5, 5100), sep=",", file=file)
        for number in range(round(megabytes * 1e6 / len(pool[0]))):
            print(
                "ab"[number // 3 % 2],
                f"p{number // 3}",
                pool[rng.integers(POOL)],
                sep=",",
                file=file,
            )
