"""Classifiers. Libraries fit them; their state is exported as arrays and predicts with NumPy.

A new model is one file and one line in MODELS. Importing this loads nothing heavy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from mstools.core.errors import MsError

if TYPE_CHECKING:
    from mstools.models.interface import Model

MODELS = {
    "logistic": "linear.LOGISTIC",
    "svm-linear": "svm.LINEAR",
    "svm-rbf": "svm.RBF",
    "lda": "linear.LDA",
    "pca-lda": "linear.PCA_LDA",
    "forest": "forest.FOREST",
    "xgboost": "boosting.XGBOOST",
    "pls-da": "pls.PLS_DA",
    "knn": "neighbours.KNN",
    "hknn": "hyperplanes.HKNN",
    "alhk": "hyperplanes.ALHK",
}
DEFAULT_MODEL = "logistic"


def model_named(name: str) -> "Model":
    if name not in MODELS:
        raise MsError(f"the model '{name}' is unknown to this version", "upgrade mstools")
    module, attribute = MODELS[name].split(".")
    model: Model = getattr(import_module(f"{__name__}.{module}"), attribute)
    return model
