"""The five baselines over a matrix's folds, in scikit-learn and XGBoost, on all cores."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from xgboost import XGBClassifier

saved = np.load(sys.argv[1])
x, y, folds = saved["x"], saved["y"], saved["folds"]
x = x[:, x.std(axis=0) > 0]
x = x / np.maximum(abs(x).mean(axis=1, keepdims=True), 1e-30)
MODELS = [
    RandomForestClassifier(100, class_weight="balanced", random_state=0),
    make_pipeline(StandardScaler(), SVC(kernel="linear", class_weight="balanced")),
    make_pipeline(
        FunctionTransformer(lambda x: np.sign(x) * np.sqrt(abs(x))),
        StandardScaler(),
        LogisticRegression(class_weight="balanced", max_iter=1000),
    ),
    make_pipeline(
        PCA(0.95), LinearDiscriminantAnalysis(priors=np.ones(y.max() + 1) / (y.max() + 1))
    ),
    XGBClassifier(n_jobs=1),
]


def fold_score(task):
    model, held = MODELS[task[0]], folds[task[1]] == task[2]
    weights = {"sample_weight": compute_sample_weight("balanced", y[~held])}
    model.fit(x[~held], y[~held], **weights if isinstance(model, XGBClassifier) else {})
    return balanced_accuracy_score(y[held], model.predict(x[held]))


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        scores = list(pool.map(fold_score, np.ndindex(len(MODELS), len(folds), folds.max() + 1)))
    print(np.reshape(scores, (len(MODELS), -1)).mean(axis=1))
