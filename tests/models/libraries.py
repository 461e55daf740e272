"""What each model must equal: its library, used as a user of that library would."""

import numpy as np
from scipy.special import expit, softmax
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from xgboost import XGBClassifier

from mstools.models import MODELS
from mstools.models.svm import SHARPNESS

TREES = 20
# The members of auto are checked in test_auto.py.
WITH_LIBRARY = [name for name in MODELS if name != "auto"]


def params_of(name):
    return [f"n_estimators={TREES}"] if name in ("forest", "xgboost") else []


def tolerance_of(name):
    """libsvm stops within 1e-3 of its optimum, and rounding in the kernel decides just where."""
    return 1e-3 if name.startswith("svm-") else 1e-6


def hyperplane_costs(x, y, query, k, t, penalty=None, ridge=0.1):
    """No library has HKNN (t is None) or ALHK, so these are their formulas, a step at a time."""
    members, w = [x[y == code] for code in np.unique(y)], np.ones(x.shape[1])
    if t is not None:
        between = sum(len(own) * (own.mean(axis=0) - x.mean(axis=0)) ** 2 for own in members)
        r = between / sum(((own - own.mean(axis=0)) ** 2).sum(axis=0) for own in members)
        w = softmax(t * r / r.max())
    penalty, costs = ridge * w @ x.var(axis=0) if penalty is None else penalty, []
    for own in members:
        near = own[np.argsort((own - query) ** 2 @ w)[:k]]
        mu = near.mean(axis=0)
        v = (near - mu).T
        inverse = np.linalg.pinv(v.T * w @ v + penalty * np.eye(len(near)), 1e-10)
        alpha = inverse @ (v.T * w @ (query - mu))
        costs.append(w @ (mu + v @ alpha - query) ** 2 + penalty * alpha @ alpha)
    return np.array(costs)


def pls_indicators(x, y, new, weighted, components=5):
    """scikit-learn's PLS takes no weights, so rows are repeated until the classes are equal."""
    sizes = np.bincount(y)
    rows = np.arange(len(y)).repeat((np.lcm.reduce(sizes) // sizes)[y] if weighted else 1)
    model = PLSRegression(components, tol=1e-22, max_iter=100_000)
    return model.fit(x[rows], np.eye(len(sizes))[y[rows]]).predict(new)


def shares(values):
    return values / values.sum(axis=1, keepdims=True)


def library_probabilities(name, x, labels, new, weighted=True, seed=0):
    classes, y = np.unique(labels, return_inverse=True)
    x, new, weight = x.astype(float), new.astype(float), "balanced" if weighted else None
    if name in ("hknn", "alhk"):
        k, t = min(10, np.bincount(y).min()), 2 if name == "alhk" else None
        return shares(1 / np.array([hyperplane_costs(x, y, query, k, t) for query in new]))
    if name == "knn":
        votes = KNeighborsClassifier(5).fit(x, y).predict_proba(new)
        return shares(votes / np.bincount(y)) if weighted else votes
    if name == "pls-da":
        return softmax(2 * pls_indicators(x, y, new, weighted), axis=1)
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
