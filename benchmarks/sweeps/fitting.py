"""ms-train, ms-tune and ms-predict, beside scikit-learn, XGBoost and imbalanced-learn."""

from functools import partial

import numpy as np

from mstools.core.blocks import Dense
from mstools.core.grid import Grid
from sweeps import Case, matrices, script

TREES = {"forest": " --param n_estimators=100", "xgboost": " --param n_estimators=30"}
FAMILIES = ("logistic", "svm-rbf", "forest", "xgboost", "knn", "auto")
peer = partial(script, "fitting_peer.py")


def write_peaks(path, scale, count, replicates=10):
    """Tables of any length have the same peaks. A third of the controls are called cases."""
    obs = matrices.annotations(round(count * scale), replicates)
    obs["label"].codes[obs["group"].codes % 6 == 1] = 0
    values = matrices.heights(np.random.default_rng(1), obs, 100)
    matrices.write(path, Dense(values), obs, Grid("width", 1, 100, 100))


def write_files(folder, scale, count):
    """Two-column text, in folders that are named after two classes."""
    count = round(count * scale)
    values = matrices.heights(np.random.default_rng(1), matrices.annotations(count, 1), 200)
    for number, row in enumerate(values.tolist()):
        path = folder / "ab"[number % 2] / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{100 + at}\t{value:.1f}\n" for at, value in enumerate(row)))


def model_options(model):
    return f"--model {model}{TREES.get(model, '')}"


WATCH = "ms-predict files.model arrivals out/in --state"
ARRIVE = "mkdir out/in && cp study/a/0.txt out/in"
INPUTS = {
    "profiles.h5": partial(matrices.write_wide, count=160, points=4000),
    "peaks.h5": partial(write_peaks, count=2000),
    "centroids.h5": partial(matrices.write_sparse, count=500),
    **{
        f"{shape}-folds.h5": f"ms-split -q {source}.h5 --folds 5 -o {shape}-folds.h5"
        for shape, source in (("wide", "profiles"), ("tall", "peaks"), ("sparse", "centroids"))
    },
    "each.h5": lambda path, scale: write_peaks(path, scale, 400, replicates=round(10 * scale)),
    "each-out.h5": "ms-split -q each.h5 --leave-one-out -o each-out.h5",
    "known.h5": lambda path, scale: write_peaks(path, 1, 1000),
    "new.h5": partial(write_peaks, count=20_000),
    **{f"{m}.model": f"ms-train known.h5 {model_options(m)} -o {m}.model" for m in FAMILIES},
    "study": lambda path, scale: write_files(path, 1, 40),
    "arrivals": partial(write_files, count=2000),
    "files.model": "ms-bin study --label-from folder | ms-train --model logistic -o files.model",
    "pickles": peer("save", "known.h5", "study", "pickles"),
    "done.state": f"mkdir -p out/in && {WATCH} done.state",
    "done.list": "find arrivals -type f -printf '%p %s\\n' > done.list",
}


def training(model, shape, like=None, resample=None):
    options, matrix = model_options(model), f"{shape}-folds.h5"
    options += f" --resample {resample}" if resample else ""
    return Case(
        f"ms-train, {', '.join(filter(None, [model, resample, shape]))}",
        f"ms-train -q {matrix} {options} -o out/m.h5",
        library_of(model, like),
        peer("train", matrix, like or model, resample or "none"),
    )


def library_of(model, like=None):
    """A model that no library has is set beside one that it is `like`."""
    return "XGBoost" if model == "xgboost" else "scikit-learn" + (f"'s {like}" if like else "")


def tuning(model, matrix, method, search):
    return Case(
        f"ms-tune, {model}, {method}",
        f"ms-tune -q {matrix} --model {model} --method {method} {search} -o out/m.h5",
        "scikit-learn",
        peer("tune", matrix, model, 24 if method == "msea" else 10 if method == "random" else 0),
    )


def predicting(model, like=None):
    return Case(
        f"ms-predict, {model}",
        f"ms-predict {model}.model new.h5 -o out/a.tsv",
        library_of(model, like),
        peer("predict", f"pickles/{like or model}", "new.h5"),
    )


def from_files(name, path, options=""):
    ours = f"ms-predict files.model {path} {options} -o out/a.tsv"
    return Case(f"ms-predict, {name}", ours, "scikit-learn", peer("predict", "pickles/files", path))


CASES = [
    *(training("logistic", shape) for shape in ("wide", "tall", "sparse")),
    *(training(model, "wide") for model in ("svm-linear", "lda", "pca-lda", "pls-da", "forest")),
    *(training(model, "sparse") for model in ("svm-rbf", "knn")),
    training("xgboost", "tall"),
    training("hknn", "wide", like="knn"),
    training("alhk", "sparse", like="knn"),
    training("auto", "wide", like="forest"),
    training("auto", "tall", like="forest"),
    training("logistic", "tall", resample="smote"),
    Case(
        "ms-train, logistic, leave-one-out",
        "ms-train -q each-out.h5 --model logistic -o out/m.h5",
        "scikit-learn",
        peer("train", "each-out.h5", "logistic", "none", "each"),
    ),
    tuning("logistic", "profiles.h5", "grid", "--search C=0.0001:1:log"),
    tuning("knn", "centroids.h5", "random", "--search K=1:12 --trials 10"),
    tuning("svm-linear", "profiles.h5", "msea", "--population 8 --generations 3"),
    *map(predicting, FAMILIES[:-1]),
    predicting("auto", like="svm-rbf"),
    from_files("one file", "arrivals/a/0.txt"),
    from_files("many files", "arrivals"),
    from_files("many files, --state", "arrivals", "--state out/state"),
    Case(
        "ms-predict, one new file, --state",
        f"{ARRIVE} && cp done.state out && {WATCH} out/done.state",
        "scikit-learn",
        f"{ARRIVE} && {peer('watch', 'pickles/files', 'done.list', 'arrivals', 'out/in')}",
    ),
]
