"""The methods of attribution, and which suits a model."""

from importlib import import_module

import numpy as np

from mstools.core.arrays import Array
from mstools.core.bundle import Fitted
from mstools.core.errors import UsageError, listing
from mstools.evaluation.metrics import ratio
from mstools.explain.interface import Explainer, Method, Subject, against_the_rest
from mstools.models import NETWORKS, linear, model_named, need_torch, svm

METHODS = {
    "linear": "methods.exact",
    "treeshap": "trees.shapley",
    "paths": "trees.paths",
    "gradients": "gradients.integrated",
    "surrogate": "lime.surrogate",
    "lime": "lime.lime",
    "pattern": "methods.pattern",
}
STEPWISE = ("treeshap", "paths")  # their contributions jump, even next to the mean
_FOR_ANY = ("surrogate", "lime", "pattern")
_QUICK = {"treeshap": "paths", "surrogate": "pattern"}
# Beyond this many nodes, Shapley values take a good part of a second for each row.
_MOST_NODES = 1_000_000


def methods_for(model: Fitted) -> tuple[str, ...]:
    """Return those that can explain a model, the usual one first."""
    if model.name in NETWORKS:
        return "gradients", *_FOR_ANY
    if "roots" in model.state:
        large = len(model.state["feature"]) > _MOST_NODES
        return *(reversed(STEPWISE) if large else STEPWISE), *_FOR_ANY
    if model_named(model.name).predict in (linear.predict, svm.predict_linear):
        return "linear", *_FOR_ANY
    return _FOR_ANY


def method_for(model: Fitted, asked: str | None) -> str:
    fitting = methods_for(model)
    if asked not in (None, *fitting):
        raise UsageError(f"--method {asked} cannot explain {model.name}", f"use {listing(fitting)}")
    return asked or fitting[0]


def quick_method_for(model: Fitted) -> str:
    usual = method_for(model, None)
    return _QUICK.get(usual, usual)


def explainer_of(subject: Subject, study: Array | None) -> Explainer:
    if subject.model.name in NETWORKS:
        need_torch(subject.model.name)
    module, function = METHODS[method_for(subject.model, subject.effort.method)].split(".")
    method: Method = getattr(import_module(f"{__package__}.{module}"), function)
    return method(subject, study)


def exact(subject: Subject, study: Array | None) -> Explainer:
    weights, classes = subject.model.state["weights"], len(subject.model.classes)
    if weights.shape[1] == 1:
        return subject.linear(weights.T)
    if model_named(subject.model.name).predict is svm.predict_linear:
        first, second = np.eye(classes)[np.array(np.triu_indices(classes, 1))]
        return subject.linear((weights @ (first - second)).T)
    return subject.linear((weights @ against_the_rest(classes)).T)


def pattern(subject: Subject, study: Array | None) -> Explainer:
    """Regress the model's answers on each column alone, which takes one answer for each row."""
    if study is None:
        raise UsageError("--method pattern describes a study, not a spectrum", "leave it out")
    centred, answers = study - study.mean(axis=0), subject.answers(study)
    products = (answers - answers.mean(axis=0)).T.astype(np.float32) @ centred
    return subject.linear(ratio(products, np.einsum("ij,ij->j", centred, centred), 0))
