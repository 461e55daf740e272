"""Every kind of ms-plot, and the imaging options of other commands."""

from contextlib import chdir
from dataclasses import replace
from importlib.util import find_spec
from itertools import product

import numpy as np
from imaging import write_slide
from measure import measured
from PIL import Image

from mstools.store.bundle_file import read_bundle, write_bundle
from sweeps import Case, script


def write_table(path, columns):
    cells = [
        [f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in own.tolist()]
        for own in np.broadcast_arrays(*columns.values())
    ]
    path.write_text("".join("\t".join(row) + "\n" for row in [columns, *zip(*cells, strict=True)]))


def write_answers(path, scale):
    """Pixels of four slides, with a disc of tumour on each."""
    side = round((25_000 * scale) ** 0.5)
    slide, y, x = np.indices((4, side, side)).reshape(3, -1)
    tumour = np.hypot(x / side - 0.4, y / side - 0.6) < 0.3
    chances = 1 / (1 + np.exp(np.random.default_rng(0).normal(3 - 6 * tumour, 1.5)))
    names, files = np.array(["normal", "tumour"]), np.char.mod("%d.imzML", slide)
    columns = {"file": files, "spectrum": y * side + x, "group": files, "status": "ok"}
    columns |= {"label": names[1 * tumour], "prediction": names[1 * (chances > 0.5)]}
    write_table(path, columns | {"p_normal": 1 - chances, "p_tumour": chances, "x": x, "y": y})


def write_contributions(path, scale):
    spectrum, rank = np.indices((round(1000 * scale), 20)).reshape(2, -1)
    z = np.random.default_rng(0).normal(size=len(rank))
    columns = {"file": "a.mzML", "spectrum": spectrum, "label": np.char.mod("%d", spectrum % 2)}
    columns |= {"rank": rank + 1, "position": 100.5 + 7 * rank, "importance": 1 / (rank + 1)}
    write_table(path, columns | {"contribution": z / (rank + 1), "z": z})


def write_markers(path, scale):
    rank = np.arange(round(3000 * scale)) + 1
    change = np.random.default_rng(0).normal(size=len(rank))
    columns = {"rank": rank, "position": 100 + rank / 10, "importance": 1 / rank, "class": "case"}
    columns |= {"direction": np.where(change > 0, "up", "down"), "log2_fold_change": change}
    write_table(path, columns | {"fdr": np.exp(-2 * change**2)})


def write_trials(path, scale):
    k, t, c = np.array([*product(range(round(7 * scale ** (1 / 3))), repeat=3)]).T + 1
    scores = 0.9 - 0.1 * np.random.default_rng(0).random(len(k)) - 0.2 / k
    columns = {"trial": np.arange(len(k)) + 1, "K": k, "T": t, "C": c}
    write_table(path, columns | {"balanced_accuracy": scores})


def write_sobol(path, scale):
    shares = 0.5 / np.arange(1, round(4 * scale**0.5) + 1)
    columns = {"setting": np.char.mod("s%.3f", shares), "first_order": shares / 2, "total": shares}
    write_table(path, columns | {"first_order_margin": 0.02, "total_margin": 0.03})


def write_crossing(path, scale):
    splits = np.arange(round(6 * scale**0.5)) + 1
    scores = {f"on_{n}": np.random.default_rng(n).random(len(splits)) for n in splits}
    write_table(path, {"tuned_on": splits, "metric": "balanced_accuracy"} | scores)


def write_drift(path, scale):
    days = np.datetime64("2025-01-01") + np.arange(round(100 * scale))
    names = "spectra", "rejected", "signal", "shift_ppm"
    values = np.random.default_rng(0).random((len(names), len(days)))
    write_table(path, {"day": days} | dict(zip(names, values, strict=True)))


def write_epochs(path, scale):
    """The same log as a table, and in a bundle."""
    keys = "training_loss", "validation_loss", "training_accuracy", "validation_accuracy"
    values = np.random.default_rng(0).random((round(50 * scale), len(keys)))
    write_table(path, dict(zip(keys, values.T, strict=True)))
    log = [dict(zip(keys, own, strict=True)) for own in values.tolist()]
    measured("ms-simulate --groups 4 -o few; ms-bin --samples few/*.csv -o few.h5", path.parent)
    measured("ms-train -q --model pca-lda few.h5 -o epochs.h5", path.parent)
    bundle = read_bundle(target := path.with_suffix(".h5"))
    model = replace(bundle.model, training={"kept_epoch": 2, "epochs": log})
    write_bundle(target, replace(bundle, model=model))


def write_runs(path, scale):
    design = f"--groups 4 --replicates 1 --scans {round(300 * scale)}"
    measured(f"ms-simulate {design} -o {path.name}", path.parent)


def slide_of(mode):
    """Write an image, and a model for each side that is trained on a small one."""

    def write(path, scale):
        name, size = path.stem, (round(125 * scale**0.5), round(80 * scale**0.5))
        with chdir(path.parent):
            write_slide(name, *size, mode, 2)
            write_slide("old", 50, 30, mode, 1)
            measured(
                "ms-bin --samples old.csv --width 0.1 | ms-norm --tic | ms-select --method "
                f"abundance --top 900 | ms-train -q --model pca-lda -o {name}-model.h5"
            )
            measured(script("drawing_peer.py", "train", "old", f"{name}-model.joblib"))

    return write


def write_mask(path, scale):
    y, x = np.indices((round(80 * scale**0.5), round(125 * scale**0.5)))
    Image.fromarray(np.hypot(x / x.max() - 0.5, y / y.max() - 0.5) < 0.45).save(path)


_TRAIN = "ms-split --folds 3 | ms-train -q --model pca-lda"
INPUTS = {
    "answers.tsv": write_answers,
    "contributions.tsv": write_contributions,
    "markers.tsv": write_markers,
    "trials.tsv": write_trials,
    "sobol.tsv": write_sobol,
    "crossing.tsv": write_crossing,
    "drift.tsv": write_drift,
    "epochs.tsv": write_epochs,
    "runs": write_runs,
    "runs.h5": "ms-bin --samples runs/samples.csv -o runs.h5",
    "normalised.h5": "ms-norm --tic --sqrt wide.h5 -o normalised.h5",
    "folds.h5": "ms-split --folds 5 tall.h5 -o folds.h5",
    "top10.h5": f"ms-select --method ttest --top 10 tall.h5 | {_TRAIN} -o top10.h5",
    "top30.h5": f"ms-select --method ttest --top 30 tall.h5 | {_TRAIN} -o top30.h5",
    "scores.tsv": "ms-eval -q top10.h5 top30.h5 -o scores.tsv",
    "continuous.imzML": slide_of("continuous"),
    "processed.imzML": slide_of("processed"),
    "slide.h5": "ms-bin continuous.imzML -o slide.h5",
    "regions.geojson": "ms-label slide.h5 --regions continuous.csv | ms-export -o regions.geojson",
    "mask.png": write_mask,
}


def case(name, ours, libraries, theirs):
    return Case(name, ours, libraries, script("drawing_peer.py", *theirs.split()))


def plot(kind, source, libraries, detail="", options="", theirs=None):
    """The peer is the function named as the kind, and is given the same input."""
    ours = f"ms-plot {kind} {source} {options} -o out/a.png"
    name = f"ms-plot {kind}, {detail}" if detail else f"ms-plot {kind}"
    return case(name, ours, f"{libraries}, matplotlib", theirs or f"{kind} {source}")


BUNDLES = "top10.h5 top30.h5"
CASES = [
    *(plot("spectra", f"{shape}.h5", "h5py", shape) for shape in ("wide", "sparse")),
    plot("steps", "wide.h5 normalised.h5", "h5py"),
    plot("chromatogram", "runs", "pymzdata", "mzML"),
    plot("rt-map", "runs.h5", "h5py"),
    *(plot("pca", f"{shape}.h5", "scikit-learn", shape) for shape in ("wide", "tall")),
    plot("tsne", "wide.h5", "scikit-learn"),
    *([plot("umap", "wide.h5", "umap-learn")] if find_spec("umap") else []),
    plot("heatmap", "tall.h5", "h5py"),
    plot("split", "folds.h5", "h5py"),
    *(plot(kind, "answers.tsv", "scikit-learn") for kind in ("confusion", "roc", "calibration")),
    plot("pr", "< answers.tsv", "scikit-learn", "piped", theirs="pr answers.tsv"),
    *(plot(kind, "scores.tsv", "pandas") for kind in ("compare", "sweep")),
    # Ours are scored on the spot, and the peer's beforehand.
    plot("cost", BUNDLES, "pandas", theirs="cost scores.tsv"),
    plot("radar", BUNDLES, "pandas", theirs="radar scores.tsv"),
    plot("training", "epochs.h5", "pandas", theirs="training epochs.tsv"),
    *(plot(kind, "trials.tsv", "pandas") for kind in ("tuning", "surface", "cube")),
    *(plot(kind, f"{kind}.tsv", "pandas") for kind in ("sobol", "crossing", "drift")),
    *(plot(kind, "markers.tsv", "pandas") for kind in ("importances", "volcano")),
    plot("beeswarm", "contributions.tsv", "pandas"),
    plot("map", "answers.tsv", "pandas", theirs="class_map answers.tsv"),
    plot("ion", "continuous.imzML", "pyimzml", options="--mz 500 --tolerance 2"),
    *(
        case(
            f"{mode} imzML to a map",
            f"ms-predict {mode}-model.h5 {mode}.imzML | ms-plot map -o out/a.png",
            "pyimzml, scikit-learn, matplotlib",
            f"predict {mode}.imzML {mode}-model.joblib",
        )
        for mode in ("continuous", "processed")
    ),
    case(
        "ms-predict --tissue --smooth",
        "ms-predict -q continuous-model.h5 continuous.imzML --tissue auto --smooth 2 -o out/a.tsv",
        "pyimzml, scikit-learn, scikit-image",
        "smooth continuous.imzML continuous-model.joblib",
    ),
    *(
        case(
            f"ms-label --{name}",
            f"ms-label -q slide.h5 --{name} {value} -o out/a.h5",
            f"anndata, {library}",
            f"{name} slide.h5 {value}",
        )
        for name, value, library in (
            ("regions", "regions.geojson", "shapely"),
            ("mask", "mask.png", "Pillow"),
            ("tissue", "auto", "scikit-image"),
            ("segment", "4", "scikit-learn"),
        )
    ),
    case(
        "ms-export, GeoJSON",
        "ms-export -q answers.tsv -o out/a.geojson",
        "pandas, scikit-image",
        "geojson answers.tsv",
    ),
]
