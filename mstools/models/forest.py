"""Random forest."""

import numpy as np

from mstools.core.arrays import Array
from mstools.core.recipe import State
from mstools.models.interface import Model, Problem, Setting
from mstools.models.trees import Tree, export, leaf_values


def fit(problem: Problem) -> State:
    from sklearn import config_context
    from sklearn.ensemble import RandomForestClassifier

    params = problem.params
    # scikit-learn's trees take values within 1e-7 as equal, which after TIC normalisation is most
    # of a weak feature's range. Scaling by a power of two changes nothing else.
    sizes = np.maximum(problem.x.max(axis=0), -problem.x.min(axis=0))
    exponents = np.clip(10 - np.frexp(sizes)[1], 0, 100)
    forest = RandomForestClassifier(
        params["n_estimators"],
        max_depth=None if params["max_depth"] == "none" else params["max_depth"],
        max_features=params["max_features"],
        min_samples_leaf=params["min_samples_leaf"],
        class_weight=problem.class_weight,
        random_state=problem.seed,
        n_jobs=problem.threads,
    )
    # A tree reads one feature at a time.
    x = np.multiply(problem.x, np.ldexp(np.float32(1), exponents), order="F")
    with config_context(assume_finite=True, skip_parameter_validation=True):
        forest.fit(x, problem.y)
    trees = []
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        threshold = np.ldexp(tree.threshold, -exponents[np.maximum(tree.feature, 0)])
        shares = tree.value[:, 0] / tree.value[:, 0].sum(axis=1, keepdims=True)
        links = tree.children_left, tree.children_right, tree.feature
        trees.append(Tree(*links, threshold, shares, tree.weighted_n_node_samples))
    return export(trees)


def predict(state: State, x: Array) -> Array:
    return np.concatenate([values.mean(axis=0) for values in leaf_values(state, x)])


FOREST = Model(
    fit,
    predict,
    "sklearn.ensemble",
    {
        "n_estimators": Setting(500, int, most=100_000),
        "max_depth": Setting("none", int, ("none",), most=10_000),
        "max_features": Setting("sqrt", float, ("sqrt", "log2"), most=1),
        "min_samples_leaf": Setting(1, int, most=1e6),
    },
    np.float32,
)
