"""Runs the installed commands as real processes, joined by real pipes."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np


class Shell:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.scratch = self.folder / ".tmp"
        self.scratch.mkdir(exist_ok=True)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = os.environ | {"PATH": path, "TMPDIR": str(self.scratch)}
        self.env.pop("MAKEFLAGS", None)  # those of the make that runs the tests

    def run(self, line):
        return subprocess.run(
            ["bash", "-o", "pipefail", "-c", line],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
        )

    def __call__(self, line):
        """Run a line that must succeed."""
        done = self.run(line)
        assert done.returncode == 0, done.stderr
        return done

    def fails(self, line, code=1):
        """Run a line that must fail with one line on stderr, and return that line."""
        done = self.run(line)
        assert done.returncode == code, done.stderr
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr.strip()

    def table(self, line):
        """Run a line and return the rows of the table that it prints."""
        return list(csv.DictReader(io.StringIO(self(line).stdout), delimiter="\t"))

    def matrix(self, line):
        """Run a line that writes a matrix to stdout, and return that matrix."""
        self(f"{line} > .matrix.h5")
        return MatrixFile(self.folder / ".matrix.h5")

    def stray_files(self):
        return [*self.scratch.iterdir(), *self.folder.glob(".mstools-*")]


class MatrixFile:
    """A matrix read with h5py alone: dense `x`, `positions`, and `obs` as lists."""

    def __init__(self, path):
        with h5py.File(path) as file:
            x = file["X"]
            self.sparse = isinstance(x, h5py.Group)
            if self.sparse:
                self.x = np.zeros(x.attrs["shape"], np.float32)
                rows = np.repeat(np.arange(len(self.x)), np.diff(x["indptr"][:]))
                self.x[rows, x["indices"][:]] = x["data"][:]
            else:
                self.x = x[:]
            self.positions = file["var/position"][:]
            self.obs = {key: _cells(file["obs"][key]) for key in file["obs"].attrs["column-order"]}


def _cells(column):
    if isinstance(column, h5py.Dataset):
        return column[:].tolist()
    names = [*column["categories"].asstr()[:], ""]
    return [names[code] for code in column["codes"][:]]
