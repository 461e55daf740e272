"""What a user of scikit-learn, XGBoost and imbalanced-learn would write for the same jobs."""

import os
import sys
from pathlib import Path

import joblib
import numpy as np


def read_matrix(path):
    import h5py

    with h5py.File(path) as file:
        y, groups = (file[f"obs/{name}/codes"][:] for name in ("label", "group"))
        if isinstance(stored := file["X"], h5py.Dataset):
            return stored[:], y, groups
        from scipy.sparse import csr_array

        x = csr_array(tuple(stored[key][:] for key in ("data", "indices", "indptr")))
        return x[:, np.unique(x.indices)].toarray(), y, groups


def read_files(path):
    paths = sorted(Path(path).rglob("*.txt")) or [Path(path)]
    return np.array([np.loadtxt(own, usecols=1) for own in paths]), paths


def steps_of(model):
    """Import only what this model needs."""
    from sklearn.preprocessing import StandardScaler

    if model == "logistic":
        from sklearn.linear_model import LogisticRegression

        return [StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=5000)]
    if model.startswith("svm-"):
        from sklearn.svm import SVC

        return [StandardScaler(), SVC(kernel=model[4:], class_weight="balanced")]
    if model.endswith("lda"):
        from sklearn.decomposition import PCA
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        return [PCA(0.99)] * (model == "pca-lda") + [LinearDiscriminantAnalysis(priors=[0.5, 0.5])]
    if model == "pls-da":
        from sklearn.cross_decomposition import PLSRegression

        return [PLSRegression(5)]
    if model == "knn":
        from sklearn.neighbors import KNeighborsClassifier

        return [KNeighborsClassifier()]
    if model == "forest":
        from sklearn.ensemble import RandomForestClassifier

        return [RandomForestClassifier(100, class_weight="balanced", n_jobs=-1)]
    from xgboost import XGBClassifier

    return [XGBClassifier(n_estimators=30)]


def pipeline_of(model, resample="none"):
    if resample == "none":
        from sklearn.pipeline import make_pipeline

        return make_pipeline(*steps_of(model))
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import make_pipeline

    return make_pipeline(SMOTE(), *steps_of(model))


def method_of(pipeline):
    names = ("predict_proba", "decision_function", "predict")
    return next(name for name in names if hasattr(pipeline, name))


def train(matrix, model, resample, folds="five"):
    from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, cross_val_predict

    (x, y, groups), pipeline = read_matrix(matrix), pipeline_of(model, resample)
    plan = LeaveOneGroupOut() if folds == "each" else StratifiedGroupKFold(5)
    # libsvm uses one core, and no lock. The others have threads of their own.
    with joblib.parallel_config("threading", n_jobs=-1 if model.startswith("svm-") else 1):
        held = cross_val_predict(pipeline, x, y, groups=groups, cv=plan, method=method_of(pipeline))
    joblib.dump((pipeline.fit(x, y), held), "out/model")


def tune(matrix, model, draws):
    from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, StratifiedGroupKFold

    os.environ["PYTHONWARNINGS"] = "ignore"  # a small fold may lack a class
    (x, y, groups), pipeline, draws = read_matrix(matrix), pipeline_of(model), int(draws)
    key, values = "C", np.geomspace(0.0001, 1, 1024 if draws else 5)
    if model == "knn":
        key, values = "n_neighbors", range(1, 13)
    space = {f"{pipeline.steps[-1][0]}__{key}": values}
    options = {"scoring": "balanced_accuracy", "cv": StratifiedGroupKFold(5), "n_jobs": -1}
    if draws:
        search = RandomizedSearchCV(pipeline, space, n_iter=draws, random_state=0, **options)
    else:
        search = GridSearchCV(pipeline, space, **options)
    joblib.dump(search.fit(x, y, groups=groups), "out/model")


def save(matrix, study, folder):
    Path(folder).mkdir(exist_ok=True)
    x, y, _ = read_matrix(matrix)
    for model in ("logistic", "svm-rbf", "forest", "xgboost", "knn"):
        joblib.dump(pipeline_of(model).fit(x, y), f"{folder}/{model}")
    x, paths = read_files(study)
    labels = [path.parent.name for path in paths]
    joblib.dump(pipeline_of("logistic").fit(x, labels), f"{folder}/files")


def predict(model, source):
    pipeline = joblib.load(model)
    x, names = read_matrix(source)[::2] if source.endswith(".h5") else read_files(source)
    answers = getattr(pipeline, method_of(pipeline))(x).reshape(len(x), -1)
    with open("out/answers.tsv", "w") as file:
        for name, row in zip(names, answers.tolist(), strict=True):
            file.write(f"{name}\t{row[0]:.6g}\t{row[-1]:.6g}\n")


def watch(model, done, *folders):
    known = set(Path(done).read_text().splitlines())
    for path in (path for folder in folders for path in Path(folder).rglob("*.txt")):
        if f"{path} {path.stat().st_size}" not in known:
            predict(model, str(path))


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (train, tune, save, predict, watch)}
    jobs[sys.argv[1]](*sys.argv[2:])
