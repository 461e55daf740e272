"""Does a step with the usual library: steps_peer.py JOB MATRIX OUTPUT. Only values are written."""

import sys
import warnings

import h5py
import numpy as np

warnings.simplefilter("ignore")
job, source, target = sys.argv[1:]
file = h5py.File(source)


def codes(name):
    return file[f"obs/{name}/codes"][:]


def by_ramanspy(x, *steps):
    from ramanspy import SpectralContainer, preprocessing

    spectra = SpectralContainer(x, file["var/position"][:])
    return preprocessing.Pipeline(list(steps)).apply(spectra).spectral_data


def raman(x):
    from ramanspy.preprocessing import baseline, denoise, despike, misc, normalise

    return by_ramanspy(
        x,
        misc.Cropper(region=(700, 1800)),
        despike.WhitakerHayes(),
        denoise.SavGol(window_length=9, polyorder=3),
        baseline.AIRPLS(),
        normalise.Vector(),
    )


def despike(x):
    from ramanspy.preprocessing.despike import WhitakerHayes

    return by_ramanspy(x, WhitakerHayes())


def derivative(x):
    from scipy.signal import savgol_filter

    return savgol_filter(x, 9, 3, 1)


def airpls(x):
    from pybaselines import Baseline

    method = getattr(Baseline(), job)
    return x - np.array([method(row)[0] for row in x])


arpls = airpls


def standardize(x):
    from sklearn.preprocessing import scale

    return scale(x, copy=False)


def min_max(x):
    from sklearn.preprocessing import minmax_scale

    return minmax_scale(x, copy=False)


def average(x):
    import pandas as pd

    return pd.DataFrame(x).groupby(codes("group")).mean().to_numpy()


def batch(x):
    import pandas as pd

    logs = pd.DataFrame(np.log(x))
    batches = logs.groupby(codes("site"))
    within = logs - batches.transform("mean")
    return np.exp(within / batches.transform("std") * within.std() + logs.mean()).to_numpy()


def impute(x):
    from sklearn.impute import SimpleImputer

    return SimpleImputer(strategy="median", copy=False).fit_transform(x)


def ttest(x):
    from sklearn.feature_selection import SelectKBest

    return SelectKBest(k=200).fit_transform(x, codes("label"))


def variance(x):
    from sklearn.feature_selection import VarianceThreshold

    return VarianceThreshold(1e5).fit_transform(x)


def pca(x):
    from sklearn.decomposition import PCA

    return PCA(20).fit_transform(x)


def relieff(x):
    from skrebate import ReliefF

    return ReliefF(50, 10, n_jobs=-1).fit_transform(x.astype(float), codes("label"))


def fusion(x):
    return np.hstack([pca(x), relieff(x[:, abs(file["var/position"][:] - 1000) <= 50])])


if isinstance(x := file["X"], h5py.Group):
    from scipy.sparse import csr_array

    x = csr_array((x["data"][:], x["indices"][:], x["indptr"][:]), tuple(x.attrs["shape"]))
else:
    x = x[:]
result = globals()[job](x)
with h5py.File(target, "w") as output:
    output["X"] = (result if isinstance(result, np.ndarray) else result.toarray()).astype("f4")
