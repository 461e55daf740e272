"""Simulated folders of small files, tables, and a Raman map."""

import struct
from pathlib import Path

import numpy as np
import openpyxl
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


def write_jcamps(folder: Path, count: float, seed: int = 0):
    """Write spectra of 1,000 whole numbers, ten to a line."""
    rng, shifts = np.random.default_rng(seed), np.arange(400, 2400, 20)
    head = "##TITLE=simulated\n##JCAMP-DX=4.24\n##XUNITS=1/CM\n##XFACTOR=1\n##YFACTOR=0.01\n"
    head += "##FIRSTX=400\n##LASTX=2398\n##NPOINTS=1000\n##XYDATA=(X++(Y..Y))"
    pool = (100 * curves(rng, 1000)).astype(int).reshape(POOL, -1, 10)
    folder.mkdir()
    for number in range(round(count)):
        lines = np.column_stack([shifts, pool[rng.integers(POOL)]])
        np.savetxt(
            folder / f"{number:06}.jdx", lines, "%d", header=head, footer="##END=", comments=""
        )


def write_spcs(folder: Path, count: float, seed: int = 0):
    """Write spectra of 1,000 floats."""
    rng = np.random.default_rng(seed)
    pool = curves(rng, 1000).astype("<f4")
    date = 2020 << 20 | 1 << 16 | 1 << 11
    head = struct.pack("<xBxbIddIB3xI476xxb30x", 0x4B, -128, 1000, 400, 2000, 1, 13, date, -128)
    folder.mkdir()
    for number in range(round(count)):
        (folder / f"{number:06}.spc").write_bytes(head + pool[rng.integers(POOL)].tobytes())


def write_wdf(path: Path, count: float, seed: int = 0):
    """Write a map of spectra of 1,015 points."""
    rng, count = np.random.default_rng(seed), round(count)
    stage = zip((3, 4), divmod(np.arange(count, dtype=float), 100), strict=True)
    blocks = {
        b"WDF1": struct.pack("<44xIQQ4xIII412x", 1015, count, count, 1, 1015, 2),
        b"DATA": curves(rng, 1015).astype("<f4")[rng.integers(POOL, size=count)].tobytes(),
        b"XLST": struct.pack("<II", 19, 1) + np.linspace(1800, 400, 1015, dtype="<f4").tobytes(),
        b"ORGN": struct.pack("<I", 2)
        + b"".join(struct.pack("<II16x", kind, 5) + places.tobytes() for kind, places in stage),
    }
    with open(path, "wb") as file:
        for name, content in blocks.items():
            file.writelines([struct.pack("<4s4xQ", name, 16 + len(content)), content])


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
            label, group = "ab"[number // 3 % 2], f"p{number // 3}"
            print(label, group, pool[rng.integers(POOL)], sep=",", file=file)


def write_columns(path: Path, count: float, seed: int = 0):
    """Write a CSV with 5,000 positions down its first column."""
    rng = np.random.default_rng(seed)
    cells = np.char.mod("%.6g", curves(rng, 5000).T).astype(object)
    drawn = rng.integers(POOL, size=round(count))
    with open(path, "w") as file:
        print("mz", *(f"sample{number}" for number in range(len(drawn))), sep=",", file=file)
        for position, line in zip(np.arange(100.5, 5100), cells, strict=True):
            print(position, ",".join(line[drawn]), sep=",", file=file)


def write_workbook(path: Path, count: float, seed: int = 0):
    """Write a sheet with a label, a group and 1,000 positions."""
    rng, book = np.random.default_rng(seed), openpyxl.Workbook(write_only=True)
    pool, sheet = curves(rng, 1000).round(2).tolist(), book.create_sheet()
    sheet.append(["label", "group", *np.arange(100.5, 1100).tolist()])
    for number in range(round(count)):
        sheet.append(["ab"[number % 2], f"p{number}", *pool[rng.integers(POOL)]])
    book.save(path)


def write_features(path: Path, count: float, seed: int = 0):
    """Write MZmine's table for 100 samples, a fifth of it gaps."""
    rng = np.random.default_rng(seed)
    areas = rng.lognormal(12, 2, (round(count), 100)) * (rng.random((round(count), 100)) < 0.8)
    places = (
        np.arange(len(areas)),
        rng.uniform(100, 1600, len(areas)),
        rng.uniform(0, 30, len(areas)),
    )
    names = [
        "row ID",
        "row m/z",
        "row retention time",
        *(f"s{n}.mzML Peak area" for n in range(100)),
    ]
    np.savetxt(
        path, np.column_stack([*places, areas]), "%.9g", ",", header=",".join(names), comments=""
    )
