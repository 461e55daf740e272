"""What a user of scikit-learn would run in place of a pipe, on all cores and the same folds."""

import json
import sys

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

NAMES = {
    "top": "select__k",
    "C": "model__C",
    "gamma": "model__gamma",
    "K": "model__n_neighbors",
    "components": "scale__n_components",
}


def pipeline(model, top):
    scale, classifier = {
        "svm-linear": (StandardScaler(), SVC(kernel="linear", class_weight="balanced")),
        "svm-rbf": (StandardScaler(), SVC(class_weight="balanced")),
        "logistic": (StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=5000)),
        "pca-lda": (PCA(0.99, svd_solver="full"), LinearDiscriminantAnalysis(priors=[0.5, 0.5])),
        "knn": ("passthrough", KNeighborsClassifier()),
    }[model]
    select = SelectKBest(k=top) if top else "passthrough"
    return Pipeline([("select", select), ("scale", scale), ("model", classifier)])


def searched(estimator, grid, x, y, folds):
    """Return the best of a grid, by the pooled balanced accuracy that ms-tune raises."""
    sizes = np.bincount(y)

    def share(fitted, x, y):
        return ((fitted.predict(x) == y) / sizes[y]).sum()

    def first_best(results):
        """GridSearchCV tries its keys in alphabetical order, so ties are settled in the grid's."""
        scores, tried = results["mean_test_score"].round(12), results["params"]
        best = np.flatnonzero(scores == scores.max())
        return min(best, key=lambda n: [values.index(tried[n][k]) for k, values in grid.items()])

    options = {"scoring": share, "cv": PredefinedSplit(folds), "refit": first_best, "n_jobs": -1}
    return GridSearchCV(estimator, grid, **options).fit(x, y)


def main(table, splits, task, output):
    model, top, grid = json.loads(task)
    frame, splits = pd.read_csv(table), np.load(splits)
    x, y = frame.iloc[:, 2:].to_numpy(float), pd.factorize(frame["label"], sort=True)[0]
    estimator, calls, chosen = pipeline(model, top), [], []
    if grid:
        grid = {NAMES[key]: values for key, values in grid.items()}
        calls = np.zeros((1, len(y)), int)
        # One row of inner folds for the final fit, and one for each fold; -1 where it scores.
        for inner in splits["inner"]:
            own = inner >= 0
            search = searched(estimator, grid, x[own], y[own], inner[own])
            chosen.append([search.best_params_[key] for key in grid])
            if not own.all():
                calls[0, ~own] = search.predict(x[~own])
    else:
        for folds in splits["folds"]:
            calls.append(cross_val_predict(estimator, x, y, cv=PredefinedSplit(folds), n_jobs=-1))
        estimator.fit(x, y)  # ms-train also fits a final model
    np.savez(output, calls=calls, chosen=chosen)


if __name__ == "__main__":
    main(*sys.argv[1:])
