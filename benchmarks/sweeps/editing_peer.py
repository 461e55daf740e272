"""Edits or exports a matrix with the usual library: editing_peer.py JOB INPUT OUTPUT"""

import sys
from pathlib import Path

import h5py
import numpy as np

job, source, target = sys.argv[1:]


def planned(splitter):
    import anndata

    data = anndata.read_h5ad(source)
    labels, groups = data.obs["label"].cat.codes, data.obs["group"].cat.codes
    held_out = np.zeros((data.n_obs, splitter.n_splits), bool)
    for fold, (_, rows) in enumerate(splitter.split(labels, labels, groups)):
        held_out[rows, fold] = True
    data.obsm["held_out"] = held_out
    data.write_h5ad(target)


def folds():
    from sklearn.model_selection import StratifiedGroupKFold

    planned(StratifiedGroupKFold(5, shuffle=True, random_state=0))


def draws():
    from sklearn.model_selection import GroupShuffleSplit

    planned(GroupShuffleSplit(50, test_size=0.2, random_state=0))


def keep():
    import anndata

    data = anndata.read_h5ad(source)
    data.obs["label"] = data.obs["label"].cat.rename_categories({"case": "ill"})
    data[data.obs["site"].isin(["north", "west"])].write_h5ad(target)


def sheet(name="patients.csv", key="file"):
    import anndata
    import pandas as pd

    data = anndata.read_h5ad(source)
    data.obs = data.obs.join(pd.read_csv(name, index_col=key), on=key)
    data.write_h5ad(target)


def keyed():
    sheet("clinic.csv", "group")


def join():
    import anndata

    parts = [anndata.read_h5ad(path) for path in sorted(Path(source).glob("*.h5"))]
    anndata.concat(parts, index_unique="-").write_h5ad(target)


def table():
    import polars as pl

    file = h5py.File(source)
    obs = {
        name: pl.Series(column["categories"].asstr()[:].tolist()).gather(column["codes"][:])
        for name, column in file["obs"].items()
        if isinstance(column, h5py.Group)
    }
    values = pl.from_numpy(file["X"][:], list(map(str, file["var/position"][:])), orient="row")
    pl.DataFrame(obs).hstack(values).write_csv(target)


def image():
    from pyimzml.ImzMLWriter import ImzMLWriter

    file = h5py.File(source)
    x, mz, pixels = file["X"], file["var/position"][:], file["obsm/spatial"][:].tolist()
    if sparse := isinstance(x, h5py.Group):
        ends = x["indptr"][1:-1]
        spectra = zip(
            np.split(mz[x["indices"][:]], ends), np.split(x["data"][:], ends), strict=True
        )
    else:
        spectra = ((mz, row) for row in x[:])
    with ImzMLWriter(target, mode="processed" if sparse else "continuous") as writer:
        for pixel, spectrum in zip(pixels, spectra, strict=True):
            writer.addSpectrum(*spectrum, tuple(pixel))


globals()[job]()
