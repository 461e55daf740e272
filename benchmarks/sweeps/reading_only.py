"""Reads files and does nothing else: every array of an HDF5 file, and the bytes of any other."""

import sys
from pathlib import Path

import h5py

for given in map(Path, sys.argv[1:]):
    for path in [given] if given.is_file() else filter(Path.is_file, given.rglob("*")):
        if path.suffix != ".h5":
            path.read_bytes()
            continue
        with h5py.File(path) as file:
            names = []
            file.visit(names.append)
            [file[name][()] for name in names if isinstance(file[name], h5py.Dataset)]
