"""The same PCA-LDA and class map with pyimzml, scikit-learn and matplotlib."""

import sys

import joblib
import numpy as np
from pyimzml.ImzMLParser import ImzMLParser

BINS = 10_001


def normalised(image, columns):
    x = np.empty((len(image.coordinates), len(columns)), np.float32)
    for number, row in enumerate(x):
        mz, intensity = image.getspectrum(number)
        row[:] = np.bincount((mz * 10).astype(np.intp), intensity, BINS)[columns] / intensity.sum()
    return x


def train(name, image):
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.pipeline import make_pipeline

    x = normalised(image, np.arange(BINS))
    columns = np.sort(np.argsort(x.sum(axis=0))[-900:])
    labels = np.loadtxt(f"{name}.csv", str, delimiter=",", skiprows=1, usecols=3)
    model = make_pipeline(PCA(0.99), LinearDiscriminantAnalysis(priors=[0.5, 0.5]))
    joblib.dump((columns, model.fit(x[:, columns], labels)), "model.joblib")


def draw(name, image):
    from matplotlib.image import imsave

    columns, model = joblib.load("model.joblib")
    np.save("calls.npy", calls := model.predict(normalised(image, columns)))
    x, y, _ = np.array(image.coordinates).T
    picture = np.zeros((y.max(), x.max()))
    picture[y - 1, x - 1] = calls == "tumour"
    imsave("peer.png", picture)


if __name__ == "__main__":
    job, name = sys.argv[1:]
    {"train": train, "map": draw}[job](name, ImzMLParser(f"{name}.imzML"))
