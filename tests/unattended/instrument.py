"""A simulated MALDI instrument. Even seeds are of class a, and odd ones of class b."""

import os
import time

import numpy as np

AXIS = np.linspace(2000, 6000, 2000)
PEAKS = np.random.default_rng(0).uniform(2100, 5900, 30)


def signal(seed, peaks=PEAKS, ppm=0, gain=1):
    random = np.random.default_rng(seed)
    heights = np.linspace(20, 100, len(peaks)) * random.uniform(0.8, 1.2, len(peaks))
    heights[seed % 2 : 8 : 2] *= 3
    curves = np.exp(-(((AXIS[:, None] - peaks * (1 + ppm / 1e6)) / 8) ** 2))
    return gain * (curves @ heights + 40 * np.exp(-AXIS / 2000) + random.normal(0, 0.5, len(AXIS)))


def acquire(path, seed=0, values=None, age=3600, **settings):
    """Write a spectrum that was finished `age` seconds ago."""
    values = signal(seed, **settings) if values is None else values
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{x:.4f}\t{y:.4f}\n" for x, y in zip(AXIS, values, strict=False)))
    os.utime(path, (time.time() - age,) * 2)
    return path
