"""The script that a user would write for each figure, at about the same size and resolution."""

import json
import os
import sys
from glob import glob

import numpy as np


def panels(down=1, across=1, size=(4, 4), **options):
    import matplotlib.pyplot as plt

    return plt.subplots(down, across, figsize=size, **options)[1]


def save(dpi=300):
    import matplotlib.pyplot as plt

    plt.savefig("out/a.png", dpi=dpi, bbox_inches="tight")


def table_in(path, *columns):
    import pandas as pd

    return pd.read_csv(path, sep="\t", usecols=columns or None)


def matrix_in(path):
    """Return the values, positions and classes. anndata would take longer."""
    import h5py

    file = h5py.File(path)
    if isinstance(x := file["X"], h5py.Group):
        from scipy.sparse import csr_array

        x = csr_array((x["data"][:], x["indices"][:], x["indptr"][:]), x.attrs["shape"])
    return x[:], file["var/position"][:], file["obs/label/codes"][:]


def spectra(path):
    x, mz, labels = matrix_in(path)
    for code, axes in enumerate(panels(2, size=(6, 5))):
        own = x[labels == code]
        mean = own.mean(axis=0)
        spread = np.sqrt(((own**2).mean(axis=0) - mean**2).clip(0))
        axes.plot(mz, mean, label=str(code))
        axes.fill_between(mz, mean - spread, mean + spread, alpha=0.2)
        axes.legend()
    save()


def steps(path, _):
    import h5py

    file = h5py.File(path)
    x, mz = file["X"][0], file["var/position"][:]
    for axes, y in zip(panels(3, size=(6, 6)), [x, x / x.sum(), np.sqrt(x / x.sum())], strict=True):
        axes.plot(mz, y)
    save()


def chromatogram(folder):
    import pymzdata

    axes = panels(size=(6, 3))
    for path in glob(f"{folder}/*.mzML"):
        scans = [(own.start_time, own.intensity_array().sum()) for own in pymzdata.MZReader(path)]
        axes.plot(*np.transpose(scans), label=path)
    axes.legend()
    save()


def rt_map(path):
    x, _, _ = matrix_in(path)
    for axes, run in zip(
        panels(2, 2, (7, 6)).flat, np.split(np.arange(x.shape[0]), 4), strict=True
    ):
        own = x[run].toarray()
        cells = np.maximum.reduceat(own, np.arange(0, own.shape[1], own.shape[1] // 400), axis=1)
        picture = axes.imshow(cells.T + 1, aspect="auto", origin="lower", norm="log")
    axes.figure.colorbar(picture)
    save()


def projection(path, count, most, layout=None):
    from sklearn.decomposition import PCA

    x, _, labels = matrix_in(path)
    rows = np.random.default_rng(0).permutation(len(labels))[:most]
    points = PCA(min(count, len(rows) - 1)).fit_transform(x[rows])
    points = layout.fit_transform(points) if layout else points
    axes = panels()
    axes.legend(*axes.scatter(*points.T, c=labels[rows], s=4).legend_elements())
    save()


def pca(path):
    projection(path, 2, 20_000)


def tsne(path):
    import h5py
    from sklearn.manifold import TSNE

    projection(path, 50, 2000, TSNE(perplexity=min(30, (len(h5py.File(path)["X"]) - 1) / 3)))


def umap(path):
    from umap import UMAP

    projection(path, 50, 10_000, UMAP(random_state=0))


def heatmap(path):
    x, mz, labels = matrix_in(path)
    columns = np.argsort(x.var(axis=0))[-30:]
    x, axes = x[:, columns][np.argsort(labels)], panels(size=(7, 5))
    axes.figure.colorbar(axes.imshow(((x - x.mean(axis=0)) / x.std(axis=0)).T, aspect="auto"))
    axes.set_yticks(range(30), mz[columns])
    save()


def split(path):
    import h5py

    file = h5py.File(path)
    labels, folds = file["obs/label/codes"][:], file["uns/mstools/arrays/plan.folds"][0]
    held = np.array([np.bincount(labels[folds == fold]) for fold in range(5)])
    for axes, counts in zip(panels(1, 2, (7, 2)), [held.sum(axis=0) - held, held], strict=True):
        for code, left in enumerate([0, counts[:, 0]]):
            axes.bar_label(axes.barh(range(5), counts[:, code], left=left, label=str(code)))
    axes.legend()
    save()


def confusion(path):
    from sklearn.metrics import ConfusionMatrixDisplay

    table = table_in(path, "label", "prediction")
    truth, calls = (table[name].astype("category").cat.codes for name in table)
    ConfusionMatrixDisplay.from_predictions(truth, calls, ax=panels(size=(3.5, 3)))
    save()


def curve(path, display):
    table = table_in(path, "label", "p_tumour")
    display.from_predictions(table.label == "tumour", table.p_tumour, ax=panels())
    save()


def roc(path):
    from sklearn.metrics import RocCurveDisplay

    curve(path, RocCurveDisplay)


def pr(path):
    from sklearn.metrics import PrecisionRecallDisplay

    curve(path, PrecisionRecallDisplay)


def calibration(path):
    from sklearn.calibration import CalibrationDisplay

    curve(path, CalibrationDisplay)


def scores_in(path):
    wanted = "metric == 'balanced_accuracy' and level == 'spectrum' and model.str.len() < 10"
    rows = table_in(path).query(f"{wanted} and subset.isna()")
    return rows, [rows.value - rows.low, rows.high - rows.value]


def compare(path):
    rows, margins = scores_in(path)
    panels(size=(5, 2)).errorbar(rows.value, rows.model, xerr=margins, fmt="o")
    save()


def sweep(path):
    rows, margins = scores_in(path)
    panels(size=(5, 3)).errorbar([10, 30], rows.value, margins, marker="o")
    save()


def cost(path):
    rows, margins = scores_in(path)
    panels(size=(5, 3)).errorbar([*map(os.path.getsize, rows.model)], rows.value, margins, fmt="o")
    save()


def radar(path):
    rows, axes = scores_in(path)[0], panels(subplot_kw={"polar": True})
    for name, value, features in zip(rows.model, rows.value, [1 / 3, 1], strict=True):
        spokes = [value, os.path.getsize(name) / 1e7, features, value]
        axes.plot(np.linspace(0, 2 * np.pi, 4), spokes, label=name)
    axes.legend()
    save()


def training(path):
    table = table_in(path)
    for axes, name in zip(panels(1, 2, (7, 3)), ["loss", "accuracy"], strict=True):
        table.filter(like=name).plot(ax=axes)
    save()


def tuning(path):
    scores, axes = table_in(path).balanced_accuracy, panels(size=(6, 3))
    axes.plot(scores, "o", scores.cummax())
    save()


def surface(path):
    table = table_in(path)
    for axes, (x, y) in zip(panels(1, 3, (10, 3)), ["KT", "KC", "TC"], strict=True):
        cells = axes.pcolormesh(table.pivot_table("balanced_accuracy", y, x, "max"))
    axes.figure.colorbar(cells)
    save()


def cube(path):
    table, axes = table_in(path), panels(size=(5, 5), subplot_kw={"projection": "3d"})
    axes.figure.colorbar(axes.scatter(table.K, table["T"], table.C, c=table.balanced_accuracy))
    save()


def sobol(path):
    table = table_in(path).set_index("setting")
    margins = table.filter(like="margin").to_numpy().T
    table[["first_order", "total"]].plot.barh(xerr=margins, ax=panels(size=(5, 3)))
    save()


def crossing(path):
    values, axes = table_in(path).filter(like="on_").to_numpy(), panels()
    axes.figure.colorbar(axes.imshow(values))
    for (row, column), value in np.ndenumerate(values):
        axes.text(column, row, f"{value:.2f}", ha="center")
    save()


def drift(path):
    table = table_in(path).astype({"day": "datetime64[s]"}).set_index("day")
    for axes, name in zip(panels(4, size=(7, 4), sharex=True), table, strict=True):
        axes.plot(table[name], "o-")
    save()


def importances(path):
    table_in(path).head(20).plot.barh("position", "importance", ax=panels(size=(5, 4)))
    save()


def volcano(path):
    table, axes = table_in(path), panels(size=(6, 4))
    x, y = table.log2_fold_change, -np.log10(table.fdr)
    axes.scatter(x, y, c=table.fdr < 0.05)
    for row in range(10):
        axes.annotate(table.position[row], (x[row], y[row]))
    save()


def beeswarm(path):
    table, axes = table_in(path), panels(size=(5, 5.5))
    table = table.sample(min(len(table), 40_000))
    heights = table["rank"] + np.random.default_rng(0).uniform(-0.4, 0.4, len(table))
    axes.figure.colorbar(axes.scatter(table.contribution, heights, 6, table.z, lw=0))
    axes.set_yticks(range(1, 21), table.groupby("rank").position.first())
    save()


def raster(x, y, values):
    image = np.zeros((y.max() + 1, x.max() + 1))
    image[y, x] = values
    return image


def class_map(path):
    slides = table_in(path, "file", "label", "prediction", "x", "y").groupby("file")
    for row, (name, own) in zip(panels(4, 2, (10, 20)), slides, strict=True):
        for axes, column in zip(row, ["prediction", "label"], strict=True):
            axes.imshow(raster(own.x, own.y, own[column] == "tumour"), interpolation="none")
            axes.set_title(name)
    save(120)


def ion(path):
    from pyimzml.ImzMLParser import ImzMLParser, getionimage

    axes = panels(size=(6, 4))
    axes.figure.colorbar(axes.imshow(getionimage(ImzMLParser(path), 500, 2)))
    save(120)


def pixels_in(path, columns):
    """Return these bins after TIC normalisation, the TICs, and the coordinates."""
    from pyimzml.ImzMLParser import ImzMLParser

    image = ImzMLParser(path)
    x = np.empty((len(image.coordinates), len(columns)), np.float32)
    totals = np.empty(len(x))
    for number, row in enumerate(x):
        mz, intensity = image.getspectrum(number)
        totals[number] = intensity.sum()
        row[:] = np.bincount((mz * 10).astype(np.intp), intensity, 10_001)[columns] / totals[number]
    return x, totals, np.array(image.coordinates).T[:2]


def train(name, target):
    import joblib
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.pipeline import make_pipeline

    x = pixels_in(f"{name}.imzML", np.arange(10_001))[0]
    columns = np.sort(np.argsort(x.sum(axis=0))[-900:])
    labels = np.loadtxt(f"{name}.csv", str, delimiter=",", skiprows=1, usecols=3)
    model = make_pipeline(PCA(0.99), LinearDiscriminantAnalysis(priors=[0.5, 0.5]))
    joblib.dump((columns, model.fit(x[:, columns], labels)), target)


def predict(path, saved):
    import joblib
    from matplotlib.image import imsave

    columns, model = joblib.load(saved)
    x, _, places = pixels_in(path, columns)
    imsave("out/a.png", raster(*places, model.predict(x) == "tumour"))


def smooth(path, saved):
    import joblib
    from skimage.filters import gaussian, threshold_otsu

    columns, model = joblib.load(saved)
    values, totals, (x, y) = pixels_in(path, columns)
    on = totals > threshold_otsu(totals)
    sums = gaussian(raster(x, y, on * model.predict_proba(values)[:, 1]), 2)
    chances = sums[y, x] / gaussian(raster(x, y, on), 2)[y, x].clip(1e-9)
    np.savetxt("out/a.tsv", np.column_stack([x, y, on, chances]), "%.6g", "\t")


def slide_in(path):
    import anndata

    data = anndata.read_h5ad(path)
    return data, data.obs.x.to_numpy(int), data.obs.y.to_numpy(int)


def regions(path, annotations):
    import shapely

    data, x, y = slide_in(path)
    with open(annotations) as file:
        for feature in json.load(file)["features"]:
            within = shapely.contains_xy(shapely.geometry.shape(feature), x - 0.5, y - 0.5)
            data.obs.loc[within, "label"] = feature["properties"]["classification"]["name"]
    data.write_h5ad("out/a.h5")


def mask(path, picture):
    from PIL import Image

    data, x, y = slide_in(path)
    data[np.asarray(Image.open(picture))[y - 1, x - 1]].write_h5ad("out/a.h5")


def tissue(path, _):
    from skimage.filters import threshold_otsu

    data = slide_in(path)[0]
    logs = np.log(data.X.sum(axis=1))
    data[logs > threshold_otsu(logs)].write_h5ad("out/a.h5")


def segment(path, count):
    from scipy.ndimage import gaussian_filter
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    data, x, y = slide_in(path)
    scores = PCA(20).fit_transform(np.sqrt(data.X / data.X.sum(axis=1, keepdims=True)))
    scores = np.column_stack([gaussian_filter(raster(x, y, own), 1)[y, x] for own in scores.T])
    data.obs["segment"] = KMeans(int(count), n_init=5).fit_predict(scores)
    data.write_h5ad("out/a.h5")


def geojson(path):
    from skimage.measure import find_contours

    features = []
    for _, own in table_in(path, "file", "prediction", "x", "y").groupby("file"):
        for name in ("normal", "tumour"):
            image = np.pad(raster(own.x, own.y, own.prediction == name), 1)
            rings = [ring.tolist() for ring in find_contours(image, 0.5)]
            geometry = {"type": "Polygon", "coordinates": rings}
            features.append({"type": "Feature", "geometry": geometry, "properties": {"name": name}})
    with open("out/a.geojson", "w") as file:
        file.write(json.dumps({"type": "FeatureCollection", "features": features}))


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
