"""What a user would write in place of ms-eval and ms-explain: JOB ARGUMENT..."""

import pickle
import sys
from pathlib import Path

import numpy as np


def read_predictions(path):
    """Return the table, and its probabilities."""
    import pandas as pd

    table = pd.read_csv(path, sep="," if path.endswith(".csv") else "\t", engine="pyarrow")
    answers = table.filter(regex="^p_")
    table["y"] = pd.Categorical(table.label, answers.columns.str[2:]).codes
    return table, answers


def both_levels(table, answers):
    means = answers.groupby([table.group, table.y]).mean()
    yield table.y.to_numpy(), answers.to_numpy()
    yield means.index.get_level_values("y").to_numpy(), means.to_numpy()


def figures(y, p, weights=None):
    from sklearn import metrics

    truth, ranks = (y, p[:, 1]) if p.shape[1] == 2 else (np.eye(p.shape[1])[y], p)
    calls = p.argmax(axis=1)
    return [
        metrics.balanced_accuracy_score(y, calls, sample_weight=weights),
        metrics.f1_score(y, calls, average="macro", sample_weight=weights),
        metrics.roc_auc_score(truth, ranks, sample_weight=weights),
        metrics.average_precision_score(truth, ranks, sample_weight=weights),
    ]


def metrics(path):
    np.savetxt("out/scores", [figures(*level) for level in both_levels(*read_predictions(path))])


def bootstrap(path, resamples=200):
    table, answers = read_predictions(path)
    names, groups = np.unique(table.group, return_inverse=True)
    drawn = np.random.default_rng(0).multinomial(
        len(names), [1 / len(names)] * len(names), resamples
    )
    rows, means = both_levels(table, answers)
    each = [[*figures(*rows, times[groups]), *figures(*means, times)] for times in drawn]
    np.savetxt("out/scores", np.percentile(each, [2.5, 50, 97.5], axis=0))


def compare(*paths):
    from scipy.stats import wilcoxon

    read = [*map(read_predictions, paths)]
    right = [(own.label == own.prediction).groupby(own.group).mean() for own, _ in read]
    each = [figures(*level) for own in read for level in both_levels(*own)]
    np.savetxt("out/scores", each, footer=str(wilcoxon(*right).pvalue))


def report(path):
    from sklearn import calibration, metrics

    with open("out/a.html", "w") as page:
        for y, p in both_levels(*read_predictions(path)):
            page.write(f"<p>{figures(y, p)}</p>")
            for display, answers in (
                (metrics.ConfusionMatrixDisplay, p.argmax(axis=1)),
                (metrics.RocCurveDisplay, p[:, 1]),
                (metrics.PrecisionRecallDisplay, p[:, 1]),
                (calibration.CalibrationDisplay, p[:, 1]),
            ):
                display.from_predictions(y, answers).figure_.savefig(page, format="svg")


def read_matrix(path, *columns):
    import h5py

    with h5py.File(path) as file:
        return file["X"][:], *(file[f"obs/{name}/codes"][:] for name in columns)


def logistic():
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))


def folds(x, y, groups):
    from sklearn.model_selection import StratifiedGroupKFold

    return list(StratifiedGroupKFold(5).split(x, y, groups))


def permute(path):
    from sklearn.model_selection import permutation_test_score

    x, y, groups = read_matrix(path, "label", "group")
    found = permutation_test_score(
        logistic(), x, y, cv=folds(x, y, groups), n_permutations=19, scoring="balanced_accuracy"
    )
    np.savetxt("out/scores", found[1])


def sites(path):
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

    x, y, site = read_matrix(path, "label", "site")
    p = cross_val_predict(
        logistic(), x, y, groups=site, cv=LeaveOneGroupOut(), method="predict_proba"
    )
    np.savetxt("out/scores", [figures(y[site == own], p[site == own]) for own in np.unique(site)])


def fit(name, path, output):
    from xgboost import XGBClassifier

    model = logistic() if name == "logistic" else XGBClassifier()
    model.fit(*read_matrix(path, "label"))
    Path(output).write_bytes(pickle.dumps(model if name == "logistic" else model.get_booster()))


def linear(model, path):
    from scipy.stats import ttest_ind

    model, (x, y) = pickle.loads(Path(model).read_bytes()), read_matrix(path, "label")
    importances = abs(model[0].transform(x) * model[1].coef_).mean(axis=0)
    p = ttest_ind(x[y == 0], x[y == 1], equal_var=False).pvalue
    top = np.argsort(-importances)[:20]
    np.savetxt("out/a.tsv", np.column_stack([top, importances[top], p[top]]))


def treeshap(model, path, quick=False):
    from xgboost import DMatrix

    model, (x,) = pickle.loads(Path(model).read_bytes()), read_matrix(path)
    values = model.predict(DMatrix(x), pred_contribs=True, approx_contribs=quick)[:, :-1]
    top = np.argsort(-abs(values))[:, :20]
    np.savetxt("out/a.tsv", np.c_[top.ravel(), np.take_along_axis(values, top, 1).ravel()], "%g")


def paths(model, path):
    treeshap(model, path, quick=True)


def shuffle(path):
    """As ours, shuffle only 50 candidates, in up to 200 rows of each fold."""
    from sklearn.inspection import permutation_importance

    (x, y, groups), losses = read_matrix(path, "label", "group"), []
    top = np.argsort(-abs(logistic().fit(x, y)[1].coef_[0]))[:50]
    for training, held in folds(x, y, groups):
        model, rows = logistic().fit(x[training], y[training]), x[held[:200]]

        def brier(model, candidates, truth, rows=rows):
            rows[:, top] = candidates
            return -np.square(model.predict_proba(rows)[:, 1] - truth).mean()

        found = permutation_importance(model, rows[:, top], y[held[:200]], scoring=brier)
        losses.append(found.importances_mean)
    np.savetxt("out/a.tsv", np.c_[top, np.mean(losses, axis=0)])


def lime(bundle, path):
    """The package is given our model, since `auto` has no peer."""
    from lime.lime_tabular import LimeTabularExplainer

    from mstools.core.rows import Rows
    from mstools.models.answers import probabilities
    from mstools.store.bundle_file import read_bundle

    model, (x,) = read_bundle(Path(bundle)).model, read_matrix(path)
    found = LimeTabularExplainer(x, discretize_continuous=False, random_state=0).explain_instance(
        x.mean(axis=0), lambda rows: probabilities(model, Rows.of(rows.astype(np.float32))), [1]
    )
    np.savetxt("out/a.tsv", found.local_exp[1])


def gradients(bundle, path, steps=8):
    """Integrate our network's gradients, in as many steps as ms-explain takes for 60 rows."""
    import torch

    from mstools.models.networks.running import restored
    from mstools.store.bundle_file import read_bundle

    model, (x,) = read_bundle(Path(bundle)).model, read_matrix(path)
    network, x = restored(model, torch.device("cpu")), torch.tensor(x) * model.state["gain"][0]
    mean, total = x.mean(dim=0), 0
    for along in (torch.arange(steps) + 0.5) / steps:
        points = (mean + along * (x - mean)).requires_grad_()
        total += torch.autograd.grad(network(points).diff().sum(), points)[0]
    np.savetxt("out/a.tsv", (total * (x - mean)).abs().mean(dim=0).topk(20).indices)


globals()[sys.argv[1]](*sys.argv[2:])
