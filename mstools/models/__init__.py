"""Classifiers. Libraries fit them; their state is exported as arrays and predicts with NumPy.

Networks predict with PyTorch. A new model is one file and one line in MODELS or NETWORKS. Importing
this loads nothing heavy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from mstools.core.errors import MsError

if TYPE_CHECKING:
    from mstools.core.bundle import Fitted
    from mstools.models.interface import Model
    from mstools.models.networks.catalog import Network

AUTO = "auto"
MODELS = {
    AUTO: "auto.AUTO",
    "logistic": "logistic.LOGISTIC",
    "svm-linear": "svm.LINEAR",
    "svm-rbf": "svm.RBF",
    "lda": "discriminants.LDA",
    "pca-lda": "discriminants.PCA_LDA",
    "forest": "forest.FOREST",
    "xgboost": "boosting.XGBOOST",
    "pls-da": "pls.PLS_DA",
    "knn": "neighbours.KNN",
    "hknn": "hyperplanes.HKNN",
    "alhk": "hyperplanes.ALHK",
}
NETWORKS = {
    "resnet50": "RESNET50",
    "densenet121": "DENSENET121",
    "efficientnet-b0": "EFFICIENTNET",
    "lstm": "LSTM",
    "transformer": "TRANSFORMER",
    "msmce-resnet50": "MSMCE_RESNET50",
    "msmce-densenet121": "MSMCE_DENSENET121",
    "msmce-efficientnet-b0": "MSMCE_EFFICIENTNET",
    "msmce-lstm": "MSMCE_LSTM",
    "msmce-transformer": "MSMCE_TRANSFORMER",
    "ms1former": "MS1FORMER",
    "mspectraai": "MSPECTRAAI",
    "resnet18": "RESNET18",
    "fact": "FACT",
    "clap": "CLAP",
    "clap-simclr": "CLAP_SIMCLR",
    "dreams": "DREAMS",
}


def model_named(name: str) -> "Model":
    if name not in MODELS:
        raise MsError(f"the model '{name}' is unknown to this version", "upgrade mstools")
    module, attribute = MODELS[name].split(".")
    model: Model = getattr(import_module(f"{__name__}.{module}"), attribute)
    return model


def network_named(name: str) -> "Network":
    network: Network = getattr(import_module(f"{__name__}.networks.catalog"), NETWORKS[name])
    return network


def configurable(name: str) -> "Model | Network":
    return network_named(name) if name in NETWORKS else model_named(name)


def need_classes(model: "Fitted") -> None:
    if not model.classes:
        raise MsError("it is only pretrained", "give it to ms-train --init, or ms-predict --embed")


def need_torch(name: str) -> None:
    try:
        import_module("torch")
    except ModuleNotFoundError:
        raise MsError(
            f"the network {name} needs PyTorch, which the extra 'deep' installs",
            "in the mstools checkout, run pip install '.[deep]'",
        ) from None
