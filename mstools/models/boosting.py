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

    classes = problem.classes
    # One thread, because sums over several would make the trees depend on -j.
    settings = {"seed": problem.seed, "nthread": 1, "objective": "binary:logistic"}
    settings |= {key: problem.params[key] for key in _PASSED_ON}
    if classes > 2:
        settings |= {"objective": "multi:softprob", "num_class": classes}
    data = xgboost.QuantileDMatrix(problem.x, problem.y, weight=problem.row_weights, nthread=1)
    booster = xgboost.train(settings, data, problem.params["n_estimators"])
    saved = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees = [*map(_tree, saved["trees"])]
    state = export(trees) | {"bias": np.zeros(classes if classes > 2 else 1)}
    # How the starting score is stored differs between XGBoost versions, so it is measured.
    row = problem.x[:1]
    margin = booster.inplace_predict(row, predict_type="margin").reshape(1, -1)
    return state | {"bias": (margin - _margins(state, row))[0]}


def _tree(saved: dict[str, list[float]]) -> Tree:
    left, right, feature, cover = (
        np.array(saved[key])
        for key in ("left_children", "right_children", "split_indices", "sum_hessian")
    )
    # A leaf's condition is its value. XGBoost goes left below the condition, not at it.
    conditions = np.array(saved["split_conditions"], np.float32)
    return Tree(left, right, feature, np.nextafter(conditions, -np.inf), conditions, cover)


def _margins(state: State, x: Array) -> Array:
    sums = [
        values.reshape(-1, len(state["bias"]), values.shape[1]).sum(axis=0, dtype=np.float64).T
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
