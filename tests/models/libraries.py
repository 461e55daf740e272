"""What each model must equal: its library, used as a user of that library would."""

import numpy as np
from scipy.special import expit, softmax
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from xgboost import XGBClassifier

from mstools.models.svm import SHARPNESS

TREES = 20


def params_of(name):
    return [f"n_estimators={TREES}"] if name in ("forest", "xgboost") else []


def tolerance_of(name):
    """libsvm stops within 1e-3 of its optimum, and rounding in the kernel decides just where."""
    return 1e-3 if name.startswith("svm-") else 1e-6


def library_probabilities(name, x, labels, new, weighted=True, seed=0):
    classes, y = np.unique(labels, return_inverse=True)
    x, new, weight = x.astype(float), new.astype(float), "balanced" if weighted else None
    if name == "xgboost":
        model = XGBClassifier(n_estimators=TREES, random_state=seed, n_jobs=1)
        return model.fit(x, y, sample_weight=compute_sample_weight(weight, y)).predict_proba(new)
    if name.startswith("svm-"):
        model = make_pipeline(StandardScaler(), SVC(kernel=name[4:], class_weight=weight))
        scores = SHARPNESS * model.fit(x, y).decision_function(new)
        return softmax(scores, axis=1) if scores.ndim == 2 else expit(np.c_[-scores, scores])
    lda = LinearDiscriminantAnalysis(
        priors=np.full(len(classes), 1 / len(classes)) if weighted else None
    )
    model = {
        "logistic": make_pipeline(
            StandardScaler(), LogisticRegression(class_weight=weight, max_iter=5000)
        ),
        "lda": lda,
        "pca-lda": make_pipeline(PCA(0.99, svd_solver="full"), lda),
        "forest": RandomForestClassifier(TREES, class_weight=weight, random_state=seed),
    }[name]
    return model.fit(x, y).predict_proba(new)
