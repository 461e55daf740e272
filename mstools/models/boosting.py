"""Gradient-boosted trees, fitted by XGBoost."""

import json

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import State
from mstools.models.interface import Model, Problem, Setting, softmax
from mstools.models.trees import Tree, export, leaf_values

_PASSED_ON = ("max_depth", "learning_rate", "subsample", "colsample_bytree")


def fit(problem: Problem) -> State:
    import xgboost

    y, classes = problem.y, problem.classes
    weights = (len(y) / (classes * np.bincount(y)))[y] if problem.class_weight else None
    # One thread, because sums over several would make the trees depend on -j.
    settings = {key: problem.params[key] for key in _PASSED_ON} | {
        "seed": problem.seed,
        "nthread": 1,
    }
    if classes > 2:
        settings |= {"objective": "multi:softprob", "num_class": classes}
    else:
        settings |= {"objective": "binary:logistic"}
    data = xgboost.QuantileDMatrix(problem.x, y, weight=weights, nthread=1)
    booster = xgboost.train(settings, data, problem.params["n_estimators"])
    trees = []
    for tree in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"][
        "trees"
    ]:
        # A leaf's condition is its value. XGBoost goes left below the condition, not at it.
        conditions = np.array(tree["split_conditions"], np.float32)
        links = (
            np.array(tree[key]) for key in ("left_children", "right_children", "split_indices")
        )
        left, right, feature = links
        threshold, cover = np.nextafter(conditions, -np.inf), np.array(tree["sum_hessian"])
        trees.append(Tree(left, right, feature, threshold, conditions, cover))
    state = export(trees) | {"bias": np.zeros(classes if classes > 2 else 1)}
    # How the starting score is stored differs between XGBoost versions, so it is measured.
    row = problem.x[:1]
    margin = booster.inplace_predict(row, predict_type="margin").reshape(1, -1)
    return state | {"bias": (margin - _margins(state, row))[0]}


def _margins(state: State, x: Array) -> Array:
    sums = [
        values.reshape(len(values), -1, len(state["bias"])).sum(axis=1, dtype=np.float64)
        for values in leaf_values(state, x)
    ]
    margins: Array = np.concatenate(sums) + state["bias"]
    return margins


def predict(state: State, x: Array) -> Array:
    return softmax(_margins(state, x))


XGBOOST = Model(
    fit,
    predict,
    "xgboost",
    {
        "n_estimators": Setting(100, int, most=100_000),
        "max_depth": Setting(6, int, most=1000),
        "learning_rate": Setting(0.3, float, most=1),
        "subsample": Setting(1.0, float, most=1),
        "colsample_bytree": Setting(1.0, float, most=1),
    },
    np.float32,
)
