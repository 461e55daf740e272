"""Times ms-plot on simulated inputs, beside the usual script, and on a million rows.

python benchmarks/plots.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from measure import median_seconds, peak_anonymous_mb, run

from mstools.core.grid import Grid
from mstools.core.matrix import Matrix
from mstools.core.recipe import Binning, Recipe
from mstools.core.rows import Rows
from mstools.core.table import Text
from mstools.store.matrix_file import write_matrix

PEERS = {
    "roc": """
import sys, matplotlib.pyplot as plt, pandas as pd
from sklearn.metrics import RocCurveDisplay
table = pd.read_csv(sys.argv[1], sep="\\t")
RocCurveDisplay.from_predictions(table.label == "b", table.p_b)
plt.savefig(sys.argv[2], dpi=300)
""",
    "confusion": """
import sys, matplotlib.pyplot as plt, pandas as pd
from sklearn.metrics import ConfusionMatrixDisplay
table = pd.read_csv(sys.argv[1], sep="\\t")
ConfusionMatrixDisplay.from_predictions(table.label, table.prediction)
plt.savefig(sys.argv[2], dpi=300)
""",
    "pca": """
import sys, anndata, matplotlib.pyplot as plt
from sklearn.decomposition import PCA
data = anndata.read_h5ad(sys.argv[1])
plt.scatter(*PCA(2).fit_transform(data.X).T, c=data.obs.label.cat.codes, s=4)
plt.savefig(sys.argv[2], dpi=300)
""",
    "spectra": """
import sys, anndata, matplotlib.pyplot as plt
data = anndata.read_h5ad(sys.argv[1])
for name in data.obs.label.cat.categories:
    own = data.X[(data.obs.label == name).values]
    mean, spread = own.mean(axis=0), own.std(axis=0)
    plt.plot(data.var.position, mean)
    plt.fill_between(data.var.position, mean - spread, mean + spread, alpha=0.2)
plt.savefig(sys.argv[2], dpi=300)
""",
}


def simulate(folder, count, width):
    random = np.random.default_rng(0)
    codes = np.arange(count) // 10 % 2
    groups = np.arange(count) // 10 % 100
    chances = 1 / (1 + np.exp(random.normal(1 - 2 * codes, 1.5)))
    table, matrix = folder / f"{count}.tsv", folder / f"{count}.h5"
    with open(table, "w") as file:
        file.write("file\tspectrum\tgroup\tlabel\tstatus\tprediction\tp_a\tp_b\n")
        file.writelines(
            f"{group}.imzML\t{n}\t{group}\t{'ab'[code]}\tok\t{'ab'[p > 0.5]}\t"
            f"{1 - p:.6g}\t{p:.6g}\n"
            for n, (group, code, p) in enumerate(
                zip(groups.tolist(), codes.tolist(), chances.tolist(), strict=True)
            )
        )
    values = random.random((count, width), np.float32)
    values[:, :5] += codes[:, None]
    names = Text(groups, [f"s{number}" for number in range(100)])
    obs = {"file": names, "spectrum": np.arange(count), "label": Text(codes, ["a", "b"])}
    grid = Grid("width", 1, 100, width)
    made = Matrix(Rows.of(values), obs | {"group": names}, grid.centres(), Recipe(Binning(), grid))
    write_matrix(matrix, made)
    return table, matrix


def main(folder):
    folder.mkdir(exist_ok=True)
    picture = str(folder / "out.png")
    print("rows\tkind\tms-plot s\tscript s\tms-plot MB")
    for count, width in ((1000, 2000), (1_000_000, 50)):
        table, matrix = simulate(folder, count, width)
        for kind, script in PEERS.items():
            source = str(matrix if kind in ("pca", "spectra") else table)
            ours = ["ms-plot", kind, source, "-o", picture]
            theirs = [sys.executable, "-c", script, source, picture]
            if count > 1000:
                seconds = {"ours": run(ours), "theirs": run(theirs)}
            else:
                seconds = median_seconds({"ours": ours, "theirs": theirs}, 3)
            figures = (
                f"{seconds['ours']:.2f}\t{seconds['theirs']:.2f}\t{peak_anonymous_mb(ours):.0f}"
            )
            print(f"{count}\t{kind}\t{figures}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
